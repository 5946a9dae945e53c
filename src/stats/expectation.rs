//! What is known of a curve before it is measured. Curves made elsewhere have none of it.

use serde::{Deserialize, Serialize};

/// How many times longer the run is than the start of its fit window.
pub const WINDOW: f64 = 64.0;

/// What the true model says about one metric of one cell.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Expectation {
    /// The limit of N(ε) ε² for the root mean square, where it is known.
    pub constant: Option<f64>,
    /// The least such limit that any learner could have, where it is known.
    pub best: Option<f64>,
    /// Roughly the limit of iterations × error², or less. It is 0 if nothing is left to chance.
    pub noise: f64,
    /// Whether the error is known to tend to `floor`.
    pub converges: bool,
    /// Whether the step is too small for the rate, so that the start outlasts the noise.
    pub is_step_too_small: bool,
    /// The error that is known to stay.
    pub floor: f64,
    /// Whether the learner solves another problem, with another answer, however near.
    pub is_misdirected: bool,
    /// The error of a run without noise.
    pub transient: Transient,
    /// The iterations before which the learner cannot be at its rate, on a chain this slow.
    pub onset: f64,
    /// The mean iterations between two of the rare events that make much of the noise.
    pub rare_wait: f64,
    /// Whether the run was known to need more work than it was allowed.
    #[serde(skip)]
    pub is_capped: bool,
}

/// The error without noise after 1, 2, 4, … iterations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transient(pub Vec<f64>);

impl Transient {
    /// The error after this many iterations. Between two figures it is a power law, and beyond the
    /// last it goes on falling as it did. It is 0 if there are too few figures to tell.
    pub fn at(&self, iterations: f64) -> f64 {
        let Some(last_pair) = self.0.len().checked_sub(2) else {
            return 0.0;
        };
        let doublings = libm::log2(iterations.max(1.0));
        let pair = last_pair.min(doublings as usize);
        let [before, after] = [self.0[pair], self.0[pair + 1]];
        match doublings - pair as f64 {
            1.0.. if after >= before => after,
            _ if before == 0.0 => after,
            reach => before * libm::pow(after / before, reach),
        }
    }

    /// Whether it ends by falling faster than noise does, so that noise must overtake it.
    fn is_outpacing_noise(&self) -> bool {
        matches!(self.0[..], [.., before, after] if after < 0.68 * before)
    }
}

impl Expectation {
    /// Whether the floor is enough of `error` to be named as a cause.
    pub(crate) fn floor_shows_in(&self, error: f64) -> bool {
        self.floor > super::VISIBLE_FLOOR / 2.0 * error
    }

    /// Whether noise is sure to be what is left in the end, but for the floor.
    pub fn noise_prevails(&self) -> bool {
        let start_fades = match self.converges {
            true => !self.is_step_too_small && !self.is_misdirected,
            false => self.transient.is_outpacing_noise(),
        };
        self.noise > 0.0 && start_fades
    }

    /// The least power of two from which on the transient's square is at most this `share` of the
    /// noise. Infinite if that is beyond any run.
    pub fn transient_fades(&self, share: f64) -> f64 {
        let powers = (0..64).map(|power| libm::scalbn(1.0, power));
        let is_faded = |&own: &f64| self.transient.at(own).powi(2) <= share * self.noise / own;
        powers.rev().take_while(is_faded).last().unwrap_or(f64::INFINITY)
    }

    /// The iterations that put the whole window where the transient is at most this `share` of the
    /// noise, the rate has set in, and each replica has met the rare event this many `times`.
    pub fn iterations_needed(&self, share: f64, times: f64) -> f64 {
        let faded = if self.noise_prevails() { self.transient_fades(share) } else { 0.0 };
        WINDOW * faded.max(times * self.rare_wait).max(self.onset)
    }
}
