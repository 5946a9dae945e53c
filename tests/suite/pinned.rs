//! A fingerprint of the rows that each kernel and each learner gives for seed 1.
//!
//! If one changes, a seed now gives other rows. Change `ENGINE`, so that no resumed sweep mixes the
//! two, and only then pin the new fingerprint.

use slopewise::digest::Digest;

use crate::support::{Desk, sweep, wider_cases};

const NARROW: &str = "ride-hailing";
const DENSE: &str = "garnet:states=24,actions=2";
const SPARSE: &str = "garnet:states=70,actions=2,branching=20";
const PAID: &str = "paid.csv";

/// What is pinned, with the model, the set, the algorithm's keys and the fingerprint.
type Pin = (&'static str, &'static str, &'static str, &'static str, &'static str);

fn fingerprint(&(_, model, set, algorithm, _): &Pin) -> String {
    let desk = Desk::new();
    let set = format!("{{ kind = {set}, radius = 0.2 }}");
    let algorithm = format!("{{ kind = {algorithm}, iterations = 100 }}");
    desk.write("s.toml", sweep(9, &format!("{model:?}"), &set, &algorithm));
    desk.write(PAID, crate::next_rewards::table(&wider_cases("next_state")[0]));
    desk.run("run s.toml --out out");
    let columns = ["replica", "iterations", "metric", "samples", "error"];
    let mut rows: Vec<_> =
        desk.rows("out").iter().map(|row| columns.map(|name| &*row[name]).join(" ")).collect();
    rows.sort();
    Digest::default().with(rows.join("\n")).short()
}

fn assert_pinned(pins: &[Pin]) {
    let found = pins.iter().map(|pin| (pin, fingerprint(pin)));
    let changed = found.filter(|(pin, found)| pin.4 != found);
    let lines: Vec<_> = changed.map(|(pin, found)| format!("{} is now {found}", pin.0)).collect();
    assert!(lines.is_empty(), "\n{}", lines.join("\n"));
}

#[test]
fn each_kernel_gives_its_pinned_rows() {
    const MLMC: &str = "'q-learning'";
    const MINIBATCH: &str = "'q-learning', minibatch = 7";
    assert_pinned(&[
        ("one sample, by thresholds", NARROW, "'contamination'", MLMC, "0f682fd7c01d"),
        ("one sample, by alias", DENSE, "'contamination'", MLMC, "c074ebfde188"),
        ("narrow, tv", NARROW, "'tv'", MLMC, "71313e43ae63"),
        ("narrow, wasserstein", NARROW, "'wasserstein'", MLMC, "d0e51e4d6a79"),
        ("dense, tv", DENSE, "'tv'", MLMC, "e66a26af6c73"),
        ("dense, wasserstein", DENSE, "'wasserstein'", MLMC, "5224c6b08667"),
        ("sparse, tv", SPARSE, "'tv'", MLMC, "891ea71fbac7"),
        ("sparse, wasserstein", SPARSE, "'wasserstein'", MLMC, "8e8bd5087985"),
        ("linear minibatch", DENSE, "'contamination'", MINIBATCH, "f532a6356092"),
        ("dense minibatch", DENSE, "'tv'", MINIBATCH, "3414b19a9364"),
        ("sparse minibatch", SPARSE, "'wasserstein'", MINIBATCH, "41854eb0a858"),
        ("kl", DENSE, "'kl'", MLMC, "a39012957bc0"),
        ("chi2", DENSE, "'chi2'", MLMC, "95577326e7c1"),
        ("tv on the support", NARROW, "'tv', support = 'nominal'", MLMC, "10496455b1ad"),
        ("literal minibatch", NARROW, "'kl'", MINIBATCH, "b161f0a511b2"),
        ("paid, one sample", PAID, "'contamination'", MLMC, "f1666c3771d5"),
        ("paid, narrow", PAID, "'tv'", MLMC, "7e50ee21987c"),
        ("paid, chi2", PAID, "'chi2'", MLMC, "85728d037d1d"),
        ("paid, literal", PAID, "'wasserstein'", MLMC, "0b2e4ac2cc65"),
    ]);
}

#[test]
fn each_learner_gives_its_pinned_rows() {
    let pin = |name, algorithm, hash| (name, NARROW, "'tv'", algorithm, hash);
    assert_pinned(&[
        pin("greedy policy", "'q-learning', metrics = 'policy_gap'", "44f3af7f5c14"),
        pin("critic", "'critic'", "b49b2f3dc8ae"),
        pin("actor-critic", "'actor-critic'", "92b74b11fb9b"),
        pin("averaged", "'averaged-q-learning'", "4e93c71150fb"),
        pin("variance-reduced", "'variance-reduced'", "0840b0d77b8a"),
        pin("plug-in", "'plug-in'", "ce8104d6a5e3"),
        pin("reduction", "'reduction', metrics = ['q_error', 'gain_error']", "3e5ee5ec796d"),
        pin("halpern", "'halpern', metrics = ['q_error', 'gain_error']", "f390e3488d49"),
        pin("relative gain", "'q-learning', metrics = ['v_error', 'gain_error']", "205bbdfd0e62"),
    ]);
}
