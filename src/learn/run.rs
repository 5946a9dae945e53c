//! What a learner is given: its task, and a run to sample and report through.

use super::meter::Meter;
use super::sampler::{Sampler, Supply};
use super::{Estimate, Metric, Observer, Step};
use crate::exact::Problem;
use crate::model::{Layout, Objective};
use crate::sample::{Sampling, Seeds};
use crate::simd::{Cpu, Lanes};
use crate::{Error, Result};

/// What a learner may know.
#[derive(Clone, Copy, Debug)]
pub struct Task<'a> {
    /// Which rows belong to which state.
    pub layout: &'a Layout,
    /// The reward of each row.
    pub rewards: &'a [f64],
    /// What it is to maximise.
    pub objective: Objective,
    /// The policy to evaluate or to start from, as a probability per row.
    pub policy: &'a [f64],
    /// The step size.
    pub step: Step,
    /// The length of the run.
    pub iterations: u64,
}

/// The exact solution of each lane's empirical model.
#[derive(Clone, Debug)]
pub struct Solutions {
    /// Per row.
    pub q: Vec<Lanes>,
    /// Per state.
    pub v: Vec<Lanes>,
    /// g, or 0 under a discount.
    pub gain: Lanes,
}

impl Solutions {
    /// All zeros.
    pub fn new(run: &Run) -> Self {
        Self { q: run.per_row(), v: run.per_state(), gain: Lanes::ZERO }
    }

    fn set(&mut self, lane: usize, q: &[f64], v: &[f64], gain: f64) {
        self.q.iter_mut().zip(q.iter().cycle()).for_each(|(all, &own)| all[lane] = own);
        self.v.iter_mut().zip(v.iter().cycle()).for_each(|(all, &own)| all[lane] = own);
        self.gain[lane] = gain;
    }
}

/// Eight replicas' run of one learner.
pub struct Run<'a> {
    /// What the learner may know.
    pub task: Task<'a>,
    /// The instruction set for the learner's own loops: see [`Cpu::run`].
    pub cpu: Cpu,
    sampler: Sampler<'a>,
    meter: Meter<'a>,
    discounted: Vec<Lanes>,
}

impl<'a> Run<'a> {
    /// What one exact solution counts as, in progress: roughly its time in sweeps.
    pub const SWEEPS_PER_SOLUTION: u64 = 200;

    /// A run that shows `observer` its estimate after each iteration count in `checkpoints`.
    #[doc(hidden)]
    pub fn new(
        task: Task<'a>,
        sampling: Sampling<'a>,
        seeds: Seeds,
        checkpoints: &'a [u64],
        observer: &'a mut dyn Observer,
    ) -> Self {
        Self::supplied(task, Supply::Sampled(sampling, seeds), sampling.cpu, checkpoints, observer)
    }

    /// One replica's run in which every estimate is exact.
    pub(crate) fn without_noise(
        task: Task<'a>,
        problem: Problem<'a>,
        cpu: Cpu,
        checkpoints: &'a [u64],
        observer: &'a mut dyn Observer,
    ) -> Self {
        Self::supplied(task, Supply::Exact(problem), cpu, checkpoints, observer)
    }

    fn supplied(
        task: Task<'a>,
        supply: Supply<'a>,
        cpu: Cpu,
        checkpoints: &'a [u64],
        observer: &'a mut dyn Observer,
    ) -> Self {
        let meter = Meter::new(task.layout.rows(), checkpoints, observer);
        Self { task, cpu, sampler: Sampler::new(supply), meter, discounted: Vec::new() }
    }

    /// A zero for each row.
    pub fn per_row(&self) -> Vec<Lanes> {
        vec![Lanes::ZERO; self.task.layout.rows()]
    }

    /// A zero for each state.
    pub fn per_state(&self) -> Vec<Lanes> {
        vec![Lanes::ZERO; self.task.layout.states()]
    }

    /// Writes one estimate of σ(`v`) for each row, so that r + `sigma` is the row's backup. Under a
    /// discount it is of σ(γ `v`), here and in every other estimate.
    #[inline]
    pub fn estimate(&mut self, v: &[Lanes], sigma: &mut [Lanes]) -> Result<()> {
        self.sampler.estimator().set_values(weighted(&self.task, v, &mut self.discounted));
        self.sampler.estimator().draw(sigma);
        self.meter.count_sweep()
    }

    /// The mean of `count` estimates of σ(`v`), for each row.
    pub fn average(&mut self, v: &[Lanes], count: u64) -> Result<Vec<Lanes>> {
        self.sampler.estimator().set_values(weighted(&self.task, v, &mut self.discounted));
        self.mean_of(count, |sampler, _, sigma| sampler.estimator().draw(sigma))
    }

