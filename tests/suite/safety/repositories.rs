//! Repositories as people have them.

use super::assert_sound;
use crate::checkpoints::session::{Session, add_submodule};
use crate::support::{World, newest};

/// Takes a session through its whole life, and checks that the user's checkout stays as it was.
#[track_caller]
fn assert_works(world: &World) {
    let state = || world.sh("git status; git rev-parse HEAD; git ls-files -s").ok().stdout;
    let before = state();
    let session = Session::stopped_as(world, "life");
    assert_eq!(session.sh("git status --short; git log -p > /dev/null"), "");
    session.round_trip("echo edit >> README.md; echo new > new");
    assert_eq!(session.tutti(&["diff", "--name-only"]).ok().stdout, "README.md\nnew\n");
    session.tutti(&["commit", "-m", "Edit"]).ok();
    assert_eq!(world.git(&["diff", "--name-only", "HEAD", "tutti/life"]), "README.md\nnew");
    let files = session.files();
    session.tutti(&["archive"]).ok();
    session.tutti(&["unarchive"]).ok();
    session.assert_has(&files, "after unarchive");
    assert_eq!(session.sh("git status --short"), "");
    assert_eq!(state(), before);
    assert_sound(world);
}

/// A world whose checkout is a clone, made with `flags`, of `../origin` with three commits.
fn cloned(flags: &str) -> World {
    let world = World::new();
    world.commit("folder/file", "one\n");
    world.commit("folder/file", "two\n");
    world
        .sh(&format!(
            "git config uploadpack.allowFilter true; cd ..; mv repo origin
             git clone -q {flags} \"file://$PWD/origin\" repo"
        ))
        .ok();
    world
}

#[test]
fn a_shallow_clone_whose_depth_changes() {
    let world = cloned("--depth 1");
    assert_works(&world);
    let count = "git tutti event prompt count; git rev-list --count origin/main > count";
    world.session_running("deep", count);
    let session = Session::named(&world, "deep");
    let more = "for n in 1 2 3; do git -C ../origin commit -q --allow-empty -m $n; done";
    for (fetch, expected) in [("--deepen 1", "5"), ("--depth 1", "1"), ("--unshallow", "12")] {
        world.sh(&format!("{more}; git fetch -q {fetch}")).ok();
        session.tutti(&["resume"]).ok();
        assert_eq!(session.sh("cat count"), expected);
    }
}

#[test]
fn a_partial_and_sparse_clone() {
    for filter in ["blob:none", "tree:0"] {
        let world = cloned(&format!("--sparse --filter={filter}"));
        let session = Session::stopped(&world);
        // Nothing of the base commit is fetched later.
        world.sh("mv ../origin ../offline").ok();
        session.round_trip("rm -r folder");
        world.sh("mv ../offline ../origin").ok();
        assert_works(&world);
    }
}

#[test]
fn submodules_keep_their_real_origin() {
    let world = World::new();
    add_submodule(&world);
    assert_works(&world);
    let origin = "git -C lib remote get-url origin";
    assert_eq!(Session::named(&world, "life").sh(origin), world.sh(origin).ok().stdout.trim_end());

    world.git(&["-C", "lib", "remote", "set-url", "origin", "https://me:hunter2@example.com/lib"]);
    let url = Session::stopped(&world).sh(origin);
    assert!(url.ends_with("example.com/lib") && !url.contains("hunter2"), "{url}");
}

