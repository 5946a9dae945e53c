//! What the tests share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use arrow::array::RecordBatch;
use arrow::util::display::array_value_to_string;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use slopewise::Silent;
use slopewise::fit::Fits;
use slopewise::learn::{ALGORITHMS, Algorithm};
use slopewise::model::{Distances, Model, ModelBuilder};
use slopewise::sets::{Ball, Contamination, TotalVariation, Wasserstein};
use slopewise::sets::{ChiSquare, KullbackLeibler, NominalTotalVariation};
use slopewise::store::{Folder, Shard};
use slopewise::sweep::{Plan, Sweep};
use tempfile::TempDir;

static CASES: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../reference/cases.json")).unwrap());
static WIDER: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../reference/wider.json")).unwrap());

/// One section of the expected values for divergences, discounts and next-state rewards.
pub fn wider_cases(section: &str) -> &'static [Value] {
    let cases = WIDER[section].as_array().unwrap();
    assert!(!cases.is_empty());
    cases
}

/// The command-line options for such a case's set and objective.
pub fn options_of(case: &Value) -> String {
    let set = case["set"].as_str().unwrap().replace("-support", " --support nominal");
    let discount = case["discount"].as_f64().filter(|&own| own < 1.0);
    let discount = discount.map(|own| format!("--discount {own}")).unwrap_or_default();
    format!("--set {set} --radius {} {discount}", case["radius"])
}

/// One section of the LP oracle's expected values.
pub fn cases(section: &str) -> &'static [Value] {
    let cases = CASES[section].as_array().unwrap();
    assert!(!cases.is_empty());
    cases
}

/// Every number in a JSON value, however deeply nested.
pub fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        number => vec![number.as_f64().unwrap()],
    }
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

/// The ball that a case of the oracle describes.
pub fn ball_of(case: &Value, states: usize) -> Box<dyn Ball> {
    let radius = number(&case["radius"]);
    let order = case["order"].as_f64().unwrap_or(1.0);
    match (case["set"].as_str().unwrap(), case.get("distances")) {
        ("contamination", _) => Box::new(Contamination { radius }),
        ("tv", _) => Box::new(TotalVariation { radius }),
        ("tv-support", _) => Box::new(NominalTotalVariation { radius }),
        ("kl", _) => Box::new(KullbackLeibler { radius }),
        ("chi2", _) => Box::new(ChiSquare { radius }),
        (_, None) => Box::new(Wasserstein::on_line(radius, order, states)),
        (_, Some(grid)) => Box::new(Wasserstein::new(
            radius,
            order,
            &Distances::new(states, numbers(grid)).unwrap(),
        )),
    }
}

/// A model from each state's `(reward, dense row)` actions.
pub fn dense_model(states: &[&[(f64, &[f64])]]) -> Model {
    let mut builder = ModelBuilder::new(states.len()).unwrap();
    for (state, actions) in states.iter().enumerate() {
        for (reward, row) in *actions {
            builder.action(state, *reward, row.iter().copied().enumerate()).unwrap();
        }
    }
    builder.finish("test").unwrap()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_close, "found {found:?}, expected {expected:?} within {tolerance:e}");
}

/// Property tests with a fixed seed.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Runs a sweep through the library and fits it.
pub fn fit_sweep(text: &str) -> Fits {
    fit_among(text, &ALGORITHMS).unwrap()
}

/// The same with one more algorithm.
pub fn fit_with(text: &str, algorithm: Algorithm) -> slopewise::Result<Fits> {
    fit_among(text, &[&ALGORITHMS[..], &[algorithm]].concat())
}

fn fit_among(text: &str, algorithms: &[Algorithm]) -> slopewise::Result<Fits> {
    let scratch = TempDir::new().unwrap();
    let folder = Folder::new(scratch.path());
    let plan =
        Plan::with_algorithms(&Sweep::parse(text, "test.toml".as_ref())?, algorithms, &Silent)?;
    assert_eq!(plan.run(&folder, Shard::WHOLE, &Silent)?.failures, [""; 0]);
    Fits::of_folder(&folder)
}

/// A sweep from the insides of its three lists.
pub fn sweep(replicas: u64, models: &str, sets: &str, algorithms: &str) -> String {
    format!(
        "seed = 1\nreplicas = {replicas}\nmodels = [{models}]\nsets = [{sets}]\nalgorithms = [{algorithms}]\n"
    )
}

pub const THREE_SETS: &str =
    r#"{ kind = ["contamination", "tv"], radius = 0.1 }, { kind = "wasserstein", radius = 0.5 }"#;

pub const DIVERGENCES: &str = r#"{ kind = "kl", radius = 0.05 }, { kind = "chi2", radius = 0.2 },
    { kind = "tv", radius = 0.13, support = "nominal" }"#;

/// An empty folder in which to use the binary.
pub struct Desk(TempDir);

/// What a command printed, and how it ended.
#[derive(Debug)]
pub struct Reply {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Desk {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The binary with `arguments`, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_slopewise"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    pub fn try_run(&self, arguments: &str) -> Reply {
        Reply::of(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Reply {
        let reply = self.try_run(arguments);
        assert_eq!(reply.status, 0, "{arguments}: {}", reply.err);
        reply
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json")).out).unwrap()
    }

    /// Runs the sweep in `text` into the folder `out`, and gives the rows of `fit --json`.
    #[track_caller]
    pub fn fits(&self, text: &str) -> Vec<Value> {
        self.write("s.toml", text).run("run s.toml --out out");
        self.json("fit out").as_array().unwrap().clone()
    }

    /// Checks that a command exits 2 with a message that has all of `words`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, words: &[&str]) {
        let reply = self.try_run(arguments);
        let is_named = words.iter().all(|word| reply.err.contains(word));
        assert!(
            reply.status == 2 && is_named && reply.out.is_empty(),
            "wanted {words:?}: {reply:?}"
        );
    }

    /// Every stored row of a results folder, sorted, with every column to the last bit.
    pub fn rows(&self, folder: &str) -> Vec<Record> {
        let mut rows: Vec<_> = files(&self.path(folder).join("replicas"))
            .iter()
            .flat_map(|file| records(file))
            .collect();
        rows.sort();
        rows
    }
}

impl Reply {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap_or(-1),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }
}

/// A Parquet row as text. Numbers print with enough digits to tell any two apart.
pub type Record = BTreeMap<String, String>;

pub fn records(file: &Path) -> Vec<Record> {
    let reader =
        ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open(file).unwrap()).unwrap();
    let record = |batch: &RecordBatch, row: usize| {
        let fields = batch.schema_ref().fields().iter().zip(batch.columns());
        fields
            .map(|(field, column)| {
                (field.name().clone(), array_value_to_string(column, row).unwrap())
            })
            .collect()
    };
    let batches = reader.build().unwrap().map(Result::unwrap);
    batches
        .flat_map(|batch| (0..batch.num_rows()).map(|row| record(&batch, row)).collect::<Vec<_>>())
        .collect()
}

/// A folder's entries, sorted; none if it does not exist.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}
