//! Paths of a recursion's diffusion, eight at a time, and the limit law that they give at any size.

use super::recursion::{Normals, Precision, Recursion, largest_square};
use crate::simd::Lanes;

/// The step in τ. A third-order method at this step errs by under 1% in variance.
pub(super) const STEP: f64 = 0.25;
/// A path has forgotten a kick once the kick's square has shrunk to this share of its peak.
const FORGOTTEN: f64 = 1e-5;
/// Draws shown in each such time. Closer ones would say little more.
const DRAWS_PER_MEMORY: usize = 16;

/// How long the paths are, in memories, and the transitions that may be visited to get there.
struct PathLengths {
    least: usize,
    most: usize,
    /// Beyond the least, it stops at this much work.
    usual_work: usize,
    /// If the least takes more than this, it gives up.
    utmost_work: usize,
}

impl PathLengths {
    fn new(precision: Precision, rows: usize) -> Self {
        match precision {
            Precision::Rough => {
                Self { least: 3, most: 32, usual_work: 1 << 21, utmost_work: 1 << 26 }
            }
            Precision::Fine(iterations) => {
                let usual_work = (iterations as usize).saturating_mul(rows).clamp(1 << 23, 1 << 27);
                Self { least: 12, most: 1024, usual_work, utmost_work: 1 << 28 }
            }
        }
    }
}

/// Shows `see` points along the paths, once they have forgotten their start. `None` if they do not
/// forget it soon enough.
pub(super) fn draw(
    recursion: &Recursion,
    scale: f64,
    precision: Precision,
    mut see: impl FnMut(&[Lanes]),
) -> Option<()> {
    let lengths = PathLengths::new(precision, recursion.rows());
    let work_per_step = recursion.work_per_step();
    let longest = lengths.utmost_work / work_per_step / lengths.least;
    let memory = Paths::new(recursion, scale, 0).memory(longest)?;
    let steps =
        (lengths.usual_work / work_per_step).clamp(lengths.least * memory, lengths.most * memory);
    let mut paths = Paths::new(recursion, scale, 0);
    for step in 0..steps {
        paths.kick();
        paths.advance(None);
        if 2 * step >= memory && step % memory.div_ceil(DRAWS_PER_MEMORY) == 0 {
            see(&paths.z);
        }
    }
    Some(())
}

pub(super) struct Paths<'a> {
    pub z: Vec<Lanes>,
    recursion: &'a Recursion<'a>,
    scale: f64,
    normals: Normals,
    /// The noise, held constant over a step.
    force: Vec<Lanes>,
    // Scratch space.
    trial: Vec<Lanes>,
    drift: Vec<Lanes>,
    values: Vec<Lanes>,
}

impl<'a> Paths<'a> {
    /// Paths from 0. Those with the same `seed` get the same kicks.
    pub fn new(recursion: &'a Recursion, scale: f64, seed: u64) -> Self {
        let zeros = || vec![Lanes::ZERO; recursion.size()];
        Self {
            recursion,
            scale,
            normals: Normals::new(seed),
            z: zeros(),
            force: zeros(),
            trial: zeros(),
            drift: zeros(),
            values: Vec::new(),
        }
    }

    /// The steps in which one kick is forgotten. It can first grow for a long time, on a chain that
    /// is far from normal.
    fn memory(mut self, longest: usize) -> Option<usize> {
        self.kick();
        std::mem::swap(&mut self.z, &mut self.force);
        let mut peak = 0.0f64;
        (1..=longest).find(|_| {
            self.advance(None);
            let size = largest_square(self.z.iter().copied());
            peak = peak.max(size);
            size <= FORGOTTEN * peak && peak.is_finite()
        })
    }

    /// Draws the noise of the next step.
    pub fn kick(&mut self) {
        let strength = (self.scale / STEP).sqrt();
        for (force, deviation) in self.force.iter_mut().zip(&self.recursion.deviations) {
            *force = strength * deviation * self.normals.next();
        }
        let anchor = if self.recursion.is_anchored() { self.force[0] } else { Lanes::ZERO };
        let rows = self.recursion.rows();
        if let Some(row) = self.recursion.gain_row {
            self.force[rows] = self.force[row];
        }
        self.force[..rows].iter_mut().for_each(|force| *force -= anchor);
    }

    /// One step. The three stages are Horner's rule for the exponential. For `iterations`, see
    /// [`Recursion::drift`].
    pub fn advance(&mut self, iterations: Option<f64>) {
        let Self { recursion, z, force, trial, drift, values, .. } = self;
        trial.copy_from_slice(z);
        for reach in [STEP / 3.0, STEP / 2.0, STEP] {
            recursion.drift(self.scale, iterations, trial, values, drift);
            for (row, trial) in trial.iter_mut().enumerate() {
                *trial = z[row] + reach * (drift[row] + force[row]);
            }
        }
        std::mem::swap(z, trial);
    }
}
