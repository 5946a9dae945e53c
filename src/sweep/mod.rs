//! The sweep file, its cells, and running them on rayon.
//!
//! [`Sweep`] is what the user wrote, [`Plan`] is that checked and solved, and [`Plan::run`] fills a
//! results folder with whatever it lacks.

mod allot;
mod catalog;
mod cell;
mod examine;
mod execute;
mod file;
mod forecast;
mod identity;
mod inputs;
mod limit;
mod method;
mod pending;
mod pilot;
mod plan;
mod prices;
mod recall;
mod score;
mod shards;
mod single;

pub use catalog::Catalog;
pub(crate) use cell::Cell;
pub use execute::Outcome;
pub(crate) use file::STARTER;
pub use file::Sweep;
pub use plan::Plan;
pub(crate) use recall::recall_hardness;
pub use single::Found;
pub(crate) use single::Learned;

/// The most cells in one sweep.
const MAX_CELLS: usize = 10_000;
/// The most replicas in one cell.
const MAX_REPLICAS: u64 = 10_000_000;
