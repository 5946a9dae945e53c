//! Same seed, same bits.

use slopewise::simd::Cpu;

use crate::support::{DIVERGENCES, Desk, Record, Reply, THREE_SETS, sweep};

const MODELS: &str = r#""control-loop", "garnet:states=22,actions=2""#;
const METHODS: &str = r#"{ kind = "q-learning", iterations = 100, metrics = ["q_error", "policy_gap"] },
    { kind = ["critic", "actor-critic"], iterations = 4 }"#;

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("all.toml", sweep(19, MODELS, &format!("{THREE_SETS}, {DIVERGENCES}"), METHODS));
    desk
}

fn is_subset(some: &[Record], all: &[Record]) -> bool {
    !some.is_empty() && some.iter().all(|row| all.binary_search(row).is_ok())
}

#[test]
fn threads_and_instruction_sets_change_no_bit() {
    let desk = desk();
    desk.run("run all.toml --out one --threads 1");
    let rows = desk.rows("one");
    let fits = desk.json("fit one");
    assert_eq!(rows.len(), 19 * 12 * (2 * 13 + 3 * 4 + 4));
    for cpu in Cpu::all() {
        let mut command = desk.command(&format!("run all.toml --out {} --threads 3", cpu.name()));
        assert_eq!(Reply::of(command.env("SLOPEWISE_SIMD", cpu.name())).status, 0);
        assert!(desk.rows(cpu.name()) == rows, "{}", cpu.name());
        assert_eq!(desk.json(&format!("fit {}", cpu.name())), fits);
    }
}

#[test]
fn more_replicas_and_more_cells_change_no_bit() {
    let desk = desk();
    let method =
        r#"{ kind = "q-learning", iterations = 100, metrics = ["policy_gap", "q_error"] }"#;
    desk.write(
        "few.toml",
        sweep(5, r#""garnet:states=22,actions=2""#, r#"{ kind = "tv", radius = 0.1 }"#, method),
    );
    desk.run("run all.toml --out all");
    desk.run("run few.toml --out few");
    assert!(is_subset(&desk.rows("few"), &desk.rows("all")));
}

#[test]
fn replicas_and_seeds_differ() {
    let desk = Desk::new();
    let text =
        sweep(64, r#""ride-hailing""#, THREE_SETS, r#"{ kind = "q-learning", iterations = 64 }"#);
    let mut errors = Vec::new();
    for seed in ["1", "2"] {
        desk.write("s.toml", text.replace("seed = 1", &format!("seed = {seed}")))
            .run(&format!("run s.toml --out {seed}"));
        errors.extend(
            desk.rows(seed)
                .into_iter()
                .filter(|row| row["iterations"] == "64")
                .map(|row| row["error"].clone()),
        );
    }
    errors.sort();
    errors.dedup();
    assert_eq!(errors.len(), 2 * 3 * 64);
}

#[test]
fn learn_is_replica_0_of_the_sweep() {
    let desk = Desk::new();
    let method = r#"{ kind = "q-learning", iterations = 3, metrics = "policy_gap" }"#;
    desk.write(
        "s.toml",
        sweep(1, r#""gap-ladder:states=9""#, r#"{ kind = "tv", radius = 0.2 }"#, method),
    )
    .run("run s.toml --out s");
    let learned = desk.json("learn gap-ladder:states=9 --set tv --radius 0.2 --iterations 3");
    let row = desk.rows("s").into_iter().find(|row| row["iterations"] == "3").unwrap();
    let gap = learned["policy_gap"].as_f64().unwrap();
    assert_eq!(learned["gain"], learned["optimal_gain"].as_f64().unwrap() - gap);
    assert_eq!(
        (row["samples"].clone(), row["error"].parse()),
        (learned["samples"].to_string(), Ok(gap))
    );
    assert!(gap > 0.0);
}
