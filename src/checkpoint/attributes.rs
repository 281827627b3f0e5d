//! Git attributes as a tree, the project and the user set them.

use std::collections::BTreeSet;

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;
use gix::attrs::Search;
use gix::attrs::search::{self, MetadataCollection, Outcome};
use gix::glob::pattern::Case;
use gix::glob::search::pattern::List;

use crate::base::bytes::{self, Bytes};
use crate::repo::Project;
use crate::store::Objects;

const FILE_NAME: &[u8] = b".gitattributes";

pub struct Attributes {
    search: Search,
    names: MetadataCollection,
}

impl Attributes {
    /// The attributes of `paths`, with the `.gitattributes` files that `tree` has above them.
    pub fn new<'p>(
        project: &Project,
        objects: &Objects,
        tree: ObjectId,
        paths: impl Iterator<Item = &'p [u8]>,
    ) -> Result<Self> {
        let (mut names, mut buffer) = (MetadataCollection::default(), Vec::new());
        let users_file = project.git_user_file("core.attributesfile", "attributes")?;
        let mut search = Search::new_globals([users_file], &mut buffer, &mut names)?;
        let folders: BTreeSet<_> = paths.flat_map(bytes::folders_of).map(bytes::split).collect();
        let mut pending = vec![(Bytes::default(), tree)];
        while let Some((folder, tree)) = pending.pop() {
            let mut rules = None;
            objects.each_entry(tree, |entry| {
                if entry.mode.is_blob() && entry.filename == FILE_NAME {
                    rules = Some(entry.oid.to_owned());
                } else if entry.mode.is_tree() && folders.contains(&(&folder, entry.filename)) {
                    pending.push((folder.join(entry.filename), entry.oid.into()));
                }
            })?;
            if let Some(rules) = rules {
                let (source, top) = (folder.join(FILE_NAME).path().into(), Some("".as_ref()));
                let list =
                    List::from_bytes(&objects.read(rules)?, source, top, search::Attributes)?;
                search.add_pattern_list(list, &mut names, folder.is_empty());
            }
        }
        let projects_file = project.common_dir.join("info/attributes");
        if let Some(list) = search::Attributes::from_file(projects_file, None, true, &mut buffer)? {
            search.add_pattern_list(list, &mut names, true);
        }
        Ok(Self { search, names })
    }

    /// The states of the attributes `wanted`, which `iter_selected` gives in that order.
    pub fn select(&self, path: &[u8], wanted: &[&str]) -> Outcome {
        let mut found = Outcome::default();
        found.initialize_with_selection(&self.names, wanted.iter().copied());
        self.look_up(path, &mut found);
        found
    }

    /// Fills in an outcome that has its own selection.
    pub(super) fn fill(&self, path: &[u8], outcome: &mut Outcome) {
        outcome.initialize(&self.names);
        self.look_up(path, outcome);
    }

    fn look_up(&self, path: &[u8], outcome: &mut Outcome) {
        let (case, is_folder) = (Case::Sensitive, Some(false));
        self.search.pattern_matching_relative_path(path.as_bstr(), case, is_folder, outcome);
    }
}
