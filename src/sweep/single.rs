//! One replica, for its policy rather than its errors.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::Cell;
use super::cell::Choices;
use super::method::Method;
use super::score::{Scorer, policy_of};
use super::truth::World;
use crate::exact::Solver;
use crate::input::Settings;
use crate::learn::{ALGORITHMS, Estimate, Metric, Observer};
use crate::model::{Layout, Model, Policy};
use crate::sample::Simulator;
use crate::sets::UncertaintySet;
use crate::simd::{Cpu, LANES, Lanes};
use crate::{Error, Parameters, Result, Watcher};

/// What one replica learned. It is replica 0 of a sweep with the same settings and seed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Learned {
    /// Per state, the probability of each action.
    pub policy: Vec<Vec<f64>>,
    /// The transitions that it was charged.
    pub samples: u64,
    /// The policy's exact robust gain, from its worst start state.
    pub gain: f64,
    /// The best robust gain.
    pub optimal_gain: f64,
    /// The learner's own estimate of the gain, if it makes one.
    pub estimated_gain: Option<f64>,
    /// The run's parameters, with every `auto` resolved.
    pub parameters: Parameters,
}

impl Learned {
    /// Runs the algorithm that `settings` describes, in the keys of a sweep's `[[algorithms]]`.
    pub fn new(
        model: Arc<Model>,
        set: UncertaintySet,
        settings: &Settings,
        seed: u64,
        watcher: &dyn Watcher,
    ) -> Result<Self> {
        let mut method = Method::new(settings, &ALGORITHMS)?;
        method.check_size(model.layout().rows())?;
        // Only gains are wanted, and they mean something even where V is not unique.
        method.metrics =
            vec![if method.policy.is_some() { Metric::GainError } else { Metric::PolicyGap }];
        let file = method.policy.as_deref().filter(|&name| name != "uniform");
        let policy =
            file.map(|name| Policy::read(Path::new(name), &model).map(Arc::new)).transpose()?;
        let (world, method) = (Arc::new(World::new(model.clone(), set)), Arc::new(method));
        let choices = Choices {
            world,
            method,
            policy,
            settings: Parameters::new(),
            seed,
            cpu: Cpu::detect()?,
        };
        let cell = Cell::new(choices, model.digest(), &Arc::new(Policy::uniform(model.layout())))?;

        let iterations = cell.method.iterations;
        watcher.begin(cell.method.learner.estimates(iterations));
        let progress = |estimates| {
            watcher.advance(estimates);
            if watcher.should_stop() { Err(Error::Interrupted) } else { Ok(()) }
        };
        let scorer = Scorer::new(&cell, 0..1, &progress);
        let mut last =
            LastEstimate { scorer, layout: model.layout(), policy: None, gain: None, samples: 0 };
        let ran = cell.run(&Simulator::new(&model), 0..1, &[iterations], &mut last);
        watcher.end();
        ran?;

        let given =
            last.gain.filter(|gain| gain.is_finite()).map(|_| cell.truth.solution.policy.clone());
        let policy = last
            .policy
            .or(given)
            .ok_or_else(|| Error::Failure("the learner diverged; use smaller steps".into()))?;
        let optimum = &cell.world.optimum()?.solution;
        let gain = Solver::new(cell.world.problem()).least_gain(&policy, &optimum.v)?.0;
        Ok(Self {
            gain: if policy == optimum.policy { optimum.gain } else { gain.min(optimum.gain) },
            policy: model.layout().nest(&policy.0),
            samples: last.samples,
            optimal_gain: optimum.gain,
            estimated_gain: last.gain,
            parameters: cell.parameters(iterations),
        })
    }
}

/// Keeps lane 0 of the estimate instead of scoring it.
struct LastEstimate<'a> {
    scorer: Scorer<'a>,
    layout: &'a Layout,
    policy: Option<Policy>,
    gain: Option<f64>,
    samples: u64,
}

impl Observer for LastEstimate<'_> {
    fn progress(&mut self, estimates: u64) -> Result<()> {
        self.scorer.progress(estimates)
    }

    fn checkpoint(&mut self, estimate: Estimate, samples: [u64; LANES]) -> Result<()> {
        (self.policy, self.samples) = (policy_of(self.layout, estimate, 0), samples[0]);
        if let Estimate::Evaluation { gain, .. } = estimate {
            self.gain = Some(gain[0]);
        }
        Ok(())
    }

    fn exact_q(&mut self, policy: &[Lanes], q: &mut [Lanes]) -> Result<()> {
        self.scorer.exact_q(policy, q)
    }
}
