//! Nothing in a model's file is dropped or guessed in silence.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int32Array, RecordBatch};
use arrow::ipc::writer::{FileWriter, StreamWriter};
use ndarray::array;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use crate::penalties::{HEADER, gain};
use crate::support::{Desk, assert_close, sweep};

/// Three steps that pay −1, −1 and 10. Left running, it would pace between the last two states.
const EPISODE: &str = "0,0,1,1,-1,False\n1,0,2,1,-1,False\n2,0,3,1,10,True\n3,0,2,1,-1,False\n";

fn episode() -> RecordBatch {
    let ids = |ids: [i32; 4]| Arc::new(Int32Array::from(ids.to_vec())) as ArrayRef;
    RecordBatch::try_from_iter([
        ("idstatefrom", ids([0, 1, 2, 3])),
        ("idaction", ids([0; 4])),
        ("idstateto", ids([1, 2, 3, 2])),
        ("probability", Arc::new(Float64Array::from(vec![1.0; 4]))),
        ("reward", ids([-1, -1, 10, -1])),
        ("terminated", Arc::new(BooleanArray::from(vec![false, false, true, false]))),
    ])
    .unwrap()
}

#[test]
fn the_end_of_an_episode_is_never_ignored() {
    let desk = Desk::new();
    for heading in ["done", "Terminated", "is_terminal"] {
        desk.write("m.csv", format!("{HEADER},{heading}\n{EPISODE}"));
        desk.refuses("solve m.csv --set tv --radius 0", &["line 4", "--restart"]);
        assert_close(&[gain(&desk, "m.csv --restart 0")], &[8.0 / 3.0], 1e-12);
    }
    desk.refuses("solve m.csv --set tv --radius 0 --restart 9", &["restart = 9"]);
    desk.write("m.csv", format!("{HEADER},done\n{}", EPISODE.replace("True", "maybe")));
    desk.refuses("solve m.csv --set tv --radius 0", &["line 4", "maybe"]);
    desk.write("m.csv", format!("{HEADER},done\n{}", EPISODE.replace("True", "0")));
    assert_close(&[gain(&desk, "m.csv")], &[4.5], 1e-12);
}

#[test]
fn one_outcome_can_be_chosen() {
    let outcome = |id: u32, stay: f64| {
        format!(
            "0,0,0,1,1,{id}\n0,1,1,1,0,{id}\n1,0,1,{stay},3,{id}\n1,0,0,{},3,{id}\n",
            1.0 - stay
        )
    };
    let desk = Desk::new();
    desk.write("m.csv", format!("{HEADER},idoutcome\n{}{}", outcome(0, 0.9), outcome(1, 0.8)));
    desk.refuses("solve m.csv --set tv --radius 0", &["line 6", "--outcome"]);
    desk.refuses("solve m.csv --set tv --radius 0 --outcome 2", &["outcome = 2", "0 to 1"]);
    let gains = ["m.csv --outcome 0", "m.csv --outcome 1"].map(|model| gain(&desk, model));
    assert_close(&gains, &[30.0 / 11.0, 2.5], 1e-12);
    let set = "{ kind = 'tv', radius = 0 }";
    let method = "{ kind = 'plug-in', iterations = 8 }";
    let fits = desk.fits(&sweep(2, "{ file = 'm.csv', outcome = [0, 1] }", set, method));
    assert_eq!([&fits[0]["model"], &fits[1]["model"]], ["m.csv:outcome=0", "m.csv:outcome=1"]);
}

#[test]
fn arrow_and_parquet_open_under_any_name() {
    let batch = episode();
    let mut file = FileWriter::try_new(Vec::new(), batch.schema_ref()).unwrap();
    let mut stream = StreamWriter::try_new(Vec::new(), batch.schema_ref()).unwrap();
    let brotli =
        WriterProperties::builder().set_compression(Compression::BROTLI(Default::default()));
    let mut parquet =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(brotli.build())).unwrap();
    file.write(&batch).and(stream.write(&batch)).unwrap();
    parquet.write(&batch).unwrap();
    let desk = Desk::new();
    for bytes in
        [file.into_inner().unwrap(), stream.into_inner().unwrap(), parquet.into_inner().unwrap()]
    {
        for name in ["m.arr", "m.arrows", "m.arrow", "m.pq", "part-0"] {
            let gain = gain(desk.write(name, &bytes), &format!("{name} --restart 0"));
            assert_close(&[gain], &[8.0 / 3.0], 1e-12);
        }
    }
}

#[test]
fn boolean_arrays_are_numbers() {
    let mut writer = ndarray_npy::NpzWriter::new(std::io::Cursor::new(Vec::new()));
    writer.add_array("P", &array![[[false, true], [true, false]]]).unwrap();
    writer.add_array("R", &array![[true], [false]]).unwrap();
    let desk = Desk::new();
    desk.write("m.npz", writer.finish().unwrap().into_inner());
    assert_close(&[gain(&desk, "m.npz")], &[0.5], 1e-12);
}

#[test]
fn a_missing_column_is_named_beside_those_found() {
    Desk::new()
        .write("m.csv", "idstatefrom,idaction,idstateto,prob,reward\n0,0,0,1,1\n")
        .refuses("solve m.csv --set tv --radius 0", &["`probability`", "`prob`, `reward`"]);
}

#[test]
fn a_note_that_bears_on_the_answer_is_kept_everywhere() {
    let desk = Desk::new();
    desk.write("m.csv", format!("{HEADER},discount\n0,0,0,0.5,1,1\n0,0,1,0.5,3,1\n1,0,0,1,0,1\n"));
    let subject = "m.csv --set tv --radius 0.1";
    let mut texts = Vec::from(
        [
            "solve",
            "check",
            "learn --iterations 8",
            "mlmc --max-level 2 --estimates 64 --out profile",
        ]
        .map(|command| desk.json(&format!("{command} {subject}"))["notes"].to_string()),
    );
    let set = "{ kind = 'tv', radius = 0.1 }";
    let method = "{ kind = 'plug-in', iterations = 8 }";
    texts.push(desk.fits(&sweep(2, "'m.csv'", set, method))[0]["notes"].to_string());
    texts.extend(
        ["out/record/manifest.json", "out/report.html", "profile/report.html"]
            .map(|name| desk.read(name)),
    );
    for text in texts {
        assert!(
            text.contains("depend on the next state") && text.contains("not used: discount"),
            "{text}"
        );
    }
}
