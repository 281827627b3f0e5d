//! Finding the project from any folder of its checkout or of a session.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use gix::ObjectId;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Git, GitConfig, UserFolders};
use crate::base::bytes::{self, Bytes};
use crate::base::{Problem, files, text};
use crate::refuse;

#[derive(Clone, Debug)]
pub struct Project {
    /// The real path of the main checkout.
    pub root: PathBuf,
    /// The real path of the git directory that all its worktrees share.
    pub common_dir: PathBuf,
    pub user: UserFolders,
    config: OnceLock<Result<GitConfig, Problem>>,
}

/// Where a command was started.
#[derive(Clone, Debug)]
pub struct Place {
    pub project: Project,
    /// The session whose worktree holds the folder.
    pub session: Option<String>,
    /// The top of the checkout, linked worktree or session that holds the folder.
    pub top: PathBuf,
    /// The folder, relative to `top`.
    pub prefix: PathBuf,
}

/// Says whose worktree a folder is. It is kept in the state folder because anything in or near the
/// worktree, its `.git` included, may have been written by an agent or come with a clone.
#[derive(Serialize, Deserialize)]
struct Signpost {
    root: Bytes,
    common_dir: Bytes,
    session: String,
    worktree: Bytes,
}

impl UserFolders {
    /// Where every project's sessions are: the folder of their worktrees, and the project's own.
    pub fn claimed_folders(&self) -> BTreeSet<PathBuf> {
        let entries = std::fs::read_dir(self.state.join(SIGNPOSTS)).into_iter().flatten().flatten();
        let signs = entries.filter_map(|entry| files::read_json::<Signpost>(&entry.path()).ok()?);
        let folders = |sign: Signpost| {
            [sign.worktree.path().with_file_name(""), sign.common_dir.path().join("tutti")]
        };
        signs.flat_map(folders).collect()
    }
}

impl Place {
    pub fn here() -> Result<Self> {
        Self::of(&std::env::current_dir().context("the current folder is gone")?)
    }

    pub fn of(folder: &Path) -> Result<Self> {
        let user = UserFolders::from_environment()?;
        let folder = fs_err::canonicalize(folder)?;
        let place = |project, session, top: &Path| {
            let prefix = folder.strip_prefix(top).unwrap_or(Path::new("")).to_owned();
            Ok(Self { project, session, top: top.to_owned(), prefix })
        };
        for top in folder.ancestors() {
            if let Some(sign) = files::read_json::<Signpost>(&signpost(&user, top))? {
                if !sign.common_dir.path().is_dir() {
                    refuse!("the project of this session is no longer at {}", text::path(sign.root.path());
                        "run `git tutti list` in the project's new folder");
                }
                let project =
                    Project::new(sign.root.path().into(), sign.common_dir.path().into(), user);
                return place(project, Some(sign.session), top);
            }
        }
        let Some(top) = folder.ancestors().find(|top| top.join(".git").exists()) else {
            return refuse_without_checkout(&folder);
        };
        // A session's own folder lacks its signpost only when seen from the sandbox.
        if std::env::var_os("TUTTI_WORKTREE").is_some_and(|worktree| worktree == top) {
            refuse!("this command is the user's to run, outside the session's sandbox";
                "an agent can run `git tutti checkpoint`, `checkpoints`, `diff` and `logs`");
        }
        place(Project::holding(top, user)?, None, top)
    }
}

fn refuse_without_checkout<T>(folder: &Path) -> Result<T> {
    if folder.ancestors().any(|folder| gix::discover::is_git(folder).is_ok()) {
        refuse!("{} is a bare repository, which has no checkout to work from", text::path(folder);
            "run this in a clone of it, or in a worktree made with `git worktree add`");
    }
    refuse!("{} is not in a git repository", text::path(folder);
        "change into one, or create one with `git init`")
}

impl Project {
    fn new(root: PathBuf, common_dir: PathBuf, user: UserFolders) -> Self {
        Self { root, common_dir, user, config: OnceLock::new() }
    }

    /// The project of the checkout or linked worktree at `top`.
    fn holding(top: &Path, user: UserFolders) -> Result<Self> {
        let dot_git = top.join(".git");
        let metadata = fs_err::symlink_metadata(&dot_git)?;
        let is_ours = metadata.uid() == rustix::process::geteuid().as_raw();
        // The usual layout needs no subprocess, which hooks would feel.
        if metadata.is_dir() && is_ours && dot_git.join("HEAD").is_file() {
            return Ok(Self::new(top.to_owned(), dot_git, user));
        }
        let ask = |flag| -> Result<PathBuf> {
            let path = Git::at(top, ["rev-parse", "--path-format=absolute", flag]).line()?;
            Ok(fs_err::canonicalize(bytes::as_path(&path))?)
        };
        if Git::at(top, ["rev-parse", "--is-bare-repository"]).line()? == b"true" {
            return refuse_without_checkout(top);
        }
        let common_dir = ask("--git-common-dir")?;
        let root = if ask("--git-dir")? == common_dir {
            top.to_owned()
        } else {
            main_checkout(top, &common_dir)?
        };
        Ok(Self::new(root, common_dir, user))
    }