    /// Sets the values that [`Self::estimate_change`] measures from. They start at 0.
    pub fn set_baseline(&mut self, v: &[Lanes]) {
        self.sampler.twins(&self.task).baseline.set_values(weighted(
            &self.task,
            v,
            &mut self.discounted,
        ));
    }

    /// Writes σ̂(`v`) − σ̂(baseline) for each row, both from one draw of levels and samples.
    pub fn estimate_change(&mut self, v: &[Lanes], change: &mut [Lanes]) -> Result<()> {
        let twins = self.sampler.twins(&self.task);
        twins.current.set_values(weighted(&self.task, v, &mut self.discounted));
        twins.draw_change(change);
        self.meter.count_sweep()
    }

    /// The mean of `count` such changes, for each row.
    pub fn average_change(&mut self, v: &[Lanes], count: u64) -> Result<Vec<Lanes>> {
        self.sampler.twins(&self.task).current.set_values(weighted(
            &self.task,
            v,
            &mut self.discounted,
        ));
        self.mean_of(count, |sampler, task, change| sampler.twins(task).draw_change(change))
    }

    /// Samples every row until it has `per_row` in all, and solves each lane's empirical model for
    /// `objective`. A lane whose model has several gains keeps what `solved` held, and one on which
    /// the solver does not converge gets NaN. Both are counted in the results.
    pub fn solve_empirical(
        &mut self,
        per_row: u64,
        objective: Objective,
        solved: &mut Solutions,
    ) -> Result<()> {
        self.sampler.solve_empirical(
            &Task { objective, ..self.task },
            per_row,
            |lane, solution| {
                self.meter.account.is_unsolved[lane] = solution.is_err();
                match solution {
                    Ok(exact) => solved.set(lane, &exact.q, &exact.v, exact.gain),
                    Err(Error::Input(_)) => {}
                    Err(_) => solved.set(lane, &[f64::NAN], &[f64::NAN], f64::NAN),
                }
                self.meter.observer.progress(0)
            },
        )?;
        self.meter.observer.progress(Self::SWEEPS_PER_SOLUTION)
    }

    /// The true Q of each lane's policy, at no cost in samples.
    pub fn exact_q(&mut self, policy: &[Lanes]) -> Result<Vec<Lanes>> {
        let mut q = self.per_row();
        self.meter.observer.exact_q(policy, &mut q)?;
        self.meter.observer.progress(0)?;
        Ok(q)
    }

    /// The iteration counts after which an estimate is still wanted, rising.
    pub fn checkpoints(&self) -> &'a [u64] {
        self.meter.checkpoints
    }

    /// Whether the estimate is wanted after this many iterations.
    #[inline]
    pub fn is_checkpoint(&self, iterations: u64) -> bool {
        self.meter.checkpoints.first() == Some(&iterations)
    }

    /// Offers the estimate after this many iterations.
    #[inline]
    pub fn checkpoint(&mut self, iterations: u64, estimate: Estimate) -> Result<()> {
        if !self.is_checkpoint(iterations) {
            return Ok(());
        }
        self.meter.pass_checkpoint(estimate, self.sampler.samples())
    }

    /// Says that what `metric` scores is final, so that later samples are not charged to it.
    pub(super) fn close_account(&mut self, metric: Metric) {
        self.meter.close_account(metric, self.sampler.samples());
    }

    fn mean_of(
        &mut self,
        count: u64,
        draw: impl Fn(&mut Sampler, &Task, &mut [Lanes]),
    ) -> Result<Vec<Lanes>> {
        let mut one = self.per_row();
        let mut total = self.per_row();
        self.cpu.run(
            #[inline(always)]
            || {
                for _ in 0..count {
                    draw(&mut self.sampler, &self.task, &mut one);
                    total.iter_mut().zip(&one).for_each(|(total, &one)| *total += one);
                    self.meter.count_sweep()?;
                }
                Ok(())
            },
        )?;
        Ok(total.into_iter().map(|total| (1.0 / count as f64) * total).collect())
    }
}

/// The values that nature faces: `v`, or γ `v` written to `scratch`.
#[inline]
fn weighted<'a>(task: &Task, v: &'a [Lanes], scratch: &'a mut Vec<Lanes>) -> &'a [Lanes] {
    let Some(discount) = task.objective.discount() else { return v };
    scratch.clear();
    scratch.extend(v.iter().map(|&value| discount * value));
    scratch
}
