//! The settings to write so that a cell gets a verdict. Each remedy mends every known cause at
//! once, because a longer run brings the next one to light.

use super::Fit;
use crate::learn::MAX_ITERATIONS;
use crate::sample::MAX_LEVEL;
use crate::stats::Verdict;
use crate::store::CellRecord;
use crate::text::{round, significant};

/// How much longer to run where nothing says how long. It moves the window clear of most of itself.
const LONGER: u64 = 16;
/// With fewer replicas than this, a settled curve is often still inconclusive.
const SAFE_REPLICAS: u64 = 256;

/// Changes to a sweep file.
#[derive(Default)]
struct Changes {
    removed: Vec<&'static str>,
    /// Of the algorithm's keys, and of the top-level ones.
    own: Vec<String>,
    top: Vec<String>,
}

impl Changes {
    fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.own.is_empty()
    }

    fn in_words(&self) -> String {
        let clauses = [
            (!self.removed.is_empty()).then(|| format!("remove {}", self.removed.join(" and "))),
            (!self.own.is_empty()).then(|| format!("set {}", self.own.join(" and "))),
            (!self.top.is_empty())
                .then(|| format!("set {} at the top of the sweep", self.top.join(" and "))),
        ];
        clauses.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }
}

pub(super) fn more_replicas(fit: &Fit, needed: f64) -> String {
    let needed = (needed.min(1e6) as u64).next_power_of_two();
    match fit.record {
        Some(_) => {
            Changes { top: vec![format!("replicas = {needed}")], ..Changes::default() }.in_words()
        }
        None => format!("run about {needed} replicas"),
    }
}

pub(super) fn to_settle(fit: &Fit) -> String {
    let has_stalled = fit.analysis.verdict == Verdict::Floor;
    let Some(record) = &fit.record else {
        return match has_stalled {
            true => {
                format!("remove the bias, or run {LONGER} times as long to see whether it stays")
            }
            false => format!(
                "run at least {LONGER} times as long, with checkpoints spread on a log scale"
            ),
        };
    };
    if fit.row_limited_by_rounding().is_some() {
        return "write -inf as the reward of each forbidden action, which removes it".into();
    }
    let allotment = &record.allotment;
    let needed =
        allotment.shortfall.map_or(fit.expected.iterations_needed(0.15, 1.0), |own| own.iterations);
    let is_beyond_cap = allotment.shortfall.is_some() || needed > allotment.most_iterations as f64;
    let mut changes = Changes::default();
    lift_floors(fit, record, needed, &mut changes);
    let is_slowed_by_step = is_beyond_cap && fit.expected.iterations_needed(0.15, 0.0) >= needed;
    let overshoots = record.theory.diagnostics.step.is_some_and(|(scale, offset)| scale > offset);
    let has_own_step = record.theory.diagnostics.step.is_some() && !record.theory.step_tuned;
    if has_own_step && (fit.expected.is_step_too_small || overshoots || is_slowed_by_step) {
        changes.own.push(r#"step = "auto""#.into());
    }
    if changes.is_empty() && has_stalled {
        return "none is known; this learner's error stays where it is".into();
    }
    if changes.is_empty() && is_beyond_cap && allotment.max_estimates > 0.0 {
        if needed > MAX_ITERATIONS as f64 {
            let easier =
                if record.discount.is_some() { "a smaller discount" } else { "a larger radius" };
            return format!(
                "no run of this learner is long enough; set kind = \"plug-in\", or {easier}"
            );
        }
        changes.top.push(format!("max_estimates = {}", significant(cap_for(record, needed), 2)));
    }
    if !allotment.auto_iterations {
        changes.own.push(r#"iterations = "auto""#.into());
    } else if changes.is_empty() && changes.top.is_empty() {
        changes
            .own
            .push(format!("iterations = {}", (LONGER * record.iterations()).min(MAX_ITERATIONS)));
    }
    if !allotment.auto_replicas && record.replicas < SAFE_REPLICAS {
        changes.top.push(r#"replicas = "auto""#.into());
    }
    changes.in_words()
}

/// A cap with room for the pilots to ask for more. It is a limit, so a generous one costs nothing.
fn cap_for(record: &CellRecord, needed: f64) -> f64 {
    let allotment = &record.allotment;
    let bare = allotment.max_estimates * needed / allotment.most_iterations as f64;
    round(LONGER as f64 * allotment.shortfall.map_or(bare, |own| own.estimates), 1).min(1e19)
}

/// Mends whatever makes a floor that is in sight, or would be after `needed` iterations.
fn lift_floors(fit: &Fit, record: &CellRecord, needed: f64, changes: &mut Changes) {
    let diagnostics = &record.theory.diagnostics;
    let last = fit.analysis.last();
    let later_error = (fit.expected.noise / needed.max(LONGER as f64 * last.budget)).sqrt();
    if fit.expected.is_misdirected {
        return changes.own.push("robust = true".into());
    }
    if diagnostics.fixed_actor_steps.is_some() {
        changes.own.push(r#"actor_steps = "auto""#.into());
    }
    let is_ahead = fit.expected.floor_shows_in(later_error.min(last.error.value));
    changes.removed.extend(
        diagnostics.fixed_batch.filter(|_| is_ahead || !fit.expected.converges).map(|_| "batch"),
    );
    changes.removed.extend(diagnostics.minibatch.filter(|_| is_ahead).map(|_| "minibatch"));
    let is_level_given = record.settings.get("max_level").is_some_and(|own| own.is_number());
    match diagnostics.max_level.filter(|_| changes.removed.is_empty()) {
        Some(level) if is_level_given && is_ahead && level < MAX_LEVEL => {
            changes.own.push(r#"max_level = "auto""#.into());
        }
        // On a kink the bias halves every two levels.
        Some(level) if fit.expected.floor_shows_in(last.error.value) && level < MAX_LEVEL => {
            changes.own.push(format!("max_level = {}", (level + 8).min(MAX_LEVEL)));
        }
        _ => {}
    }
}
