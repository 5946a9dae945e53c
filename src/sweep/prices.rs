//! What a cell costs at each length, and what it may spend. All of it is counted in estimates and
//! follows from sizes alone, so that every machine makes the same choice.

use super::Cell;
use super::pilot::HEADROOM;
use crate::learn::{MAX_ITERATIONS, Run};
use crate::stats::LEAST_REPLICAS;
use crate::text;

/// The default cap, in nominal seconds of one core.
const CAP_SECONDS: f64 = 400.0;
/// What a cell spends without good reason.
const EASY_SECONDS: f64 = 8.0;
/// Pilots that grow fourfold take a third of what the measurement does.
const MEASURED_SHARE: f64 = 0.75;
/// Each number of replicas, with the multiple of the easy cost that it is worth.
const LADDER: [(u64, f64); 4] = [(MOST_REPLICAS, 1.0), (512, 1.0), (256, 2.0), (128, 4.0)];
/// These place a slope to about ± 0.035, and the fewest to about ± 0.14.
pub(super) const MOST_REPLICAS: u64 = 1024;
pub(super) const FEWEST_REPLICAS: u64 = 64;

pub(super) struct Prices<'a> {
    cell: &'a Cell,
    pub cap: f64,
    pub easy: f64,
    /// The estimates that the learner really makes for each that it states.
    pub markup: f64,
}

impl<'a> Prices<'a> {
    pub fn new(cell: &'a Cell, max_estimates: Option<u64>) -> Self {
        let per_second = 1e9 / cell.needs.nanoseconds;
        let cap = max_estimates.map_or(text::round(CAP_SECONDS * per_second, 2), |cap| cap as f64);
        Self { cell, cap, easy: (EASY_SECONDS * per_second).min(MEASURED_SHARE * cap), markup: 1.0 }
    }

    /// The estimates in this many replicas of this length.
    pub fn of(&self, iterations: u64, replicas: u64) -> f64 {
        let method = self.cell.method.lasting(iterations);
        let budgets = method.budgets();
        // A run that samples nothing still costs its exact solutions.
        let work = |run: &[u64]| match method.work(run) {
            0 => Run::SWEEPS_PER_SOLUTION as f64,
            sweeps => sweeps as f64,
        };
        let sweeps: f64 = method.runs(self.cell.ball(), &budgets).map(work).sum();
        self.markup * sweeps * self.cell.instance.model.layout().rows() as f64 * replicas as f64
    }

    /// The cap that would allow such a measurement and its pilots.
    pub fn cap_for(&self, iterations: f64, replicas: u64) -> f64 {
        let most = iterations.min(MAX_ITERATIONS as f64);
        self.of(most as u64, replicas) * (iterations / most) / MEASURED_SHARE
    }

    /// The greatest power of two of iterations at which these replicas cost at most `estimates`.
    pub fn iterations_within(&self, estimates: f64, replicas: u64) -> u64 {
        let rows = self.cell.instance.model.layout().rows();
        let fits = |&iterations: &u64| {
            self.cell.method.lasting(iterations).check_size(rows).is_ok()
                && self.of(iterations, replicas) <= estimates
        };
        (0..=MAX_ITERATIONS.ilog2()).map(|power| 1 << power).take_while(fits).last().unwrap_or(1)
    }

    /// The same under the cap, with room for pilots.
    pub fn most_iterations(&self, replicas: u64) -> u64 {
        self.iterations_within(MEASURED_SHARE * self.cap, replicas)
    }

    /// The same for a run and its own pilot, within `estimates`.
    pub fn most_piloted(&self, estimates: f64, replicas: u64) -> u64 {
        let alone = self.iterations_within(estimates, replicas);
        let pilot = self.of((alone / HEADROOM).max(1), replicas);
        self.iterations_within(estimates - pilot, replicas)
    }

    /// The length to try when this one is too short: four times it, or more if that costs hardly more.
    pub fn next_length(&self, iterations: u64) -> u64 {
        let is_dearer = |&longer: &u64| self.of(longer, 1) >= 1.25 * self.of(iterations, 1);
        let lengths = (1..).map(|times| iterations * HEADROOM.pow(times));
        lengths.take_while(|&own| own < MAX_ITERATIONS).find(is_dearer).unwrap_or(MAX_ITERATIONS)
    }

    /// The replicas that a run of this length is worth: many where they are cheap.
    pub fn replicas_for(&self, iterations: u64) -> u64 {
        let each = self.of(iterations, 1);
        let is_worth = |&(replicas, worth): &(u64, f64)| {
            each * replicas as f64 <= (worth * self.easy).min(MEASURED_SHARE * self.cap)
        };
        let affordable = ((self.cap / each) as u64).clamp(LEAST_REPLICAS as u64, FEWEST_REPLICAS);
        LADDER.into_iter().find(is_worth).map_or(affordable, |(replicas, _)| replicas)
    }
}
