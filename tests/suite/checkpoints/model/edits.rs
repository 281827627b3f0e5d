//! Random changes to a worktree. They use few names, so that they keep running into each other.

use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use git_tutti::base::files::remove_all;

use crate::checkpoints::files::Entry;
use crate::checkpoints::session::Session;

const NAMES: [&str; 6] = ["a", "b", "cache", "x.log", "y.log", "nested"];
const RULES: [&str; 4] = ["*.log", "!x.log", "cache/", "b"];

pub fn edit(session: &Session, random: &mut Rng) {
    let new: PathBuf = (0..random.usize(1..=3)).map(|_| random.choice(NAMES).unwrap()).collect();
    let mut files = session.files();
    files.retain(|path, _| !path.starts_with("nested/.git") && path != Path::new(".gitignore"));
    let old = random.choice(&files);
    let content = format!("{:03}\r\n", random.u8(..20));
    let (top, choice) = (&session.path, random.u8(..24));
    println!("edit {choice}: {new:?} or {:?}", old.map(|(path, _)| path));
    match (choice, old.map(|(path, entry)| (top.join(path), entry))) {
        (0..3, Some((path, Entry::File { mode, .. }))) if mode & 0o200 != 0 => {
            let file = std::fs::File::options().write(true).open(path).unwrap();
            let modified = file.metadata().unwrap().modified().unwrap();
            file.write_all_at(&[random.alphanumeric() as u8], 0).unwrap();
            file.set_modified(modified).unwrap();
        }
        (3..5, Some((path, entry @ (Entry::File { .. } | Entry::Folder { .. })))) => {
            let modes = match entry {
                Entry::File { .. } => [0o600, 0o644, 0o755, 0o444],
                _ => [0o700, 0o755, 0o775, 0o1777],
            };
            let mode = PermissionsExt::from_mode(random.choice(modes).unwrap());
            fs_err::set_permissions(path, mode).unwrap();
        }
        (5..8, Some((path, _))) => remove_all(&path).unwrap(),
        (8..11, Some((path, _))) if !path.ends_with("nested") => {
            let aside = top.join("aside");
            fs_err::rename(path, &aside).unwrap();
            fs_err::rename(aside, cleared(top, &new)).unwrap();
        }
        (11..13, _) => {
            let target = random.choice(["a", "../b", "/nowhere", ".", "../.."]).unwrap();
            fs_err::os::unix::fs::symlink(target, cleared(top, &new)).unwrap();
        }
        (13, _) => fs_err::create_dir(cleared(top, &new)).unwrap(),
        (14..17, _) => {
            let rules = RULES.iter().filter(|_| random.bool()).map(|rule| format!("{rule}\n"));
            fs_err::write(top.join(".gitignore"), rules.collect::<String>()).unwrap();
        }
        (17, _) if random.bool() => {
            fs_err::write(cleared(top, "nested/a".as_ref()), content).unwrap();
            session.sh("git init -q --template= nested");
        }
        _ => fs_err::write(cleared(top, &new), content).unwrap(),
    }
}

/// Makes real folders above `path` and nothing at it, whatever is in the way.
fn cleared(top: &Path, path: &Path) -> PathBuf {
    let mut place = top.to_owned();
    for name in path {
        if !place.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            remove_all(&place).unwrap();
            fs_err::create_dir(&place).unwrap();
        }
        place.push(name);
    }
    remove_all(&place).unwrap();
    place
}
