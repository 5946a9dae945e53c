//! Sweeps that are killed, starved, changed, damaged, shared and split still end with the same rows.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::support::{Desk, Record, Reply, THREE_SETS, files, records, sweep};

pub const LIGHT: &str = r#"{ kind = "contamination", radius = 0.1 }"#;

pub fn q_learning(iterations: u64) -> String {
    format!(r#"{{ kind = "q-learning", iterations = {iterations} }}"#)
}

/// A desk with `s.toml`, and the rows of an unbroken run of it.
pub fn unbroken(replicas: u64, iterations: u64) -> (Desk, Vec<Record>) {
    let desk = Desk::new();
    desk.write(
        "s.toml",
        sweep(replicas, r#""control-loop", "ride-hailing""#, THREE_SETS, &q_learning(iterations)),
    );
    desk.run("run s.toml --out unbroken");
    let rows = desk.rows("unbroken");
    (desk, rows)
}

fn start(desk: &Desk, arguments: &str) -> Child {
    desk.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

pub fn wait_until(is_ready: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_ready() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub fn signal(child: &Child, name: &str) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -{name} {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn killed_at_random_moments_it_ends_with_the_same_rows() {
    let began = Instant::now();
    let (desk, expected) = unbroken(44, 20_000);
    let whole = began.elapsed();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut cut_short = 0;
    for name in ["KILL", "TERM", "KILL", "INT", "KILL", "KILL", "TERM", "KILL"] {
        let is_empty = || files(&desk.path("out/replicas")).is_empty();
        let is_first = is_empty();
        let mut child = start(&desk, "run s.toml --out out --threads 1");
        // The first kill waits for one cell's rows, so it lands while five cells are still to run.
        wait_until(|| !is_empty());
        if !is_first {
            std::thread::sleep(whole.mul_f64(rng.random_range(0.0..0.25)));
        }
        signal(&child, name);
        child.wait().unwrap();
        // Whatever is there is whole, readable and right.
        let rows = desk.rows("out");
        assert!(rows.iter().all(|row| expected.binary_search(row).is_ok()));
        cut_short += usize::from(rows.len() < expected.len());
    }
    assert!(cut_short > 0, "no signal landed in mid-run");
    desk.run("run s.toml --out out");
    assert!(desk.rows("out") == expected);
    assert_eq!(desk.json("fit out"), desk.json("fit unbroken"));
}

#[test]
fn a_signal_stops_an_endless_replica_and_saves_the_finished_ones() {
    for (name, status) in [("TERM", 143), ("INT", 130)] {
        let desk = Desk::new();
        // One thread takes the endless group; the other finishes groups that will not fill a file.
        let methods = format!("{}, {}", q_learning(1 << 40), q_learning(1 << 20));
        let text = sweep(8, r#""control-loop""#, LIGHT, &methods);
        let mut child = start(desk.write("s.toml", text), "run s.toml --out out --threads 2");
        wait_until(|| !files(&desk.path("out/replicas")).is_empty());
        signal(&child, name);
        assert_eq!(child.wait().unwrap().code(), Some(status));
        assert!(desk.rows("out").iter().all(|row| row["max_iterations"] == "1048576"));
        let reply = desk.try_run("fit out");
        assert!(
            reply.status == 1 && reply.err.contains("8 of 8 replicas are missing (0-7)"),
            "{reply:?}"
        );
    }
}

#[test]
fn finished_replicas_of_an_unfinished_cell_are_saved_on_a_stop() {
    use slopewise::store::{Folder, Shard};
    use slopewise::sweep::{Plan, Sweep};
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    #[derive(Default)]
    struct Halfway(AtomicU64, AtomicU64);
    impl slopewise::Watcher for Halfway {
        fn begin(&self, total: u64) {
            self.0.store(total, Relaxed);
        }
        fn advance(&self, units: u64) {
            self.1.fetch_add(units, Relaxed);
        }
        fn should_stop(&self) -> bool {
            2 * self.1.load(Relaxed) > self.0.load(Relaxed)
        }
    }
    let desk = Desk::new();
    desk.write("s.toml", sweep(2048, r#""control-loop""#, LIGHT, &q_learning(16)));
    let plan = Plan::new(&Sweep::read(&desk.path("s.toml")).unwrap(), &slopewise::Silent).unwrap();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let stopped = pool
        .install(|| plan.run(&Folder::new(desk.path("out")), Shard::WHOLE, &Halfway::default()));
    assert_eq!(stopped.unwrap_err(), slopewise::Error::Interrupted);
    let saved = desk.rows("out").iter().filter(|row| row["iterations"] == "16").count();
    assert!((900..1300).contains(&saved), "{saved}");
}

#[test]
fn a_full_disk_loses_nothing() {
    let (desk, expected) = unbroken(1000, 64);
    // The record fits under this limit on a file's size, and the rows do not.
    let script = format!(
        "trap '' XFSZ; ulimit -f 70; exec '{}' run s.toml --out out",
        env!("CARGO_BIN_EXE_slopewise")
    );
    let reply = Reply::of(Command::new("sh").args(["-c", &script]).current_dir(desk.path("")));
    assert!(reply.status == 1 && reply.err.contains("cannot write out/replicas/"), "{reply:?}");
    assert!(desk.rows("out").iter().all(|row| expected.binary_search(row).is_ok()));
    desk.run("run s.toml --out out");
    assert!(desk.rows("out") == expected);
}

#[test]
fn a_changed_sweep_computes_only_what_is_new_and_deletes_nothing() {
    let desk = Desk::new();
    let run = |replicas: u64, radii: &str, reward: &str| {
        desk.write("m.csv", crate::models::CLEAN.replace("-2", reward));
        desk.write(
            "s.toml",
            sweep(
                replicas,
                r#""m.csv""#,
                &format!(r#"{{ kind = "tv", radius = {radii} }}"#),
                &q_learning(32),
            ),
        );
        let notes = desk.run("run s.toml --out out").err;
        desk.run(&format!("run s.toml --out fresh{replicas}{radii}{reward}"));
        assert!(desk.rows("out") == desk.rows(&format!("fresh{replicas}{radii}{reward}")));
        assert_eq!(desk.json("fit out")[0]["replicas"], replicas);
        notes
    };
    run(20, "0.1", "-2");
    let first = files(&desk.path("out/replicas"));
    assert!(run(30, "[0.1,0.2]", "-2").contains("20 of 60 replicas are already stored"));
    assert!(first.iter().all(|file| file.exists()));
    assert!(!run(30, "[0.1,0.2]", "-3").contains("already stored"), "the model's contents changed");
    assert!(run(13, "0.2", "-2").contains("13 of 13 replicas are already stored"));
    assert!(run(30, "[0.1,0.2]", "-2").contains("60 of 60 replicas are already stored"));
    assert!(run(30, "[0.1,0.2]", "-3").contains("60 of 60 replicas are already stored"));
    let shelved_fits =
        files(&desk.path("out/archive")).into_iter().map(|shelf| shelf.join("fits.parquet"));
    assert_eq!(shelved_fits.filter(|file| file.exists() && !records(file).is_empty()).count(), 4);
}

#[test]
fn a_damaged_file_is_named_and_recomputed() {
    let (desk, expected) = unbroken(16, 32);
    let parts = files(&desk.path("unbroken/replicas"));
    let mut flipped = std::fs::read(&parts[0]).unwrap();
    flipped[1500] ^= 1;
    std::fs::write(&parts[0], flipped).unwrap();
    let names = [0, 1].map(|at| parts[at].file_name().unwrap().to_str().unwrap());
    desk.refuses("fit unbroken", &[names[0], "damaged"]);
    std::fs::write(&parts[1], b"PAR1").unwrap();

    let notes = desk.run("run s.toml --out unbroken").err;
    assert!(names.iter().all(|name| notes.contains(name)) && notes.contains("64 of 96"), "{notes}");
    assert!(desk.rows("unbroken") == expected);
}

#[test]
fn a_damaged_record_is_repaired() {
    let desk = Desk::new();
    desk.write("m.csv", crate::models::CLEAN);
    desk.write("s.toml", sweep(8, r#""m.csv", "control-loop""#, LIGHT, &q_learning(32)));
    desk.run("run s.toml --out out");
    let copy = files(&desk.path("out/record/files"))[0].join("m.csv");
    let others = ["manifest.json", "sweep.toml"].map(|name| desk.path("out/record").join(name));
    for path in
        [copy.clone(), files(&desk.path("out/record/models")).remove(0)].iter().chain(&others)
    {
        let whole = std::fs::read(path).unwrap();
        std::fs::write(path, &whole[..whole.len() / 2]).unwrap();
        assert!(desk.run("run s.toml --out out").err.contains("16 of 16 replicas are already"));
        assert!(std::fs::read(path).unwrap() == whole, "{}", path.display());
    }
    // As `cp -r out/* elsewhere` leaves it.
    std::fs::remove_dir_all(desk.path("out/.work")).unwrap();
    assert!(
        desk.write("out/record/manifest.json", "")
            .run("run s.toml --out out")
            .err
            .contains("16 of 16")
    );
    // A copy that still reads as a model must not be run as if it were the original.
    std::fs::write(copy, crate::models::CLEAN.replace("-2", "2")).unwrap();
    desk.refuses("run out/record/sweep.toml --out out", &["m.csv", "damaged", "original sweep"]);
}

#[test]
fn only_the_programs_own_files_are_moved() {
    let desk = Desk::new();
    let write_sweep = |iterations| {
        desk.write("s.toml", sweep(8, r#""control-loop""#, LIGHT, &q_learning(iterations)))
    };
    write_sweep(32).write("u/.work/notes", "mine").write("u/report.html", "mine");
    desk.refuses("run s.toml --out u", &["report.html", "not part of any results"]);
    assert_eq!([desk.read("u/.work/notes"), desk.read("u/report.html")], ["mine"; 2]);
    assert_eq!([files(&desk.path("u")).len(), files(&desk.path("u/.work")).len()], [2, 1]);

    desk.run("run s.toml --out half --shard 0/2");
    desk.run("run s.toml --out half --shard 1/2");
    for command in ["report half", "run s.toml --out half"] {
        desk.write("half/verdicts.csv", "mine").refuses(command, &["verdicts.csv", "move it away"]);
        assert_eq!(desk.read("half/verdicts.csv"), "mine");
    }

    desk.run("run s.toml --out out");
    let figures = files(&desk.path("out/figures"));
    let svg = std::fs::read_to_string(&figures[0]).unwrap();
    let mine = [
        ".work/notes",
        ".work/my.claim",
        "figures/for-the-paper.svg",
        "figures/plot.py",
        "replicas/notes.txt",
        "replicas/runs-1-10-final.parquet",
        "record/notes.md",
        "rows.parquet",
    ];
    for name in mine {
        desk.write(&format!("out/{name}"), &svg);
    }
    write_sweep(64).run("run s.toml --out out");
    assert!(mine.iter().all(|name| desk.read(&format!("out/{name}")) == svg));
    let shelved = |shelf: &std::path::PathBuf| files(&shelf.join("figures")).len();
    assert_eq!(files(&desk.path("out/archive")).iter().map(shelved).sum::<usize>(), figures.len());
}

#[test]
fn processes_that_race_for_one_folder_leave_it_right() {
    let (desk, expected) = unbroken(44, 500);
    let shards = ["", "", "--shard 0/2", "--shard 1/2", "--shard 1/2", "--shard 2/3"];
    let children = shards.map(|shard| start(&desk, &format!("run s.toml --out out {shard}")));
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    assert!(desk.rows("out") == expected);
}

#[test]
fn shards_are_balanced_and_can_be_copied_together() {
    let (desk, expected) = unbroken(44, 64);
    let mut samples = Vec::new();
    for (index, shard) in ["0/3", "1/3", "2/3", "1/2"].iter().enumerate() {
        desk.run(&format!("run s.toml --out part{index} --shard {shard}"));
        samples.push(desk.rows(&format!("part{index}")).len());
        assert!(
            Command::new("cp")
                .args(["-R", &format!("part{index}/."), "all"])
                .current_dir(desk.path(""))
                .status()
                .unwrap()
                .success()
        );
        let reply = desk.try_run("fit all --json");
        assert_eq!(
            (reply.status, reply.err.contains("replicas are missing")),
            if index < 2 { (1, true) } else { (0, false) }
        );
    }
    assert_eq!(samples[..3].iter().sum::<usize>(), expected.len());
    assert!(samples[..3].iter().all(|rows| 3 * rows > expected.len() * 3 / 4));
    // The last shard doubled some rows. Fits count them once, and a run removes the doubles.
    assert_eq!(desk.json("fit all"), desk.json("fit unbroken"));
    assert!(desk.run("run s.toml --out all").err.contains("264 of 264"));
    assert!(desk.rows("all") == expected);
}

#[test]
fn one_failing_cell_does_not_stop_the_others() {
    let desk = Desk::new();
    desk.write(
        "split.csv",
        "idstatefrom,idaction,idstateto,probability,reward\n0,0,0,1,1\n1,0,1,1,2\n",
    );
    let text = sweep(8, r#""split.csv""#, r#"{ kind = "tv", radius = [0, 0.1] }"#, &q_learning(32));
    let reply = desk.write("s.toml", text).try_run("run s.toml --out out");
    assert!(
        reply.status == 1 && reply.err.starts_with("leaving out split.csv, tv 0,"),
        "{reply:?}"
    );
    assert!(reply.err.contains("multichain") && desk.read("out/report.html").contains("Left out"));
    assert_eq!(desk.json("fit out")[0]["radius"], 0.1);
    assert!(desk.run("fit out").err.contains("Left out: split.csv, tv 0,"));
}

#[test]
fn an_edited_record_is_a_new_sweep() {
    let (desk, _) = unbroken(2, 64);
    let record = "unbroken/record/sweep.toml";
    desk.write(record, desk.read(record).replace("64", "128"))
        .run(&format!("run {record} --out unbroken"));
    assert!(desk.read("unbroken/report.html").contains("iterations = 128"));
}
