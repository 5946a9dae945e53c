//! What a learner sets out to find, what it hands back, and how that is scored.

use serde::{Deserialize, Serialize};

use crate::simd::Lanes;

/// What a learner estimates, and so which truth it is measured from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The optimal Q.
    Optimum,
    /// The values of the task's policy.
    Evaluation,
    /// An optimal policy, by improving the task's.
    Policy,
}

/// What a learner has found so far.
#[derive(Clone, Copy, Debug)]
pub enum Estimate<'a> {
    /// The optimal Q of each row; at average reward, up to a constant.
    Optimum(&'a [Lanes]),
    /// The same, with the optimal gain.
    OptimumAndGain {
        /// Per row.
        q: &'a [Lanes],
        /// One estimate, or one from each start state. The furthest is scored.
        gains: &'a [Lanes],
    },
    /// The values of the task's policy.
    Evaluation {
        /// Per row, r − g + σ(V).
        q: &'a [Lanes],
        /// Per state; at average reward, with the first at 0.
        v: &'a [Lanes],
        /// g, or 0 under a discount.
        gain: Lanes,
    },
    /// The probability of each row's action.
    Policy(&'a [Lanes]),
}

impl<'a> Estimate<'a> {
    /// Its Q, if it has one.
    pub(crate) fn q(self) -> Option<&'a [Lanes]> {
        match self {
            Self::Optimum(q) | Self::OptimumAndGain { q, .. } | Self::Evaluation { q, .. } => {
                Some(q)
            }
            Self::Policy(_) => None,
        }
    }

    /// Its estimates of the gain, which may be none.
    pub(crate) fn gains(&self) -> &[Lanes] {
        match self {
            Self::OptimumAndGain { gains, .. } => gains,
            Self::Evaluation { gain, .. } => std::slice::from_ref(gain),
            Self::Optimum(_) | Self::Policy(_) => &[],
        }
    }

    pub(crate) fn is_evaluation(self) -> bool {
        matches!(self, Self::Evaluation { .. })
    }
}

/// A measure of how far an [`Estimate`] is from the truth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// The largest error in Q.
    QError,
    /// The largest error in V.
    VError,
    /// The error in the gain.
    GainError,
    /// What the learner's policy loses, exactly: in gain, or under a discount in V at its worst state.
    PolicyGap,
}

impl Metric {
    pub(crate) const ALL: [Self; 4] =
        [Self::QError, Self::VError, Self::GainError, Self::PolicyGap];

    /// Its name in sweeps and results.
    pub fn name(self) -> &'static str {
        match self {
            Self::QError => "q_error",
            Self::VError => "v_error",
            Self::GainError => "gain_error",
            Self::PolicyGap => "policy_gap",
        }
    }
}
