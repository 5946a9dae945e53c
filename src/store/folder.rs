//! Where things are in a results folder, and how they are read and written.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::part::entries;
use super::{CellRecord, FORMAT, Frame, Manifest, Measurements, Part, Template, migrate};
use crate::error::FileContext;
use crate::{Error, Result};

pub(super) const REPLICAS: &str = "replicas";
pub(super) const RECORD: &str = "record";
pub(super) const MANIFEST: &str = "record/manifest.json";
pub(super) const PROFILE: &str = "record/profile.json";
/// Locks, and files that are not yet whole.
pub(super) const WORK: &str = ".work";

/// A results folder, which need not exist yet.
#[derive(Clone, Debug)]
pub struct Folder {
    root: PathBuf,
}

impl Folder {
    /// The folder at `root`.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// Its path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The sweep it holds.
    pub fn manifest(&self) -> Result<Manifest> {
        self.manifest_if_any()?.ok_or_else(|| {
            let problem =
                format!("no results here ({MANIFEST} is missing); `slopewise run` makes them");
            Error::input(self.root.display(), problem)
        })
    }

    /// The sweep it holds, if it holds one.
    pub fn manifest_if_any(&self) -> Result<Option<Manifest>> {
        self.record(MANIFEST)
    }

    /// The MLMC profile it holds, if it holds one.
    pub fn profile<P: DeserializeOwned>(&self) -> Result<Option<P>> {
        self.record(PROFILE)
    }

    fn record<R: DeserializeOwned>(&self, name: &str) -> Result<Option<R>> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let path = self.root.join(name);
        if !path.exists() {
            return Ok(None);
        }
        let text = fs::read(&path).reading(&path)?;
        let damaged = |cause| {
            let remedy = "remove it and repeat the command that made it, which keeps every row";
            Error::Input(format!("{} is damaged ({cause}); {remedy}", path.display()))
        };
        let Header { format } = serde_json::from_slice(&text).map_err(damaged)?;
        if !(1..=FORMAT).contains(&format) {
            let problem = format!(
                "results format {format}, but this slopewise reads 1 to {FORMAT}; upgrade it"
            );
            return Err(Error::input(path.display(), problem));
        }
        let mut record = serde_json::from_slice(&text).map_err(damaged)?;
        if format == 1 && name == MANIFEST {
            migrate::from_format_1(&mut record);
        }
        serde_json::from_value(record).map(Some).map_err(damaged)
    }

    /// The files under `replicas/` by cell key, each cell's in order of replica.
    pub fn parts(&self) -> Result<HashMap<String, Vec<Part>>> {
        let mut by_key = HashMap::<_, Vec<_>>::new();
        for part in entries(&self.root.join(REPLICAS))?.into_iter().filter_map(Part::at) {
            by_key.entry(part.key.clone()).or_default().push(part);
        }
        by_key.values_mut().for_each(|parts| parts.sort_by_key(|part| part.replicas.start));
        Ok(by_key)
    }

    /// The measurements in one of a cell's files.
    pub fn load(&self, cell: &CellRecord, part: &Part) -> Result<Measurements> {
        let contents = part.read_if_intact()?.ok_or_else(|| part.damaged())?;
        let all = Measurements::decode(part.replicas.clone(), contents).reading(&part.path)?;
        let expected = part.replicas.clone().count() * cell.budgets.len() * cell.metrics.len();
        if all.errors.len() == expected { Ok(all) } else { Err(part.damaged()) }
    }

    /// Stores the rows of some finished replicas.
    pub fn save(&self, key: &str, template: &Template, measurements: Measurements) -> Result<()> {
        let replicas = measurements.replicas.clone();
        self.save_encoded(key, &replicas, &template.encode(measurements)?)
    }

    pub(super) fn save_encoded(&self, key: &str, replicas: &Range<u64>, file: &[u8]) -> Result<()> {
        self.write(Path::new(REPLICAS).join(Part::file_name(key, replicas, file)), file)
    }

    /// Writes each table to `NAME.parquet`.
    pub fn write_tables(&self, tables: Vec<(&str, Frame)>) -> Result<()> {
        tables.iter().try_for_each(|(name, frame)| {
            self.write(format!("{name}.parquet"), &frame.to_parquet()?)
        })
    }

    /// Writes each figure into `figures/`.
    pub fn write_figures(&self, figures: Vec<(String, &str)>) -> Result<()> {
        figures
            .par_iter()
            .try_for_each(|(name, svg)| self.write(Path::new("figures").join(name), svg.as_bytes()))
    }

    /// Puts a whole file at `name`, which is relative to the folder.
    pub fn write(&self, name: impl AsRef<Path>, contents: &[u8]) -> Result<()> {
        self.write_with(name, |file| file.write_all(contents))
    }

    pub(super) fn write_with(
        &self,
        name: impl AsRef<Path>,
        fill: impl FnOnce(&mut File) -> std::io::Result<()>,
    ) -> Result<()> {
        let (path, work) = (self.root.join(name), self.root.join(WORK));
        let write = || {
            fs::create_dir_all(&work)?;
            fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
            // Made by `File` and not by `tempfile`, so that others may read it as the umask allows.
            let mut draft =
                tempfile::Builder::new().make_in(&work, |path| File::create_new(path))?;
            fill(draft.as_file_mut())?;
            draft.as_file().sync_all()?;
            draft.persist(&path).map_err(|failed| failed.error)
        };
        write().map(drop).writing(&path)
    }
}
