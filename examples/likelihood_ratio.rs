//! A set of your own, with the whole `slopewise` command around it:
//!
//! ```sh
//! cargo run --release --example likelihood_ratio -- solve ride-hailing --set ratio --radius 0.5
//! ```

use std::process::ExitCode;
use std::sync::Arc;

use slopewise::cli::Program;
use slopewise::model::Row;
use slopewise::sets::{Ball, Kind, Values};

const RATIO: Kind = Kind {
    name: "ratio",
    keys: &[],
    largest_radius: f64::INFINITY,
    build: |request| Ok(Arc::new(LikelihoodRatio { radius: request.radius })),
};

/// The rows q with q ≤ (1 + δ) p. σ is the conditional value at risk, at level 1 / (1 + δ).
#[derive(Debug)]
struct LikelihoodRatio {
    radius: f64,
}

impl Ball for LikelihoodRatio {
    fn worst(&self, row: Row, values: Values, put: &mut dyn FnMut(usize, f64)) {
        let mut lowest_first: Vec<_> = row.entries().collect();
        lowest_first.sort_by(|a, b| values.of(a.0).total_cmp(&values.of(b.0)));
        let mut left = 1.0;
        for (state, probability) in lowest_first {
            let share = f64::min(left, (1.0 + self.radius) * probability);
            put(state, share);
            left -= share;
        }
    }
}

fn main() -> ExitCode {
    Program::default().with_set(RATIO).main()
}
