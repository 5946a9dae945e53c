//! Bad input exits 2 with the place and the value, and writes nothing.

use crate::support::{Desk, files};

const GOOD: &str = r#"seed = 1
replicas = 8
models = ["control-loop"]

[[sets]]
kind = "tv"
radius = 0.1

[[algorithms]]
kind = "q-learning"
iterations = 16
"#;

#[test]
fn a_miswritten_sweep_is_refused_whole() {
    let faults: [(&str, &str, &[&str]); 22] = [
        ("replicas = 8", "replicas = 0", &["line 2", "replicas = 0"]),
        ("replicas = 8", "replicas = 2.5", &["line 2", "replicas = 2.5"]),
        ("replicas = 8", "replica = 8", &["line 2", "`replica`", "did you mean `replicas`"]),
        ("replicas = 8", "replicas = \"all\"", &["line 2", "\"auto\" or a whole number"]),
        ("seed = 1", "seed = -1", &["line 1", "seed = -1"]),
        ("seed = 1", "epsilons = [0.1, 0]", &["line 1", "epsilons = 0"]),
        ("seed = 1", "name = \"../up\"", &["line 1", "cannot be a path"]),
        ("seed = 1", "seed = ", &["line 1"]),
        (
            "\"control-loop\"",
            "\"control-loop\", \"ride-haling\"",
            &["line 3", "did you mean `ride-hailing`"],
        ),
        (
            "\"control-loop\"",
            "\"garnet:states=4,actions=2,branching=5\"",
            &["line 3", "branching = 5"],
        ),
        ("\"control-loop\"", "\"garnet:states=9999999,actions=9999\"", &["line 3", "limit"]),
        ("\"control-loop\"", "", &["line 3", "at least one"]),
        ("radius = 0.1", "radius = [0.1, 1.5]", &["line 7", "radius = 1.5", "0 to 1"]),
        ("radius = 0.1", "radius = nan", &["line 7", "radius = NaN"]),
        ("radius = 0.1", "radius = 0.1\norder = 2", &["line 8", "does not apply to tv"]),
        ("\"tv\"", "\"wasserstein\"\norder = 0.5", &["line 7", "order = 0.5"]),
        ("\"tv\"", "\"wasserstien\"", &["line 6", "did you mean `wasserstein`"]),
        (
            "iterations = 16",
            "iterations = 16\nmax_level = 31",
            &["line 12", "max_level = 31", "30"],
        ),
        ("iterations = 16", "iterations = 16\nstep = 0.1", &["line 12", "step = 0.1", "scale"]),
        (
            "iterations = 16",
            "iterations = 16\nstep = { scale = 2, ofset = 4 }",
            &["line 12", "`offset`"],
        ),
        (
            "iterations = 16",
            "iterations = 16\nmetrics = [\"regret\"]",
            &["line 12", "q_error, v_error"],
        ),
        (
            "iterations = 16",
            "iterations = 16\nbatch = 4",
            &["line 12", "does not apply to q-learning"],
        ),
    ];
    let desk = Desk::new();
    for (good, bad, words) in faults {
        desk.write("s.toml", GOOD.replace(good, bad))
            .refuses("run s.toml", &[words, &["s.toml"]].concat());
        assert_eq!(files(&desk.path("")).len(), 1, "{bad}");
    }
}

#[test]
fn too_many_cells_are_refused_at_once() {
    let list = format!("[{}]", (1..=200).map(|n| n.to_string()).collect::<Vec<_>>().join(","));
    let axes = format!("iterations = {list}\nstep = {{ scale = {list}, offset = {list} }}");
    Desk::new()
        .write("s.toml", GOOD.replace("iterations = 16", &axes))
        .refuses("run s.toml", &["10000 cells"]);
}

