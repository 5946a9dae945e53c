//! The error of a learner that makes the most of each row's estimates.
//!
//! With T estimates of each row, the rows' means are off by independent Gaussians of variance σ² / T.
//! That acts as a change of rewards, so the error is (I − J)⁻¹ times it, where J is the Jacobian of
//! the Bellman operator. With σ² the variance of one sample's influence, this is the Cramér–Rao bound.

use super::recursion::{Normals, largest_square};
use super::{Instance, Noise, Truth, Variances};
use crate::simd::{LANES, Lanes};

/// Draws of eight: the fewest give the figure to 4%, and the most to ½%.
const FEWEST_DRAWS: usize = 1 << 7;
const MOST_DRAWS: usize = 1 << 13;
/// Entries visited. Beyond the fewest draws it stops at the first, and before them at the second.
const USUAL_WORK: usize = 1 << 23;
const UTMOST_WORK: usize = 1 << 30;

/// The limit of T E[error²]. `None` if it is too dear to find.
pub fn efficient_noise(instance: &Instance, truth: &Truth, variances: &Variances) -> Option<Noise> {
    let layout = instance.model.layout();
    let weight = instance.model.objective().weight();
    let worst = instance.problem().worst_rows(&truth.solution.v);
    let policy = &truth.solution.policy.0;
    let deviations: Vec<_> = variances.0.iter().map(|own| own.sqrt()).collect();
    let work_per_draw = worst.entries() + 2 * LANES * layout.rows();

    let mut response = instance.problem().response(&truth.solution);
    let mut normals = Normals::new(0);
    let mut q = vec![Lanes::ZERO; layout.rows()];
    let mut v = vec![Lanes::ZERO; layout.states()];
    let mut sums = Noise::default();
    for draws in 1.. {
        q.iter_mut().zip(&deviations).for_each(|(q, &deviation)| *q = deviation * normals.next());
        for (value, rows) in v.iter_mut().zip(layout.by_state()) {
            *value = rows.fold(Lanes::ZERO, |sum, row| sum + policy[row] * q[row]);
        }
        let gain = response.solve(&mut v)?;
        for (q, row) in q.iter_mut().zip(worst.iter()) {
            *q +=
                weight * row.entries().fold(Lanes::ZERO, |sum, (next, p)| sum + p * v[next]) - gain;
        }
        let origin = truth.anchor.filter(|_| truth.is_optimum).map_or(Lanes::ZERO, |row| q[row]);
        sums.q += largest_square(q.iter().map(|&own| own - origin));
        sums.v += largest_square(v.iter().copied());
        sums.gain += largest_square([gain]);

        let work = response.work + draws * work_per_draw;
        if draws == MOST_DRAWS || (draws >= FEWEST_DRAWS && work > USUAL_WORK) {
            return Some(sums.scaled(1.0 / (draws * LANES) as f64));
        }
        if work / draws > UTMOST_WORK / FEWEST_DRAWS {
            break;
        }
    }
    None
}
