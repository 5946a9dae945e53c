//! Reads the records of earlier formats as today's. The files themselves stay as they are.

use serde_json::{Value, json};

use crate::learn::ceil_log2;
use crate::sample::MAX_LEVEL;

/// Gives a manifest of an earlier `format` today's fields. Whatever is malformed is left for the
/// reader to refuse.
pub(super) fn update(manifest: &mut Value, format: u32) {
    if format < 2 {
        from_format_1(manifest);
    }
    if format < 3 {
        from_format_2(manifest);
    }
}

fn cells(manifest: &mut Value) -> impl Iterator<Item = &mut Value> {
    let cells = manifest.get_mut("cells").and_then(Value::as_array_mut);
    cells.into_iter().flatten().filter(|cell| cell.is_object())
}

/// Until format 3, a problem's settings were those written before the algorithm.
fn from_format_2(manifest: &mut Value) {
    for cell in cells(manifest) {
        let settings = cell["settings"].as_object().cloned().unwrap_or_default();
        cell["problem"] = settings.into_iter().take_while(|(key, _)| key != "algorithm").collect();
    }
}

fn from_format_1(manifest: &mut Value) {
    let replicas = manifest["replicas"].clone();
    for cell in cells(manifest) {
        let budgets = cell["budgets"].as_array().into_iter().flatten().filter_map(Value::as_u64);
        cell["logarithms"] = json!(budgets.map(|own| logarithm(cell, own)).collect::<Vec<_>>());
        cell["replicas"] = replicas.clone();
        cell["allotment"] = json!({});
        let metrics = cell["metrics"].as_array().into_iter().flatten();
        let expectations: Vec<_> = metrics.map(|metric| expectation(cell, metric)).collect();
        if let Some(theory) = cell["theory"].as_object_mut() {
            theory.insert("expectations".into(), expectations.into());
        }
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

/// Format 1 knew a constant for `q_error` alone, and no floor or transient.
fn expectation(cell: &Value, metric: &Value) -> Value {
    let theory = &cell["theory"];
    json!({
        "constant": (metric == "q_error").then_some(&theory["predicted_constant"]),
        "is_misdirected": theory["ignores_set"] == true && cell["radius"] != 0.0,
    })
}
