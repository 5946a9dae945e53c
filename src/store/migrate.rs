//! Reads the records of earlier formats as today's. The files themselves stay as they are.

use serde_json::{Value, json};

use crate::learn::ceil_log2;
use crate::sample::MAX_LEVEL;

/// Gives a format 1 manifest the fields of format 2. Whatever is malformed is left for the reader
/// to refuse.
pub(super) fn from_format_1(manifest: &mut Value) {
    let cells = manifest.get_mut("cells").and_then(Value::as_array_mut);
    for cell in cells.into_iter().flatten().filter(|cell| cell.is_object()) {
        let budgets = cell["budgets"].as_array().into_iter().flatten().filter_map(Value::as_u64);
        cell["logarithms"] = json!(budgets.map(|own| logarithm(cell, own)).collect::<Vec<_>>());
    }
}

/// The logarithms that format 1's learners had: a growing level, and the number of actor steps.
fn logarithm(cell: &Value, budget: u64) -> u32 {
    let level_grows = cell["settings"]["max_level"]
        .as_str()
        .is_some_and(|rule| rule.eq_ignore_ascii_case("growing"));
    let steps_grow =
        cell["algorithm"] == "actor-critic" && cell["theory"]["fixed_actor_steps"].is_null();
    let per_estimate = if level_grows { ceil_log2(budget).min(MAX_LEVEL) + 2 } else { 1 };
    per_estimate * if steps_grow { ceil_log2(budget) + 2 } else { 1 }
}
