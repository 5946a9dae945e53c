//! What a learner is given, and how it reports back.

use super::{Estimate, Metric, Step};
use crate::exact::Problem;
use crate::model::Layout;
use crate::sample::{Empirical, Estimator, Noiseless, Sampling, Seeds, splat};
use crate::simd::{Cpu, LANES, Lanes};
use crate::{Error, Result};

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

/// What an estimate took, in each lane.
#[derive(Clone, Debug, Default)]
pub struct Account {
    samples: [u64; LANES],
    /// The metrics whose figure was final earlier, each with the samples used by then.
    closed: Vec<(Metric, [u64; LANES])>,
    /// Whether the lane's latest empirical model had no exact answer.
    pub is_unsolved: [bool; LANES],
}

impl Account {
    /// The transitions that went into what `metric` scores.
    pub fn samples(&self, metric: Metric) -> [u64; LANES] {
        self.closed.iter().find(|(own, _)| *own == metric).map_or(self.samples, |&(_, used)| used)
    }
}

/// Whoever runs a learner. Any error it returns ends the run.
pub trait Observer {
    /// The learner has made `estimates` more estimates of every row.
    fn progress(&mut self, estimates: u64) -> Result<()>;

    /// The learner has reached the next checkpoint.
    fn checkpoint(&mut self, estimate: Estimate, account: &Account) -> Result<()>;

    /// Writes the true Q of each lane's policy, for a learner that has been told to skip sampling.
    fn exact_q(&mut self, policy: &[Lanes], q: &mut [Lanes]) -> Result<()>;
}

/// Eight replicas' run of one learner.
pub struct Run<'a> {
    /// What the learner may know.
    pub task: Task<'a>,
    /// The instruction set for the learner's own loops: see [`Cpu::run`].
    pub cpu: Cpu,
    supply: Supply<'a>,
    // Each is made when it is first used.
    estimator: Option<Box<dyn Estimator + 'a>>,
    twins: Option<Twins<'a>>,
    empirical: Option<Empirical<'a>>,
    observer: &'a mut dyn Observer,
    checkpoints: &'a [u64],
    account: Account,
    unreported: u64,
    report_every: u64,
}

/// Where a run's values of σ come from.
#[derive(Clone, Copy)]
enum Supply<'a> {
    Sampled(Sampling<'a>, Seeds),
    Exact(Problem<'a>),
}

impl<'a> Supply<'a> {
    /// The same supply on other streams.
    fn for_purpose(self, purpose: &str) -> Self {
        match self {
            Self::Sampled(sampling, seeds) => {
                Self::Sampled(sampling, Seeds { key: seeds.key.with(purpose), ..seeds })
            }
            exact => exact,
        }
    }

    fn estimator(self) -> Box<dyn Estimator + 'a> {
        match self {
            Self::Sampled(sampling, seeds) => sampling.estimator(seeds),
            Self::Exact(problem) => Box::new(Noiseless::new(problem)),
        }
    }
}

/// Two estimators on the same seeds, which therefore see the same samples and levels.
struct Twins<'a> {
    current: Box<dyn Estimator + 'a>,
    baseline: Box<dyn Estimator + 'a>,
    scratch: Vec<Lanes>,
}

impl<'a> Run<'a> {
    /// What one exact solution counts as, in progress: roughly its time in sweeps.
    pub const SWEEPS_PER_SOLUTION: u64 = 200;

