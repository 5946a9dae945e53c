//! Algorithms 1 and 5 near their fixed point, where the central limit theorem holds.
//!
//! With steps c / t, Z = √t (Q_t − Q*) is a diffusion in the time τ = c log t:
//!
//! ```text
//! dZ = (γ P V(Z) − Z + Z / 2c) dτ + √c σ dW,    at average reward less its first row
//! ```
//!
//! P is the worst-case rows at V*, and σ² the variance of each row's estimate. V(Z) is the policy's
//! mean of Z in each state, which makes it Algorithm 5's error when the policy is a critic's.

use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{Instance, Truth, diffusion, lyapunov};
use crate::learn::Metric;
use crate::model::{Layout, Objective, SparseRows, extremes};
use crate::simd::{Cpu, LANES, Lanes};

/// The limit of T E[error²] for each metric, where a critic's batch is T.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Noise {
    pub(super) q: f64,
    pub(super) v: f64,
    pub(super) gain: f64,
}

impl Noise {
    #[must_use]
    pub fn scaled(self, factor: f64) -> Self {
        Self { q: factor * self.q, v: factor * self.v, gain: factor * self.gain }
    }

    /// A policy has no such limit, so it gets that of the Q that it is chosen from.
    pub fn of(self, metric: Metric) -> f64 {
        match metric {
            Metric::QError | Metric::PolicyGap => self.q,
            Metric::VError => self.v,
            Metric::GainError => self.gain,
        }
    }
}

/// How much work a figure deserves. Any two figures of one precision share their random numbers,
/// so their ratio is better than either.
#[derive(Clone, Copy, Debug)]
pub enum Precision {
    /// Enough to compare with another.
    Rough,
    /// Enough to print, for a cell that runs this many iterations.
    Fine(u64),
}

pub struct Recursion<'a> {
    pub(super) deviations: Vec<f64>,
    layout: &'a Layout,
    objective: Objective,
    pub(super) rewards: &'a [f64],
    pub(super) truth: &'a Truth,
    worst: SparseRows,
    /// Per row, how far its Q* lies below the best in its state.
    pub(super) shortfalls: Vec<f64>,
    /// If Q-learning's gain is followed too, the row that it is read from. It is Z's last entry.
    pub(super) gain_row: Option<usize>,
    cpu: Cpu,
}

impl<'a> Recursion<'a> {
    pub fn new(instance: &'a Instance, truth: &'a Truth, variances: &[f64], cpu: Cpu) -> Self {
        let layout = instance.model.layout();
        let shortfalls = layout.by_state().flat_map(|rows| {
            let own = &truth.solution.q[rows];
            let best = extremes(own).1;
            own.iter().map(move |q| best - q)
        });
        Self {
            deviations: variances.iter().map(|variance| variance.sqrt()).collect(),
            layout,
            objective: instance.model.objective(),
            rewards: instance.model.rewards(),
            truth,
            worst: instance.problem().worst_rows(&truth.solution.v),
            shortfalls: shortfalls.collect(),
            gain_row: None,
            cpu,
        }
    }

    /// The same, with Q-learning's estimate of the gain.
    #[must_use]
    pub fn with_gain(self) -> Self {
        Self { gain_row: self.truth.anchor.filter(|_| self.truth.is_optimum), ..self }
    }

    /// The length of Z.
    pub(super) fn size(&self) -> usize {
        self.rows() + usize::from(self.gain_row.is_some())
    }

    /// The limit at step scale `scale`. `None` if there is none, or it is too dear to find.
    pub fn noise(&self, scale: f64, precision: Precision) -> Option<Noise> {
        let mut squares = Squares::new(self);
        match (self.size(), precision) {
            (1, _) if self.is_anchored() => return Some(Noise::default()),
            (..=lyapunov::MOST_ROWS, Precision::Rough) => {
                lyapunov::draw(self, scale, 256, |z| squares.add(z))?
            }
            (rows @ ..=lyapunov::MOST_ROWS, Precision::Fine(_)) => {
                let draws = ((1 << 17) / rows).clamp(1 << 11, 1 << 14);
                lyapunov::draw(self, scale, draws, |z| squares.add(z))?
            }
            _ => diffusion::draw(self, scale, precision, |z| squares.add(z))?,
        }
        Some(squares.means())
    }

    /// The square of `q_error`, summed over the lanes.
    pub(super) fn square_error(&self, z: &[Lanes]) -> f64 {
        let origin = self.truth.anchor.map_or(Lanes::ZERO, |row| z[row]);
        largest_square(z[..self.rows()].iter().map(|&own| own - origin))
    }

    /// Whether Z is held at 0 in its first row.
    pub(super) fn is_anchored(&self) -> bool {
        self.objective.has_gain()
    }

