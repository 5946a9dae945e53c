//! The files that `record/` keeps, so that a folder can be rerun on its own.

use std::fs::File;
use std::io::{BufWriter, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Folder;
use super::archive::DAMAGED;
use super::folder::RECORD;
use crate::digest::Digest;
use crate::input::TableSource;
use crate::model::{Model, Reading};
use crate::{Result, Watcher};

/// One such file. Names are relative to `record/`, and those of copies and models carry a
/// fingerprint.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Attachment {
    Text { name: String, text: String },
    Copy { name: String, original: PathBuf, digest: Digest },
    Model { name: String, model: Arc<Model> },
}

impl Attachment {
    fn is_stored_at(&self, path: &Path) -> bool {
        match self {
            Self::Text { text, .. } => std::fs::read_to_string(path).is_ok_and(|own| own == *text),
            Self::Copy { digest, .. } => {
                File::open(path).and_then(Digest::of_reader).is_ok_and(|own| own == *digest)
            }
            Self::Model { model, .. } => {
                Model::from_table("", TableSource::File(path), Reading::default())
                    .is_ok_and(|own| own.digest() == model.digest())
            }
        }
    }

    fn write(&self, file: &mut File) -> std::io::Result<()> {
        match self {
            Self::Text { text, .. } => std::io::Write::write_all(file, text.as_bytes()),
            Self::Copy { original, digest, .. } => {
                std::io::copy(&mut File::open(original)?, file)?;
                file.rewind()?;
                let changed = format!("{} changed after it was read", original.display());
                let is_same = Digest::of_reader(file)? == *digest;
                is_same.then_some(()).ok_or_else(|| std::io::Error::other(changed))
            }
            Self::Model { model, .. } => model.write_parquet(BufWriter::new(file)),
        }
    }
}

impl Folder {
    /// Writes an attachment, unless it is there and intact.
    pub(super) fn attach(&self, attachment: &Attachment, watcher: &dyn Watcher) -> Result<()> {
        let (Attachment::Text { name, .. }
        | Attachment::Copy { name, .. }
        | Attachment::Model { name, .. }) = attachment;
        let name = Path::new(RECORD).join(name);
        let path = self.root().join(&name);
        if attachment.is_stored_at(&path) {
            return Ok(());
        }
        if path.exists() && !matches!(attachment, Attachment::Text { .. }) {
            self.set_aside(&path, watcher)?;
        }
        self.write_with(name, |file| attachment.write(file))
    }

    /// Moves a damaged file out of the way of the one that will replace it.
    pub(super) fn set_aside(&self, path: &Path, watcher: &dyn Watcher) -> Result<()> {
        watcher.note(&format!("{} is damaged; making it anew", path.display()));
        self.shelve(path, DAMAGED)
    }
}
