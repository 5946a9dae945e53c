//! A test of the claim N(ε) = Õ(ε⁻²) that can fail.
//!
//! "The interval contains −2" is the wrong test, since enough replicas always fail it. The
//! interval must instead lie wholly within a band around −2, or wholly outside.

use serde::Serialize;

use super::bootstrap::Bootstrap;
use super::{Curves, Interval};

/// The slope that the paper claims.
pub const THEORY: f64 = -2.0;
/// How far from [`THEORY`] a slope may lie and still agree with it.
pub const BAND: f64 = 0.25;
/// A line needs this many checkpoints before it says anything.
pub(super) const LEAST_WINDOW: usize = 3;

/// What the measured slope says about the claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The interval lies within −2 ± 0.25.
    Consistent,
    /// The interval lies wholly above −1.75: fewer samples than claimed.
    Faster,
    /// The interval lies wholly below −2.25: more samples than claimed.
    Slower,
    /// The error fell by less than a tenth over the last fourfold of budget.
    Floor,
    /// The error reached 0 in every replica.
    Solved,
    /// None of the above.
    Inconclusive,
}

impl Verdict {
    /// Its name in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Consistent => "consistent",
            Self::Faster => "faster",
            Self::Slower => "slower",
            Self::Floor => "floor",
            Self::Solved => "solved",
            Self::Inconclusive => "inconclusive",
        }
    }
}

pub(super) struct Evidence<'a> {
    pub curves: &'a Curves,
    pub bootstrap: &'a Bootstrap,
    pub window: usize,
    pub slope: Interval,
    pub diverged: usize,
}

impl Evidence<'_> {
    pub fn verdict(&self) -> Verdict {
        let Interval { low, high, .. } = self.slope;
        let last = self.curves.errors.column(self.curves.budgets.len() - 1);
        if last.iter().all(|&error| error == 0.0) {
            Verdict::Solved
        } else if self.diverged > 0 || self.window < LEAST_WINDOW {
            Verdict::Inconclusive
        } else if self.has_stalled() {
            Verdict::Floor
        } else if THEORY - BAND <= low && high <= THEORY + BAND {
            Verdict::Consistent
        } else if low > THEORY + BAND {
            Verdict::Faster
        } else if high < THEORY - BAND {
            Verdict::Slower
        } else {
            Verdict::Inconclusive
        }
    }

    /// A few replicas can stand still by chance, so the interval must also rule out the slowest
    /// fall that would be consistent.
    fn has_stalled(&self) -> bool {
        let (budgets, last) = (&self.curves.budgets, self.curves.budgets.len() - 1);
        let Some(earlier) = budgets.iter().rposition(|&budget| budget <= budgets[last] / 3.9)
        else {
            return false;
        };
        let kept = self.bootstrap.interval(|curve| curve.errors[last] / curve.errors[earlier]);
        kept.value > 0.9 && kept.low > libm::pow(4.0, 1.0 / (THEORY - BAND))
    }
}
