//! The results folder, and Parquet in and out.
//!
//! Every file appears whole, by renaming, so readers never meet a partial one. Rows are never
//! deleted: those that the sweep no longer covers move to `archive/`.

mod archive;
mod attachment;
mod claim;
mod folder;
mod frame;
mod lease;
mod manifest;
mod migrate;
mod ownership;
mod part;
mod record;
mod rows;
mod shard;
mod tidy;

pub(crate) use attachment::Attachment;
pub use folder::Folder;
pub(crate) use frame::Frame;
pub(crate) use lease::Lease;
pub(crate) use manifest::set_and_objective;
pub(crate) use manifest::{Allotment, Diagnostics, Shortfall, Theory};
pub use manifest::{CellRecord, FORMAT, Manifest};
pub(crate) use ownership::figure_id;
pub(crate) use part::{Part, missing};
pub(crate) use record::Record;
pub(crate) use record::record;
pub(crate) use rows::{Measurements, Template};
pub use shard::Shard;