#[test]
fn a_project_that_is_itself_a_submodule() {
    let mut world = World::new();
    world
        .sh("cd ..; git init -q outer; cd outer
             git -c protocol.file.allow=always submodule -q add ../repo inner
             git -C inner config core.worktree")
        .ok();
    world.repo = world.top.join("outer/inner");
    assert_works(&world);
}

#[test]
fn lfs() {
    let world = World::new();
    world.sh("git lfs install; git lfs track README.md new; git add .gitattributes").ok();
    world.commit("README.md", "large\n");
    assert_works(&world);
    assert!(world.git(&["show", "tutti/life:new"]).starts_with("version https://git-lfs"));
    assert_eq!(world.sh("git switch -q --detach tutti/life; cat new").ok().stdout, "new\n");
}

#[test]
fn autocrlf() {
    let world = World::new();
    world.sh("git config core.autocrlf true; rm README.md; git checkout -q .").ok();
    assert_works(&world);
    assert_eq!(world.git(&["show", "tutti/life:README.md"]), "hello\nedit");
}

#[test]
fn git_crypt_unlocked_and_locked() {
    let world = World::new();
    world.sh("git-crypt init").ok();
    world.commit(".gitattributes", "new filter=git-crypt diff=git-crypt\nkey filter=git-crypt\n");
    world.commit("key", "secret\n");
    assert_works(&world);
    assert_eq!(Session::named(&world, "life").sh("cat key"), "secret");
    assert!(world.git(&["cat-file", "blob", "tutti/life:new"]).starts_with("\0GITCRYPT"));

    world.sh("git-crypt lock").ok();
    let locked = Session::stopped(&world);
    assert_eq!(locked.sh("head -c 9 key"), "\0GITCRYPT");
    locked.round_trip("rm key");
}

#[test]
fn a_separate_git_dir() {
    assert_works(&World::named("repo", &["--separate-git-dir", "../apart.git"]));
}

#[test]
fn reftable_and_sha256_with_the_newest_git() {
    let mut world = World::new();
    world.sh("rm -r .git").ok();
    let path =
        format!("{}:{}", newest("git").parent().unwrap().display(), world.env["PATH"].display());
    world.env.insert("PATH".into(), path.into());
    world.git(&["init", "-q", "--ref-format=reftable", "--object-format=sha256"]);
    world.commit("README.md", "hello\n");
    assert_works(&world);
}

#[test]
fn a_bare_repository_with_worktrees_once_the_user_names_the_checkout() {
    let mut world = World::new();
    world
        .sh("cd ..; git clone -q --bare repo bare.git; cd bare.git
             git worktree add -q ../first main; git worktree add -q ../second")
        .ok();
    world.repo = world.top.join("first");
    let start = || world.tutti(&["start", "--", "true"]);
    start().at(world.top.join("bare.git")).exits(1).says("is a bare repository");
    start().exits(1).says("git config tutti.checkout");
    assert!(!world.top.join("bare.git/tutti").exists());
    world.sh("git config tutti.checkout \"$PWD\"").ok();
    assert_works(&world);
    world.tutti(&["list"]).at(world.top.join("second")).ok().says("life");

    world.sh("git worktree move ../first ../renamed").ok();
    world.repo = world.top.join("renamed");
    world.tutti(&["list"]).exits(1).says("git config tutti.checkout");
    world.sh("git config tutti.checkout \"$PWD\"").ok();
    Session::named(&world, "life").round_trip("rm new");
}

#[test]
fn links_on_the_way_to_the_project_its_git_directory_and_the_home() {
    let mut world = World::new();
    world
        .sh("mv .git ../real.git; ln -s ../real.git .git; cd ..; ln -s repo link; ln -s home house")
        .ok();
    world.repo = world.top.join("link");
    world.env.insert("HOME".into(), world.top.join("house").into());
    assert_works(&world);
}

#[test]
fn a_checkout_in_the_middle_of_a_merge_or_rebase() {
    for operation in ["merge", "rebase"] {
        let world = World::new();
        world
            .sh(&format!(
                "git switch -qc other; echo other > README.md; git commit -qam other; git switch -q -
                 echo ours > README.md; git commit -qam ours; ! git {operation} other"
            ))
            .ok();
        assert_works(&world);
        world.git(&[operation, "--abort"]);
    }
}

#[test]
fn conditional_includes_apply_in_a_session() {
    let world = World::new();
    let mut global = world.read(world.home.join(".gitconfig"));
    global +=
        &format!("[includeIf \"gitdir:{}/\"]\npath = .gitconfig-work\n", world.repo.display());
    world.write(world.home.join(".gitconfig"), global);
    world.write(world.home.join(".gitconfig-work"), "[user]\nemail = work@example.com\n");
    world.write(".git/local", "[user]\nname = Local\n");
    world.git(&["config", "includeIf.gitdir:repo/.path", "local"]);
    world.session_running("work", "git commit -q --allow-empty -m work");
    let author = world.git(&["log", "-1", "--format=%an %ae", "tutti/work"]);
    assert_eq!(author, "Local work@example.com");
}

#[test]
fn core_worktree_never_sends_a_sessions_git_to_the_checkout() {
    let world = World::new();
    world.sh("git config core.worktree \"$PWD\"").ok();
    assert_works(&world);
    let session = Session::named(&world, "life");
    assert_eq!(session.sh("git rev-parse --show-toplevel"), session.path.to_str().unwrap());
}

#[test]
fn git_worktree_repair_and_prune() {
    let world = World::new();
    let session = Session::running_as(&world, "work");
    let git_dir = session.git_dir();
    world.sh("git worktree repair; git worktree prune").ok();
    session.tutti(&["checkpoint"]).ok();
    assert_eq!(session.git_dir(), git_dir);
    session.round_trip("echo edit > README.md; git commit -qam edit");
    assert_eq!(world.git(&["log", "-1", "--format=%s", "tutti/work"]), "edit");
    assert_sound(&world);
}

#[test]
fn a_branch_that_the_project_deleted_and_collected_breaks_no_session() {
    let world = World::new();
    world.sh("git branch doomed $(git commit-tree -m doomed HEAD^{tree})").ok();
    let session = Session::stopped(&world);
    world
        .sh("git branch -qD doomed; git reflog expire --expire=now --all; git gc -q --prune=now")
        .ok();
    session.sh("echo edit > README.md");
    session.tutti(&["commit", "-m", "Edit"]).ok();
    session.tutti(&["archive"]).ok();
    assert_eq!(world.git(&["log", "-1", "--format=%s", "tutti/work"]), "Edit");
}
