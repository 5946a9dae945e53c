//! Uncertainty sets and the worst case of a row.
//!
//! Every set is described the same way. Given the values V, nature has [`Moves`]: it may carry
//! probability from a state to a state of lower value, paying from a budget. σ(V), the least mean
//! of V over the ball around a row, is then a fractional knapsack: make the steepest moves first.
//! The exact solver and the estimators all work from those moves, so a new set is one file that
//! lists its own, and one line in this file.

mod adversary;
mod contamination;
mod corners;
mod moves;
mod total_variation;
mod wasserstein;

use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::Arc;

pub use adversary::Adversary;
pub use contamination::Contamination;
pub use corners::{Corner, Margin};
pub use moves::{Move, Moves};
pub use total_variation::TotalVariation;
pub use wasserstein::Wasserstein;

use crate::digest::Digest;
use crate::input::{ARGUMENTS, Data, Settings};
use crate::model::Model;
use crate::{Parameters, Result};

/// A ball of distributions around each row of a model. It covers all states, not only those that
/// the row reaches.
pub trait Ball: Debug + Send + Sync {
    /// What nature may spend on one row.
    fn budget(&self) -> f64;

    /// Lists the moves worth making from each state when the values are `v`.
    fn list_moves(&self, v: &[f64], moves: &mut Moves);

    /// The most moves that any one state can have.
    fn most_moves(&self) -> usize {
        1
    }

    /// Whether [`Self::list_moves`] is always [`Moves::all_to_lowest`], which estimators can then
    /// do for eight replicas at once.
    fn moves_all_to_lowest(&self) -> bool {
        false
    }

    /// `Some(δ)` if nature takes the same share δ from every successor to the worst state. Then σ
    /// is linear in the row, and one sample estimates it without bias.
    fn contamination(&self) -> Option<f64> {
        None
    }

    /// Whether the ball holds nothing but its centre.
    fn is_point(&self) -> bool {
        self.budget() == 0.0
    }

    /// A share of the span that the Bellman operator removes on any model.
    fn contraction(&self) -> f64;

    /// The radius of this kind of ball that stays within total variation 1, which scales the
    /// paper's radius limits. `None` where the paper sets no limit.
    fn limit_scale(&self) -> Option<f64>;

    /// Lemma C.4's factor in its bounds on the bias and the variance of the MLMC estimator.
    fn mlmc_factor(&self) -> f64 {
        1.0
    }
}

/// What a set needs in order to be built, and where it records what it was given.
pub(crate) struct Request<'a> {
    settings: &'a Settings,
    radius: f64,
    model: &'a Model,
    find: &'a dyn Fn(&str) -> PathBuf,
    parameters: Parameters,
    digest: Digest,
}

/// A kind of set, as sweep files name it.
struct Kind {
    name: &'static str,
    keys: &'static [&'static str],
    largest_radius: f64,
    build: fn(&mut Request) -> Result<Arc<dyn Ball>>,
}

const KINDS: [Kind; 3] = [contamination::KIND, total_variation::KIND, wasserstein::KIND];

/// A ball, with the name and the parameters that results record.
#[derive(Clone, Debug)]
pub struct UncertaintySet {
    /// `contamination`, `tv` or `wasserstein`.
    pub kind: &'static str,
    /// δ.
    pub radius: f64,
    /// Its other parameters.
    pub parameters: Parameters,
    /// A fingerprint of everything above, and of any distances.
    pub digest: Digest,
    /// The ball itself.
    pub ball: Arc<dyn Ball>,
}

impl UncertaintySet {
    /// A set of this kind and radius for `model`, with every other parameter at its default.
    pub fn new(kind: &str, radius: f64, model: &Model) -> Result<Self> {
        let settings = Settings::new(ARGUMENTS)
            .with("kind", Data::Text(kind.to_owned()))
            .with("radius", Data::Number(radius));
        Self::from_settings(&settings, model, &|path| path.into())
    }

    /// A set from the keys of a sweep's `[[sets]]`. `find` turns a file's name into its path.
    pub fn from_settings(
        settings: &Settings,
        model: &Model,
        find: &dyn Fn(&str) -> PathBuf,
    ) -> Result<Self> {
        let kind = &KINDS[settings.kind(&["radius"], &KINDS.map(|kind| (kind.name, kind.keys)))?];
        let expected = match kind.largest_radius {
            f64::INFINITY => "a finite number, 0 or more".to_owned(),
            largest => format!("a number from 0 to {largest}"),
        };
        let in_range = |radius| (0.0..=kind.largest_radius).contains(&radius);
        let radius = settings.require("radius", "0.1")?.number_where(&expected, in_range)?;
        let digest = Digest::default().with(kind.name).with_numbers(&[radius]);
        let parameters = Parameters::new();
        let mut request = Request { settings, radius, model, find, parameters, digest };
        let ball = (kind.build)(&mut request)?;
        let Request { parameters, digest, .. } = request;
        Ok(Self { kind: kind.name, radius, parameters, digest, ball })
    }
}
