//! What the agent maximises.

use super::Layout;
use super::penalties::first_allowed_row;
use crate::Result;
use crate::input::Value;

/// Average or discounted reward. Average-reward values are defined only up to a constant, so that
/// objective has an anchor.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Objective {
    /// The reward per step: Q = r − g + σ(V).
    #[default]
    AverageReward,
    /// The sum of rewards weighted by powers of this γ, which lies between 0 and 1: Q = r + σ(γ V).
    Discounted(f64),
}

impl Objective {
    /// From the value of a `discount` key.
    pub(crate) fn read(discount: &Value) -> Result<Self> {
        if discount.choice(&["none"]).is_ok() {
            return Ok(Self::AverageReward);
        }
        let remedy = "must be a number above 0 and below 1; for average reward leave it out, or in \
            a sweep write \"none\"";
        discount.share().map(Self::Discounted).map_err(|_| discount.refuse(remedy))
    }

    /// γ, if there is a discount.
    pub fn discount(self) -> Option<f64> {
        if let Self::Discounted(discount) = self { Some(discount) } else { None }
    }

    /// What the next state's value is multiplied by: γ, or 1.
    pub fn weight(self) -> f64 {
        self.discount().unwrap_or(1.0)
    }

    /// κ = (1 − γ) / γ, with which the solver writes a discounted problem as an average-reward one.
    pub(crate) fn drag(self) -> f64 {
        (1.0 - self.weight()) / self.weight()
    }

    /// 1 / (1 − γ), if there is a discount.
    pub fn horizon(self) -> Option<f64> {
        self.discount().map(|discount| 1.0 / (1.0 - discount))
    }

    /// Whether there is a gain, and with it an anchor.
    pub fn has_gain(self) -> bool {
        self == Self::AverageReward
    }

    /// The state at which V is held at 0, if any is.
    pub fn anchor_state(self) -> Option<usize> {
        self.has_gain().then_some(0)
    }

    /// The row at which an optimal Q is held at 0, if any is.
    pub fn anchor_row(self, layout: &Layout, rewards: &[f64]) -> Option<usize> {
        self.has_gain().then(|| first_allowed_row(layout, rewards))
    }
}
