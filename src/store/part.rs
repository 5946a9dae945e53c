//! One file of rows. Its name says what it holds and carries its checksum.

use std::ops::Range;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::digest::Digest;
use crate::error::FileContext;
use crate::{Error, Result};

/// A file named `KEY-FIRST-LAST-CHECKSUM.parquet`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// Where it is.
    pub path: PathBuf,
    /// The key of its cell.
    pub key: String,
    /// The replicas it holds.
    pub replicas: Range<u64>,
    checksum: String,
}

impl Part {
    pub(super) fn file_name(key: &str, replicas: &Range<u64>, contents: &[u8]) -> String {
        let first = replicas.start;
        let last = replicas.end - 1;
        format!("{key}-{first:07}-{last:07}-{}.parquet", checksum(contents))
    }

    /// The part at `path`, if the name is one.
    pub(super) fn at(path: PathBuf) -> Option<Self> {
        let name = path.file_name()?.to_str()?.strip_suffix(".parquet")?;
        let [key, first, last, checksum] = name.split('-').collect::<Vec<_>>()[..] else {
            return None;
        };
        let replicas = first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?;
        let is_own = Digest::is_short(key) && Digest::is_short(checksum) && !replicas.is_empty();
        let key = key.to_owned();
        let checksum = checksum.to_owned();
        is_own.then_some(Self { path, key, replicas, checksum })
    }

    /// The same part, counted as holding only `replicas`.
    pub(super) fn holding(self, replicas: Range<u64>) -> Self {
        Self { replicas, ..self }
    }

    /// Its bytes, or `None` if they are not those that were written.
    pub(super) fn read_if_intact(&self) -> Result<Option<Bytes>> {
        let contents = std::fs::read(&self.path).reading(&self.path)?;
        Ok((checksum(&contents) == self.checksum).then(|| contents.into()))
    }

    pub(super) fn damaged(&self) -> Error {
        let path = self.path.display();
        Error::Input(format!("{path} is damaged; `slopewise run` on its sweep will recompute it"))
    }
}

fn checksum(contents: &[u8]) -> String {
    Digest::default().with(contents).short()
}

/// The entries of a folder, sorted. A folder that does not exist has none.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let listing = std::fs::read_dir(folder).reading(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = listing.collect::<std::io::Result<Vec<_>>>().reading(folder)?;
    paths.sort();
    Ok(paths)
}

/// The runs of `wanted` replicas that none of `parts` holds.
pub fn missing<'a>(
    wanted: Range<u64>,
    parts: impl IntoIterator<Item = &'a Part>,
) -> Vec<Range<u64>> {
    let mut held: Vec<_> = parts.into_iter().map(|part| part.replicas.clone()).collect();
    held.sort_by_key(|range| range.start);
    let mut gaps = Vec::new();
    let mut next = wanted.start;
    for range in held.into_iter().chain(std::iter::once(wanted.end..wanted.end)) {
        gaps.extend(Some(next..range.start.min(wanted.end)).filter(|gap| !gap.is_empty()));
        next = next.max(range.end);
    }
    gaps
}
