//! A learner of your own, with the whole `slopewise` command around it:
//!
//! ```sh
//! cargo run --release --example speedy -- run examples/speedy.toml
//! ```

use std::process::ExitCode;

use slopewise::cli::Program;
use slopewise::learn::{Algorithm, Estimate, Learner, Metric, Run, Table};

const SPEEDY: Algorithm = Algorithm {
    name: "speedy",
    keys: &[],
    metrics: &[Metric::QError, Metric::PolicyGap],
    default_metrics: &[Metric::QError],
    build: |_settings| Ok(Box::new(Speedy)),
};

/// Q-learning with momentum: Q ← Q + (Ĥ(Q′) − Q) / (t + 1) + (Ĥ(Q) − Ĥ(Q′)) t / (t + 1), where Q′
/// is the iterate before Q.
#[derive(Debug)]
struct Speedy;

impl Learner for Speedy {
    fn learn(&self, run: &mut Run) -> slopewise::Result<()> {
        // Every number here is a `Lanes`: one value in each of eight replicas.
        let (mut table, mut earlier_v) = (Table::new(run), run.per_state());
        let (mut sigma, mut change) = (run.per_row(), run.per_row());
        for t in 0..run.task.iterations {
            run.estimate(&earlier_v, &mut sigma)?;
            run.set_baseline(&earlier_v);
            run.estimate_change(&table.v, &mut change)?;
            sigma.iter_mut().zip(&change).for_each(|(sigma, &change)| *sigma += t as f64 * change);
            earlier_v.clone_from(&table.v);
            table.update(&run.task, 1.0 / (t + 1) as f64, &sigma);
            run.checkpoint(t + 1, Estimate::Optimum(&table.q))?;
        }
        Ok(())
    }

    /// Two estimates of each row in every iteration.
    fn estimates(&self, iterations: u64) -> u64 {
        2 * iterations
    }
}

fn main() -> ExitCode {
    Program::default().with(SPEEDY).main()
}
