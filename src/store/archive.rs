//! Keeps new results from landing on old ones, or on someone else's files.

use std::fs;
use std::path::Path;

use serde::Serialize;

use super::folder::{MANIFEST, PROFILE, RECORD, REPLICAS, WORK};
use super::frame::encoding;
use super::part::entries;
use super::{Folder, Part};
use crate::digest::Digest;
use crate::error::FileContext;
use crate::{Error, Result};

/// What is made from a folder's record and rows, and is out of date once those change.
const DERIVED: [&str; 15] = [
    "fits.parquet",
    "complexity.parquet",
    "curves.parquet",
    "scaling.parquet",
    "comparisons.parquet",
    "verdicts.csv",
    "verdicts.tex",
    "levels.parquet",
    "truncations.parquet",
    "cost.parquet",
    "budgets.parquet",
    "choices.parquet",
    "rows.parquet",
    "report.html",
    "figures",
];

impl Folder {
    /// Refuses a folder that holds a sweep, or files that a profile would overwrite.
    pub fn check_free_for_profile(&self) -> Result<()> {
        self.check_free(PROFILE)
    }

    /// Records a profile, after moving any earlier one to the archive.
    pub fn put_profile(&self, profile: &impl Serialize) -> Result<()> {
        self.check_free_for_profile()?;
        self.retire("profile", self.profile::<serde_json::Value>()?.as_ref())?;
        self.write(PROFILE, &serde_json::to_vec(profile).map_err(encoding)?)
    }

    /// Refuses a folder that is neither new nor one whose record is `own`.
    pub(super) fn check_free(&self, own: &str) -> Result<()> {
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
        if root.join(own).exists() || root.join(WORK).exists() {
            return Ok(());
        }
        let strays =
            entries(&root.join(REPLICAS))?.into_iter().filter(|p| Part::at(p.clone()).is_none());
        let taken =
            DERIVED.iter().chain(&[RECORD]).map(|name| root.join(name)).filter(|p| p.exists());
        strays.chain(taken).next().map_or(Ok(()), |foreign| {
            let problem = "is not part of any results in this folder; choose another --out";
            Err(Error::Input(format!("{} {problem}", foreign.display())))
        })
    }

    /// Moves what was made from an earlier record to the archive, with a copy of that record
    /// if it is still there.
    pub(super) fn retire(&self, kind: &str, earlier: Option<&impl Serialize>) -> Result<()> {
        let text = serde_json::to_vec_pretty(&earlier).map_err(encoding)?;
        let shelf = format!("archive/{kind}-{}", Digest::default().with(&text).short());
        if earlier.is_some() {
            self.write(format!("{shelf}/record.json"), &text)?;
        }
        let outdated =
            DERIVED.iter().chain(&["record/sweep.toml"]).map(|name| self.root().join(name));
        outdated.filter(|path| path.exists()).try_for_each(|path| self.shelve(&path, &shelf))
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
