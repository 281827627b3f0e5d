//! Writing one pack and its index, in git's format (version 2 of each).

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::ObjectId;
use tempfile::NamedTempFile;

use crate::base::{files, text};

const HEADER: &[u8] = b"PACK\0\0\0\x02\0\0\0\0";
const COUNT_OFFSET: u64 = 8;
/// Offsets from here on go into the index's table of 64-bit ones.
const LARGE_OFFSET: u32 = 1 << 31;

pub(super) struct PackFile {
    folder: PathBuf,
    file: BufWriter<NamedTempFile>,
    length: u64,
    /// Offset and CRC-32.
    entries: BTreeMap<ObjectId, (u64, u32)>,
}

impl PackFile {
    pub fn create(folder: &Path) -> Result<Self> {
        let mut file = BufWriter::with_capacity(1 << 16, temporary(folder)?);
        file.write_all(HEADER)?;
        Ok(Self {
            folder: folder.to_owned(),
            file,
            length: HEADER.len() as u64,
            entries: BTreeMap::new(),
        })
    }

    pub fn contains(&self, id: &ObjectId) -> bool {
        self.entries.contains_key(id)
    }

    /// Appends an entry that [`encode`] made.
    pub fn append(&mut self, id: ObjectId, mut entry: impl Read) -> io::Result<()> {
        if self.contains(&id) {
            return Ok(());
        }
        let (offset, mut crc, mut buffer) = (self.length, crc32fast::Hasher::new(), [0; 1 << 14]);
        while let length @ 1.. = entry.read(&mut buffer)? {
            self.file.write_all(&buffer[..length])?;
            crc.update(&buffer[..length]);
            self.length += length as u64;
        }
        self.entries.insert(id, (offset, crc.finalize()));
        Ok(())
    }

    /// Moves the pack into place. Readers go by the index, so that comes last.
    pub fn finish(mut self, hash: gix::hash::Kind, durable: bool) -> Result<()> {
        self.file.flush()?;
        let pack = self.file.get_mut().as_file_mut();
        pack.write_all_at(&u32::try_from(self.entries.len())?.to_be_bytes(), COUNT_OFFSET)?;
        pack.rewind()?;
        let mut hashing = gix::hash::io::Write::new(io::sink(), hash);
        io::copy(pack, &mut hashing)?;
        let checksum = hashing.hash.try_finalize()?;
        pack.write_all(checksum.as_bytes())?;

        let mut index = temporary(&self.folder)?;
        index.write_all(&self.index(checksum)?)?;
        let (pack, _) = self.file.into_parts();
        for (file, extension) in [(pack, "pack"), (index, "idx")] {
            if durable {
                file.as_file().sync_data()?;
            }
            file.persist(self.folder.join(format!("pack-{checksum}.{extension}")))?;
        }
        if durable { files::sync_folder(&self.folder) } else { Ok(()) }
    }

    fn index(&self, pack_checksum: ObjectId) -> Result<Vec<u8>> {
        let mut index = b"\xfftOc\0\0\0\x02".to_vec();
        let mut per_first_byte = [0_u32; 256];
        for id in self.entries.keys() {
            per_first_byte[usize::from(id.first_byte())] += 1;
        }
        let mut so_far = 0;
        for count in per_first_byte {
            so_far += count;
            index.extend(so_far.to_be_bytes());
        }
        index.extend(self.entries.keys().flat_map(|id| id.as_bytes()));
        index.extend(self.entries.values().flat_map(|(_, crc)| crc.to_be_bytes()));
        let mut large_offsets = Vec::new();
        for (offset, _) in self.entries.values() {
            let slot = match u32::try_from(*offset) {
                Ok(offset) if offset < LARGE_OFFSET => offset,
                _ => {
                    large_offsets.push(offset.to_be_bytes());
                    LARGE_OFFSET | u32::try_from(large_offsets.len() - 1)?
                }
            };
            index.extend(slot.to_be_bytes());
        }
        index.extend(large_offsets.concat());
        index.extend(pack_checksum.as_bytes());
        let mut hasher = gix::hash::hasher(pack_checksum.kind());
        hasher.update(&index);
        index.extend(hasher.try_finalize()?.as_bytes());
        Ok(index)
    }
}

/// Writes an object of `size` bytes as a pack entry.
pub(super) fn encode(
    kind: gix::objs::Kind,
    size: u64,
    mut content: impl Read,
    mut out: impl Write,
) -> io::Result<()> {
    use gix::objs::Kind;
    use gix::odb::pack::data::entry::Header;
    let header = match kind {
        Kind::Blob => Header::Blob,
        Kind::Tree => Header::Tree,
        Kind::Commit => Header::Commit,
        Kind::Tag => Header::Tag,
    };
    header.write_to(size, &mut out)?;
    let mut deflate =
        gix::zlib::stream::deflate::Write::new(out, gix::zlib::Compression::BEST_SPEED);
    if io::copy(&mut content, &mut deflate)? != size {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    deflate.flush()
}

pub(super) const TEMPORARY_PREFIX: &str = "tmp_";

fn temporary(folder: &Path) -> Result<NamedTempFile> {
    NamedTempFile::with_prefix_in(TEMPORARY_PREFIX, folder)
        .with_context(|| format!("cannot write to {}", text::path(folder)))
}
