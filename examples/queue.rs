//! The paper's learners on a simulator that has no transition matrix:
//!
//! ```sh
//! cargo run --release --example queue
//! ```

use slopewise::Silent;
use slopewise::input::Settings;
use slopewise::model::Layout;
use slopewise::rand::{Rng, RngExt};
use slopewise::sample::Simulate;
use slopewise::sets::Wasserstein;
use slopewise::sweep::Found;

const CAPACITY: usize = 7;
const SERVERS: usize = 3;

/// A queue whose state is its length. The action is how many servers to pay for.
struct Queue(Layout);

impl Simulate for Queue {
    fn layout(&self) -> &Layout {
        &self.0
    }

    fn reward(&self, waiting: usize, servers: usize) -> f64 {
        -0.3 * waiting as f64 - 0.4 * servers as f64
    }

    fn next_state(&self, waiting: usize, servers: usize, rng: &mut dyn Rng) -> usize {
        let served = (0..servers.min(waiting)).filter(|_| rng.random_bool(0.7)).count();
        let arrived = (0..CAPACITY).take_while(|_| rng.random_bool(0.4)).count();
        (waiting - served + arrived).min(CAPACITY)
    }
}

fn main() -> slopewise::Result<()> {
    let queue = Queue(Layout::new([SERVERS + 1; CAPACITY + 1]));
    // Nature may lengthen the queue by 0.3 customers a step, on average.
    let ball = Wasserstein::on_line(0.3, 1.0, CAPACITY + 1);
    for (kind, iterations) in [("q-learning", 20_000), ("actor-critic", 1000), ("critic", 5000)] {
        let text = format!("kind = '{kind}'\niterations = {iterations}\nstep = {{ scale = 8 }}");
        let found =
            Found::by_simulating(&queue, &ball, &Settings::parse(&text, kind)?, 1, &Silent)?;
        print!("{kind:12} {:>9} samples: ", found.samples);
        match found.gain {
            Some(gain) => println!("the uniform policy's robust gain is about {gain:.2}"),
            None => println!("servers by queue length {:?}", found.policy.actions(queue.layout())),
        }
    }
    Ok(())
}
