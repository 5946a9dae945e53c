//! Hands a sweep to Slurm: a job array of shards, then one job that fits and reports.

use std::fmt::{self, Display};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::error::FileContext;
use crate::store::Folder;
use crate::{Error, Result};

/// The tasks in one array. Slurm's default limit is 1001, so more shards take several arrays.
const ARRAY_SIZE: usize = 1000;
/// Every task counts toward Slurm's `MaxJobCount`, 10,000 by default, and so do other users' jobs.
pub const MOST_SHARDS: usize = 9000;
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

/// A job that Slurm has accepted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Queued {
    /// Its id.
    pub id: String,
    /// The cluster that it went to, if Slurm has several.
    pub cluster: Option<String>,
}

/// As `sbatch --parsable` prints it.
impl Display for Queued {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.id)?;
        self.cluster.iter().try_for_each(|cluster| write!(f, ";{cluster}"))
    }
}

/// How a sweep is spread over jobs.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    /// The number of shards.
    pub shards: usize,
    /// The most that may run at once.
    pub throttle: Option<usize>,
}

/// The jobs that run the sweep recorded in a folder.
#[derive(Clone, Debug)]
pub struct Submission {
    /// The arrays of shards, then the report.
    jobs: Vec<Job>,
    is_throttled: bool,
}

impl Submission {
    /// `program` starts slopewise on a compute node, and `extra` goes to every `sbatch`.
    pub fn new(
        name: &str,
        folder: &Folder,
        Spread { shards, throttle }: Spread,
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
        // A quiet sbatch prints no id, and the report must wait for that id.
        let extra: Vec<_> = extra
            .iter()
            .filter(|own| !["--quiet", "-Q"].contains(&own.as_str()))
            .cloned()
            .collect();
        // Scripts run from a copy in Slurm's spool, so every path in them is absolute.
        let root = std::path::absolute(folder.root()).reading(folder.root())?;
        let program = quote(program)?;
        let out = quote(&[text(&root)?])?;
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
            Job {
                arguments: [&defaults, &extra[..], own, &["--parsable".to_owned()]].concat(),
                script,
            }
        };
        let array = |first: usize| {
            let shard = format!("\"$((SLURM_ARRAY_TASK_ID + {first}))/{shards}\"");
            let limit = throttle.map(|most| format!("%{most}")).unwrap_or_default();
            let tasks = format!("--array=0-{}{limit}", (shards - first).min(ARRAY_SIZE) - 1);
            job("", "shard-%A-%a", &[tasks], format!("run {sweep} --out {out} --shard {shard}"))
        };
        let report = job("-report", "report-%j", &[], format!("report {out}"));
        Ok(Self {
            jobs: (0..shards).step_by(ARRAY_SIZE).map(array).chain([report]).collect(),
            is_throttled: throttle.is_some(),
        })
    }

    /// The job that comes after those `queued`, if one is left.
    ///
    /// The report follows the arrays however they end: if a shard failed, its log says what is
    /// missing, where a job that waited for success would never run. A throttle holds within one
    /// array, so throttled arrays follow each other.
    fn next(&self, queued: &[Queued]) -> Option<Job> {
        let mut job = self.jobs.get(queued.len())?.clone();
        // An id means something on its own cluster only.
        job.arguments.extend(cluster_option(queued));
        let is_report = queued.len() + 1 == self.jobs.len();
        if is_report || (self.is_throttled && !queued.is_empty()) {
            job.arguments.push(format!("--dependency=afterany:{}", ids(queued).join(":")));
        }
        Some(job)
    }

    /// Every job, with made-up ids for those that it waits for.
    pub fn preview(&self) -> Vec<Job> {
        let made_up = |at| Queued { id: format!("ARRAY{at}"), cluster: None };
        let queued: Vec<_> = (1..self.jobs.len()).map(made_up).collect();
        (0..self.jobs.len()).filter_map(|count| self.next(&queued[..count])).collect()
    }

    /// Whether sbatch is only to say if it would accept the jobs.
    pub fn is_test(&self) -> bool {
        self.jobs[0].arguments.iter().any(|own| own == "--test-only")
    }

    /// Has sbatch check every job, for a submission that [is a test](Self::is_test).
    pub fn test(&self) -> Result<()> {
        self.jobs.iter().try_for_each(|job| job.call().map(drop))
    }

    /// Submits every job, and returns them with the report last.
    pub fn send(&self, folder: &Folder) -> Result<Vec<Queued>> {
        let logs = folder.root().join("slurm");
        std::fs::create_dir_all(&logs).writing(&logs)?;
        let mut queued = Vec::new();
        while let Some(job) = self.next(&queued) {
            match job.send() {
                Ok(own) => queued.push(own),
                Err(error) if queued.is_empty() => return Err(error),
                Err(error) => {
                    let ids = ids(&queued).join(" ");
                    let option = cluster_option(&queued).map(|own| own + " ").unwrap_or_default();
                    return Err(Error::Failure(format!(
                        "{error}\nAlready queued: {ids}. To withdraw: scancel {option}{ids}"
                    )));
                }
            }
        }
        Ok(queued)
    }
}

fn ids(queued: &[Queued]) -> Vec<&str> {
    queued.iter().map(|own| own.id.as_str()).collect()
}

fn cluster_option(queued: &[Queued]) -> Option<String> {
    Some(format!("--clusters={}", queued.first()?.cluster.as_ref()?))
}

impl Job {
    /// The call as a shell would take it.
    pub fn to_shell(&self) -> Result<String> {
        Ok(format!("sbatch {} <<'SCRIPT'\n{}SCRIPT", quote(&self.arguments)?, self.script))
    }

    fn send(&self) -> Result<Queued> {
        let parse = |line: &str| {
            let (id, cluster) = line.split_once(';').map_or((line, None), |(a, b)| (a, Some(b)));
            let queued = Queued { id: id.to_owned(), cluster: cluster.map(str::to_owned) };
            id.parse::<u64>().is_ok().then_some(queued)
        };
        // A site's wrapper may print lines of its own.
        self.call()?.lines().map(str::trim).filter_map(parse).next_back().ok_or_else(|| {
            let remedy = "look for the job with squeue, and leave out what silences sbatch";
            Error::Failure(format!("sbatch succeeded but printed no job id; {remedy}"))
        })
    }

    /// What sbatch prints.
    fn call(&self) -> Result<String> {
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
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false => {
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
