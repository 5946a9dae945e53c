//! Brings a folder in line with a sweep, losing nothing.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use rayon::prelude::*;

use super::archive::DAMAGED;
use super::folder::{ARCHIVED_ROWS, MANIFEST, RECORD, REPLICAS};
use super::frame::encoding;
use super::part::entries;
use super::rows::excerpt;
use super::{Attachment, Folder, Manifest, Part, missing};
use crate::error::FileContext;
use crate::{Error, Result, Watcher};

impl Folder {
    /// After this, `replicas/` holds every intact stored row of the sweep once, and no other.
    pub(super) fn tidy(
        &self,
        manifest: &Manifest,
        attachments: &[Attachment],
        watcher: &dyn Watcher,
    ) -> Result<()> {
        self.clear_drafts()?;
        let earlier = self.manifest_if_sound()?;
        if earlier.is_none() && self.root().join(MANIFEST).exists() {
            self.set_aside(&self.root().join(MANIFEST), watcher)?;
        }
        let is_reworded = |earlier: &&Manifest| {
            Manifest { sweep: earlier.sweep.clone(), ..manifest.clone() } == **earlier
        };
        let same = earlier.as_ref().filter(is_reworded);
        if same.is_none() {
            self.retire(MANIFEST, earlier.as_ref())?;
        }
        // A run from the folder's own record keeps the wording of the sweep's author.
        let recorded = fs::read_to_string(self.root().join(RECORD).join("sweep.toml"));
        let manifest =
            same.filter(|_| recorded.is_ok_and(|text| text == manifest.sweep)).unwrap_or(manifest);
        fs::create_dir_all(self.root().join(REPLICAS)).writing(self.root())?;
        self.sort_rows(manifest, watcher)?;
        attachments.iter().try_for_each(|attachment| self.attach(attachment, watcher))?;
        if earlier.as_ref() != Some(manifest) {
            self.write(MANIFEST, &serde_json::to_vec_pretty(manifest).map_err(encoding)?)?;
        }
        Ok(())
    }

    fn sort_rows(&self, manifest: &Manifest, watcher: &dyn Watcher) -> Result<()> {
        let wanted: HashMap<_, _> =
            manifest.cells.iter().map(|cell| (&cell.key, cell.replicas)).collect();
        let mut parts = Vec::new();
        for path in entries(&self.root().join(REPLICAS))? {
            match Part::at(path.clone()) {
                Some(part) => parts.push(part),
                None => {
                    watcher.note(&format!("{} is not a file of rows; leaving it", path.display()))
                }
            }
        }
        let is_wanted =
            |part: &Part| wanted.get(&part.key).is_some_and(|&all| part.replicas.end <= all);
        let verify = |part: &Part| match watcher.should_stop() {
            true => Err(Error::Interrupted),
            false => Ok(!is_wanted(part) || part.read_if_intact()?.is_some()),
        };
        let intact = parts.par_iter().map(verify).collect::<Result<Vec<_>>>()?;

        let mut kept = BTreeMap::<String, Vec<Part>>::new();
        let mut archived = 0;
        for (part, is_intact) in parts.into_iter().zip(intact) {
            let own = kept.entry(part.key.clone()).or_default();
            if !is_intact {
                self.set_aside(&part.path, watcher)?;
            } else if is_wanted(&part)
                && missing(part.replicas.clone(), &*own) == [part.replicas.clone()]
            {
                own.push(part);
            } else {
                self.shelve(&part.path, ARCHIVED_ROWS)?;
                archived += 1;
            }
        }
        if archived > 0 {
            let files = crate::text::counted(archived, "file");
            let place = self.root().join(ARCHIVED_ROWS);
            watcher.note(&format!(
                "moved {files} with rows outside this sweep to {}",
                place.display()
            ));
        }
        let shelved = entries(&self.root().join(ARCHIVED_ROWS))?.into_iter().filter_map(Part::at);
        for part in shelved {
            if let Some(&replicas) = wanted.get(&part.key) {
                self.restore(&part, replicas, kept.entry(part.key.clone()).or_default())?;
            }
        }
        Ok(())
    }

    /// Brings back those rows of an archived file that the sweep wants and `kept` lacks.
    fn restore(&self, part: &Part, replicas: u64, kept: &mut Vec<Part>) -> Result<()> {
        let gaps = missing(part.replicas.start..part.replicas.end.min(replicas), &*kept);
        if gaps.is_empty() {
            return Ok(());
        }
        let Some(contents) = part.read_if_intact()? else {
            return self.shelve(&part.path, DAMAGED);
        };
        for gap in gaps {
            match gap == part.replicas {
                true => self.shelve(&part.path, REPLICAS)?,
                false => {
                    self.save_encoded(REPLICAS, &part.key, &gap, &excerpt(contents.clone(), &gap)?)?
                }
            }
            kept.push(part.clone().holding(gap));
        }
        Ok(())
    }
}
