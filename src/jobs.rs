//! Whole jobs, as the command line and Python both offer them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use crate::exact::{Problem, Solution};
use crate::fit::{Columns, Fits, Options};
use crate::input::{Settings, TableSource};
use crate::model::{ActionName, Model, Objective, Policy};
use crate::profile::{Profile, Request};
use crate::sets::{Kind, UncertaintySet};
use crate::store::{Folder, Shard};
use crate::sweep::Plan;
use crate::text::counted;
use crate::{Error, Result, Watcher, report};

/// Up to this many rows, solving also checks that V is unique, which takes two more solves.
const MOST_ROWS_CHECKED: usize = 20_000;

/// The folder at `out`, or else `data/runs/NAME`.
pub fn folder(out: Option<PathBuf>, name: &str) -> Folder {
    Folder::new(out.unwrap_or_else(|| Path::new("data/runs").join(name)))
}

/// Runs `job` on this many threads, or with `None` on one per core.
pub fn on_threads<T: Send>(
    threads: Option<u16>,
    job: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from)).build();
    pool.map_err(|cause| Error::Failure(format!("cannot start threads: {cause}")))?.install(job)
}

/// The problem in `settings`, which are the keys of a set and any `discount`, on the model that
/// `load` gives.
pub fn subject(
    load: impl FnOnce(Objective) -> Result<Arc<Model>>,
    settings: &Settings,
    kinds: &[Kind],
    watcher: &dyn Watcher,
) -> Result<(Arc<Model>, UncertaintySet)> {
    let model = load(settings.optional("discount", Objective::read)?.unwrap_or_default())?;
    let of_set = settings.clone().without("discount");
    let set = UncertaintySet::from_settings(&of_set, kinds, &model, &|path| path.into())?;
    model.tell_notes(watcher);
    Ok((model, set))
}

/// An exact solution, laid out by the model's own actions. It is what `solve --json` prints.
#[derive(Clone, Debug, Serialize)]
pub struct Solved {
    /// The worst-case reward per step, unless there is a discount.
    pub gain: Option<f64>,
    /// γ, if there is one.
    pub discount: Option<f64>,
    /// Per state. At average reward the first is 0.
    pub v: Vec<f64>,
    /// Per state and action, with `None` for an action that the state lacks.
    pub q: Vec<Vec<Option<f64>>>,
    /// The action that each entry of `q` is for.
    pub actions: Vec<Vec<Option<ActionName>>>,
    /// The number of each state's best action, unless a policy was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<Vec<usize>>,
    /// See [`Solution::residual`].
    pub residual: f64,
    /// What bears on the answer.
    pub notes: Vec<String>,
    /// The probability of each row.
    #[serde(skip)]
    pub shares: Vec<f64>,
}

/// Finds the optimum, or evaluates the policy that is `"uniform"` or a file's name.
pub fn solve(
    model: &Model,
    set: &UncertaintySet,
    policy: Option<&str>,
    watcher: &dyn Watcher,
) -> Result<Solved> {
    let given = match policy {
        None => None,
        Some("uniform") => Some(Policy::uniform(model.layout())),
        Some(file) => Some(Policy::read(Path::new(file), model)?),
    };
    let problem = Problem { model, ball: &*set.ball };
    let solution = problem.solve(given.as_ref())?;
    let mut notes = model.notes.clone();
    if model.layout().rows() <= MOST_ROWS_CHECKED
        && problem.is_unique(given.as_ref(), &solution) == Ok(false)
    {
        let note = "V is not unique up to a constant; this is one solution, and all have this gain";
        watcher.note(note);
        notes.push(note.to_owned());
    }
    let Solution { gain, v, q, policy: Policy(shares), residual } = solution;
    let taken = (0..shares.len()).filter(|&row| shares[row] > 0.0);
    Ok(Solved {
        gain: model.objective().has_gain().then_some(gain),
        discount: model.objective().discount(),
        v,
        q: model.by_action(|row| q[row]),
        actions: model.action_names(),
        policy: given.is_none().then(|| taken.map(|row| model.action_number(row)).collect()),
        residual,
        notes,
        shares,
    })
}

