//! Nothing is allocated in the loop, so memory cannot grow with iterations.

use slopewise::Result;
use slopewise::digest::Digest;
use slopewise::input::Settings;
use slopewise::learn::{ALGORITHMS, Account, Estimate, Observer, Run, Step, Task};
use slopewise::model::{Model, Policy};
use slopewise::sample::{Rule, Sampling, Seeds, Simulator, Source};
use slopewise::sets::UncertaintySet;
use slopewise::simd::{Cpu, LANES, Lanes};

struct Ignore;

impl Observer for Ignore {
    fn progress(&mut self, _: u64) -> Result<()> {
        Ok(())
    }

    fn checkpoint(&mut self, _: Estimate, _: &Account) -> Result<()> {
        Ok(())
    }

    fn exact_q(&mut self, _: &[Lanes], _: &mut [Lanes]) -> Result<()> {
        unreachable!("the learners here sample")
    }
}

#[test]
fn a_long_run_allocates_no_more_than_a_short_one() {
    let cpu = Cpu::detect().unwrap();
    for name in ["ride-hailing", "garnet:states=40,actions=2"] {
        let model = Model::load(name).unwrap();
        let simulator = Simulator::new(&model);
        let policy = Policy::uniform(model.layout());
        for (kind, algorithm) in ["contamination", "tv", "wasserstein", "kl", "chi2"]
            .into_iter()
            .flat_map(|kind| [(kind, 0), (kind, 1)])
        {
            let ball = UncertaintySet::new(kind, 0.2, &model).unwrap().ball;
            let learner = (ALGORITHMS[algorithm].build)(&Settings::new("test")).unwrap();
            let allocations = |iterations| {
                let step = Step { scale: 1.0, offset: 1.0 };
                let task = Task {
                    layout: model.layout(),
                    rewards: model.rewards(),
                    objective: model.objective(),
                    policy: &policy.0,
                    step,
                    iterations,
                };
                let sampling = Sampling {
                    source: Source::Table(&simulator),
                    ball: &*ball,
                    rule: Rule::for_ball(&*ball, 20),
                    cpu,
                };
                let seeds = Seeds { key: Digest::default(), first_replica: 0, replicas: LANES };
                let learn = || {
                    learner.learn(&mut Run::new(task, sampling, seeds, &[], &mut Ignore)).unwrap()
                };
                allocation_counter::measure(learn).count_total
            };
            assert_eq!(allocations(1), allocations(1000), "{name}, {kind}");
        }
    }
}
