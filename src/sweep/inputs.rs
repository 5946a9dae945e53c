//! The files that a sweep names, and the copies that its results keep.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::digest::Digest;
use crate::error::FileContext;
use crate::input::{Settings, Value};
use crate::store::Attachment;
use crate::{Error, Result};

/// Finds files by the names that a sweep gives them, and remembers which were asked for.
#[derive(Debug)]
pub(super) struct Inputs {
    folder: PathBuf,
    /// The sweep's `[files]`: names that stand for other paths.
    redirects: BTreeMap<String, String>,
    used: Mutex<BTreeMap<String, PathBuf>>,
}

impl Inputs {
    pub fn new(sweep: &Path, redirects: Option<&Settings>) -> Result<Self> {
        let redirect = |value: &Value| Ok((value.key.to_string(), value.text()?.to_owned()));
        Ok(Self {
            folder: sweep.parent().unwrap_or(Path::new("")).to_owned(),
            redirects: redirects
                .into_iter()
                .flat_map(Settings::values)
                .map(redirect)
                .collect::<Result<_>>()?,
            used: Mutex::default(),
        })
    }

    pub fn find(&self, name: &str) -> PathBuf {
        let path = self.folder.join(self.redirects.get(name).map_or(name, String::as_str));
        crate::lock(&self.used).insert(name.to_owned(), path.clone());
        path
    }

    /// A recorded copy has its fingerprint in its path.
    fn check_intact(&self, given: &str, path: &Path, digest: Digest) -> Result<()> {
        let copy = self.redirects.get(given).and_then(|own| own.strip_prefix("files/"));
        match copy.and_then(|own| own.split_once('/')) {
            Some((written, _)) if Digest::is_short(written) && written != digest.short() => {
                let remedy = "run the original sweep into this folder, which repairs it";
                Err(Error::input(path.display(), format!("this copy is damaged; {remedy}")))
            }
            _ => Ok(()),
        }
    }

    /// A copy of each file used, and a sweep file that reads those copies.
    pub fn attachments(&self, name: &str, sweep: &str) -> Result<Vec<Attachment>> {
        let mut attachments = Vec::new();
        let mut redirects = toml::Table::new();
        for (given, original) in crate::lock(&self.used).clone() {
            let digest =
                std::fs::File::open(&original).and_then(Digest::of_reader).reading(&original)?;
            self.check_intact(&given, &original, digest)?;
            let file_name = original.file_name().unwrap_or_default().to_string_lossy();
            let name = format!("files/{}/{file_name}", digest.short());
            redirects.insert(given, name.as_str().into());
            attachments.push(Attachment::Copy { name, original, digest });
        }
        let mut rerun: toml::Table = sweep.parse().map_err(|cause| Error::input(name, cause))?;
        rerun.insert("name".into(), name.into());
        rerun.remove("files");
        rerun.extend((!redirects.is_empty()).then(|| ("files".into(), redirects.into())));
        attachments.push(Attachment::Text { name: "sweep.toml".into(), text: rerun.to_string() });
        Ok(attachments)
    }
}
