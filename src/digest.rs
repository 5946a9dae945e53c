//! Fingerprints, which name results and seed their streams.

use sha2::{Digest as _, Sha256};

/// A SHA-256 of everything that a result depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The digest of a stream's contents.
    pub fn of_reader(mut reader: impl std::io::Read) -> std::io::Result<Self> {
        let mut hasher = Sha256::new();
        std::io::copy(&mut reader, &mut hasher)?;
        Ok(Self(hasher.finalize().into()))
    }

    /// This digest followed by `bytes`.
    #[must_use]
    pub fn with(self, bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::new().chain_update(self.0).chain_update(bytes).finalize().into())
    }

    /// This digest followed by `words`, in the same byte order on every machine.
    #[must_use]
    pub fn with_words(self, words: impl IntoIterator<Item = u64>) -> Self {
        let mut hasher = Sha256::new().chain_update(self.0);
        for word in words {
            hasher.update(word.to_le_bytes());
        }
        Self(hasher.finalize().into())
    }

    /// This digest followed by the bits of `numbers`.
    #[must_use]
    pub fn with_numbers(self, numbers: &[f64]) -> Self {
        self.with_words(numbers.iter().map(|number| number.to_bits()))
    }

    /// The first twelve hexadecimal digits.
    pub fn short(self) -> String {
        self.0[..6].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Whether `text` could have come from [`Self::short`].
    pub(crate) fn is_short(text: &str) -> bool {
        text.len() == 12 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
    }
}
