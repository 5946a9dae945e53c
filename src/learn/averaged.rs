//! Q-learning with Polyak–Ruppert averaging, which needs no knowledge of the model.

use std::collections::VecDeque;

use super::q_learning::Table;
use super::{Algorithm, Convergence, Estimate, Learner, Metric, Run, Task};
use crate::simd::Lanes;
use crate::{Parameters, Result};

pub(super) const ALGORITHM: Algorithm = Algorithm {
    name: "averaged-q-learning",
    keys: &["step_exponent"],
    metrics: &[Metric::QError, Metric::GainError, Metric::PolicyGap],
    default_metrics: &[Metric::QError],
    build: |settings| {
        let exponent = settings.optional("step_exponent", |value| value.share())?;
        Ok(Box::new(Averaged { exponent: exponent.unwrap_or(0.7) }))
    },
};

/// Algorithm 1 with the slow steps (t + 1)^−`exponent`. Its answer is the mean of the last half of
/// its iterates.
#[derive(Debug)]
struct Averaged {
    exponent: f64,
}

impl Learner for Averaged {
    fn learn(&self, run: &mut Run) -> Result<()> {
        let mut table = Table::new(run);
        let mut sigma = run.per_row();
        // The rows, and then the gain.
        let mut total = vec![Lanes::ZERO; table.q.len() + 1];
        // Each answer is the running total, less a copy of it from half the time.
        let mut halves = run.checkpoints().iter().map(|checkpoint| checkpoint / 2).peekable();
        let mut copies = VecDeque::new();
        run.cpu.run(
            #[inline(always)]
            || {
                for t in 0..run.task.iterations {
                    while halves.next_if_eq(&t).is_some() {
                        copies.push_back(total.clone());
                    }
                    run.estimate(&table.v, &mut sigma)?;
                    table.update(
                        &run.task,
                        libm::exp(-self.exponent * libm::log((t + 1) as f64)),
                        &sigma,
                    );
                    total.iter_mut().zip(&table.q).for_each(|(total, &q)| *total += q);
                    total[table.q.len()] += table.gain;
                    if let Some(mut mean) = copies.pop_front_if(|_| run.is_checkpoint(t + 1)) {
                        let weight = 1.0 / (t + 1).div_ceil(2) as f64;
                        mean.iter_mut()
                            .zip(&total)
                            .for_each(|(mean, &total)| *mean = weight * (total - *mean));
                        let (q, gains) = mean.split_at(table.q.len());
                        run.checkpoint(t + 1, Estimate::OptimumAndGain { q, gains })?;
                    }
                }
                Ok(())
            },
        )
    }

    fn convergence(&self) -> Convergence {
        Convergence::Averaged { exponent: self.exponent }
    }

    fn parameters(&self, _: &Task) -> Parameters {
        Parameters::from_iter([("step_exponent".into(), self.exponent.into())])
    }
}
