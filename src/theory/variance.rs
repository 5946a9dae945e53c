//! The variance of each row's estimate at the solution, and the rare events that make it.

use super::Instance;
use crate::digest::Digest;
use crate::model::Row;
use crate::sample::{Levels, Rule, Sampling, Simulator, Source};
use crate::sets::Adversary;
use crate::simd::{Cpu, LANES};

/// A share of the largest variance that is too large to leave out.
const MATERIAL: f64 = 0.1;
/// Sampling measures the variance that an event makes only if it meets the event this often.
const LEAST_SIGHTINGS: f64 = 100.0;

/// One variance per row.
pub struct Variances(pub Vec<f64>);

/// A transition that seldom happens and still makes much of the noise.
#[derive(Clone, Copy, Debug)]
pub struct RareEvent {
    pub row: usize,
    pub next: usize,
    pub probability: f64,
}

impl Variances {
    /// Of σ(`v`) around a single sample, exactly. That is the estimate under contamination, and the
    /// first term of MLMC's.
    pub fn of_one_sample(instance: &Instance, v: &[f64]) -> Self {
        let outcomes = outcomes(instance, v);
        let rows = instance.model.transitions().iter();
        Self(rows.map(|row| terms(row, &outcomes).map(|(_, term)| term).sum()).collect())
    }

    /// Of MLMC's estimate, from `sweeps` × 8 estimates at level 0 and half as many at each next
    /// one. `None` if those would miss a rare event.
    pub fn of_mlmc(
        instance: &Instance,
        v: &[f64],
        levels: Levels,
        sweeps: u64,
        cpu: Cpu,
    ) -> Option<Self> {
        let first_samples = (2 * sweeps) as f64 * LANES as f64;
        if rare_event(instance, v)
            .is_some_and(|own| own.probability * first_samples < LEAST_SIGHTINGS)
        {
            return None;
        }
        let ball = &*instance.set.ball;
        let simulator = Simulator::new(&instance.model);
        let sampling =
            Sampling { source: Source::Table(&simulator), ball, rule: Rule::Mlmc(levels), cpu };
        let nature = Adversary::new(ball, v);
        let exact: Vec<_> =
            instance.model.transitions().iter().map(|row| nature.support(row)).collect();
        let measured = sampling
            .stratified(levels, v, &exact, Digest::default(), |level| (sweeps >> level).max(16));
        Some(Self(measured.into_iter().map(|row| row.variance).collect()))
    }

    pub fn largest(&self) -> f64 {
        self.0.iter().copied().fold(0.0, f64::max)
    }
}

/// The rarest transition that, with all rarer ones of its row, makes a material share of the
/// largest variance.
pub fn rare_event(instance: &Instance, v: &[f64]) -> Option<RareEvent> {
    let outcomes = outcomes(instance, v);
    let material = MATERIAL * Variances::of_one_sample(instance, v).largest();
    let mut rarest_first = Vec::new();
    let of_row = |(row, nominal): (usize, Row)| {
        rarest_first.clear();
        rarest_first.extend(terms(nominal, &outcomes));
        rarest_first.sort_by(|((_, p), _), ((_, q), _)| p.total_cmp(q));
        // Many rare transitions together are not a rare event.
        let mut probability = 0.0;
        let mut variance = 0.0;
        rarest_first.iter().find_map(|&((next, p), term)| {
            probability += p;
            variance += term;
            (variance > material).then_some(RareEvent { row, next, probability })
        })
    };
    let events = instance.model.transitions().iter().enumerate().filter_map(of_row);
    events.min_by(|a, b| a.probability.total_cmp(&b.probability))
}

/// Per state, σ(`v`) around a single sample there, up to a constant.
fn outcomes(instance: &Instance, v: &[f64]) -> Vec<f64> {
    let nature = Adversary::new(&*instance.set.ball, v);
    let alone = |state: u32| nature.support(Row { next: &[state], probability: &[1.0] });
    (0..v.len() as u32).map(alone).collect()
}

/// Each successor with its probability, and its term in the variance of the row's outcome.
fn terms(row: Row, outcomes: &[f64]) -> impl Iterator<Item = ((usize, f64), f64)> {
    let origin = outcomes[row.next[0] as usize];
    let mean = row.mean_above(outcomes, origin);
    row.entries().map(move |(next, p)| ((next, p), p * (outcomes[next] - origin - mean).powi(2)))
}
