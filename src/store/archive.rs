//! Moves results that are out of date out of the way.

use std::fs;
use std::path::Path;

use serde::Serialize;

use super::folder::{FIGURES, MANIFEST, PROFILE};
use super::frame::encoding;
use super::ownership::{derived, is_own_figure};
use super::part::entries;
use super::{Folder, Part};
use crate::Result;
use crate::digest::Digest;
use crate::error::FileContext;

pub(super) const DAMAGED: &str = "archive/damaged";

impl Folder {
    /// Records a profile, after moving any earlier one to the archive.
    pub fn put_profile(&self, profile: &impl Serialize) -> Result<()> {
        self.take(PROFILE)?;
        self.retire(PROFILE, self.profile::<serde_json::Value>()?.as_ref())?;
        self.write(PROFILE, &serde_json::to_vec(profile).map_err(encoding)?)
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
        let outdated =
            derived(record).iter().chain(&["record/sweep.toml"]).map(|name| self.root().join(name));
        outdated.filter(|path| path.exists()).try_for_each(|path| self.shelve(&path, &shelf))?;
        let mut figures =
            entries(&self.root().join(FIGURES))?.into_iter().filter(|own| is_own_figure(own));
        figures.try_for_each(|figure| self.shelve(&figure, &format!("{shelf}/{FIGURES}")))
    }

    /// Moves `path` into the subfolder `shelf`, beside anything else of that name.
    pub(super) fn shelve(&self, path: &Path, shelf: &str) -> Result<()> {
        let shelf = self.root().join(shelf);
        let name = path.file_name().unwrap_or_default();
        let mut target = shelf.join(name);
        // A part's name fixes its contents, so one may replace its twin.
        while target.exists() && Part::at(target.clone()).is_none() {
            target.as_mut_os_string().push("~");
        }
        fs::create_dir_all(&shelf).and_then(|()| fs::rename(path, &target)).writing(&target)
    }
}
