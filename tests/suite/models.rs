//! Model, policy and distance files, and the families.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float32Array, Int8Array, RecordBatch, UInt64Array};
use ndarray::array;
use slopewise::model::{Distances, Model, Policy};

use crate::support::{Desk, assert_close, dense_model};

pub const CLEAN: &str = "idstatefrom,idaction,idstateto,probability,reward
0,0,0,0.25,1.5
0,0,1,0.75,1.5
0,1,0,1,-2
1,0,0,0.5,0
1,0,1,0.5,0
";

fn expected() -> Model {
    dense_model(&[&[(1.5, &[0.25, 0.75]), (-2.0, &[1.0, 0.0])], &[(0.0, &[0.5, 0.5])]])
}

#[track_caller]
fn load(name: &str, contents: impl AsRef<[u8]>) -> Model {
    let desk = Desk::new();
    Model::load(desk.write(name, contents).path(name).to_str().unwrap()).unwrap()
}

#[test]
fn a_table_as_people_save_it_is_the_clean_model() {
    let (header, body) = CLEAN.split_once('\n').unwrap();
    let each_line = |change: &dyn Fn(usize, &str) -> String| {
        CLEAN.lines().enumerate().map(|(at, line)| change(at, line) + "\n").collect()
    };
    let variants: [String; 14] = [
        CLEAN.into(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        format!("# {}", CLEAN.replace(',', "  ")),
        CLEAN.replace(',', ";").replace('.', ","),
        format!("\"IdStateFrom\",\"ID_ACTION\",\"id state to\",Probability,REWARD\n{body}"),
        format!("My model, version 2\n,,,,\n{header}\n\n{body},,,,\n# the end\n"),
        each_line(&|_, line| line.rsplit(',').collect::<Vec<_>>().join(",")),
        each_line(&|at, line| if at == 0 { format!(",{line}") } else { format!("{at},{line}") }),
        format!("{header}\n{}", body.lines().rev().collect::<Vec<_>>().join("\n")),
        format!(
            "{header}\n1,1,1,0.25,1.5\n1,1,2,0.75,1.5\n1,2,1,1,-2\n2,1,1,0.5,0\n2.0,1,2,5e-1,0\n"
        ),
        CLEAN.replace("0,1,0,1,-2", "0,1,0,0.5,-2\n0,1,1,0,-2\n0,1,0,0.5,-2"),
        CLEAN.replace("0.5,0", "0.4999996,0"),
    ];
    for variant in variants {
        let model = load("m.csv", &variant);
        assert_eq!((model.digest(), model.notes.len()), (expected().digest(), 0), "{variant}");
    }
}

#[test]
fn a_reward_that_depends_on_the_next_state_is_more_than_its_mean() {
    let model = load("m.csv", CLEAN.replace("0.25,1.5", "0.25,0").replace("0.75,1.5", "0.75,2"));
    assert!(model.rewards() == expected().rewards() && model.digest() != expected().digest());
    assert!(model.notes[0].contains("next state"));
}

#[test]
fn toml_parquet_and_arrow_give_the_same_model() {
    let typed = r#"
        states = ["a", "b"]
        positions = [[0, 0], [3, 4]]
        actions.b.wait = { reward = 0, next = [0.5, 0.5] }
        actions.a.go = { reward = 1.5, next = { b = 0.75, a = 0.25 } }
        actions.a.back = { reward = -2, next = { a = 1 } }
    "#;
    let model = load("m.toml", typed);
    assert_eq!(
        (model.digest(), model.distances().unwrap().from(0)),
        (expected().digest(), &[0.0, 5.0][..])
    );

    let garnet = Model::load("garnet:states=400,actions=3,branching=70").unwrap();
    let mut parquet = Vec::new();
    garnet.write_parquet(&mut parquet).unwrap();
    assert_eq!(load("m.parquet", &parquet).digest(), garnet.digest());
    Desk::new()
        .write("cut.parquet", &parquet[..5000])
        .refuses("solve cut.parquet --set tv --radius 0", &["cut.parquet"]);

    let batch = RecordBatch::try_from_iter([
        ("Reward", Arc::new(Float32Array::from(vec![1.5, 1.5, -2.0, 0.0, 0.0])) as ArrayRef),
        ("probability", Arc::new(Float32Array::from(vec![0.25, 0.75, 1.0, 0.5, 0.5]))),
        ("idstatefrom", Arc::new(Int8Array::from(vec![0, 0, 0, 1, 1]))),
        ("idaction", Arc::new(UInt64Array::from(vec![0, 0, 1, 0, 0]))),
        ("idstateto", Arc::new(Int8Array::from(vec![0, 1, 0, 0, 1]))),
    ])
    .unwrap();
    let mut writer =
        arrow::ipc::writer::FileWriter::try_new(Vec::new(), batch.schema_ref()).unwrap();
    writer.write(&batch).unwrap();
    assert_eq!(load("m.arrow", writer.into_inner().unwrap()).digest(), expected().digest());
}

#[test]
fn npz_is_in_pymdptoolboxs_layout() {
    let mut writer = ndarray_npy::NpzWriter::new_compressed(std::io::Cursor::new(Vec::new()));
    writer
        .add_array("P", &array![[[0.25f32, 0.75], [0.5, 0.5]], [[1.0, 0.0], [0.0, 1.0]]])
        .unwrap();
    writer.add_array("R", &array![[1i64, 2], [3, 4]]).unwrap();
    let same = dense_model(&[
        &[(1.0, &[0.25, 0.75]), (2.0, &[1.0, 0.0])],
        &[(3.0, &[0.5, 0.5]), (4.0, &[0.0, 1.0])],
    ]);
    assert_eq!(load("m.npz", writer.finish().unwrap().into_inner()).digest(), same.digest());
}

#[test]
fn a_miswritten_toml_model_is_refused() {
    let good = include_str!("../../data/control-loop.toml");
    let faults: [(&str, &str, &[&str]); 4] = [
        ("0.964, 0.000", "0.9, 0.000", &["line 7", "state low, action boost", "0.936"]),
        ("0.964, 0.000", "0.964", &["line 7", "needs 3"]),
        ("actions.medium", "actions.medum", &["line 10", "did you mean `medium`"]),
        ("\"high\"]", "\"high\", \"off\"]", &["line 7", "needs 4"]),
    ];
    for (right, wrong, words) in faults {
        Desk::new()
            .write("m.toml", good.replacen(right, wrong, 1))
            .refuses("solve m.toml --set tv --radius 0", words);
    }
}

#[test]
fn policies_and_distances_come_as_tables_or_grids() {
    let model = Model::load("control-loop").unwrap();
    let desk = Desk::new();
    let policies = [
        "idstate,idaction,probability\n0,0,0.25\n0,1,0.75\n1,1,1\n2,0,1\n",
        "IdState;IdAction;Probability\nlow;boost;0,25\nlow;conserve;0,75\nmedium;conserve;1\nhigh;boost;1\n",
        "0.25,0.75\n0,1\n1,0\n",
        ",0,1\n0,0.25,0.75\n1,0,1\n2,1,0\n",
        ",Conserve,BOOST\nHigh,0,1\nlow,0.75,0.25\nmedium,1,0\n",
        ",1,0\n2,0,1\n0,0.75,0.25\n1,1,0\n",
    ];
    for text in policies {
        let policy = Policy::read(&desk.write("p.csv", text).path("p.csv"), &model).unwrap();
        assert_eq!(policy.0, [0.25, 0.75, 0.0, 1.0, 1.0, 0.0], "{text}");
    }
    let distances = [
        "idstatefrom,idstateto,distance\n0,1,1.5\n2,0,4\n1,2,2\n",
        ",high,low,medium\nhigh,0,4,2\nlow,4,0,1.5\nmedium,2,1.5,0\n",
        "2,0,1\n0,4,2\n4,0,1.5\n2,1.5,0\n",
        "0 1.5 4\n1.5 0 2\n4 2 0\n",
        "0,1,2\n0,1.5,4\n1.5,0,2\n4,2,0\n",
        "Distances\n;low;medium;high\nlow;0;1,5;4\nmedium;1,5;0;2\nhigh;4;2;0\n",
    ];
    for text in distances {
        let found = Distances::read(&desk.write("d.csv", text).path("d.csv"), &model).unwrap();
        assert_eq!(
            found,
            Distances::new(3, vec![0.0, 1.5, 4.0, 1.5, 0.0, 2.0, 4.0, 2.0, 0.0]).unwrap(),
            "{text}"
        );
    }
    let solve = "solve control-loop --set wasserstein --radius 0.5";
    desk.write("p.csv", "idstate,idaction\n0,0\n1,2\n")
        .refuses(&format!("{solve} --policy p.csv"), &["line 3", "boost, conserve"]);
    desk.write("p.csv", "idstate,idaction\n0,0\n1,1\n")
        .refuses(&format!("{solve} --policy p.csv"), &["state high", "sum to 0"]);
    desk.write("d.csv", "0,NA,2\n1,0,1\n2,1,0\n")
        .refuses(&format!("{solve} --distances d.csv"), &["line 1", "NA"]);
    desk.write("d.csv", "low,hihg,medium\n0,1,2\n1,0,1\n2,1,0\n")
        .refuses(&format!("{solve} --distances d.csv"), &["hihg"]);
    desk.write("d.csv", "0,1\n1,0\n")
        .refuses(&format!("{solve} --distances d.csv"), &["d.csv", "3 rows"]);
    // One state too many, however much its first row and column look like labels.
    for text in
        ["0,10,20,30\n10,0,10,20\n20,10,0,10\n30,20,10,0\n", "0,1,2,3\n1,0,1,2\n2,1,0,1\n3,2,1,0\n"]
    {
        desk.write("d.csv", text)
            .refuses(&format!("{solve} --distances d.csv"), &["4 rows", "3 rows"]);
    }
    desk.write("p.csv", ",a,b\nx,0.25,0.75\ny,0,1\nz,1,0\n")
        .refuses(&format!("{solve} --policy p.csv"), &["\"a\"", "none of the model's actions"]);
    desk.write("d.csv", "0,1,2\n1,0,-1\n2,1,0\n")
        .refuses(&format!("{solve} --distances d.csv"), &["row 1, column 2", "-1"]);
}

#[test]
fn the_families_are_as_documented() {
    let ring = dense_model(&[
        &[(0.0, &[0.75, 0.25, 0.0]), (0.0, &[0.75, 0.0, 0.25])],
        &[(0.5, &[0.0, 0.75, 0.25]), (0.45, &[0.25, 0.75, 0.0])],
        &[(1.0, &[0.25, 0.0, 0.75]), (0.9, &[0.0, 0.25, 0.75])],
    ]);
    assert_eq!(Model::load("sticky-ring:states=3,stay=0.75").unwrap().digest(), ring.digest());

    let ladder = Model::load("gap-ladder:states=16").unwrap();
    let first_is_good = ladder.rewards().chunks(2).filter(|pair| pair[0] > pair[1]).count();
    assert!((4..=12).contains(&first_is_good), "the good action is shuffled");

    // Weights uniform on the simplex of four have mean square 2 / (4 × 5). Six standard errors.
    let garnet = Model::load("garnet:states=1000,actions=10,branching=4").unwrap();
    assert!(garnet.transitions().iter().all(|row| row.next.len() == 4));
    let squares: f64 =
        garnet.transitions().iter().flat_map(|row| row.probability).map(|p| p * p).sum();
    assert_close(&[squares / 40_000.0], &[0.1], 0.002);
}
