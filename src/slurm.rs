//! Hands a sweep to Slurm: a job array of shards, then one job that fits and reports.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::error::FileContext;
use crate::store::Folder;
use crate::{Error, Result};

/// The tasks in one array. Slurm's default limit is 1001, so more shards take several arrays.
const ARRAY_SIZE: usize = 1000;
/// Slurm sets the first only when CPUs were asked for.
const THREADS: &str =
    r#"export RAYON_NUM_THREADS="${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}""#;

/// One call of `sbatch`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// Its arguments.
    pub arguments: Vec<String>,
    /// The script that it reads from standard input.
    pub script: String,
}

/// The jobs that run the sweep recorded in a folder.
#[derive(Clone, Debug)]
pub struct Submission {
    /// The arrays of shards.
    pub arrays: Vec<Job>,
    report: Job,
}

impl Submission {
    /// `program` starts slopewise on a compute node, and `extra` goes to every `sbatch`.
    pub fn new(
        name: &str,
        folder: &Folder,
        shards: usize,
        program: &[String],
        extra: &[String],
    ) -> Result<Self> {
        let clashes = |own: &&String| {
            own.starts_with("-a") || ["--array", "--wrap"].iter().any(|flag| own.starts_with(flag))
        };
        if let Some(clash) = extra.iter().find(clashes) {
            return Err(Error::input(
                clash,
                "submit makes the array and its script itself; leave this out",
            ));
        }
        // Scripts run from a copy in Slurm's spool, so every path in them is absolute.
        let root = std::path::absolute(folder.root()).reading(folder.root())?;
        let (program, out) = (quote(program)?, quote(&[text(&root)?])?);
        let sweep = quote(&[text(&root.join("record/sweep.toml"))?])?;
        let job = |suffix: &str, log: &str, own: &[String], command: String| {
            // A requeued job appends to its log. Slurm reads % in a log's path as a pattern.
            let defaults = [
                format!("--job-name=slopewise-{name}{suffix}"),
                format!("--output={}/slurm/{log}.log", root.to_string_lossy().replace('%', "%%")),
                "--open-mode=append".to_owned(),
            ];
            // With `exec`, the SIGTERM at a time limit reaches slopewise, which saves and stops.
            let script = format!("#!/bin/sh\n{THREADS}\nexec {program} {command}\n");
            Job { arguments: [&defaults, extra, own, &["--parsable".to_owned()]].concat(), script }
        };
        let array = |first: usize| {
            let shard = format!("\"$((SLURM_ARRAY_TASK_ID + {first}))/{shards}\"");
            let tasks = format!("--array=0-{}", (shards - first).min(ARRAY_SIZE) - 1);
            job("", "shard-%A-%a", &[tasks], format!("run {sweep} --out {out} --shard {shard}"))
        };
        let arrays = (0..shards).step_by(ARRAY_SIZE).map(array).collect();
        Ok(Self { arrays, report: job("-report", "report-%j", &[], format!("report {out}")) })
    }

    /// The job that follows the arrays with these ids, however they end: if a shard failed, its
    /// log says what is missing, where a job that waited for success would never run.
    pub fn report_after(&self, arrays: &[String]) -> Job {
        let mut report = self.report.clone();
        report.arguments.push(format!("--dependency=afterany:{}", arrays.join(":")));
        report
    }

    /// Submits every job, and returns their ids with the report's last.
    pub fn send(&self, folder: &Folder) -> Result<Vec<String>> {
        let logs = folder.root().join("slurm");
        std::fs::create_dir_all(&logs).writing(&logs)?;
        let mut ids = Vec::new();
        for array in self.arrays.iter().map(Some).chain([None]) {
            let id = array.map_or_else(|| self.report_after(&ids).send(), Job::send);
            ids.push(id.map_err(|error| match ids.is_empty() {
                true => error,
                false => Error::Failure(format!(
                    "{error}\nAlready queued: {0}. To withdraw: scancel {0}",
                    ids.join(" ")
                )),
            })?);
        }
        Ok(ids)
    }
}

impl Job {
    /// The call as a shell would take it.
    pub fn to_shell(&self) -> Result<String> {
        Ok(format!("sbatch {} <<'SCRIPT'\n{}SCRIPT", quote(&self.arguments)?, self.script))
    }

    fn send(&self) -> Result<String> {
        let call = || {
            let mut sbatch = Command::new("sbatch");
            let mut child = sbatch
                .args(&self.arguments)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()?;
            // If sbatch refuses its arguments it reads no script, and its status says so.
            child.stdin.take().map(|mut input| input.write_all(self.script.as_bytes()));
            child.wait_with_output()
        };
        let output = call().map_err(|cause| {
            Error::Failure(format!(
                "cannot run sbatch ({cause}); submit from a machine that has Slurm"
            ))
        })?;
        // The last line is `id` or `id;cluster`.
        let reply = String::from_utf8_lossy(&output.stdout);
        let id = reply.lines().last().and_then(|line| line.trim().split(';').next());
        match id.filter(|id| output.status.success() && id.parse::<u64>().is_ok()) {
            Some(id) => Ok(id.to_owned()),
            None => {
                Err(Error::Failure(format!("sbatch did not accept the job ({})", output.status)))
            }
        }
    }
}

fn text(path: &Path) -> Result<String> {
    // In a log's path, a backslash would switch off Slurm's patterns.
    let usable = path.to_str().filter(|text| !text.contains(['\\', '\n']));
    usable.map(str::to_owned).ok_or_else(|| {
        Error::input(path.display(), "Slurm cannot use this path; choose a plainer --out")
    })
}

fn quote(words: &[String]) -> Result<String> {
    shlex::try_join(words.iter().map(String::as_str))
        .map_err(|cause| Error::input(words.join(" "), cause))
}
