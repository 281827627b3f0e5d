//! A checkout that is written without git must be the one that git would write.

use super::start_as_git_would;
use crate::support::World;

const AWKWARD_FILES: &str = r#"
    mkdir -p a/b a.d 'with space' deep/$(seq -s / 30)
    echo 1 >a/b/c; echo 2 >a-b; echo 3 >a.d/e; echo 4 >a0; echo 5 >deep/$(seq -s / 30)/leaf
    : >empty; printf 'cr\r\nlf\n$Id$' >'with space/mixed.txt'; echo 6 >"$(printf 'new\nline\377')"
    echo true >run; chmod +x run; ln -s a/b link; ln -s /nowhere dangling
    git add --all
    git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module
    git commit --quiet --message Awkward
"#;

#[test]
fn with_either_kind_of_hash() {
    for format in ["sha1", "sha256"] {
        let world = World::named("repo", &["--object-format", format]);
        world.sh(AWKWARD_FILES).ok();
        world.commit(".gitattributes", "* text=auto eol=lf\n");
        start_as_git_would(&world, "plain");
    }
}

#[test]
fn whatever_converts_files_still_does() {
    let conversions = [
        "git config core.autocrlf true",
        "git config core.eol crlf; echo '* text' >.git/info/attributes",
        "git config core.symlinks false",
        "mkdir -p ~/.config/git; echo 'a0 eol=crlf' >~/.config/git/attributes",
        "echo 'c eol=crlf' >a/.gitattributes; git add a; git commit --quiet --message Ends",
        "echo '*.txt ident' >.git/info/attributes",
    ];
    for conversion in conversions {
        let world = World::new();
        world.sh(AWKWARD_FILES).ok();
        world.sh(conversion).ok();
        start_as_git_would(&world, "converted");
    }
}