    /// `git ARGS` in the main checkout, with the user's rights.
    pub fn git(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Git {
        Git::at(&self.root, args)
    }

    /// Like [`Self::git`], for our own bookkeeping: it runs no hooks, and waits for others' locks.
    pub fn quiet_git(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Git {
        let settings = [
            "core.hooksPath=/dev/null",
            "hook.reference-transaction.enabled=false",
            "core.filesRefLockTimeout=10000",
            "core.packedRefsTimeout=10000",
            "reftable.lockTimeout=10000",
        ];
        self.git(settings.iter().flat_map(|setting| ["-c", setting])).args(args)
    }

    /// Whether `revision` exists and has `commit` in its history.
    pub fn is_ancestor(&self, commit: ObjectId, revision: &str) -> Result<bool> {
        self.git(["merge-base", "--is-ancestor", "--end-of-options", &commit.to_string(), revision])
            .succeeds()
    }

    pub fn merge_base(&self, commit: ObjectId, revision: &str) -> Result<Option<ObjectId>> {
        let answer =
            self.git(["merge-base", "--end-of-options", &commit.to_string(), revision]).answer()?;
        Ok(answer.and_then(|id| ObjectId::from_hex(&id).ok()))
    }

    /// Whether any worktree is on the branch with this full name.
    pub fn has_checked_out(&self, branch: &str) -> Result<bool> {
        Ok(!self.git(["for-each-ref", "--format=%(worktreepath)", branch]).line()?.is_empty())
    }

    /// The git config, read once for this value.
    pub fn git_config(&self) -> Result<&GitConfig> {
        let read = || GitConfig::read(self).map_err(|error| Problem::of(&error));
        Ok(self.config.get_or_init(read).as_ref().map_err(Problem::clone)?)
    }

    /// A git setting that names a file, or else git's default in `$XDG_CONFIG_HOME/git`.
    pub fn git_user_file(&self, key: &str, default: &str) -> Result<PathBuf> {
        Ok(match self.git_config()?.get(key) {
            Some(path) => self.root.join(self.user.expand(bytes::as_path(path))),
            None => self.user.all_config().join("git").join(default),
        })
    }

    pub fn object_format(&self) -> Result<gix::hash::Kind> {
        let is_sha256 = self.git_config()?.get("extensions.objectformat") == Some(b"sha256");
        Ok(if is_sha256 { gix::hash::Kind::Sha256 } else { gix::hash::Kind::Sha1 })
    }

    /// The commit that `revision` names, if any.
    pub fn commit(&self, revision: &str) -> Result<Option<ObjectId>> {
        let ask = self.git([
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ]);
        Ok(ask.answer()?.and_then(|id| ObjectId::from_hex(&id).ok()))
    }

    /// The folder in the git directory that holds the store and the sessions' records.
    pub fn tutti_dir(&self) -> PathBuf {
        self.common_dir.join("tutti")
    }

    /// A file name for this project that no other project on the machine has.
    pub fn key(&self) -> String {
        let name = self.root.file_name().unwrap_or_default().to_string_lossy();
        let name: String = name
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c))
            .take(32)
            .collect();
        format!("{name}-{}", &fingerprint(&self.common_dir)[..10])
    }

    /// Makes commands run in `worktree` find this project and `session`.
    pub fn claim_worktree(&self, worktree: &Path, session: &str) -> Result<()> {
        files::create_private_folder(&self.user.state.join(SIGNPOSTS))?;
        let sign = Signpost {
            root: self.root.as_path().into(),
            common_dir: self.common_dir.as_path().into(),
            session: session.to_owned(),
            worktree: worktree.into(),
        };
        files::write_json(&signpost(&self.user, worktree), &sign)
    }

    /// The git directory of the project that last claimed `worktree`.
    pub fn worktree_owner(&self, worktree: &Path) -> Result<Option<PathBuf>> {
        let sign = files::read_json::<Signpost>(&signpost(&self.user, worktree))?;
        Ok(sign.map(|sign| sign.common_dir.path().to_owned()))
    }

    pub fn release_worktree(&self, worktree: &Path) -> Result<()> {
        files::remove_all(&signpost(&self.user, worktree))
    }
}

/// The checkout whose `tutti.toml` counts, seen from the linked worktree at `top`.
fn main_checkout(top: &Path, common_dir: &Path) -> Result<PathBuf> {
    const NAME_IT: &str =
        "in the checkout whose tutti.toml should count, run `git config tutti.checkout \"$PWD\"`";
    let setting = |key| Git::at(top, ["config", "--local", "--path", key]).answer();
    if let Some(path) = setting("tutti.checkout")?.or(setting("core.worktree")?) {
        let path = common_dir.join(bytes::as_path(&path));
        let Some(root) = files::if_exists(fs_err::canonicalize(&path))? else {
            refuse!("the repository's main checkout is no longer at {}", text::path(path); "{NAME_IT}");
        };
        return Ok(root);
    }
    match common_dir.parent() {
        Some(root)
            if common_dir.ends_with(".git")
                && setting("core.bare")?.as_deref() != Some(b"true") =>
        {
            Ok(root.to_owned())
        }
        _ => {
            refuse!("the repository at {} does not say which checkout is its main one", text::path(common_dir);
            "{NAME_IT}")
        }
    }
}

const SIGNPOSTS: &str = "worktrees";

fn signpost(user: &UserFolders, worktree: &Path) -> PathBuf {
    user.state.join(SIGNPOSTS).join(fingerprint(worktree))
}

fn fingerprint(path: &Path) -> String {
    hex::encode(Sha256::digest(bytes::of_path(path)))
}
