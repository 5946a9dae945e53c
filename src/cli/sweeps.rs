//! `init` and `run`.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;
use indicatif::HumanDuration;

use super::args::{Run, Target};
use super::{Console, fits, print, table};
use crate::error::FileContext;
use crate::fit::{Fits, variants};
use crate::report::write_sweep;
use crate::store::{Folder, Shard};
use crate::sweep::{Plan, STARTER, Sweep};
use crate::text::{Grid, counted, significant};
use crate::{Error, Result, Watcher};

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
    pub fn plan(&self, console: &Console) -> Result<(Plan, Folder)> {
        let sweep = Sweep::read(&self.sweep)?;
        let root = self.out.clone().unwrap_or_else(|| Path::new("data/runs").join(&sweep.name));
        Ok((Plan::new(&sweep, console)?, Folder::new(root)))
    }
}

pub fn run(arguments: &Run, console: &Console) -> Result<()> {
    let threads = arguments.threads.map_or(0, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|cause| Error::Failure(format!("cannot start threads: {cause}")))?;
    pool.install(|| {
        let (plan, folder) = arguments.target.plan(console)?;
        let shard = arguments.shard.unwrap_or(Shard::WHOLE);
        if arguments.dry_run {
            forecast(&plan, &folder, shard)
        } else {
            execute(&plan, &folder, shard, console)
        }
    })
}

fn execute(plan: &Plan, folder: &Folder, shard: Shard, console: &Console) -> Result<()> {
    let root = folder.root().display();
    let outcome = plan.run(folder, shard, console).inspect_err(|error| {
        if !matches!(error, Error::Input(_)) {
            console.note(&format!("the same command will go on from what is saved in {root}"));
        }
    })?;
    if shard == Shard::WHOLE {
        let fits = Fits::of_folder(folder)?;
        fits::show(&fits)?;
        write_sweep(&fits, folder)?;
        console.note(&format!("the results and report.html are in {root}"));
    } else {
        console.note(&format!("shard {shard} is done; once all are, run: slopewise report {root}"));
    }
    match outcome.failures.as_slice() {
        [] => Ok(()),
        all => Err(Error::Failure(format!(
            "{} failed:\n{}",
            counted(all.len(), "cell"),
            all.join("\n")
        ))),
    }
}

fn forecast(plan: &Plan, folder: &Folder, shard: Shard) -> Result<()> {
    let (forecasts, threads) = (plan.forecast(folder, shard)?, rayon::current_num_threads());
    let time = |seconds: f64| match seconds {
        ..60.0 => format!("{} s", significant(seconds, 2)),
        _ => HumanDuration(Duration::from_secs(seconds as u64)).to_string(),
    };
    let (mut rows, mut seconds, mut samples, mut bytes) = (Vec::new(), 0.0, 0.0, 0);
    for ((cell, variant), own) in
        plan.manifest.cells.iter().zip(variants(&plan.manifest.cells)).zip(forecasts)
    {
        (seconds, samples, bytes) =
            (seconds + own.seconds, samples + own.samples, bytes + own.bytes);
        let names = [
            &cell.model,
            &cell.set,
            &cell.radius.to_string(),
            &format!("{} {variant}", cell.algorithm),
        ];
        let needs = [
            own.replicas.to_string(),
            time(own.seconds),
            significant(own.samples, 2),
            ByteSize(own.bytes).to_string(),
        ];
        rows.push(names.into_iter().cloned().chain(needs).collect());
    }
    let headings =
        ["model", "set", "radius", "algorithm", "replicas to run", "core time", "samples", "disk"];
    print(table::render(&Grid::new(&headings, rows)))?;
    print(format_args!(
        "\n{}: about {} on {}, {} samples, {} on disk",
        counted(plan.cells.len(), "cell"),
        time(seconds / threads as f64),
        counted(threads, "thread"),
        significant(samples, 2),
        ByteSize(bytes)
    ))
}
