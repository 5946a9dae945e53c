//! The commands and their files, as the docs describe them.

use crate::support::{
    Desk, THREE_SETS, assert_close, cases, files, number, numbers, records, sweep,
};

#[test]
fn init_then_run_works_in_an_empty_folder() {
    let desk = Desk::new();
    desk.run("init");
    desk.refuses("init", &["sweep.toml", "already exists"]);
    let reply = desk.run("run sweep.toml");
    assert_eq!(reply.out.matches("  consistent\n").count(), 3, "{}", reply.out);
    assert_eq!(desk.run("fit data/runs/sweep").out, reply.out);
}

#[test]
fn solve_prints_the_oracles_solution() {
    let case = cases("solutions").iter().find(|case| case["order"] == 2.0).unwrap();
    let desk = Desk::new();
    let arguments = "solve control-loop --set wasserstein --radius 0.5 --order 2";
    let solution = desk.json(arguments);
    for key in ["gain", "v", "q"] {
        assert_close(&numbers(&solution[key]), &numbers(&case[key]), 1e-9);
    }
    assert_eq!(numbers(&solution["policy"]), [0.0; 3]);
    assert!(number(&solution["residual"]) < 1e-12);
    assert!(desk.run(arguments).out.contains("0.71846473029"));
}

#[test]
fn the_results_folder_has_what_the_interface_promises() {
    let desk = Desk::new();
    let methods = r#"{ kind = "q-learning", iterations = 100 }, { kind = "critic", iterations = 8, max_level = "growing" }"#;
    let text =
        sweep(9, r#""garnet:states=3,actions=2""#, THREE_SETS, methods) + "epsilons = [10, 1e-9]";
    desk.write("s.toml", text).run("run s.toml --out out");

    let rows = desk.rows("out");
    assert!(rows.iter().all(|row| row.keys().eq(rows[0].keys())), "one schema");
    let find = |set: &str, algorithm: &str, iterations: &str| {
        rows.iter()
            .find(|row| {
                [&row["set"], &row["algorithm"], &row["iterations"]] == [set, algorithm, iterations]
            })
            .unwrap()
    };
    let row = find("contamination", "q-learning", "100");
    assert_eq!(
        [&row["samples"], &row["max_level"], &row["step_tuned"], &row["batch"]],
        ["600", "", "true", ""]
    );
    assert_eq!(
        [&row["family"], &row["parameters"]],
        ["garnet", r#"{"model.states":3,"model.actions":2}"#]
    );
    assert_eq!(find("tv", "q-learning", "1")["max_level"], "7");
    let row = find("wasserstein", "critic", "4");
    assert_eq!(
        [&row["max_level"], &row["batch"], &row["order"], &row["policy"]],
        ["2", "4", "1.0", "uniform"]
    );

    let (fits, stored) = (desk.json("fit out"), records(&desk.path("out/fits.parquet")));
    assert_eq!((fits.as_array().unwrap().len(), stored.len()), (12, 12));
    let promised = "cell model set radius algorithm metric slope slope_low slope_high raw_slope verdict constant predicted_constant";
    assert!(
        promised.split(' ').all(|key| fits[0].get(key).is_some() && stored[0].contains_key(key))
    );
    assert_eq!(stored[0]["slope"].parse(), Ok(number(&fits[0]["slope"])));

    let complexity = records(&desk.path("out/complexity.parquet"));
    assert_eq!(complexity.len(), 24);
    let unmet = &complexity[1];
    assert_eq!(
        [&unmet["reached"], &unmet["samples"], &unmet["samples_low"], &unmet["samples_high"]],
        ["false", "600.0", "600.0", ""]
    );
}

#[test]
fn axes_multiply_and_duplicates_collapse() {
    let desk = Desk::new();
    let sets = r#"{ kind = ["contamination", "tv"], radius = [0.1, 0.2, 0.1] }"#;
    let method = r#"{ kind = "q-learning", iterations = 4, max_level = [1, 2], step = { scale = [1, 2], offset = 4 } }"#;
    desk.write("s.toml", sweep(1, r#""sticky-ring:states=[3,4],stay=0.5""#, sets, method));
    // Contamination ignores the level: 2 models × 2 radii × 2 scales × (1 + 2).
    assert!(desk.run("run s.toml --dry-run").out.contains("24 cells"));
    assert_eq!(files(&desk.path("")).len(), 1, "a dry run writes nothing");
}

#[test]
fn a_folder_reruns_on_its_own() {
    let desk = Desk::new();
    desk.write("in/m.csv", crate::models::CLEAN)
        .write("in/d.csv", "0,2\n3,0\n")
        .write("in/p.csv", "idstate,idaction\n0,1\n1,0\n");
    let set = r#"{ kind = "wasserstein", radius = 0.3, distances = "d.csv" }"#;
    let method = r#"{ kind = "critic", iterations = 8, policy = "p.csv" }"#;
    desk.write("in/s.toml", sweep(3, r#""m.csv""#, set, method)).run("run in/s.toml --out first");
    std::fs::remove_dir_all(desk.path("in")).unwrap();
    desk.run("run first/record/sweep.toml --out second");
    assert_eq!(desk.rows("first"), desk.rows("second"));
    assert!(
        desk.run("run first/record/sweep.toml --out first")
            .err
            .contains("3 of 3 replicas are already stored")
    );
    desk.run("run first/record/sweep.toml --out third");
    assert_eq!(desk.rows("first"), desk.rows("third"));
}
