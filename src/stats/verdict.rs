//! A test of the claim N(ε) = Õ(ε⁻²) that can fail.
//!
//! "The interval contains −2" is the wrong test, since enough replicas always fail it. The
//! interval must instead lie wholly within a band around −2, or wholly outside. And a slope says
//! nothing until the curve has settled: a transient can have any slope, −2 included.

use std::ops::Range;

use serde::Serialize;

use super::bootstrap::Bootstrap;
use super::{Bend, Curves, Expectation, Interval, LEAST_REPLICAS};

/// The slope that the paper claims.
pub const THEORY: f64 = -2.0;
/// How far from [`THEORY`] a slope may lie and still agree with it.
pub const BAND: f64 = 0.25;
/// A line needs this many checkpoints before it says anything.
pub const LEAST_WINDOW: usize = 3;
/// The factor within which a settled curve's constant lies of its prediction.
const AGREEMENT: f64 = 1.5;
/// The change of slope, as a share of it, that is allowed in the direction of another verdict.
const UNDERMINING: f64 = 0.04;
/// The shares of the error that a floor may be at the window's end, and a transient at its middle.
pub(crate) const VISIBLE_FLOOR: f64 = 1.0 / 3.0;
const VISIBLE_TRANSIENT: f64 = 0.5;
/// The rare events that all replicas together must have met, unless each has met one.
const LEAST_RARE_EVENTS: f64 = 100.0;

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
    /// The curve has not reached its rate, whatever its slope.
    Unsettled,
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
            Self::Unsettled => "unsettled",
            Self::Inconclusive => "inconclusive",
        }
    }
}

/// The first sign found that a curve has not settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsettled {
    /// A floor is known to be in sight, or ahead.
    Floor,
    /// The replicas have hardly met an event that makes much of the noise.
    RareEvent,
    /// Some empirical model in the window had no exact answer.
    Unsolved,
    /// A run without noise has much of the error.
    Transient,
    /// The learner is known to reach its rate only later.
    Onset,
    /// The step is known to end in a slower rate than this.
    SmallStep,
    /// The slope changes within the window.
    Bend,
    /// N ε² has not come to rest at its predicted limit.
    Prediction,
    /// The cap on work cut the run short.
    Cap,
}

pub(super) struct Evidence<'a> {
    pub curves: &'a Curves,
    pub expected: &'a Expectation,
    pub bootstrap: &'a Bootstrap,
    pub window: Range<usize>,
    pub slope: Interval,
    pub bend: Bend,
    /// Of the root mean square, which is what the prediction is for.
    pub constant: Interval,
    pub diverged: usize,
}