#[test]
fn a_bad_transition_table_is_refused() {
    let faults: [(&str, &[&str]); 11] = [
        ("0,0,0,0.5,1\n0,0,1,0.4,1\n1,0,0,1,0", &["line 2", "state 0, action 0", "0.9"]),
        ("0,0,0,-0.5,1\n0,0,0,1.5,1", &["line 2", "probability = -0.5"]),
        ("0,0,0,1,1\n\n\n0,1,0,NaN,1", &["line 5", "probability = NaN"]),
        ("0,0,0,1,inf", &["line 2", "reward = inf"]),
        ("0,0,0,half,1", &["line 2", "\"half\""]),
        ("0,0,1,1,1", &["line 2", "state 1 has no action"]),
        ("0,0,0,1,1\n9000000,0,0,1,1", &["line 3", "9000000", "state 1 has no action"]),
        ("0,0,99999999999,1,1", &["line 2", "idstateto = 99999999999"]),
        ("0,0.5,0,1,1", &["line 2", "idaction = 0.5"]),
        ("0,0,0,1,1\n0,1,0,0.", &["line 3", "cut short"]),
        ("", &["no rows"]),
    ];
    let desk = Desk::new();
    desk.write("s.toml", GOOD.replace("control-loop", "m.csv"));
    for (rows, words) in faults {
        desk.write("m.csv", format!("idstatefrom,idaction,idstateto,probability,reward\n{rows}\n"));
        desk.refuses("run s.toml", &[words, &["m.csv"]].concat());
        assert_eq!(files(&desk.path("")).len(), 2);
    }
    desk.write(
        "m.csv",
        "idstatefrom,idaction,idoutcome,idstateto,probability,reward\n0,0,0,0,1,1\n0,0,1,0,1,1\n",
    );
    desk.refuses("run s.toml", &["line 3", "idoutcome", "several models"]);
    desk.write("m.csv", "idstatefrom;idaction;idstateto;probability;reward\n0;0;0;1;1,250\n");
    desk.refuses("run s.toml", &["line 2", "decimals or thousands"]);
    desk.write("m.csv", "idstatefrom;idaction;idstateto;probability;reward\n0;0;0;0,5;1.250\n");
    desk.refuses("run s.toml", &["line 2", "1.250", "decimals or thousands"]);
    desk.write("m.csv", "from,idaction,idstateto,probability,reward\n0,0,0,1,1\n")
        .refuses("run s.toml", &["`idstatefrom`"]);
}

#[test]
fn bad_options_are_refused() {
    let desk = Desk::new();
    desk.refuses("solve control-loop --set tv --radius -0.1", &["radius = -0.1"]);
    desk.refuses(
        "solve control-loop --set l2 --radius 0.1",
        &["\"l2\"", "contamination, tv, wasserstein"],
    );
    desk.refuses("solve nothing.csv --set tv --radius 0.1", &["nothing.csv"]);
    desk.refuses(
        "solve garnet:states=10001,actions=1,branching=1 --set wasserstein --radius 1",
        &["10000 states"],
    );
    desk.refuses("learn control-loop --set tv --radius 0.1 --iterations 0", &["iterations = 0"]);
    desk.refuses("run missing.toml", &["missing.toml"]);
    desk.refuses("run s.toml --shard 4/4", &["4/4"]);
    desk.refuses("fit .", &["no results here"]);
}

#[test]
fn a_folder_with_other_peoples_files_is_left_alone() {
    let desk = Desk::new();
    desk.write("s.toml", GOOD)
        .write("out/report.html", "mine")
        .refuses("run s.toml --out out", &["report.html"]);
    assert_eq!((desk.read("out/report.html"), files(&desk.path("out")).len()), ("mine".into(), 1));
}

#[test]
fn q_error_is_refused_where_it_has_no_meaning() {
    let desk = Desk::new();
    desk.write(
        "m.csv",
        "idstatefrom,idaction,idstateto,probability,reward\n0,0,0,1,1\n1,0,1,1,1\n",
    );
    desk.write("s.toml", GOOD.replace("control-loop", "m.csv").replace("0.1", "0"));
    desk.refuses("run s.toml", &["m.csv", "not unique", "q_error"]);
}

#[test]
fn two_models_may_not_share_a_name() {
    let desk = Desk::new();
    let model = format!("name = 'm'\n{}", include_str!("../../data/control-loop.toml"));
    desk.write("a.toml", &model).write("b.toml", model.replace("0.55", "0.56"));
    desk.write("s.toml", GOOD.replace("\"control-loop\"", "'a.toml', 'b.toml'"))
        .refuses("run s.toml", &["b.toml", "named \"m\" too"]);
}
