//! Measures the sample complexity of robust reinforcement learning.
//!
//! A [`sweep`] runs many seeded replicas of each learner, a [`store`] keeps their errors, and a
//! [`fit`] tests them against the claim that accuracy ε takes Õ(ε⁻²) samples.
//!
//! ```
//! use slopewise::{Silent, fit::Fits, store::{Folder, Shard}, sweep::{Plan, Sweep}};
//!
//! let text = r#"
//!     replicas = 512
//!     models = ["ride-hailing"]
//!     sets = [{ kind = "contamination", radius = 0.1 }]
//!     algorithms = [{ kind = "q-learning", iterations = 4096 }]
//! "#;
//! # let scratch = tempfile::tempdir().unwrap();
//! # let out = scratch.path();
//! let (sweep, folder) = (Sweep::parse(text, "example.toml".as_ref())?, Folder::new(out));
//! Plan::new(&sweep, &Silent)?.run(&folder, Shard::WHOLE, &Silent)?;
//! let slope = Fits::of_folder(&folder)?.fits[0].analysis.slope;
//! assert!(-2.25 < slope.low && slope.high < -1.75);
//! # Ok::<(), slopewise::Error>(())
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | Solve a model exactly | [`model::Model`], [`exact::Problem`] |
//! | Add an algorithm | [`learn::Learner`] |
//! | Add a set | [`sets::Ball`] |
//! | Add a simulator | [`sample::Simulate`] |
//! | Have the whole command around those | [`cli::Program`] |
//!
//! Items that this documentation hides serve the crate's own tests and benchmarks, and may change.

#![deny(unsafe_code)]
#![warn(missing_docs)]

pub mod cli;
#[doc(hidden)]
pub mod digest;
mod error;
pub mod exact;
pub mod fit;
pub mod input;
#[doc(hidden)]
pub mod jobs;
pub mod learn;
mod matrix;
mod memory;
pub mod model;
pub mod profile;
#[cfg(feature = "python")]
mod python;
pub mod report;
pub mod sample;
pub mod sets;
pub mod simd;
mod slurm;
pub mod stats;
pub mod store;
pub mod sweep;
mod text;
mod theory;
mod watcher;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use error::{Error, Result};
/// The random-number traits that a [`sample::Simulate`] draws with.
pub use rand;
#[doc(hidden)]
pub use theory::Audit;
pub use theory::Hardness;
pub use watcher::{Silent, Watcher};

/// Named settings, as results record them.
pub type Parameters = serde_json::Map<String, serde_json::Value>;

/// Locks a mutex. If another thread panicked, rayon is already bringing that panic to the caller.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