impl Evidence<'_> {
    pub fn verdict(&self) -> (Verdict, Option<Unsettled>) {
        let last = self.curves.errors.column(self.window.end - 1);
        if last.iter().all(|&error| error == 0.0) {
            // An error that is known to stay can still be hidden by rounding.
            (if self.expected.floor > 0.0 { Verdict::Floor } else { Verdict::Solved }, None)
        } else if self.diverged > 0 || self.window.len() < LEAST_WINDOW {
            (Verdict::Inconclusive, None)
        } else if self.has_stalled() && self.may_stay() {
            (Verdict::Floor, None)
        } else if let Some(sign) = self.unsettled() {
            (Verdict::Unsettled, Some(sign))
        } else {
            (self.by_slope(), None)
        }
    }

    fn by_slope(&self) -> Verdict {
        let Interval { low, high, .. } = self.slope;
        if THEORY - BAND <= low && high <= THEORY + BAND {
            Verdict::Consistent
        } else if low > THEORY + BAND {
            Verdict::Faster
        } else if high < THEORY - BAND {
            Verdict::Slower
        } else {
            Verdict::Inconclusive
        }
    }

    fn unsettled(&self) -> Option<Unsettled> {
        let expected = self.expected;
        let is_slower = self.by_slope() == Verdict::Slower;
        // A start that outlasts the noise is no transient. It is the rate.
        let is_the_rate = is_slower && !expected.noise_prevails();
        let unsolved = self.curves.unsolved.get(self.window.clone()).unwrap_or_default();
        let signs = [
            (Unsettled::Floor, self.sees_floor() || expected.is_misdirected),
            (Unsettled::SmallStep, expected.is_step_too_small && !is_slower),
            (Unsettled::Onset, self.curves.budgets[self.window.start] < expected.onset),
            (Unsettled::Transient, self.sees_transient() && !is_the_rate),
            (Unsettled::Unsolved, unsolved.iter().any(|&count| count > 0)),
            (Unsettled::RareEvent, self.misses_rare_event()),
            (Unsettled::Bend, self.bend.is_evident() || self.drifts_toward_another_verdict()),
            (Unsettled::Prediction, self.misses_prediction()),
            (Unsettled::Cap, expected.is_capped),
        ];
        signs.into_iter().find(|(_, is_seen)| *is_seen).map(|(sign, _)| sign)
    }

    /// Whether an error that has stalled can be thought to stay.
    fn may_stay(&self) -> bool {
        self.sees_floor() || !(self.expected.converges || self.misses_rare_event())
    }

    /// The error at a checkpoint. That of very few replicas can be small by luck.
    fn error(&self, at: usize) -> f64 {
        let observed = self.bootstrap.observed.errors[at];
        let is_reliable = self.curves.errors.nrows() >= LEAST_REPLICAS;
        if is_reliable {
            observed
        } else {
            observed.max((self.expected.noise / self.curves.budgets[at]).sqrt())
        }
    }

    fn sees_floor(&self) -> bool {
        self.expected.floor > VISIBLE_FLOOR * self.error(self.window.end - 1)
    }

    fn sees_transient(&self) -> bool {
        let share =
            |at: usize| self.expected.transient.at(self.curves.budgets[at]) / self.error(at);
        let last = self.window.end - 1;
        let is_seen = share(self.window.start.midpoint(last)) > VISIBLE_TRANSIENT
            || share(last) > VISIBLE_FLOOR;
        self.expected.noise > 0.0 && is_seen
    }

    fn misses_rare_event(&self) -> bool {
        let each = self.curves.budgets[self.window.start] / self.expected.rare_wait;
        each < 1.0 && each * (self.curves.errors.nrows() as f64) < LEAST_RARE_EVENTS
    }

    /// From outside the band, that is any drift toward it. From inside, it is a drift that has
    /// left the band by the end of the window.
    fn drifts_toward_another_verdict(&self) -> bool {
        let slope = self.slope.value;
        let trend = self.bend.trend.value;
        let is_inside = |slope: f64| (slope - THEORY).abs() <= BAND;
        let is_adrift = match is_inside(slope) {
            true => !is_inside(slope / (1.0 + trend)),
            false => (trend > 0.0) == (slope < THEORY),
        };
        is_adrift && self.bend.trends_beyond(UNDERMINING)
    }

    /// If N ε² has a limit, a curve with another slope is still on its way there.
    fn misses_prediction(&self) -> bool {
        let Interval { value, low, high } = self.constant;
        self.expected.constant.is_some_and(|predicted| {
            let is_above = value > AGREEMENT * predicted && low > predicted;
            let is_below = AGREEMENT * value < predicted && high < predicted;
            is_above || is_below || matches!(self.by_slope(), Verdict::Faster | Verdict::Slower)
        })
    }

    /// A few replicas can stand still by chance, so the interval must also rule out the slowest
    /// fall that would be consistent.
    fn has_stalled(&self) -> bool {
        let budgets = &self.curves.budgets;
        let last = self.curves.budgets.len() - 1;
        let Some(earlier) = budgets.iter().rposition(|&budget| budget <= budgets[last] / 3.9)
        else {
            return false;
        };
        let kept = self.bootstrap.interval(|curve| curve.errors[last] / curve.errors[earlier]);
        kept.value > 0.9 && kept.low > libm::pow(4.0, 1.0 / (THEORY - BAND))
    }
}
