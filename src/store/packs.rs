//! The store's packs, each opened once for as long as its files stay the same.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use gix::hash::Kind;
use gix::odb::pack::Bundle;
use gix::oid;

use crate::base::bytes::Bytes;
use crate::base::folder::{Folder, Stamp};

#[derive(Default)]
pub(super) struct Packs {
    /// By the name of the index.
    whole: BTreeMap<Bytes, Arc<Pack>>,
    /// The packs that are missing or cut short, or whose index is.
    pub damaged: Vec<PathBuf>,
}

struct Pack {
    stamps: [Stamp; 2],
    bundle: Bundle,
}

impl Packs {
    /// The packs that are in `path` now.
    pub fn refreshed(&self, path: &Path, hash: Kind) -> Result<Self> {
        let folder = Folder::open(path)?;
        'listing: loop {
            let mut packs = Self::default();
            for index in folder.names()? {
                let Some(stem) = index.strip_suffix(b".idx") else { continue };
                let pack = Bytes::from([stem, b".pack"].concat());
                let stamp = |name| folder.status(name).ok().map(|status| status.stamp);
                let opened = stamp(&index).zip(stamp(&pack)).and_then(|stamps| {
                    let known =
                        self.whole.get(&index).filter(|it| it.stamps == <[_; 2]>::from(stamps));
                    known
                        .cloned()
                        .or_else(|| Pack::open(&path.join(index.path()), stamps.into(), hash))
                });
                match opened {
                    Some(opened) => drop(packs.whole.insert(index, opened)),
                    // Packing has removed it, after adding one that the listing may lack.
                    None if stamp(&index).is_none() => continue 'listing,
                    None => packs.damaged.push(path.join(pack.path())),
                }
            }
            return Ok(packs);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Bundle> {
        self.whole.values().map(|pack| &pack.bundle)
    }

    pub fn holding(&self, id: &oid) -> impl Iterator<Item = &Bundle> {
        self.all().filter(move |bundle| bundle.index.lookup(id).is_some())
    }
}

impl Pack {
    /// A pack is named after its checksum, with which both of its files end.
    fn open(index: &Path, stamps: [Stamp; 2], hash: Kind) -> Option<Arc<Self>> {
        let bundle = Bundle::at(index, hash).ok()?;
        let checksum = bundle.pack.checksum();
        let is_whole = bundle.index.pack_checksum() == checksum
            && index.ends_with(format!("pack-{checksum}.idx"));
        is_whole.then(|| Arc::new(Self { stamps, bundle }))
    }
}
