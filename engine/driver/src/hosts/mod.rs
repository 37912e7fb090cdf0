//! The two implementations of [`Host`](rewright_rules::Host), through which rules read the module.

mod query;
mod snapshot;

pub(crate) use query::{Queries, QueryHost};
pub(crate) use snapshot::SnapshotHost;
