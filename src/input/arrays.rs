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
        array
    }};
    ($array:ident, $read:expr, $($element:ty)*) => {$(
        if $array.is_err() {
            $array = $read.map(|other: ArrayD<$element>| other.mapv(|x| x as f64)).or($array);
        }
    )*};
}

pub(super) fn read_npy(path: &Path) -> Result<ArrayD<f64>> {
    any_element_type!(ndarray_npy::read_npy(path)).reading(path)
}

/// The array called `name`, in any letter case, from an `.npz` archive.
pub fn read_npz(path: &Path, name: &str) -> Result<ArrayD<f64>> {
    let file = BufReader::new(File::open(path).reading(path)?);
    let mut archive = NpzReader::new(file).reading(path)?;
    let names = archive.names().reading(path)?;
    let exact = names.iter().find(|found| *found == name);
    let Some(found) = exact.or_else(|| names.iter().find(|n| n.eq_ignore_ascii_case(name))) else {
        let problem = format!("no array `{name}` among {names:?}; save it with {name}=…");
        return Err(Error::input(path.display(), problem));
    };
    any_element_type!(archive.by_name(found)).reading(path)
}
