//! Where things are in a results folder, and how they are read and written.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::claim::is_abandoned;
use super::part::entries;
use super::{CellRecord, FORMAT, Frame, Lease, Manifest, Measurements, Part, Template, migrate};
use crate::error::FileContext;
use crate::{Error, Result};

pub(super) const REPLICAS: &str = "replicas";
pub(super) const ARCHIVED_ROWS: &str = "archive/replicas";
pub(super) const RECORD: &str = "record";
pub(super) const MANIFEST: &str = "record/manifest.json";
pub(super) const PROFILE: &str = "record/profile.json";
pub(super) const FIGURES: &str = "figures";
/// Claims, and drafts: files that are not yet whole.
const WORK: &str = ".work";
const DRAFT: &str = "slopewise-draft-";
/// What `fsync` answers where the file system has none, as on an SMB share.
const NO_FSYNC: [i32; 5] =
    [libc::ENOTSUP, libc::EOPNOTSUPP, libc::ENOSYS, libc::EINVAL, libc::ENOTTY];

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

    pub(super) fn work(&self) -> PathBuf {
        self.root.join(WORK)
    }

    /// The sweep it holds.
    pub fn manifest(&self) -> Result<Manifest> {
        self.manifest_if_any()?.ok_or_else(|| {
            let problem = format!(
                "no results here ({MANIFEST} is missing); `slopewise run` makes them. To fit \
                 another program's logs, name the files"
            );
            Error::input(self.root.display(), problem)
        })
    }

    /// The sweep it holds, if it holds one.
    pub fn manifest_if_any(&self) -> Result<Option<Manifest>> {
        self.record(MANIFEST)
    }

    /// The same for a run, which writes a damaged manifest anew.
    pub fn manifest_if_sound(&self) -> Result<Option<Manifest>> {
        match self.parse(MANIFEST)? {
            Some(Err(cause)) if !self.is_own() => Err(self.damaged(MANIFEST, &cause)),
            parsed => Ok(parsed.and_then(serde_json::Result::ok)),
        }
    }

    /// The MLMC profile it holds, if it holds one.
    pub fn profile<P: DeserializeOwned>(&self) -> Result<Option<P>> {
        self.record(PROFILE)
    }

    fn record<R: DeserializeOwned>(&self, name: &str) -> Result<Option<R>> {
        self.parse(name)?.transpose().map_err(|cause| self.damaged(name, &cause))
    }

    fn damaged(&self, name: &str, cause: &serde_json::Error) -> Error {
        let remedy = match name == MANIFEST && self.is_own() {
            true => "run its sweep again, which keeps every row",
            false => "remove it and repeat the command that made it, which keeps every row",
        };
        Error::Input(format!("{} is damaged ({cause}); {remedy}", self.root.join(name).display()))
    }

    /// `None` if there is no such record. The inner error says that it is damaged.
    fn parse<R: DeserializeOwned>(&self, name: &str) -> Result<Option<serde_json::Result<R>>> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let path = self.root.join(name);
        if !path.exists() {
            return Ok(None);
        }
        let text = fs::read(&path).reading(&path)?;
        let format = match serde_json::from_slice(&text) {
            Ok(Header { format }) => format,
            Err(cause) => return Ok(Some(Err(cause))),
        };
        if !(1..=FORMAT).contains(&format) {
            let problem = format!(
                "results format {format}, but this slopewise reads 1 to {FORMAT}; upgrade it"
            );
            return Err(Error::input(path.display(), problem));
        }
        Ok(Some(serde_json::from_slice(&text).and_then(|mut record| {
            if name == MANIFEST {
                migrate::update(&mut record, format);
            }
            serde_json::from_value(record)
        })))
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

    /// Stores the rows of some finished replicas. If the `lease` is lost, they go to the archive,
    /// where their sweep will find them, and that is an error.
    pub fn save(
        &self,
        lease: &Lease,
        key: &str,
        template: &Template,
        measurements: Measurements,
    ) -> Result<()> {
        let replicas = measurements.replicas.clone();
        let held = lease.check();
        let shelf = if held.is_ok() { REPLICAS } else { ARCHIVED_ROWS };
        self.save_encoded(shelf, key, &replicas, &template.encode(measurements)?).and(held)
    }

    pub(super) fn save_encoded(
        &self,
        shelf: &str,
        key: &str,
        replicas: &Range<u64>,
        file: &[u8],
    ) -> Result<()> {
        self.write(Path::new(shelf).join(Part::file_name(key, replicas, file)), file)
    }

    /// Writes each table to `NAME.parquet`.
    pub fn write_tables(&self, tables: Vec<(&str, Frame)>) -> Result<()> {
        tables.iter().try_for_each(|(name, frame)| {
            self.publish(&format!("{name}.parquet"), &frame.to_parquet()?)
        })
    }

    /// Writes each figure into `figures/`.
    pub fn write_figures(&self, figures: Vec<(String, &str)>) -> Result<()> {
        figures
            .par_iter()
            .try_for_each(|(name, svg)| self.write(Path::new(FIGURES).join(name), svg.as_bytes()))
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
        let path = self.root.join(name);
        let work = self.work();
        let write = || {
            fs::create_dir_all(&work)?;
            fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
            // Made by `File` and not by `tempfile`, so that others may read it as the umask allows.
            let mut draft = tempfile::Builder::new()
                .prefix(DRAFT)
                .make_in(&work, |path| File::create_new(path))?;
            fill(draft.as_file_mut())?;
            sync(draft.as_file())?;
            draft.persist(&path).map_err(|failed| failed.error)
        };
        write().map(drop).writing(&path)
    }

    /// Removes the drafts that killed runs left.
    pub(super) fn clear_drafts(&self) -> Result<()> {
        let is_draft = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(DRAFT))
        };
        for draft in entries(&self.work())?.into_iter().filter(is_draft) {
            if is_abandoned(&draft) {
                // One that stays only takes up room.
                fs::remove_file(draft).ok();
            }
        }
        Ok(())
    }
}

fn sync(file: &File) -> std::io::Result<()> {
    match file.sync_all() {
        Err(cause) if cause.raw_os_error().is_some_and(|code| NO_FSYNC.contains(&code)) => Ok(()),
        synced => synced,
    }
}
