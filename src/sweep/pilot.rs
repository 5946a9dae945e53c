//! A shorter run on other seeds, which says whether a cell's curves will have settled.
//!
//! It asks whether they are straight, and never what their slope is. The measurement that follows
//! is then a fair test of the claim.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::Cell;
use crate::sample::Simulator;
use crate::simd::LANES;
use crate::stats::{Analysis, Criterion, Expectation, VISIBLE_FLOOR, Verdict, WINDOW, analyse};
use crate::store::Measurements;
use crate::{Error, Result, Watcher};

/// How many times longer the measurement is than its pilot.
pub(super) const HEADROOM: u64 = 4;
/// The share of the error that the transient may be where the measurement's window starts.
const TRANSIENT_SHARE: f64 = 0.4;

pub(super) struct Pilot {
    /// The estimates that it really made.
    pub estimates: f64,
    /// Per metric.
    findings: Vec<(Analysis, Expectation)>,
    /// Where the measurement's window starts.
    window_start: f64,
    /// Whether an empirical model from there on had no exact answer.
    has_unsolved: bool,
}

impl Pilot {
    /// Runs the pilot for `cell`, and tells `advance` of the estimates made.
    pub fn fly(
        cell: &Cell,
        replicas: u64,
        watcher: &dyn Watcher,
        advance: &(dyn Fn(f64) + Sync),
    ) -> Result<Self> {
        let pilot = cell.pilot(cell.record.iterations() / HEADROOM);
        let simulator = Simulator::new(&cell.instance.model);
        let per_sweep = (LANES * cell.instance.model.layout().rows()) as f64;
        let sweeps = AtomicU64::new(0);
        let progress = |more: u64| {
            sweeps.fetch_add(more, Relaxed);
            advance(more as f64 * per_sweep);
            if watcher.should_stop() { Err(Error::Interrupted) } else { Ok(()) }
        };
        let group = |at: u64| {
            pilot.measure(&simulator, at * LANES as u64..(at + 1) * LANES as u64, &progress)
        };
        let groups: Vec<_> =
            (0..replicas / LANES as u64).into_par_iter().map(group).collect::<Result<_>>()?;
        let mut all = Measurements::default();
        groups.into_iter().for_each(|group| all.append(group));

        let window_start = cell.record.iterations() as f64 / WINDOW;
        let mut has_unsolved = false;
        let mut findings = Vec::new();
        for (at, metric) in cell.record.metrics.iter().enumerate() {
            let curves = all.curves(&pilot.record, at);
            let expected = cell.record.expectation(at);
            let mut counts = curves.budgets.iter().zip(&curves.unsolved);
            has_unsolved |= counts.any(|(&budget, &count)| budget >= window_start && count > 0);
            findings.push((
                analyse(&curves, &expected, Criterion::usual(metric.name()), &[]),
                expected,
            ));
        }
        Ok(Self {
            estimates: sweeps.into_inner() as f64 * per_sweep,
            findings,
            window_start,
            has_unsolved,
        })
    }

    /// Whether a longer run would show nothing new.
    pub fn is_ready(&self) -> bool {
        let is_ready = |(found, expected): &(Analysis, Expectation)| {
            let start = found
                .points
                .iter()
                .find(|point| point.budget >= self.window_start)
                .unwrap_or(found.last());
            let is_fading = expected.noise_prevails()
                && expected.transient.at(start.budget) > TRANSIENT_SHARE * start.error.value;
            // A floor that will be in sight is run down to, so that the verdict can say so.
            let last_error = found.last().error.value / (HEADROOM as f64).sqrt();
            let nears_floor =
                expected.is_misdirected || expected.floor > VISIBLE_FLOOR * last_error;
            let is_straight = !found.slope.value.is_nan() && !found.bend.is_evident();
            has_ended(found) || (is_straight && !is_fading && !nears_floor && !self.has_unsolved)
        };
        self.findings.iter().all(is_ready)
    }

    /// The replicas that would place every slope to within this share of itself.
    pub fn replicas_for(&self, share: f64) -> f64 {
        let needed = |found: &Analysis| {
            let reach = (found.slope.high - found.slope.low) / 2.0 / found.slope.value.abs();
            found.replicas as f64 * (reach / share).powi(2)
        };
        self.falling().map(needed).filter(|needed| needed.is_finite()).fold(0.0, f64::max)
    }

    /// The iterations after which every error is safely below `epsilon`, at the pilot's own slopes.
    pub fn iterations_for(&self, epsilon: f64) -> f64 {
        let needed = |found: &Analysis| {
            let last = found.last();
            last.budget * libm::pow(0.9 * epsilon / last.error.high, found.slope.low)
        };
        self.falling().map(needed).fold(0.0, f64::max)
    }

    fn falling(&self) -> impl Iterator<Item = &Analysis> {
        self.findings.iter().map(|(found, _)| found).filter(|found| !has_ended(found))
    }
}

fn has_ended(found: &Analysis) -> bool {
    found.diverged > 0 || matches!(found.verdict, Verdict::Solved | Verdict::Floor)
}
