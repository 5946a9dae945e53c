//! NumPy's `.npy` and `.npz` files, with any common element type read as numbers.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use ndarray::ArrayD;
use ndarray_npy::NpzReader;

use crate::error::FileContext;
use crate::{Error, Result};

/// Evaluates `$read` for each element type in turn. If none fits, the error is that of `f64`.
macro_rules! any_element_type {
    ($read:expr) => {{
        let mut array: std::result::Result<ArrayD<f64>, _> = $read;
        any_element_type!(array, $read, f32 i64 i32 i16 i8 u64 u32 u16 u8);
        if array.is_err() {
            array = $read.map(|flags: ArrayD<bool>| flags.mapv(f64::from)).or(array);
        }
        array
    }};
    ($array:ident, $read:expr, $($element:ty)*) => {$(
        if $array.is_err() {
            $array = $read.map(|other: ArrayD<$element>| other.mapv(|x| x as f64)).or($array);
        }
    )*};
}

/// The array in an `.npy` file.
pub fn read_npy(path: &Path) -> Result<ArrayD<f64>> {
    any_element_type!(ndarray_npy::read_npy(path)).reading(path)
}

/// An `.npz` file.
pub struct Archive<'a> {
    /// The names of the arrays not yet taken.
    pub unused: Vec<String>,
    path: &'a Path,
    reader: NpzReader<BufReader<File>>,
}

impl<'a> Archive<'a> {
    /// Opens it.
    pub fn open(path: &'a Path) -> Result<Self> {
        let mut reader =
            NpzReader::new(BufReader::new(File::open(path).reading(path)?)).reading(path)?;
        Ok(Self { unused: reader.names().reading(path)?, path, reader })
    }

    /// The array called `name`, in any letter case.
    pub fn take(&mut self, name: &str) -> Result<ArrayD<f64>> {
        let exact = self.unused.iter().position(|found| found == name);
        let Some(at) =
            exact.or_else(|| self.unused.iter().position(|own| own.eq_ignore_ascii_case(name)))
        else {
            let problem =
                format!("no array `{name}` among {:?}; save it with {name}=…", self.unused);
            return Err(Error::input(self.path.display(), problem));
        };
        let found = self.unused.remove(at);
        any_element_type!(self.reader.by_name(&found)).reading(self.path)
    }
}
