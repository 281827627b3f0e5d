use serde_json::json;

use super::{Work, numbered_lines};
use crate::support::World;

fn places(work: &Work) -> Vec<String> {
    let all = work.tutti(&["comments", "--json"]).json();
    let place = |one: &serde_json::Value| {
        let text = |key: &str| one[key].as_str().unwrap().to_owned();
        let age = if one["outdated"] == true { " outdated" } else { "" };
        format!("{}:{}-{} {}{age}", text("path"), one["line"], one["end_line"], text("side"))
    };
    all.as_array().unwrap().iter().map(place).collect()
}

#[test]
fn comments_follow_their_lines_through_edits_renames_and_pruning() {
    let world = World::new();
    world.commit("a.txt", numbered_lines(20));
    let work = Work::start(&world, "a", "sed -i '/line 3$/d' a.txt; seq 30 > 'new:file'");
    work.sh("echo only ever in this comment >> a.txt");
    work.tutti(&["comment", "a.txt:9-10", "range"]).ok();
    work.tutti(&["comment", "--old", "a.txt:3", "why removed?"]).ok();
    work.sh("git tutti comment new:file:30 last");
    assert_eq!(places(&work), ["a.txt:3-3 old", "a.txt:9-10 new", "new:file:30-30 new"]);

    work.sh("sed -i '1i top\n$d' a.txt; mv a.txt b.txt; sed '1d' new:file > renamed; rm new:file");
    world.tutti(&["start", "other", "--", "true"]).ok();
    world.sh("git tutti archive -s other; git tutti prune --yes").ok();
    assert_eq!(places(&work), ["b.txt:3-3 old", "b.txt:10-11 new", "renamed:29-29 new"]);
    work.sh("sed -i 's/line 10/ten/' b.txt; rm renamed");
    assert_eq!(
        places(&work),
        ["b.txt:3-3 old", "b.txt:10-11 new outdated", "new:file:30-30 new outdated"]
    );
    work.tutti(&["comments"]).ok().says("> line 10").says("code has changed").says("why removed?");
}

#[test]
fn comments_can_be_edited_and_deleted_and_bad_places_are_refused() {
    let world = World::new();
    let work = Work::start(&world, "a", "echo one > new; rm README.md");
    for (args, code, why) in [
        (["new", "text"], 2, "names no lines"),
        (["new:2-1", "text"], 2, "names no lines"),
        (["new:0", "text"], 1, "has no line 0"),
        (["new:1-2", "text"], 1, "has 1 line"),
        (["new:1", " "], 1, "is empty"),
        (["absent:1", "text"], 1, "has no file absent"),
        (["README.md:1", "text"], 1, "with --old"),
    ] {
        work.tutti(&["comment"]).args(&args).exits(code).says(why);
    }
    work.tutti(&["send"]).exits(1).says("nothing to send");
    for flag in ["-W", "--check"] {
        work.tutti(&["send", flag]).exits(1).says("is not an option");
    }
    // Opened for writing too, the pipe never ends.
    let unclosed = world.sh("mkfifo ../pipe; timeout 60 git tutti send <>../pipe").exits(1);
    unclosed.says("nothing to send").says("`-` for standard input");
    work.tutti(&["comment", "new:1", "first"]).ok();
    work.tutti(&["comment", "new:1", "second"]).ok();
    work.tutti(&["comments", "edit", "2", "- reworded \x1b[2J"]).ok();
    work.tutti(&["comments", "delete", "1"]).ok();
    work.tutti(&["comments", "delete", "1"]).exits(1).says("there is no comment 1");
    work.tutti(&["comments"]).ok().says(r"- reworded \u{1b}[2J");

    work.tutti(&["send"]).exits(1).says("takes no messages");
    let left = work.tutti(&["comments", "--json"]).json();
    assert_eq!(json!([left[0]["id"], left[0]["sent"], left[1]]), json!([2, false, null]));
}
