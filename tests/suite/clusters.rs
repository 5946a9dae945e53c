//! Shared folders on file systems without locks or fsync, and memory limits that Slurm sets.

use std::fs::File;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use crate::resuming::{LIGHT, q_learning, signal, unbroken, wait_until};
use crate::support::{Desk, Reply, files, sweep};

/// The binary, under the stand-in of `file_systems.c`.
fn elsewhere(desk: &Desk, arguments: &str) -> Command {
    let library = desk.path("stand-in.so");
    if !library.exists() {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/file_systems.c");
        let built =
            Reply::of(Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&library));
        assert_eq!(built.status, 0, "{}", built.err);
    }
    let mut command = desk.command(arguments);
    command.env("LD_PRELOAD", library);
    command
}

/// Its notes go to the file `log`.
fn start(desk: &Desk, arguments: &str, log: &str) -> Child {
    let log = File::create(desk.path(log)).unwrap();
    elsewhere(desk, arguments).stdout(Stdio::null()).stderr(log).spawn().unwrap()
}

fn work_files(desk: &Desk, extension: &str) -> Vec<std::path::PathBuf> {
    let mut all = files(&desk.path("out/.work"));
    all.retain(|path| path.extension().is_some_and(|own| own == extension));
    all
}

/// Starts a sweep that would never end in `out`.
fn occupy(desk: &Desk) -> Child {
    desk.write("endless.toml", sweep(8, r#""control-loop""#, LIGHT, &q_learning(1 << 40)));
    let child = start(desk, "run endless.toml --out out --threads 1", "endless.log");
    wait_until(|| !work_files(desk, "ready").is_empty());
    child
}

fn backdate(path: &std::path::Path) {
    let long_ago = SystemTime::now() - Duration::from_secs(600);
    File::options().write(true).open(path).unwrap().set_modified(long_ago).unwrap();
}

#[test]
fn shards_in_one_folder_finish_with_an_unbroken_runs_rows() {
    let (desk, expected) = unbroken(64, 64);
    for round in 0..8 {
        let shard = |index| {
            let mut command =
                elsewhere(&desk, &format!("run s.toml --out out{round} --shard {index}/8"));
            command.envs((round % 2 == 1).then_some(("NO_LOCKS", "1")));
            command.stderr(Stdio::piped()).spawn().unwrap()
        };
        // The first shard is started twice, as when a job is requeued too early.
        for child in Vec::from_iter((0..8).chain([0]).map(shard)) {
            let output = child.wait_with_output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        }
        assert!(desk.rows(&format!("out{round}")) == expected);
        assert_eq!(files(&desk.path(&format!("out{round}/.work"))).len(), 1);
    }
}

#[test]
fn a_run_needs_no_fsync_but_heeds_one_that_fails() {
    let (desk, expected) = unbroken(8, 32);
    let run = |errno: i32| {
        let mut command = elsewhere(&desk, &format!("run s.toml --out out{errno}"));
        Reply::of(command.env("NO_FSYNC", errno.to_string()).env("NO_LOCKS", "1"))
    };
    for errno in [libc::ENOTSUP, libc::EINVAL, libc::ENOSYS] {
        assert_eq!(run(errno).status, 0);
        assert!(desk.rows(&format!("out{errno}")) == expected);
    }
    let failed = run(libc::EIO);
    assert!(failed.status == 1 && failed.err.contains("cannot write"), "{failed:?}");
}

#[test]
fn a_different_sweep_waits_until_the_first_is_killed() {
    let (desk, expected) = unbroken(8, 32);
    let mut first = occupy(&desk);
    let manifest = desk.read("out/record/manifest.json");
    let mut second = start(&desk, "run s.toml --out out", "log");
    wait_until(|| desk.read("log").contains("waiting for another run"));
    assert_eq!(desk.read("out/record/manifest.json"), manifest);
    first.kill().unwrap();
    assert!(second.wait().unwrap().success() && desk.rows("out") == expected);
    first.wait().unwrap();
}

#[test]
fn a_run_on_another_node_counts_until_its_heartbeat_stops() {
    let (desk, expected) = unbroken(8, 32);
    let mut first = occupy(&desk);
    let [claim] = &work_files(&desk, "claim")[..] else { panic!("one run, one claim") };
    backdate(claim);
    wait_until(|| {
        claim.metadata().unwrap().modified().unwrap().elapsed().is_ok_and(|age| age.as_secs() < 60)
    });
    first.kill().unwrap();
    first.wait().unwrap();

    let name = claim.file_name().unwrap().to_str().unwrap();
    let remote = claim.with_file_name(format!("{}{}", "0".repeat(12), &name[12..]));
    std::fs::rename(claim, &remote).unwrap();
    let mut second = start(&desk, "run s.toml --out out", "log");
    wait_until(|| desk.read("log").contains("waiting for another run"));
    backdate(&remote);
    assert!(second.wait().unwrap().success() && desk.rows("out") == expected);
}

#[test]
fn a_run_that_stood_still_does_not_report_on_its_successors_sweep() {
    let (desk, expected) = unbroken(8, 32);
    desk.write("slow.toml", sweep(8, r#""control-loop""#, LIGHT, &q_learning(1 << 26)));
    let mut first = start(&desk, "run slow.toml --out out", "log");
    wait_until(|| !work_files(&desk, "ready").is_empty());
    signal(&first, "STOP");
    backdate(&work_files(&desk, "claim")[0]);
    desk.run("run s.toml --out out");
    signal(&first, "CONT");
    assert_eq!(first.wait().unwrap().code(), Some(1));
    assert!(desk.read("log").contains("took the folder over"));
    assert_eq!(desk.json("fit out"), desk.json("fit unbroken"));
    assert!(desk.rows("out") == expected);
    assert!(desk.run("run slow.toml --out out").err.contains("8 of 8 replicas are already"));
}

#[test]
fn the_memory_check_sees_the_processs_own_cgroup() {
    let desk = Desk::new();
    let mount =
        format!("30 20 0:26 / {} rw - cgroup2 cgroup2 rw\n", desk.path("cgroups").display());
    desk.write("proc/cgroup", "0::/job/step\n").write("proc/mountinfo", mount);
    desk.write("cgroups/cgroup.controllers", "memory");
    // Slurm sets the limit on the job, above the step that holds the process.
    for (group, limit) in [("job", "67108864"), ("job/step", "max")] {
        desk.write(&format!("cgroups/{group}/memory.max"), limit);
        desk.write(&format!("cgroups/{group}/memory.current"), "1000");
        desk.write(&format!("cgroups/{group}/memory.stat"), "anon 1000\nfile 0\n");
    }
    desk.write("s.toml", sweep(200_000, r#""control-loop""#, LIGHT, &q_learning(1024)));
    let reply =
        Reply::of(elsewhere(&desk, "run s.toml --out out").env("FAKE_PROC", desk.path("proc")));
    assert!(reply.status == 2 && reply.err.contains("may use 64.0 MiB"), "{reply:?}");
    assert!(!desk.path("out").exists());
}
