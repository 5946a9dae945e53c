//! `submit` against a stand-in for sbatch that runs each script at once. `.ci/slurm` uses the real one.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Desk, Reply, THREE_SETS, files, sweep};

const SBATCH: &str = r#"#!/bin/sh
cat > "$SPOOL/script"
echo "$@" >> "$SPOOL/calls"
last=0 quiet=
for argument; do
    case $argument in
        --array=0-*) last=${argument#--array=0-}; last=${last%\%*} ;;
        --partition=none) exit 1 ;;
        --test-only) echo "sbatch: Job 7 to start at once" >&2; exit ;;
        --quiet | -Q) quiet=1 ;;
        --comment=no-report) [ "$(wc -l < "$SPOOL/calls")" -eq 1 ] || exit 1 ;;
    esac
done
cd /
for task in $(seq 0 "$last"); do SLURM_ARRAY_TASK_ID=$task sh "$SPOOL/script" >&2 || exit; done
[ "$quiet" ] || echo "4$(wc -l < "$SPOOL/calls" | tr -d ' ');cluster"
"#;

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("m.csv", crate::models::CLEAN).write("bin/sbatch", SBATCH);
    desk.write(
        "s.toml",
        format!(
            "# mine\n{}",
            sweep(40, r#""m.csv""#, THREE_SETS, r#"{ kind = "q-learning", iterations = 64 }"#)
        ),
    );
    std::fs::set_permissions(desk.path("bin/sbatch"), std::fs::Permissions::from_mode(0o755))
        .unwrap();
    desk
}

fn submit(desk: &Desk, out: &str, rest: &str) -> Reply {
    let path = format!("{}:{}", desk.path("bin").display(), std::env::var("PATH").unwrap());
    let mut command = desk.command("submit s.toml --out");
    Reply::of(
        command.arg(out).args(rest.split(' ')).env("PATH", path).env("SPOOL", desk.path("bin")),
    )
}

#[test]
fn the_jobs_give_a_local_runs_rows_whatever_the_folder_is_called() {
    let desk = desk();
    let out = "it's $(touch x) 100% \"ok\"";
    let reply = submit(&desk, out, "--shards 4 -- --time=5");
    assert_eq!(
        (reply.status, reply.out.as_str()),
        (0, "41;cluster\n42;cluster\n"),
        "{}",
        reply.err
    );
    let calls = desk.read("bin/calls");
    let [array, report] = calls.lines().collect::<Vec<_>>()[..] else { panic!("{calls}") };
    assert!(array.contains("--time=5 --array=0-3") && array.contains("100%% "), "{array}");
    assert!(
        report.contains("--time=5")
            && report.ends_with("--clusters=cluster --dependency=afterany:41"),
        "{report}"
    );
    desk.run("run s.toml --out local");
    assert!(desk.rows(out) == desk.rows("local"));
    assert!(desk.read(&format!("{out}/report.html")).contains("# mine"));
}

#[test]
fn a_dry_run_splits_long_arrays_and_writes_nothing() {
    let desk = desk();
    let text = submit(&desk, "out", "--shards 2500 --dry-run").out;
    assert_eq!(
        [text.matches("--array=0-999").count(), text.matches("--array=0-499").count()],
        [2, 1]
    );
    assert!(text.contains("+ 2000))/2500") && text.contains("afterany:ARRAY1:ARRAY2:ARRAY3"));
    assert!(!desk.path("out").exists() && files(&desk.path("bin")).len() == 1);
}

#[test]
fn a_bad_sweep_or_a_refusal_queues_nothing() {
    let desk = desk();
    assert_eq!(submit(&desk, "out", "--shards 2 -- --array=0-5").status, 2);
    let refused = submit(&desk, "out", "--shards 2 -- --partition=none");
    assert!(refused.status == 1 && refused.err.contains("did not accept"), "{refused:?}");
    desk.write("m.csv", "");
    assert_eq!(submit(&desk, "out", "--shards 2").status, 2);
    assert_eq!(desk.read("bin/calls").lines().count(), 1);
}

#[test]
fn budgets_are_chosen_once_and_not_by_each_shard() {
    let desk = desk();
    let sets = "sets = { kind = 'contamination', radius = 0.1 }";
    desk.write(
        "s.toml",
        format!("max_estimates = 1e8\nmodels = 'm.csv'\n{sets}\nalgorithms.kind = 'q-learning'"),
    );
    // The stand-in passes on what the jobs print.
    let reply = submit(&desk, "out", "--shards 3");
    assert_eq!((reply.status, reply.err.matches("with pilots").count()), (0, 1), "{}", reply.err);
    desk.run("run s.toml --out local");
    assert!(desk.rows("out") == desk.rows("local"));
}

#[test]
fn quiet_and_test_only_are_coped_with() {
    let desk = desk();
    let tested = submit(&desk, "out", "--shards 2 -- --test-only");
    assert_eq!((tested.status, tested.out.as_str()), (0, ""), "{}", tested.err);
    assert!(!desk.path("out").exists() && !desk.read("bin/calls").contains("dependency"));
    let quiet = submit(&desk, "out", "--shards 2 --throttle 1 -- --quiet -Q");
    assert_eq!((quiet.status, quiet.out.lines().count()), (0, 2), "{}", quiet.err);
    assert!(desk.read("bin/calls").contains("--array=0-1%1"));
}

#[test]
fn a_half_sent_submission_says_how_to_withdraw_it_from_its_cluster() {
    let reply = submit(&desk(), "out", "--shards 2 -- --comment=no-report");
    assert!(reply.status == 1 && reply.err.contains("scancel --clusters=cluster 41"), "{reply:?}");
}

#[test]
fn jobs_stay_within_the_throttle_and_slurms_job_count() {
    let reply = submit(&desk(), "out", "--shards 50000 --throttle 20 --dry-run");
    let calls: Vec<_> = reply.out.lines().filter(|line| line.starts_with("sbatch")).collect();
    let arrays = &calls[..calls.len() - 1];
    assert!(arrays.len() == 9 && arrays.iter().all(|call| call.contains("--array=0-999%20")));
    assert!(reply.out.contains("+ 8000))/9000") && reply.err.contains("using 9000 shards"));
    let follows = |(at, call): (usize, &&str)| call.contains(&format!("ARRAY{at}")) == (at > 0);
    assert!(arrays.iter().enumerate().all(follows), "{arrays:?}");
}
