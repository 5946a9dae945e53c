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

pub use attachment::Attachment;
pub use folder::Folder;
pub use frame::Frame;
pub use lease::Lease;
pub(crate) use manifest::set_and_objective;
pub use manifest::{Allotment, CellRecord, Diagnostics, FORMAT, Manifest, Shortfall, Theory};
pub(crate) use ownership::figure_id;
pub use part::{Part, missing};
pub use record::Record;
pub(crate) use record::record;
pub use rows::{Measurements, Template};
pub use shard::Shard;
