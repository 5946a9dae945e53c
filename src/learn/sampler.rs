//! The estimators and the empirical models behind a run.

use super::Task;
use crate::Result;
use crate::exact::{Problem, Solution};
use crate::sample::{Empirical, Estimator, Noiseless, Sampling, Seeds};
use crate::simd::{LANES, Lanes};

/// Where a run's values of σ come from.
#[derive(Clone, Copy)]
pub(super) enum Supply<'a> {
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
pub(super) struct Twins<'a> {
    pub current: Box<dyn Estimator + 'a>,
    pub baseline: Box<dyn Estimator + 'a>,
    scratch: Vec<Lanes>,
}

impl Twins<'_> {
    /// Writes the current estimates less the baseline's.
    pub fn draw_change(&mut self, change: &mut [Lanes]) {
        self.current.draw(change);
        self.baseline.draw(&mut self.scratch);
        change.iter_mut().zip(&self.scratch).for_each(|(change, &before)| *change -= before);
    }
}

/// All that a run draws samples with. Each part is made when it is first used.
pub(super) struct Sampler<'a> {
    supply: Supply<'a>,
    estimator: Option<Box<dyn Estimator + 'a>>,
    twins: Option<Twins<'a>>,
    empirical: Option<Empirical<'a>>,
}

impl<'a> Sampler<'a> {
    pub fn new(supply: Supply<'a>) -> Self {
        Self { supply, estimator: None, twins: None, empirical: None }
    }

    #[inline]
    pub fn estimator(&mut self) -> &mut (dyn Estimator + 'a) {
        &mut **self.estimator.get_or_insert_with(|| self.supply.estimator())
    }

    pub fn twins(&mut self, task: &Task) -> &mut Twins<'a> {
        self.twins.get_or_insert_with(|| {
            let current = self.supply.for_purpose("twins").estimator();
            let mut baseline = self.supply.for_purpose("twins").estimator();
            baseline.set_values(&vec![Lanes::ZERO; task.layout.states()]);
            Twins { current, baseline, scratch: vec![Lanes::ZERO; task.layout.rows()] }
        })
    }

    /// Samples every row until it has `per_row` in all, and shows `see` each lane with the
    /// solution of its empirical model.
    pub fn solve_empirical(
        &mut self,
        task: &Task,
        per_row: u64,
        mut see: impl FnMut(usize, Result<Solution>) -> Result<()>,
    ) -> Result<()> {
        let (sampling, seeds) = match self.supply.for_purpose("empirical") {
            Supply::Sampled(sampling, seeds) => (sampling, seeds),
            Supply::Exact(problem) => {
                let model = problem.model.clone().with_objective(task.objective);
                return see(0, Problem { model: &model, ..problem }.solve(None));
            }
        };
        let empirical = self.empirical.get_or_insert_with(|| Empirical::new(sampling, seeds));
        empirical.grow_to(per_row);
        for (lane, model) in empirical.models(task.layout, task.rewards).enumerate() {
            see(
                lane,
                Problem { model: &model?.with_objective(task.objective), ball: sampling.ball }
                    .solve(None),
            )?;
        }
        Ok(())
    }

    /// The transitions that each replica has been charged so far.
    pub fn samples(&self) -> [u64; LANES] {
        let mut total = [self.empirical.as_ref().map_or(0, Empirical::samples); LANES];
        let current = self.twins.iter().map(|twins| &twins.current);
        for estimator in self.estimator.iter().chain(current) {
            total.iter_mut().zip(estimator.samples()).for_each(|(total, more)| *total += more);
        }
        total
    }
}
