//! The algorithms and sets that can be named.

use crate::learn::{ALGORITHMS, Algorithm};
use crate::sets::{KINDS, Kind};
use crate::{Error, Result};

/// What a sweep's `kind`s may be. The default has the built-in ones.
#[derive(Clone, Debug)]
pub struct Catalog {
    /// For `[[algorithms]]`.
    pub algorithms: Vec<Algorithm>,
    /// For `[[sets]]`.
    pub sets: Vec<Kind>,
}

impl Default for Catalog {
    fn default() -> Self {
        Self { algorithms: ALGORITHMS.to_vec(), sets: KINDS.to_vec() }
    }
}

impl Catalog {
    /// Refuses two entries of one name, whose results could not be told apart.
    pub(crate) fn check_names(&self) -> Result<()> {
        let algorithms = self.algorithms.iter().map(|own| ("algorithms", own.name));
        let all: Vec<_> =
            algorithms.chain(self.sets.iter().map(|own| ("sets", own.name))).collect();
        match all.iter().enumerate().find(|&(at, entry)| all[..at].contains(entry)) {
            None => Ok(()),
            Some((_, (what, name))) => Err(Error::Input(format!(
                "this program has two {what} named {name:?}; give yours another name"
            ))),
        }
    }
}
