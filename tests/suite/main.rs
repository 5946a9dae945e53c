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
mod learners;
mod models;
mod profile;
mod reports;
mod reproducibility;
mod solver;
mod statistics;
mod support;
mod worst_cases;
