//! For each cause, the remedy as printed gives a decided verdict.
//!
//! Each cause follows from the true model. Under a fresh seed, the verdict after one remedy would
//! be wrong about once in fifty.

use toml::Table;

use crate::support::Desk;
use crate::textbook::{HEADER, rare_loss};
use crate::verdicts::assert_fit;

/// Makes the changes that a remedy spells out, to a sweep with one algorithm.
fn apply(remedy: &str, sweep: &mut Table) {
    for clause in remedy.split("; ") {
        let (verb, rest) = clause.split_once(' ').unwrap();
        let (rest, table) = match rest.strip_suffix(" at the top of the sweep") {
            Some(rest) => (rest, &mut *sweep),
            None => (rest, sweep["algorithms"].as_table_mut().unwrap()),
        };
        for item in rest.split(" and ") {
            match verb {
                "set" => table.extend(item.parse::<Table>().unwrap()),
                "remove" => assert!(table.remove(item).is_some(), "{remedy}"),
                _ => panic!("{remedy} gives no setting"),
            }
        }
    }
}

#[track_caller]
fn is_cured(top: &str, set: &str, method: &str, (verdict, cause): (&str, &str), cured: &str) {
    let desk = Desk::new();
    let sticky = "0,0,0,0.99,1\n0,0,1,0.01,1\n1,0,0,0.01,0\n1,0,1,0.99,0\n";
    desk.write("rare.csv", rare_loss(1e-3));
    desk.write("sticky.csv", format!("{HEADER}{sticky}")).write("queue.csv", short_queue());
    let mut sweep: Table =
        format!("{top}\nsets = {{ {set} }}\nalgorithms = {{ {method} }}").parse().unwrap();
    let fit = &desk.fits(&sweep.to_string())[0];
    assert_fit(fit, verdict, cause);
    apply(fit["remedy"].as_str().unwrap(), &mut sweep);
    let fit = &desk.fits(&sweep.to_string())[0];
    assert_eq!(fit["verdict"], cured, "{sweep}{fit}");
}

/// The queue's first eight lengths.
fn short_queue() -> String {
    let shorten = |line: &str| {
        let mut fields: Vec<_> = line.split(',').collect();
        fields[2] = if fields[2] == "8" { "7" } else { fields[2] };
        fields[0].parse().ok().is_none_or(|length: u32| length < 8).then(|| fields.join(",") + "\n")
    };
    crate::textbook::queue().lines().filter_map(shorten).collect()
}

const LOOP: &str = "replicas = 256\nmodels = 'control-loop'";
const LIGHT: &str = "kind = 'contamination', radius = 0.05";
const KINK: &str = "kind = 'tv', radius = 0.1";

#[test]
fn a_transient() {
    let method = "kind = 'q-learning', iterations = 1024, step = { scale = 2, offset = 200 }";
    is_cured(LOOP, LIGHT, method, ("unsettled", "a transient"), "consistent");
}

#[test]
fn slow_averaging() {
    let method = "kind = 'averaged-q-learning', iterations = 16";
    is_cured(LOOP, LIGHT, method, ("unsettled", "slow averaging"), "consistent");
}

#[test]
fn a_step_that_is_too_small_or_too_large() {
    let method = "kind = 'critic', iterations = 1024, step = { scale = 2 }";
    let top = "replicas = 64\nmodels = 'sticky.csv'";
    is_cured(top, LIGHT, method, ("unsettled", "too small for the spectral gap"), "consistent");
    let method = "kind = 'q-learning', iterations = 512, step = { scale = 1e4, offset = 1 }";
    is_cured(LOOP, LIGHT, method, ("inconclusive", "first steps are above 1"), "consistent");
}

#[test]
fn a_small_action_gap() {
    let top = "replicas = 256\nmodels = 'queue.csv'";
    let method = "kind = 'q-learning', iterations = 8192";
    is_cured(top, LIGHT, method, ("unsettled", "a small action gap"), "consistent");
    let method = "kind = 'plug-in', iterations = 4096, metrics = 'policy_gap'";
    is_cured(top, LIGHT, method, ("unsettled", "a small action gap"), "solved");
}

#[test]
fn a_rare_event() {
    let top = "replicas = 64\nmodels = 'rare.csv'";
    for kind in ["q-learning", "plug-in"] {
        let method = format!("kind = '{kind}', iterations = 4096");
        is_cured(top, LIGHT, &method, ("unsettled", "a rare event"), "consistent");
    }
}

#[test]
fn each_kind_of_floor() {
    let floors = [
        ("max_level = 2", "truncation bias"),
        ("minibatch = 16", "minibatch bias"),
        ("robust = false", "nominal problem"),
    ];
    for (setting, cause) in floors {
        let method = format!("kind = 'q-learning', iterations = 16384, {setting}");
        is_cured(LOOP, KINK, &method, ("floor", cause), "consistent");
    }
    let method = "kind = 'critic', iterations = 4096, batch = 4";
    is_cured(LOOP, LIGHT, method, ("floor", "batch stays at 4"), "consistent");
    let method = "kind = 'actor-critic', iterations = 1024, actor_steps = 1";
    is_cured(LOOP, LIGHT, method, ("floor", "actor_steps stays at 1"), "solved");
}

#[test]
fn too_few_replicas() {
    let method = "kind = 'q-learning', iterations = 4096";
    is_cured(
        "replicas = 6\nmodels = 'control-loop'",
        LIGHT,
        method,
        ("inconclusive", "too few"),
        "consistent",
    );
}

#[test]
fn the_cap_on_work() {
    let top = "max_estimates = 1e7\nmodels = 'rare.csv'";
    is_cured(top, LIGHT, "kind = 'q-learning'", ("unsettled", "times the work that"), "consistent");
}
