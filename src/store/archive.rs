//! Keeps new results from landing on old ones, or on someone else's files.

use std::fs::{self, File};
use std::path::Path;

use serde::Serialize;

use super::folder::{FIGURES, MANIFEST, PROFILE, RECORD, REPLICAS};
use super::frame::encoding;
use super::part::entries;
use super::{Folder, Part};
use crate::digest::Digest;
use crate::error::FileContext;
use crate::{Error, Result};

pub(super) const DAMAGED: &str = "archive/damaged";
/// In `.work/`, either says that the folder is this program's. The second is format 1's.
const MARKS: [&str; 2] = ["slopewise", "running.lock"];

/// The files that are made from a record and its rows, and are out of date once those change.
fn derived(record: &str) -> &'static [&'static str] {
    match record {
        MANIFEST => &[
            "fits.parquet",
            "complexity.parquet",
            "curves.parquet",
            "scaling.parquet",
            "comparisons.parquet",
            "verdicts.csv",
            "verdicts.tex",
            "report.html",
            "record/sweep.toml",
        ],
        _ => &[
            "levels.parquet",
            "truncations.parquet",
            "cost.parquet",
            "budgets.parquet",
            "choices.parquet",
            "rows.parquet",
            "report.html",
        ],
    }
}

/// The id that the figure in `NAME.svg` has inside it. It also tells our figures from a user's.
pub(crate) fn figure_id(name: &str) -> String {
    format!("clip-{name}")
}

fn is_own_figure(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".svg"));
    name.is_some_and(|name| {
        fs::read_to_string(path).is_ok_and(|svg| svg.contains(&format!("\"{}\"", figure_id(name))))
    })
}

impl Folder {
    /// Refuses a folder that holds a sweep, or files that a profile would overwrite.
    pub fn check_free_for_profile(&self) -> Result<()> {
        self.check_free(PROFILE)
    }

    /// Records a profile, after moving any earlier one to the archive.
    pub fn put_profile(&self, profile: &impl Serialize) -> Result<()> {
        self.take(PROFILE)?;
        self.retire(PROFILE, self.profile::<serde_json::Value>()?.as_ref())?;
        self.write(PROFILE, &serde_json::to_vec(profile).map_err(encoding)?)
    }

    /// Whether this program has taken the folder for its results.
    pub(super) fn is_marked(&self) -> bool {
        MARKS.iter().any(|mark| self.work().join(mark).is_file())
    }

    /// Takes the folder for results whose record is `own`, if it is free.
    pub(super) fn take(&self, own: &str) -> Result<()> {
        self.check_free(own)?;
        let mark = || File::options().append(true).create(true).open(self.work().join(MARKS[0]));
        fs::create_dir_all(self.work()).and_then(|()| mark()).map(drop).writing(self.root())
    }

    /// Refuses a folder that is neither new nor one whose record is `own`.
    fn check_free(&self, own: &str) -> Result<()> {
        let root = self.root();
        if root.exists() && !root.is_dir() {
            return Err(Error::input(root.display(), "is a file; choose a folder for --out"));
        }
        for (record, kind) in [(MANIFEST, "a sweep"), (PROFILE, "an MLMC profile")] {
            if record != own && root.join(record).exists() {
                return Err(Error::input(
                    root.display(),
                    format!("holds {kind}; choose another --out"),
                ));
            }
        }
        let strays =
            entries(&root.join(REPLICAS))?.into_iter().filter(|p| Part::at(p.clone()).is_none());
        let names = derived(own).iter().chain(&[RECORD, FIGURES]);
        let found = strays.chain(names.map(|name| root.join(name)).filter(|p| p.exists())).next();
        // The mark is looked for last, since a shard that has just begun lays it first.
        match found.filter(|_| !root.join(own).exists() && !self.is_marked()) {
            None => Ok(()),
            Some(foreign) => Err(Error::Input(format!(
                "{} is not part of any results in this folder; choose another --out",
                foreign.display()
            ))),
        }
    }

    /// Moves what was made from the `earlier` contents of a `record` to the archive, with a copy of
    /// them if they are still there.
    pub(super) fn retire(&self, record: &str, earlier: Option<&impl Serialize>) -> Result<()> {
        let text = serde_json::to_vec_pretty(&earlier).map_err(encoding)?;
        let kind = if record == MANIFEST { "sweep" } else { "profile" };
        let shelf = format!("archive/{kind}-{}", Digest::default().with(&text).short());
        if earlier.is_some() {
            self.write(format!("{shelf}/record.json"), &text)?;
        }
        let outdated = derived(record).iter().map(|name| self.root().join(name));
        outdated.filter(|path| path.exists()).try_for_each(|path| self.shelve(&path, &shelf))?;
        let mut figures =
            entries(&self.root().join(FIGURES))?.into_iter().filter(|own| is_own_figure(own));
        figures.try_for_each(|figure| self.shelve(&figure, &format!("{shelf}/{FIGURES}")))
    }

    /// Moves `path` into the subfolder `shelf`, beside anything else of that name.
    pub(super) fn shelve(&self, path: &Path, shelf: &str) -> Result<()> {
        let (shelf, name) = (self.root().join(shelf), path.file_name().unwrap_or_default());
        let mut target = shelf.join(name);
        // A part's name fixes its contents, so one may replace its twin.
        while target.exists() && Part::at(target.clone()).is_none() {
            target.as_mut_os_string().push("~");
        }
        fs::create_dir_all(&shelf).and_then(|()| fs::rename(path, &target)).writing(&target)
    }
}