/// Runs a shard of a sweep. If that is the whole sweep, it then fits it, passes the fits to `show`
/// and writes the report. It fails at the end if any cell did.
pub fn run(
    plan: &Plan,
    folder: &Folder,
    shard: Shard,
    watcher: &dyn Watcher,
    show: impl FnOnce(&Fits) -> Result<()>,
) -> Result<Fits> {
    let root = folder.root().display();
    let outcome = plan.run(folder, shard, watcher).inspect_err(|error| {
        if !matches!(error, Error::Input(_)) {
            watcher
                .note(&format!("running the sweep again will go on from what is saved in {root}"));
        }
    })?;
    let mut fits = Fits::default();
    if shard == Shard::WHOLE {
        fits = Fits::of_folder(folder)?;
        show(&fits)?;
        report::write_sweep(&fits, folder)?;
        watcher.note(&format!("the results and report.html are in {root}"));
    } else {
        watcher.note(&format!("shard {shard} is done; once all are, run: slopewise report {root}"));
    }
    match outcome.failures.as_slice() {
        [] => Ok(fits),
        all => Err(Error::Failure(format!(
            "{} failed:\n{}",
            counted(all.len(), "cell"),
            all.join("\n")
        ))),
    }
}

/// Fits a results folder or some tables. A complete folder fitted as its sweep asks keeps the fits.
pub fn fit(
    sources: &[TableSource],
    columns: &Columns,
    options: &Options,
    watcher: &dyn Watcher,
) -> Result<Fits> {
    let is_folder =
        |source: &&TableSource| matches!(source, TableSource::File(own) if own.is_dir());
    let Some(root) = sources.iter().find(is_folder).map(TableSource::name) else {
        if options.has_bounds() {
            let problem =
                "needs the figures of each cell's model; give a results folder, not a table";
            return Err(Error::input("bounds", problem));
        }
        return Fits::of_tables(sources, columns, options)
            .inspect(|fits| tell_notes(fits, watcher));
    };
    if sources.len() > 1 || *columns != Columns::default() {
        let problem = "a results folder is fitted by itself, with no other files or column names";
        return Err(Error::input(root.display(), problem));
    }
    let folder = Folder::new(root);
    let _held = folder.hold(watcher)?;
    let fits = Fits::of_folder_with(&folder, options)?;
    tell_notes(&fits, watcher);
    if *options == Options::default() && fits.missing.is_empty() {
        // Someone else's results can be read where they cannot be written.
        fits.save(&folder)
            .unwrap_or_else(|error| watcher.note(&format!("the fits are not stored: {error}")));
    }
    Ok(fits)
}

/// Rebuilds a folder's report. Returns the fits, which are empty if it holds an MLMC profile.
pub fn rebuild_report(folder: &Folder, watcher: &dyn Watcher) -> Result<Fits> {
    let mut fits = Fits::default();
    let _held = folder.hold(watcher)?;
    if let Some(profile) = folder.profile()? {
        report::write_profile(&profile, folder)?;
    } else {
        fits = Fits::of_folder(folder)?;
        tell_notes(&fits, watcher);
        fits.require_complete()?;
        report::write_sweep(&fits, folder)?;
    }
    announce_report(folder, watcher);
    Ok(fits)
}

/// Profiles MLMC, and stores the profile and its report in `folder` unless it has no levels.
pub fn profile(
    model: &Model,
    set: &UncertaintySet,
    request: Request,
    folder: Option<&Folder>,
    watcher: &dyn Watcher,
) -> Result<Profile> {
    folder.map(Folder::check_free_for_profile).transpose()?;
    let profile = Profile::new(model, set, request, watcher)?;
    if let Some(folder) = folder.filter(|_| !profile.levels.is_empty()) {
        profile.save(folder)?;
        report::write_profile(&profile, folder)?;
        announce_report(folder, watcher);
    }
    Ok(profile)
}

fn announce_report(folder: &Folder, watcher: &dyn Watcher) {
    watcher.note(&format!("the report is {}", folder.root().join("report.html").display()));
}

fn tell_notes(fits: &Fits, watcher: &dyn Watcher) {
    fits.notes.iter().for_each(|note| watcher.note(note));
}
