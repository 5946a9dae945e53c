//! Rewards that depend on the next state.

use slopewise::model::{Model, Objective, Reading};

use crate::support::{
    DIVERGENCES, Desk, THREE_SETS, assert_close, number, numbers, options_of, sweep, wider_cases,
};
use crate::textbook::HEADER;
use crate::verdicts::over_predicted;

/// The table of an oracle case, with a line for every transition.
pub fn table(case: &serde_json::Value) -> String {
    let entries = numbers(&case["P"]).into_iter().zip(numbers(&case["r"])).enumerate();
    let line = |(at, (p, r))| format!("{},{},{},{p},{r}\n", at / 8, at / 4 % 2, at % 4);
    HEADER.to_owned() + &entries.map(line).collect::<String>()
}

#[test]
fn every_oracle_case_to_1e_9() {
    let desk = Desk::new();
    for case in wider_cases("next_state") {
        let solved =
            desk.write("m.csv", table(case)).json(&format!("solve m.csv {}", options_of(case)));
        for field in ["gain", "v", "q"] {
            assert_close(&numbers(&solved[field]), &numbers(&case[field]), 1e-9);
        }
    }
}

#[test]
fn a_sure_loss_beats_a_coin_that_nature_can_load() {
    let desk = Desk::new();
    let state = |s| format!("{s},0,0,0.5,10\n{s},0,1,0.5,-10\n{s},1,0,0.5,-1\n{s},1,1,0.5,-1\n");
    desk.write("coin.csv", format!("{HEADER}{}{}", state(0), state(1)));
    let actions = "flip = { reward = { a = 10, b = -10 }, next = [0.5, 0.5] }\nsure = { reward = -1, next = [0.5, 0.5] }";
    desk.write(
        "coin.toml",
        format!("states = ['a', 'b']\n[actions.a]\n{actions}\n[actions.b]\n{actions}"),
    );
    for file in ["coin.csv", "coin.toml"] {
        let solved = desk.json(&format!("solve {file} --set tv --radius 0.2"));
        assert_close(&[number(&solved["gain"])], &[-1.0], 1e-12);
        assert_close(&numbers(&solved["q"]), &[-3.0, 0.0, -3.0, 0.0], 1e-12);
    }
    desk.write("bad.toml", desk.read("coin.toml").replace(", b = -10", ""));
    desk.refuses("solve bad.toml --set tv --radius 0.2", &["line 3", "none for reaching b"]);
}

/// Every state has the same row, so V is constant and the gain is that row's worst mean reward.
#[test]
fn a_transition_that_is_not_listed_pays_the_least_unless_a_line_says_otherwise() {
    let desk = Desk::new();
    for (third, lowest) in
        [("", 2.0), ("S,0,2,0,-8\n", -8.0), ("S,0,2,0,9\n", 2.0), ("S,0,2,0,-inf\n", 2.0)]
    {
        let row = format!("S,0,0,0.5,6\nS,0,1,0.5,2\n{third}");
        desk.write(
            "m.csv",
            HEADER.to_owned() + &["0", "1", "2"].map(|own| row.replace('S', own)).concat(),
        );
        let gain =
            |set| number(&desk.json(&format!("solve m.csv --set {set} --radius 0.1"))["gain"]);
        let expected = [3.6 + 0.1 * lowest, 3.4 + 0.1 * lowest, 3.6];
        assert_close(&["contamination", "tv", "tv --support nominal"].map(gain), &expected, 1e-12);
    }
}

#[test]
fn a_model_is_written_and_read_back_to_the_bit() {
    let desk = Desk::new();
    desk.write("m.csv", table(&wider_cases("next_state")[0]));
    let load = |name: &str| Model::load(desk.path(name).to_str().unwrap()).unwrap();
    load("m.csv").write_parquet(std::fs::File::create(desk.path("m.parquet")).unwrap()).unwrap();
    assert_eq!(load("m.parquet").digest(), load("m.csv").digest());
}

/// Each constant has a standard error near 4%: a false alarm about once in 1,000.
#[test]
fn learners_reach_the_answer_under_every_set() {
    let desk = Desk::new();
    desk.write("m.csv", table(&wider_cases("next_state")[0]));
    let sets = format!("{THREE_SETS}, {DIVERGENCES}");
    let critic = r#"{ kind = "critic", iterations = 1024, metrics = "v_error" }"#;
    let fits = desk.fits(&sweep(256, r#""m.csv""#, &sets, critic));
    assert_close(&fits.iter().map(over_predicted).collect::<Vec<_>>(), &[1.0; 6], 0.17);
    let plug_in = r#"{ kind = "plug-in", iterations = 1073741824 }"#;
    let fits = desk.fits(&sweep(8, r#""m.csv""#, &sets, plug_in));
    assert!(fits.iter().all(|fit| number(&fit["final_error"]) < 1e-3), "{fits:?}");
}

/// A bet wins or loses 1 and ends the episode. Staying out costs 0.1.
#[test]
fn endings_that_restart_alike_are_still_natures_to_choose() {
    let desk = Desk::new();
    let bet = "idstatefrom,idaction,idstateto,probability,reward,done\n\
        0,0,1,0.5,1,1\n0,0,2,0.5,-1,1\n0,1,0,1,-0.1,0\n";
    desk.write("short.csv", bet).write("bet.csv", format!("{bet}1,0,1,1,0,1\n2,0,2,1,0,1\n"));
    desk.refuses(
        "solve short.csv --restart 0 --set kl --radius 0.1",
        &["line 2", "give state 1 an action"],
    );
    let reading = Reading { restart: Some(0), ..Reading::default() };
    let model =
        Model::load_with(desk.path("bet.csv").to_str().unwrap(), reading, Objective::AverageReward);
    model.unwrap().write_parquet(std::fs::File::create(desk.path("bet.parquet")).unwrap()).unwrap();
    for (set, worth) in
        [("tv --support nominal", -0.5), ("chi2", -0.5), ("tv", -0.5), ("contamination", -0.25)]
    {
        for file in ["bet.csv --restart 0", "bet.parquet"] {
            let solved = desk.json(&format!("solve {file} --set {set} --radius 0.25"));
            assert_close(
                &[number(&solved["gain"]), number(&solved["q"][0][0])],
                &[-0.1, worth + 0.1],
                1e-12,
            );
        }
    }
    let methods = r#"{ kind = ["q-learning", "plug-in"], iterations = 16384 }"#;
    let fits =
        desk.fits(&sweep(8, "'bet.parquet'", &format!("{THREE_SETS}, {DIVERGENCES}"), methods));
    assert!(fits.iter().all(|fit| (1e-4..0.05).contains(&number(&fit["final_error"]))), "{fits:?}");
}
