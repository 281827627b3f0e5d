//! From a session's changes to a pull request or the base branch. Nothing here pushes or merges
//! unless that is what its name says.

mod authorship;
mod base;
mod branch;
mod changes;
mod checkout;
mod commit;
mod feedback;
mod fetch;
mod lfs;
mod memo;
mod merge;
mod merged;
mod outside;
mod overview;
mod pull_request;
mod push;
mod signing;
mod sync;
mod take_over;
mod three_way;
mod tracking;
mod update;

pub use base::BaseBranch;
pub use branch::{fork_pull_request, name_on_origin};
pub use changes::{Now, Range, comments, diff, diff_with, seen};
pub use commit::{CommitRequest, Committed, changes_to_commit, commit};
pub use feedback::{Feedback, Sent, note_delivery, send, send_comments};
pub use fetch::fetch_bases;
pub use merge::{MergeRequest, Merged, Strategy, merge};
pub use merged::{finished, is_merged};
pub use overview::{Overlap, Overview, Work, overview};
pub use pull_request::{Opened, PullRequestDraft, open_pull_request};
pub use push::{PushRequest, Pushed, push};
pub use signing::{unsigned_commits, user_signs};
pub use sync::{Method, OnConflict, SyncRequest, Synced, sync};
pub use take_over::pull_request_base;
pub use tracking::{
    REFRESH_COMMAND, refresh_in_background, refresh_pull_request_within, refresh_pull_requests_soon,
};
