//! Logs of bounded size: `NAME.log`, and the part before it in `NAME.log.1`.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::Session;
use crate::base::{files, text};

pub(super) const FOLDER: &str = "logs";
/// How much of a log is shown with a failure.
const TAIL_LINES: usize = 15;
const TAIL_SIZE: usize = 4096;

pub(super) struct LogWriter {
    path: PathBuf,
    file: fs_err::File,
    size: u64,
    limit: u64,
    tail: Vec<u8>,
}

impl LogWriter {
    /// Begins a new log. The one before it becomes its older part.
    pub fn open(folder: &Path, name: &str, limit: u64) -> Result<Self> {
        files::create_private_folder(folder)?;
        let path = folder.join(format!("{name}.log"));
        Ok(Self { file: rotate(&path)?, path, size: 0, limit, tail: Vec::new() })
    }

    /// A full disk must not stop or stall the program, so what cannot be written is dropped.
    pub fn write(&mut self, bytes: &[u8]) {
        if self.size + bytes.len() as u64 > self.limit
            && let Ok(file) = rotate(&self.path)
        {
            (self.file, self.size) = (file, 0);
        }
        let _ = self.file.write_all(bytes);
        self.size += bytes.len() as u64;
        self.tail.extend(bytes);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_SIZE));
    }

    /// The last lines, safe to show.
    pub fn tail(&self) -> String {
        text::plain_output(last_lines(&self.tail, TAIL_LINES)).trim_end().to_owned()
    }
}

fn rotate(path: &Path) -> io::Result<fs_err::File> {
    files::if_exists(fs_err::rename(path, older_part(path)))?;
    fs_err::File::create(path)
}

fn older_part(path: &Path) -> PathBuf {
    path.with_added_extension("1")
}

fn last_lines(bytes: &[u8], count: usize) -> &[u8] {
    let ends = bytes.strip_suffix(b"\n").unwrap_or(bytes).rfind_iter("\n");
    let mut starts = std::iter::once(bytes.len()).chain(ends.map(|end| end + 1));
    &bytes[starts.nth(count).unwrap_or(0)..]
}

pub struct LogReader {
    pub name: String,
    pub path: PathBuf,
    file: fs_err::File,
}

impl LogReader {
    pub(super) fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let mut logs = Vec::new();
        for entry in files::if_exists(fs_err::read_dir(folder))?.into_iter().flatten() {
            let path = entry?.path();
            if let Some(name) =
                path.file_name().and_then(|name| name.to_str()?.strip_suffix(".log"))
                && let Some(file) = files::if_exists(fs_err::File::open(&path))?
            {
                logs.push(Self { name: name.to_owned(), file, path: path.clone() });
            }
        }
        logs.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(logs)
    }

    /// Everything so far, or its last `lines`.
    pub fn so_far(&mut self, lines: Option<usize>) -> Result<Vec<u8>> {
        let mut bytes = files::if_exists(fs_err::read(older_part(&self.path)))?.unwrap_or_default();
        self.file.seek(SeekFrom::Start(0))?;
        self.file.read_to_end(&mut bytes)?;
        Ok(lines.map_or(bytes.as_slice(), |count| last_lines(&bytes, count)).to_vec())
    }

    /// What has been written since the last read.
    pub fn more(&mut self) -> Result<Vec<u8>> {
        let current = files::if_exists(fs_err::File::open(&self.path))?;
        let mut bytes = Vec::new();
        self.file.read_to_end(&mut bytes)?;
        if let Some(current) = current
            && current.metadata()?.ino() != self.file.metadata()?.ino()
        {
            self.file = current;
            self.file.read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }
}

impl Session {
    /// The logs of the dev servers, then those of setup, check and teardown.
    pub fn logs(&self) -> Result<Vec<LogReader>> {
        let mut logs = LogReader::all_in(&self.server_logs())?;
        logs.extend(LogReader::all_in(&self.command_logs())?);
        Ok(logs)
    }

    pub(super) fn server_logs(&self) -> PathBuf {
        self.shared().join(FOLDER)
    }

    /// Hidden from the agent, since a command with the user's rights may print their secrets.
    pub(super) fn command_logs(&self) -> PathBuf {
        self.private().join(FOLDER)
    }
}