    /// A run that shows `observer` its estimate after each iteration count in `checkpoints`.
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
        Self {
            task,
            cpu,
            supply,
            estimator: None,
            twins: None,
            empirical: None,
            observer,
            checkpoints,
            account: Account::default(),
            unreported: 0,
            report_every: ROWS_PER_REPORT.div_ceil(task.layout.rows()) as u64,
        }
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
        self.estimator().set_values(v);
        self.draw(sigma)
    }

    /// The mean of `count` estimates of σ(`v`), for each row.
    pub fn average(&mut self, v: &[Lanes], count: u64) -> Result<Vec<Lanes>> {
        let mut sigma = self.per_row();
        let mut total = self.per_row();
        self.estimator().set_values(v);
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

    /// Sets the values that [`Self::estimate_change`] measures from. They start at 0.
    pub fn set_baseline(&mut self, v: &[Lanes]) {
        self.twins().baseline.set_values(v);
    }

    /// Writes σ̂(`v`) − σ̂(baseline) for each row, both from one draw of levels and samples.
    pub fn estimate_change(&mut self, v: &[Lanes], change: &mut [Lanes]) -> Result<()> {
        let Twins { current, baseline, scratch } = self.twins();
        current.set_values(v);
        current.draw(change);
        baseline.draw(scratch);
        change.iter_mut().zip(scratch).for_each(|(change, before)| *change -= *before);
        self.count_sweep()
    }

    /// Samples every row until it has `per_row` in all, and writes the robust optimal Q of each
    /// lane's empirical model. A lane whose model has several gains keeps what `q` held, and one
    /// on which the solver does not converge gets NaN. Both are counted in the results.
    pub fn solve_empirical(&mut self, per_row: u64, q: &mut [Lanes]) -> Result<()> {
        let (sampling, seeds) = match self.supply.for_purpose("empirical") {
            Supply::Sampled(sampling, seeds) => (sampling, seeds),
            Supply::Exact(problem) => {
                return problem.solve(None).map(|exact| q.copy_from_slice(&splat(&exact.q)));
            }
        };
        let empirical = self.empirical.get_or_insert_with(|| Empirical::new(sampling, seeds));
        empirical.grow_to(per_row);
        for (lane, model) in empirical.models(self.task.layout, self.task.rewards).enumerate() {
            let solution = Problem { model: &model?, ball: sampling.ball }.solve(None);
            self.account.is_unsolved[lane] = solution.is_err();
            match solution {
                Ok(exact) => q.iter_mut().zip(exact.q).for_each(|(q, exact)| q[lane] = exact),
                Err(Error::Input(_)) => {}
                Err(_) => q.iter_mut().for_each(|q| q[lane] = f64::NAN),
            }
            self.observer.progress(0)?;
        }
        self.observer.progress(Self::SWEEPS_PER_SOLUTION)
    }

    /// The true Q of each lane's policy, at no cost in samples.
    pub fn exact_q(&mut self, policy: &[Lanes]) -> Result<Vec<Lanes>> {
        let mut q = self.per_row();
        self.observer.exact_q(policy, &mut q)?;
        self.observer.progress(0)?;
        Ok(q)
    }

    /// The iteration counts after which an estimate is still wanted, rising.
    pub fn checkpoints(&self) -> &'a [u64] {
        self.checkpoints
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
        self.account.samples = self.samples();
        self.observer.checkpoint(estimate, &self.account)?;
        self.account.closed.clear();
        self.observer.progress(std::mem::take(&mut self.unreported))
    }

    /// Says that what `metric` scores is final, so that later samples are not charged to it.
    pub(super) fn close_account(&mut self, metric: Metric) {
        self.account.closed.retain(|(own, _)| *own != metric);
        self.account.closed.push((metric, self.samples()));
    }

    fn samples(&self) -> [u64; LANES] {
        let mut total = [self.empirical.as_ref().map_or(0, Empirical::samples); LANES];
        for estimator in self.estimator.iter().chain(self.twins.iter().map(|twins| &twins.current))
        {
            total.iter_mut().zip(estimator.samples()).for_each(|(total, more)| *total += more);
        }
        total
    }

    #[inline]
    fn estimator(&mut self) -> &mut (dyn Estimator + 'a) {
        &mut **self.estimator.get_or_insert_with(|| self.supply.estimator())
    }

    fn twins(&mut self) -> &mut Twins<'a> {
        let twins = self.twins.take().unwrap_or_else(|| {
            let [current, mut baseline] =
                [(); 2].map(|()| self.supply.for_purpose("twins").estimator());
            baseline.set_values(&self.per_state());
            Twins { current, baseline, scratch: self.per_row() }
        });
        self.twins.insert(twins)
    }

    #[inline]
    fn draw(&mut self, sigma: &mut [Lanes]) -> Result<()> {
        self.estimator().draw(sigma);
        self.count_sweep()
    }

    #[inline]
    fn count_sweep(&mut self) -> Result<()> {
        self.unreported += 1;
        if self.unreported < self.report_every {
            return Ok(());
        }
        self.observer.progress(std::mem::take(&mut self.unreported))
    }
}