    pub(super) fn rows(&self) -> usize {
        self.layout.rows()
    }

    /// The transitions visited in one step of a path, counting a Gaussian as one.
    pub(super) fn work_per_step(&self) -> usize {
        self.worst.entries() + LANES * self.rows()
    }

    /// Writes the drift at `z`. Given a number of `iterations`, V takes the best action as the
    /// learner then would; otherwise it takes the policy's.
    pub(super) fn drift(
        &self,
        scale: f64,
        iterations: Option<f64>,
        z: &[Lanes],
        values: &mut Vec<Lanes>,
        drift: &mut [Lanes],
    ) {
        self.cpu.run(
            #[inline(always)]
            || {
                self.values(iterations, z, values);
                let anchor =
                    if self.is_anchored() { self.next_value(0, values) } else { Lanes::ZERO };
                let pull = 1.0 - 0.5 / scale;
                for (row, (drift, &z)) in drift.iter_mut().zip(&z[..self.rows()]).enumerate() {
                    *drift = self.next_value(row, values) - anchor - pull * z;
                }
                if let Some(row) = self.gain_row {
                    drift[self.rows()] =
                        self.next_value(row, values) - z[row] - pull * z[self.rows()];
                }
            },
        );
    }

    #[inline(always)]
    fn values(&self, iterations: Option<f64>, z: &[Lanes], values: &mut Vec<Lanes>) {
        let policy = &self.truth.solution.policy.0;
        let mean = |sum: Lanes, row: usize| sum + policy[row] * z[row];
        values.clear();
        match iterations.map(f64::sqrt) {
            None => values.extend(self.layout.by_state().map(|rows| rows.fold(Lanes::ZERO, mean))),
            Some(zoom) => values.extend(self.layout.by_state().map(|rows| {
                let seen = rows.map(|row| -zoom * self.shortfalls[row] + z[row]);
                seen.fold(Lanes::splat(f64::NEG_INFINITY), Lanes::max)
            })),
        }
    }

    #[inline(always)]
    fn next_value(&self, row: usize, values: &[Lanes]) -> Lanes {
        let mut sum = Lanes::ZERO;
        for (next, probability) in self.worst.row(row).entries() {
            sum += probability * values[next];
        }
        self.objective.weight() * sum
    }
}

/// Sums each metric's square over draws of Z.
struct Squares<'a> {
    recursion: &'a Recursion<'a>,
    normals: Normals,
    values: Vec<Lanes>,
    sums: Noise,
    count: f64,
}

impl<'a> Squares<'a> {
    fn new(recursion: &'a Recursion) -> Self {
        let normals = Normals::new(1);
        Self { recursion, normals, values: Vec::new(), sums: Noise::default(), count: 0.0 }
    }

    fn add(&mut self, z: &[Lanes]) {
        self.count += LANES as f64;
        let Self { recursion, values, sums, .. } = self;
        recursion.values(None, z, values);
        let anchor = recursion.objective.anchor_state().map_or(Lanes::ZERO, |state| values[state]);
        values.iter_mut().for_each(|value| *value -= anchor);
        sums.v += largest_square(values.iter().copied());
        match recursion.truth.is_optimum {
            true => {
                sums.q += recursion.square_error(z);
                sums.gain += largest_square(z.get(recursion.rows()).copied());
            }
            false => self.add_critic(),
        }
    }

    /// The gain and Q each take a fresh mean of T estimates at the V that TD ended with.
    fn add_critic(&mut self) {
        let Self { recursion, normals, values, sums, .. } = self;
        let mut sigma = |row: usize| {
            recursion.next_value(row, values) + recursion.deviations[row] * normals.next()
        };
        let mut gain = values.iter().fold(Lanes::ZERO, |sum, &value| sum - value);
        for (row, &share) in recursion.truth.solution.policy.0.iter().enumerate() {
            gain += share * sigma(row);
        }
        let gain = if recursion.objective.has_gain() {
            (1.0 / values.len() as f64) * gain
        } else {
            Lanes::ZERO
        };
        sums.q += largest_square((0..recursion.rows()).map(|row| sigma(row) - gain));
        sums.gain += largest_square([gain]);
    }

    fn means(&self) -> Noise {
        self.sums.scaled(1.0 / self.count)
    }
}

/// The square of the sup norm, summed over the lanes.
pub(super) fn largest_square(errors: impl IntoIterator<Item = Lanes>) -> f64 {
    errors.into_iter().fold(Lanes::ZERO, |most, error| most.max(error * error)).0.iter().sum()
}

/// A fixed sequence of standard Gaussians, eight at a time.
pub(super) struct Normals(Xoshiro256PlusPlus);

impl Normals {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn next(&mut self) -> Lanes {
        Lanes(std::array::from_fn(|_| StandardNormal.sample(&mut self.0)))
    }
}
