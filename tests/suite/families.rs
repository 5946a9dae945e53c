//! The families, against tables written apart from them and against closed forms.

use crate::support::{Desk, assert_close, number, numbers, sweep};
use crate::textbook::{HEADER, desk};

#[test]
fn the_models_from_practice_are_their_tables() {
    let desk = desk();
    let river = "0,0,0,1,5\n0,1,0,0.7,0\n0,1,1,0.3,0\n1,0,0,1,0\n1,1,0,0.1,0\n1,1,1,0.6,0\n1,1,2,0.3,0\n\
        2,0,1,1,0\n2,1,1,0.7,0\n2,1,2,0.3,10000\n";
    desk.write("river.csv", format!("{HEADER}{river}"));
    for (family, file) in [
        ("queue:states=30", "queue.csv"),
        ("inventory:states=25", "inventory.csv"),
        ("riverswim:states=3", "river.csv"),
    ] {
        let [own, table] =
            [family, file].map(|model| desk.json(&format!("solve {model} --set tv --radius 0.01")));
        assert_close(&numbers(&own["v"]), &numbers(&table["v"]), 1e-9);
        assert_close(&[number(&own["gain"])], &[number(&table["gain"])], 1e-10);
    }
}

#[test]
fn the_hard_families_have_their_closed_forms() {
    let desk = Desk::new();
    let solved = desk.json("solve two-state:switch=0.2 --set tv --radius 0.05");
    assert_close(&[number(&solved["gain"])], &[0.15 / 0.4], 1e-12);
    // With lazy uniform rows, V is the best reward over 1 − stay.
    let solved = desk.json("solve gap-ladder:states=3,stay=0.75 --set tv --radius 0");
    assert_close(&numbers(&solved["v"]), &[0.0, 2.0, 4.0], 1e-12);
    let solved = desk.json("solve leak:actions=3 --set tv --radius 0 --discount 0.75");
    assert_close(&numbers(&solved["q"]), &[3.0, 3.0, 3.0, 0.0, 0.0, 0.0], 1e-12);
    desk.refuses("solve leak --set tv --radius 0", &["give a discount"]);
    desk.refuses("solve leak --set tv --radius 0 --discount 0.2", &["above 0.25"]);
}

/// The exponent has a standard error near 0.03, and the limit of 0.3 is far from the second power.
#[test]
fn on_a_lazy_ladder_the_policy_needs_the_span() {
    let desk = Desk::new();
    let method = r#"{ kind = "plug-in", iterations = 16777216, metrics = "policy_gap" }"#;
    let text = sweep(
        512,
        "'gap-ladder:states=16,stay=[0.75,0.9375,0.984375]'",
        r#"{ kind = "tv", radius = 0 }"#,
        method,
    );
    desk.fits(&text);
    assert_close(&[number(&desk.json("fit out --bounds H")[0]["exponent"])], &[1.0], 0.3);
}
