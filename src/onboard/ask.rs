//! Having the user's agent draft a change to `tutti.toml`.

use std::path::Path;

use anyhow::{Context as _, Result};

use super::scratch::Scratch;
use crate::agent::{self, Context};
use crate::base::folder::Folder;
use crate::base::{Notify, bytes, files, text};
use crate::config::{self, Access, PROJECT_FILE, ProjectConfig, UserConfig};
use crate::repo::Project;
use crate::{refuse, sandbox, trust};

const SAMPLE_FILES: usize = 500;
const SAMPLE_FILE_SIZE: u64 = 64 << 10;

/// The whole new file, which is valid. The agent changes nothing itself.
pub fn draft_change(
    project: &Project,
    current: &[u8],
    wish: &str,
    agent: Option<&str>,
    notify: Notify,
) -> Result<Vec<u8>> {
    let user = UserConfig::load(project)?;
    let consent = trust::check(project)?;
    let agent = agent::choose(agent, consent.approved(), &user, &|_| {})?.resolve(None, &user)?;
    if !agent.can_answer() {
        refuse!("no agent here can draft a change"; "install Claude Code or Codex, or use `git tutti config edit`");
    }
    let scratch = Scratch::new(project)?;
    copy_sample(project, &scratch.worktree)?;
    let (home, settings) = (scratch.private.join("home"), scratch.private.join("settings"));
    [&home, &settings].into_iter().try_for_each(|folder| files::create_private_folder(folder))?;
    let mut policy = scratch.policy(project, &user)?;
    policy.write(&home).read(&settings);
    policy.probe()?;
    let ask = |prompt: &str| {
        agent.answer(&Context {
            project,
            user: &user,
            approved: None,
            worktree: &scratch.worktree,
            home: &home,
            settings: &settings,
            executable: sandbox::this_program()?,
            access: Access::Ask,
            prompt: Some(prompt),
            conversation: None,
            sandboxed: user.sandbox.enabled,
            variables: &[("TMPDIR".into(), sandbox::temp_folder(&scratch.private).into())],
            project_env: &[],
            confine: &|command, readable| {
                readable.iter().fold(&mut policy.clone(), sandbox::Policy::read).wrap(command)
            },
            notify,
        })
    };
    notify(&format!("asking {} for a draft", text::visible(agent.name())));
    let draft = config::keeping_encoding(PROJECT_FILE, current, |current| {
        let answer = ask(&question(current, wish))?;
        match file_in(&answer) {
            Some(draft) => Ok(draft),
            None => {
                refuse!("the agent gave no draft; it said: {}", text::summary(&answer, 300); "ask in other words, or use `git tutti config edit`")
            }
        }
    })?;
    ProjectConfig::parse(&draft).context("the agent's draft is not valid, so nothing was saved")?;
    Ok(draft)
}

/// The small tracked files nearest the top, which is where manifests and scripts are.
fn copy_sample(project: &Project, worktree: &Path) -> Result<()> {
    let mut paths = project.git(["ls-files", "-z"]).fields()?;
    paths.sort_by_cached_key(|path| bytes::folders_of(path).count());
    let (checkout, sample) = (Folder::open(&project.root)?, Folder::open(worktree)?);
    for path in paths.iter().take(SAMPLE_FILES) {
        let (folder, name) = bytes::split(path);
        if let Ok((mut file, status)) =
            checkout.descend(folder).and_then(|folder| folder.open_file(name))
            && status.stamp.size <= SAMPLE_FILE_SIZE
            && let Ok(mut copy) = sample.descend_creating(folder)?.create_file(name, 0o644)
        {
            std::io::copy(&mut file, &mut copy)?;
        }
    }
    Ok(())
}

fn question(current: &str, wish: &str) -> String {
    format!(
        "Change this repository's tutti.toml as the user asks below. Its top files are in your folder, to read only.\n\
         Answer with the whole new file in one ```toml block. Keep its comments and layout, and change nothing else.\n\
         Commands run with sh, and get TUTTI_ROOT, TUTTI_WORKTREE, TUTTI_SESSION, TUTTI_SESSION_ID, TUTTI_BRANCH and \
         TUTTI_PORT_<SERVER>. A dev server must stay in the foreground and listen on $PORT.\n\n\
         The file's JSON Schema:\n{}\n\n{}\n\nThe user asks:\n{wish}",
        ProjectConfig::schema(),
        agent::outside_text("the current tutti.toml", current),
    )
}

/// The last fenced block of an answer. Without a fence, an answer that is all TOML.
fn file_in(answer: &str) -> Option<String> {
    let (mut last, mut open): (_, Option<(&str, String)>) = (None, None);
    for line in answer.lines() {
        match &mut open {
            Some((fence, block)) if line.trim_end() == *fence => {
                last = Some(std::mem::take(block));
                open = None;
            }
            Some((_, block)) => block.extend([line, "\n"]),
            None if line.starts_with("```") => {
                open =
                    Some((&line[..line.len() - line.trim_start_matches('`').len()], String::new()))
            }
            None => {}
        }
    }
    let is_toml = || answer.parse::<toml::Table>().is_ok_and(|table| !table.is_empty());
    last.or_else(|| is_toml().then(|| format!("{}\n", answer.trim())))
}
