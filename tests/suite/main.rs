//! The integration tests, built as one program.
//!
//! Statistical tests are seeded. Each states the chance that a correct program would fail it under
//! a fresh seed.

mod actor;
mod allocation;
mod audit;
mod bad_input;
mod commands;
mod controls;
mod estimators;
mod formats;
mod learners;
mod models;
mod profile;
mod reports;
mod reproducibility;
#[cfg(unix)]
mod resuming;
mod rivals;
mod solver;
mod statistics;
#[cfg(unix)]
mod submitting;
mod support;
mod worst_cases;
