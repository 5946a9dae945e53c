//! The integration tests, built as one program.
//!
//! Statistical tests are seeded. Each states the chance that a correct program would fail it under
//! a fresh seed.

mod accounting;
mod actor;
mod allocation;
mod audit;
mod bad_input;
mod bounds;
mod budgets;
#[cfg(target_os = "linux")]
mod clusters;
mod commands;
mod controls;
mod discounting;
mod divergences;
mod efficiency;
mod estimators;
mod extending;
mod families;
mod formats;
mod kernels;
mod learners;
mod logs;
mod models;
mod next_rewards;
mod penalties;
mod pinned;
mod policies;
mod profile;
mod remedies;
mod reports;
mod reproducibility;
#[cfg(unix)]
mod resuming;
mod rivals;
mod settling;
mod solver;
mod statistics;
#[cfg(unix)]
mod submitting;
mod support;
mod tables;
mod textbook;
mod theory;
mod verdicts;
mod worst_cases;
