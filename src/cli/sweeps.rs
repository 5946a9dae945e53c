//! `init`, `run` and `submit`.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;
use indicatif::HumanDuration;

use super::args::{RunOptions, Submit, Target};
use super::{Console, Program, fits, print, table};
use crate::error::FileContext;
use crate::fit::variants;
use crate::slurm::{MOST_SHARDS, Spread, Submission};
use crate::store::{Folder, Shard};
use crate::sweep::{Plan, STARTER, Sweep};
use crate::text::{Grid, counted, significant};
use crate::{Error, Result, Watcher, jobs};

pub fn init(path: &Path, console: &Console) -> Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all).writing(path)?;
    let mut file = match std::fs::File::create_new(path) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
            return Err(Error::input(path.display(), "already exists; give `init` another name"));
        }
        opened => opened.writing(path)?,
    };
    file.write_all(STARTER.as_bytes()).writing(path)?;
    console.note(&format!("wrote {0}; run it with: slopewise run {0}", path.display()));
    Ok(())
}

impl Target {
    /// The checked sweep, and the folder for its results.
    fn plan(&self, program: &Program, console: &Console) -> Result<(Plan, Folder)> {
        let sweep = Sweep::read(&self.sweep)?;
        let folder = jobs::folder(self.out.clone(), &sweep.name);
        Ok((Plan::for_folder(&sweep, &program.catalog, &folder, console)?, folder))
    }
}

pub fn run(arguments: &RunOptions, program: &Program, console: &Console) -> Result<()> {
    jobs::on_threads(arguments.threads, || {
        let (plan, folder) = arguments.target.plan(program, console)?;
        let shard = arguments.shard.unwrap_or(Shard::WHOLE);
        match arguments.dry_run {
            true => forecast(&plan, &folder, shard),
            false => jobs::run(&plan, &folder, shard, console, fits::show).map(drop),
        }
    })
}

fn forecast(plan: &Plan, folder: &Folder, shard: Shard) -> Result<()> {
    let forecasts = plan.forecast(folder, shard)?;
    let threads = rayon::current_num_threads();
    let time = |seconds: f64| match seconds {
        ..60.0 => format!("{} s", significant(seconds, 2)),
        _ => HumanDuration(Duration::from_secs(seconds as u64)).to_string(),
    };
    let mut rows = Vec::new();
    let mut seconds = 0.0;
    let mut samples = 0.0;
    let mut bytes = 0;
    for ((cell, variant), own) in
        plan.manifest.cells.iter().zip(variants(&plan.manifest.cells)).zip(forecasts)
    {
        (seconds, samples, bytes) =
            (seconds + own.seconds, samples + own.samples, bytes + own.bytes);
        let names = [
            &cell.model,
            &cell.set_name(),
            &cell.radius.to_string(),
            &cell.discount.map_or("none".into(), |own| own.to_string()),
            &format!("{} {variant}", cell.algorithm),
        ];
        let needs = [
            cell.iterations().to_string(),
            own.replicas.to_string(),
            time(own.seconds),
            significant(own.samples, 2),
            ByteSize(own.bytes).to_string(),
        ];
        rows.push(names.into_iter().cloned().chain(needs).collect());
    }
    let headings = [
        "model",
        "set",
        "radius",
        "discount",
        "algorithm",
        "iterations",
        "replicas to run",
        "core time",
        "samples",
        "disk",
    ];
    print(table::grid(&Grid::new(&headings, rows)))?;
    print(format_args!(
        "\n{}: about {} on {}, {} samples, {} on disk",
        counted(plan.cells.len(), "cell"),
        time(seconds / threads as f64),
        counted(threads, "thread"),
        significant(samples, 2),
        ByteSize(bytes)
    ))
}

pub fn submit(arguments: &Submit, program: &Program, console: &Console) -> Result<()> {
    let (plan, folder) = arguments.target.plan(program, console)?;
    let shards = MOST_SHARDS.min(arguments.shards as usize);
    if shards < arguments.shards as usize {
        console.note(&format!(
            "using {shards} shards, since Slurm holds 10,000 jobs by default; the rows are the same"
        ));
    }
    let spread = Spread { shards, throttle: arguments.throttle.map(|most| most as usize) };
    let name = &plan.manifest.name;
    let launcher = &program.launcher;
    let submission = Submission::new(name, &folder, spread, launcher, &arguments.sbatch)?;
    if arguments.dry_run {
        return submission.preview().iter().try_for_each(|job| print(job.to_shell()?));
    }
    if submission.is_test() {
        submission.test()?;
        console.note("Slurm would accept the jobs; nothing was queued or written");
        return Ok(());
    }
    // The jobs run this copy, so editing the sweep or its models afterwards does not reach them.
    plan.record(&folder, console)?;
    let queued = submission.send(&folder)?;
    let logs = folder.root().join("slurm");
    let shards = counted(shards, "shard");
    console
        .note(&format!("queued {shards} and then the report; their logs go to {}", logs.display()));
    queued.iter().try_for_each(print)
}
