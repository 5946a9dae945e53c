//! Uncertainty sets and the worst case of a row.
//!
//! A [`Ball`] says one thing: which of its distributions has the least mean of some [`Values`]. The
//! solver, Algorithm 4 and the theory all work from that, so a new set is one short file.

mod adversary;
mod ball;
mod chi_square;
mod contamination;
mod kind;
mod kl;
mod total_variation;
mod transport;
mod values;
mod wasserstein;

pub use adversary::{Adversary, Support};
pub use ball::{Ball, Divergence, Structure};
pub use chi_square::ChiSquare;
pub use contamination::Contamination;
pub use kind::{Kind, Request, UncertaintySet};
pub use kl::KullbackLeibler;
pub use total_variation::{NominalTotalVariation, TotalVariation};
pub(crate) use transport::{Corner, Margin, Move};
pub use transport::{Moves, Transport, transport_worst};
pub use values::Values;
pub use wasserstein::Wasserstein;

/// The sets that sweep files can name.
pub const KINDS: [Kind; 5] =
    [contamination::KIND, total_variation::KIND, wasserstein::KIND, kl::KIND, chi_square::KIND];
