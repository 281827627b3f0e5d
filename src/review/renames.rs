//! Pairing deleted files with added ones, by git's measure: half of the bytes in common.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use bstr::ByteSlice;
use rayon::prelude::*;

use super::{FileChange, Rename, Version};
use crate::base::bytes;
use crate::store::Objects;

const LEAST_SIMILARITY: u8 = 50;
/// Beyond git's default limit, only files that did not change are paired.
const MOST_COMPARISONS: usize = 1000 * 1000;
const PIECE_SIZE: usize = 64;

/// Indexes into the files.
struct Pair {
    deleted: usize,
    added: usize,
    similarity: u8,
}

pub fn pair_up(objects: &Objects, mut files: Vec<FileChange>) -> Result<Vec<FileChange>> {
    let mut is_paired = vec![false; files.len()];
    let mut pairs = identical(&files);
    for pair in &pairs {
        (is_paired[pair.deleted], is_paired[pair.added]) = (true, true);
    }
    for pair in similar(objects, &files, &is_paired)? {
        if !is_paired[pair.deleted] && !is_paired[pair.added] {
            (is_paired[pair.deleted], is_paired[pair.added]) = (true, true);
            pairs.push(pair);
        }
    }
    for Pair { deleted, added, similarity } in pairs {
        files[added].old = files[deleted].old.take();
        files[added].renamed = Some(Rename { from: files[deleted].path.clone(), similarity });
    }
    files.retain(|file| file.old.or(file.new).is_some());
    Ok(files)
}

/// The added or renamed file that `content` has most likely become.
pub fn most_similar<'a>(
    objects: &Objects,
    content: &[u8],
    files: &'a [FileChange],
) -> Result<Option<&'a FileChange>> {
    let (wanted, mut best) = (Pieces::of(content), (None, None));
    for file in files.iter().filter(|file| file.old.is_none() || file.renamed.is_some()) {
        if let Some(new) = file.new.filter(|new| new.is_regular()) {
            let similarity = wanted.similarity(&Pieces::of(&objects.read(new.id)?));
            if similarity > best.0 {
                best = (similarity, Some(file));
            }
        }
    }
    Ok(best.1)
}

fn deleted(file: &FileChange) -> Option<Version> {
    file.old.filter(|_| file.new.is_none())
}

fn added(file: &FileChange) -> Option<Version> {
    file.new.filter(|_| file.old.is_none())
}

fn have_same_name(a: &FileChange, b: &FileChange) -> bool {
    bytes::split(&a.path).1 == bytes::split(&b.path).1
}

fn identical(files: &[FileChange]) -> Vec<Pair> {
    let mut sources: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, file) in files.iter().enumerate().rev() {
        if let Some(old) = deleted(file) {
            sources.entry((old.id, old.file_type())).or_default().push(index);
        }
    }
    let pair = |(index, file)| {
        let new = added(file)?;
        let sources = sources.get_mut(&(new.id, new.file_type()))?;
        let namesake = sources.iter().rposition(|source| have_same_name(&files[*source], file));
        let deleted = sources.remove(namesake.or(sources.len().checked_sub(1))?);
        Some(Pair { deleted, added: index, similarity: 100 })
    };
    files.iter().enumerate().filter_map(pair).collect()
}

/// Every pair that is similar enough, best first.
fn similar(objects: &Objects, files: &[FileChange], is_paired: &[bool]) -> Result<Vec<Pair>> {
    let [old, new] = [deleted, added].map(|side| {
        let free = files.iter().enumerate().filter(|(index, _)| !is_paired[*index]);
        let versions = free.filter_map(|(index, file)| Some((index, side(file)?)));
        versions.filter(|(_, version)| version.is_regular()).collect::<Vec<_>>()
    });
    if !(1..=MOST_COMPARISONS).contains(&(old.len() * new.len())) {
        return Ok(Vec::new());
    }
    let read = |side: Vec<(usize, Version)>| -> Result<Vec<_>> {
        let one = |(index, file): (_, Version)| Ok((index, Pieces::of(&objects.read(file.id)?)));
        side.into_par_iter().map(one).collect()
    };
    let (old, new) = (read(old)?, read(new)?);
    let mut pairs: Vec<_> = new
        .par_iter()
        .flat_map_iter(|(added, new)| {
            old.iter().filter_map(|(deleted, old)| {
                Some(Pair { deleted: *deleted, added: *added, similarity: old.similarity(new)? })
            })
        })
        .collect();
    pairs.sort_by_key(|pair| {
        Reverse((pair.similarity, have_same_name(&files[pair.deleted], &files[pair.added])))
    });
    Ok(pairs)
}

/// How many of a file's bytes are in each distinct line, or piece of a long one.
struct Pieces {
    size: usize,
    /// Sorted by checksum.
    sizes: Vec<(u32, usize)>,
}

impl Pieces {
    fn of(content: &[u8]) -> Self {
        let mut sizes = BTreeMap::new();
        for piece in content.lines_with_terminator().flat_map(|line| line.chunks(PIECE_SIZE)) {
            *sizes.entry(crc32fast::hash(piece.trim_ascii_end())).or_default() += piece.len();
        }
        Self { size: content.len(), sizes: sizes.into_iter().collect() }
    }

    /// In percent, if it is enough for a rename.
    fn similarity(&self, other: &Self) -> Option<u8> {
        let percent = |common: usize| {
            let percent = (common * 100).checked_div(self.size.max(other.size))?.min(99) as u8;
            (percent >= LEAST_SIMILARITY).then_some(percent)
        };
        percent(self.size.min(other.size))?;
        let mut theirs = other.sizes.iter().peekable();
        let common = self.sizes.iter().filter_map(|(checksum, size)| {
            while theirs.next_if(|(other, _)| other < checksum).is_some() {}
            theirs.next_if(|(other, _)| other == checksum).map(|(_, other)| size.min(other))
        });
        percent(common.sum())
    }
}
