//! Which files are this program's. No other is overwritten, moved or deleted.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::folder::{FIGURES, MANIFEST, PROFILE, RECORD, REPLICAS};
use super::part::entries;
use super::{Folder, Part};
use crate::error::FileContext;
use crate::{Error, Result};

/// The files that are made from a record and its rows, and are out of date once those change.
pub(super) fn derived(record: &str) -> &'static [&'static str] {
    match record {
        MANIFEST => &[
            "fits.parquet",
            "complexity.parquet",
            "curves.parquet",
            "scaling.parquet",
            "bounds.parquet",
            "comparisons.parquet",
            "verdicts.csv",
            "verdicts.tex",
            "report.html",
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

pub(super) fn is_own_figure(path: &Path) -> bool {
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

    /// Writes one of the derived files, unless somebody else has put one of that name there.
    pub(crate) fn publish(&self, name: &str, contents: &[u8]) -> Result<()> {
        self.check_unclaimed(name)?;
        if self.ledger().is_dir() {
            File::create(self.ledger().join(name)).writing(&self.ledger())?;
        }
        self.write(name, contents)
    }

    /// A folder with an empty file for each derived file that was written. Results of format 1, or
    /// copied without `.work/`, have none, and all their derived files are taken for ours.
    fn ledger(&self) -> PathBuf {
        self.work().join("slopewise")
    }

    /// Whether this program has put results here, even if their record is lost.
    pub(super) fn is_own(&self) -> bool {
        let parts = || entries(&self.root().join(REPLICAS)).into_iter().flatten().map(Part::at);
        self.ledger().is_dir() || parts().any(|part| part.is_some())
    }

    /// Takes the folder for results whose record is `own`, if it is free.
    pub(super) fn take(&self, own: &str) -> Result<()> {
        self.check_free(own)?;
        let has_derived = derived(own).iter().any(|name| self.root().join(name).exists());
        fs::create_dir_all(if has_derived { self.work() } else { self.ledger() })
            .writing(self.root())
    }

    /// Refuses a folder that is neither new nor one whose record is `own`.
    fn check_free(&self, own: &str) -> Result<()> {
        let root = self.root();
        if root.exists() && !root.is_dir() {
            return Err(Error::input(root.display(), "is a file; choose a folder for --out"));
        }
        for (record, kind) in [(MANIFEST, "a sweep"), (PROFILE, "an MLMC profile")] {
            if record != own && root.join(record).exists() {
                let problem = format!("holds {kind}; choose another --out");
                return Err(Error::input(root.display(), problem));
            }
        }
        let names = derived(own).iter().chain(&[RECORD, FIGURES]);
        let taken = names.map(|name| root.join(name)).filter(|path| path.exists());
        let found = entries(&root.join(REPLICAS))?.into_iter().chain(taken).next();
        // The ledger is looked for last, since a shard that has just begun makes it first.
        match found.filter(|_| !root.join(own).exists() && !self.is_own()) {
            Some(path) => Err(foreign(&path)),
            None => derived(own).iter().try_for_each(|name| self.check_unclaimed(name)),
        }
    }

    fn check_unclaimed(&self, name: &str) -> Result<()> {
        let path = self.root().join(name);
        let ledger = self.ledger();
        let is_foreign = path.exists() && ledger.is_dir() && !ledger.join(name).exists();
        if is_foreign { Err(foreign(&path)) } else { Ok(()) }
    }
}

fn foreign(path: &Path) -> Error {
    let remedy = "move it away, or choose another --out";
    Error::Input(format!("{} is not part of any results in this folder; {remedy}", path.display()))
}
