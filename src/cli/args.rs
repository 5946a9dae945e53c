//! The commands and their options.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::store::Shard;

/// Measures the samples that robust average-reward reinforcement learning needs.
#[derive(Debug, Parser)]
#[command(
    name = "slopewise",
    version,
    after_help = "Start with: slopewise init && slopewise run sweep.toml"
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Write a commented starter sweep
    Init {
        /// Where to write it
        #[arg(default_value = "sweep.toml")]
        file: PathBuf,
    },
    /// Run a sweep, or finish one, and fit its slopes
    Run(RunOptions),
    /// Send a sweep to Slurm as an array of shards, followed by its report
    Submit(Submit),
    /// Refit stored results, or fit a table of replica, samples and error made elsewhere
    Fit(Fit),
    /// Rebuild the report and the figures from stored results
    Report {
        /// A folder that `run` or `mlmc` wrote
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Solve a model exactly, or evaluate a policy
    Solve(Solve),
    /// Check a model against the paper's assumptions, and see how hard it is to learn
    Check(Subject),
    /// Run one replica and print the policy that it learns
    Learn(Learn),
    /// Profile what each level of the MLMC estimator costs and buys
    Mlmc(Mlmc),
}

#[derive(Debug, Args)]
pub struct Target {
    /// The sweep file
    pub sweep: PathBuf,
    /// The results folder [default: data/runs/<sweep name>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub target: Target,
    /// Threads to use; the results do not depend on it [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub threads: Option<u16>,
    /// Run only part I of N, counted from 0
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// List the cells with their estimated time, samples and disk, and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Debug, Args)]
pub struct Submit {
    #[command(flatten)]
    pub target: Target,
    /// How many jobs share the work
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=Shard::MOST as i64))]
    pub shards: u32,
    /// The most shards that may run at once
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub throttle: Option<u32>,
    /// Print the sbatch commands and their scripts, and send nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Passed to every sbatch, as in: -- --partition=short --time=2:00:00 --cpus-per-task=8
    #[arg(last = true, value_name = "SBATCH_ARGS")]
    pub sbatch: Vec<String>,
}

#[derive(Debug, Args)]
#[command(allow_negative_numbers = true)]
pub struct Fit {
    /// A results folder, or CSV, Parquet or Arrow files, such as one per seed
    #[arg(value_name = "DIR|FILE", required = true)]
    pub results: Vec<PathBuf>,
    /// The column that tells runs apart [default: replica, seed, run or trial]
    #[arg(long, value_name = "COLUMN")]
    pub replica: Option<String>,
    /// The column of samples used so far [default: samples, step or timestep]
    #[arg(long, value_name = "COLUMN")]
    pub samples: Option<String>,
    /// The column of errors, or with a * one per seed, as in 'loss_*' [default: error or value]
    #[arg(long, value_name = "COLUMN")]
    pub error: Option<String>,
    /// Fit this quantile of the replicas' errors, such as 0.9; stored fits stay as they are
    #[arg(long, value_name = "Q")]
    pub quantile: Option<f64>,
    /// Tabulate N(ε) at these ε; stored fits stay as they are
    #[arg(long, value_name = "E,E,…", value_delimiter = ',')]
    pub epsilons: Vec<f64>,
    /// Hold the constants against these formulas, as in 'S*A*H, S*A*H^2'; stored fits stay as they are
    #[arg(long, value_name = "F,F,…")]
    pub bounds: Vec<String>,
    /// Print JSON alone: the fits, or with --bounds the bounds
    #[arg(long)]
    pub json: bool,
}

/// A model and an uncertainty set.
#[derive(Debug, Args)]
#[command(allow_negative_numbers = true)]
pub struct Subject {
    /// A file (CSV, Parquet, Arrow, TOML, npz), control-loop, ride-hailing, or a family member:
    /// queue, inventory, riverswim, garnet:states=30,actions=4,branching=5,seed=1,
    /// sticky-ring:states=6,stay=0.9, gap-ladder:states=16, two-state:switch=0.1, leak:actions=2
    pub model: String,
    /// Keep only the rows with this idoutcome, of a table that holds several models
    #[arg(long, value_name = "ID")]
    pub outcome: Option<u64>,
    /// The state where an episode restarts, for a table with a done or terminated column
    #[arg(long, value_name = "STATE")]
    pub restart: Option<u64>,
    /// The uncertainty set: contamination, tv, wasserstein, kl or chi2
    #[arg(long, value_name = "KIND")]
    pub set: String,
    /// Its radius; 0 is the ordinary MDP
    #[arg(long, value_name = "D")]
    pub radius: f64,
    /// The order of the Wasserstein distance [default: 1]
    #[arg(long, value_name = "L")]
    pub order: Option<f64>,
    /// Distances between states for Wasserstein [default: the model's own, or else |i − j|]
    #[arg(long, value_name = "FILE")]
    pub distances: Option<String>,
    /// For tv: nominal keeps nature to the states that each row reaches [default: all]
    #[arg(long, value_name = "all|nominal")]
    pub support: Option<String>,
    /// Maximise the sum of rewards discounted by this, not the average reward
    #[arg(long, value_name = "G")]
    pub discount: Option<f64>,
    /// Any other key of the set, as TOML, for a set that your own program adds
    #[arg(long, value_name = "KEY=VALUE")]
    pub set_with: Vec<String>,
    /// Print JSON alone
    #[arg(long)]
    pub json: bool,
}

#[derive(Debug, Args)]
pub struct Solve {
    #[command(flatten)]
    pub subject: Subject,
    /// Evaluate this policy instead of finding the best
    #[arg(long, value_name = "uniform|FILE")]
    pub policy: Option<String>,
}

#[derive(Debug, Args)]
pub struct Learn {
    #[command(flatten)]
    pub subject: Subject,
    /// q-learning, critic, actor-critic, averaged-q-learning, variance-reduced, plug-in, reduction
    /// or halpern [default: q-learning]
    #[arg(long, value_name = "KIND")]
    pub algorithm: Option<String>,
    /// Sweeps of Q-learning, or of each critic call [default: 16384]
    #[arg(long, value_name = "T")]
    pub iterations: Option<u64>,
    /// The seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Any other key of a sweep's [[algorithms]], as TOML: --with 'step = { scale = 2 }'
    #[arg(long, value_name = "KEY=VALUE")]
    pub with: Vec<String>,
}

#[derive(Debug, Args)]
pub struct Mlmc {
    #[command(flatten)]
    pub subject: Subject,
    /// The deepest level, up to 30 [default: 16]
    #[arg(long, value_name = "L")]
    pub max_level: Option<u64>,
    /// Estimates of each row at level 0; deep levels get a 64th [default: a few seconds' worth]
    #[arg(long, value_name = "N")]
    pub estimates: Option<u64>,
    /// Find the least max_level whose bias is at most each of these
    #[arg(long, value_name = "E,E,…", value_delimiter = ',')]
    pub epsilon: Vec<f64>,
    /// The seed [default: 1]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The results folder [default: data/runs/mlmc-<model>-<set>-<radius>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}
