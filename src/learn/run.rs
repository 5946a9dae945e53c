//! What a learner is given, and how it reports back.

use super::{Estimate, Step};
use crate::Result;
use crate::model::Layout;
use crate::sample::Estimator;
use crate::simd::{Cpu, LANES, Lanes};

/// Rows estimated between two reports of progress: a few milliseconds' work at most.
const ROWS_PER_REPORT: usize = 1 << 14;

/// What a learner may know.
#[derive(Clone, Copy, Debug)]
pub struct Task<'a> {
    /// Which rows belong to which state.
    pub layout: &'a Layout,
    /// The reward of each row.
    pub rewards: &'a [f64],
    /// The policy to evaluate or to start from, as a probability per row.
    pub policy: &'a [f64],
    /// The step size.
    pub step: Step,
    /// The length of the run.
    pub iterations: u64,
}

/// Whoever runs a learner. Any error it returns ends the run.
pub trait Observer {
    /// The learner has made `estimates` more estimates of every row.
    fn progress(&mut self, estimates: u64) -> Result<()>;

    /// The learner has reached the next checkpoint, having been charged `samples` in each lane.
    fn checkpoint(&mut self, estimate: Estimate, samples: [u64; LANES]) -> Result<()>;

    /// Writes the true Q of each lane's policy, for a learner that has been told to skip sampling.
    fn exact_q(&mut self, policy: &[Lanes], q: &mut [Lanes]) -> Result<()>;
}

/// Eight replicas' run of one learner.
pub struct Run<'a> {
    /// What the learner may know.
    pub task: Task<'a>,
    /// The instruction set for the learner's own loops: see [`Cpu::run`].
    pub cpu: Cpu,
    estimator: Box<dyn Estimator + 'a>,
    observer: &'a mut dyn Observer,
    checkpoints: &'a [u64],
    unreported: u64,
    report_every: u64,
}

impl<'a> Run<'a> {
    /// A run that shows `observer` its estimate after each iteration count in `checkpoints`.
    pub fn new(
        task: Task<'a>,
        cpu: Cpu,
        estimator: Box<dyn Estimator + 'a>,
        checkpoints: &'a [u64],
        observer: &'a mut dyn Observer,
    ) -> Self {
        let report_every = ROWS_PER_REPORT.div_ceil(task.layout.rows()) as u64;
        Self { task, cpu, estimator, observer, checkpoints, unreported: 0, report_every }
    }

    /// A zero for each row.
    pub fn per_row(&self) -> Vec<Lanes> {
        vec![Lanes::ZERO; self.task.layout.rows()]
    }

    /// A zero for each state.
    pub fn per_state(&self) -> Vec<Lanes> {
        vec![Lanes::ZERO; self.task.layout.states()]
    }

    /// Writes one estimate of σ(`v`) for each row.
    #[inline]
    pub fn estimate(&mut self, v: &[Lanes], sigma: &mut [Lanes]) -> Result<()> {
        self.estimator.aim(v);
        self.draw(sigma)
    }

    /// The mean of `count` estimates of σ(`v`), for each row.
    pub fn average(&mut self, v: &[Lanes], count: u64) -> Result<Vec<Lanes>> {
        let (mut sigma, mut total) = (self.per_row(), self.per_row());
        self.estimator.aim(v);
        self.cpu.run(
            #[inline(always)]
            || {
                for _ in 0..count {
                    self.draw(&mut sigma)?;
                    total.iter_mut().zip(&sigma).for_each(|(total, &sigma)| *total += sigma);
                }
                Ok(())
            },
        )?;
        Ok(total.into_iter().map(|total| (1.0 / count as f64) * total).collect())
    }

    /// The true Q of each lane's policy, at no cost in samples.
    pub fn exact_q(&mut self, policy: &[Lanes]) -> Result<Vec<Lanes>> {
        let mut q = self.per_row();
        self.observer.exact_q(policy, &mut q)?;
        self.observer.progress(0)?;
        Ok(q)
    }

    /// Whether the estimate is wanted after this many iterations.
    #[inline]
    pub fn is_checkpoint(&self, iterations: u64) -> bool {
        self.checkpoints.first() == Some(&iterations)
    }

    /// Offers the estimate after this many iterations.
    #[inline]
    pub fn checkpoint(&mut self, iterations: u64, estimate: Estimate) -> Result<()> {
        if !self.is_checkpoint(iterations) {
            return Ok(());
        }
        self.checkpoints = &self.checkpoints[1..];
        self.observer.checkpoint(estimate, self.estimator.samples())?;
        self.observer.progress(std::mem::take(&mut self.unreported))
    }

    #[inline]
    fn draw(&mut self, sigma: &mut [Lanes]) -> Result<()> {
        self.estimator.draw(sigma);
        self.unreported += 1;
        if self.unreported < self.report_every {
            return Ok(());
        }
        self.observer.progress(std::mem::take(&mut self.unreported))
    }
}
