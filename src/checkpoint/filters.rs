//! Git's conversions on the way in: line endings, `ident`, encodings, and filters such as LFS.

use std::io::Read;
use std::process::Command;

use anyhow::Result;
use bstr::{BString, ByteSlice};
use gix::ObjectId;
use gix::filter::plumbing::pipeline::convert::ToGitOutcome;
use gix::filter::plumbing::pipeline::{CrlfRoundTripCheck, Options};
use gix::filter::plumbing::{Driver, Pipeline, eol};

use super::Attributes;
use crate::base::{bytes, files, text};
use crate::repo::{GitConfig, Project};
use crate::store::Objects;

/// Turns a command into one that runs it in the session's sandbox, with only the variables set on it.
pub type Confine<'a> = &'a dyn Fn(Command) -> Result<Command>;

/// A filter may be an agent's script, so it does not write to the terminal.
const LOG: &str = "stderr";
const CONVERTING: [&str; 6] = ["filter", "text", "eol", "crlf", "ident", "working-tree-encoding"];

pub struct Filters<'a> {
    objects: &'a Objects,
    config: &'a GitConfig,
    confine: Confine<'a>,
    attributes: Attributes,
    pipeline: Pipeline,
    scripts: Vec<tempfile::TempDir>,
}

impl<'a> Filters<'a> {
    /// Filters for `paths`, with the `.gitattributes` files that `tree` has above them.
    pub fn new<'p>(
        project: &'a Project,
        objects: &'a Objects,
        tree: ObjectId,
        paths: impl Iterator<Item = &'p [u8]>,
        confine: Confine<'a>,
    ) -> Result<Self> {
        let config = project.git_config()?;
        let attributes = Attributes::new(project, objects, tree, paths)?;
        let auto_crlf = match config.get("core.autocrlf") {
            Some(b"input") => eol::AutoCrlf::Input,
            _ if config.is_on("core.autocrlf") => eol::AutoCrlf::Enabled,
            _ => eol::AutoCrlf::Disabled,
        };
        let options = Options {
            eol_config: eol::Configuration { auto_crlf, eol: None },
            crlf_roundtrip_check: CrlfRoundTripCheck::Skip,
            ..Options::default()
        };
        let pipeline = Pipeline::new(Default::default(), objects.hash, options);
        Ok(Self { objects, config, confine, attributes, pipeline, scripts: Vec::new() })
    }

    /// What git would store for the file `raw` at `path`, if that can differ from its bytes.
    /// `tracked` gives the version that git has, whose line endings it takes into account.
    pub fn clean(
        &mut self,
        path: &[u8],
        raw: ObjectId,
        tracked: &dyn Fn() -> Result<Option<ObjectId>>,
    ) -> Result<Option<Vec<u8>>> {
        let found = self.attributes.select(path, &CONVERTING);
        let converts_by_default =
            self.pipeline.options_mut().eol_config.auto_crlf != eol::AutoCrlf::Disabled;
        if !converts_by_default
            && found.iter_selected().all(|attribute| attribute.assignment.state.is_unspecified())
        {
            return Ok(None);
        }
        if let Some(filter) = found
            .iter_selected()
            .next()
            .and_then(|filter| filter.assignment.state.as_bstr().map(BString::from))
        {
            self.add_driver(filter)?;
        }
        let content = self.objects.read(raw)?;
        let tracked = tracked()?.map(|id| self.objects.read(id)).transpose()?;
        let outcome = self.pipeline.convert_to_git(
            content.as_slice(),
            bytes::as_path(path),
            &mut |path, outcome| self.attributes.fill(path, outcome),
            &mut |buffer| Ok(tracked.as_ref().map(|tracked| buffer.clone_from(tracked))),
        )?;
        match outcome {
            ToGitOutcome::Unchanged(_) => Ok(None),
            mut converted => {
                let mut cleaned = Vec::new();
                converted.read_to_end(&mut cleaned)?;
                Ok(Some(cleaned))
            }
        }
    }

    /// What the filters printed on stderr, to go after an error's first words.
    pub fn complaints(&self) -> String {
        let logs = self
            .scripts
            .iter()
            .filter_map(|home| files::read_regular(&home.path().join(LOG), 1 << 16).ok());
        let said = text::plain_output(logs.flatten().collect::<Vec<_>>().trim());
        if said.is_empty() { said } else { format!(" (its filter said: {said})") }
    }

    fn add_driver(&mut self, name: BString) -> Result<()> {
        if self.pipeline.options_mut().drivers.iter().all(|driver| driver.name != name) {
            let (clean, process) =
                (self.confined(&name, "clean", " %f")?, self.confined(&name, "process", "")?);
            // Falling back to the raw bytes could show or export what the filter is there to encrypt.
            let required = clean.is_some() || process.is_some();
            self.pipeline.options_mut().drivers.push(Driver {
                name,
                clean,
                smudge: None,
                process,
                required,
            });
        }
        Ok(())
    }

    /// The filter's command, in the sandbox. It goes into a script, because gix would replace a
    /// `%f` anywhere in a command line, even in the paths that the sandbox is given.
    fn confined(
        &mut self,
        filter: &BString,
        step: &str,
        arguments: &str,
    ) -> Result<Option<BString>> {
        let Some(line) =
            self.config.get(&format!("filter.{filter}.{step}")).filter(|line| !line.is_empty())
        else {
            return Ok(None);
        };
        let mut command = Command::new("sh");
        command.arg("-c").arg(bytes::as_path(&line.replace("%f", "\"$1\""))).arg("sh");
        let home = tempfile::tempdir()?;
        let (path, log) = (home.path().join("filter"), home.path().join(LOG));
        let (run, log) = (
            text::shell_line(&(self.confine)(command)?)?,
            text::shell_words([bytes::of_path(&log)])?,
        );
        let script = [run.as_slice(), b" \"$@\" 2>", &log].concat();
        files::replace(&path, &script, 0o600)?;
        self.scripts.push(home);
        Ok(Some(
            [b"sh ", text::shell_words([bytes::of_path(&path)])?.as_slice(), arguments.as_bytes()]
                .concat()
                .into(),
        ))
    }
}
