//! The one error type, split by whose fault it is.

use std::fmt::Display;
use std::path::Path;

/// Why a job did not finish.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Bad input. The message names the place, the value and the remedy.
    #[error("{0}")]
    Input(String),
    /// Anything else that went wrong, such as a full disk.
    #[error("{0}")]
    Failure(String),
    /// The caller asked the job to stop.
    #[error("interrupted")]
    Interrupted,
}

/// A result whose error is an [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Bad input at `place`, which is a file, a line or an option.
    pub fn input(place: impl Display, problem: impl Display) -> Self {
        Self::Input(format!("{place}: {problem}"))
    }

    /// The same error, with `place` in front of its message.
    #[must_use]
    pub fn within(self, place: impl Display) -> Self {
        match self {
            Self::Input(problem) => Self::input(place, problem),
            Self::Failure(problem) => Self::Failure(format!("{place}: {problem}")),
            Self::Interrupted => self,
        }
    }
}

/// Names the file behind a library's error.
pub(crate) trait FileContext<T> {
    /// A file that cannot be read is bad input.
    fn reading(self, path: &Path) -> Result<T>;
    /// A file that cannot be written is a failure.
    fn writing(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> FileContext<T> for std::result::Result<T, E> {
    fn reading(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Input(format!("cannot read {}: {cause}", path.display())))
    }

    fn writing(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Failure(format!("cannot write {}: {cause}", path.display())))
    }
}
