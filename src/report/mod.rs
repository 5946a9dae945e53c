//! Figures and pages, made from stored results alone.

mod chart;
mod export;
mod growth;
mod page;
mod panels;
mod profile;
mod sweep;

pub use chart::{Axis, Chart, Mark, Series};

use crate::fit::Fits;
use crate::profile::Profile;
use crate::store::Folder;
use crate::{Result, fit::Summary};

/// Writes a sweep's fits, `report.html`, `figures/*.svg`, `verdicts.csv` and `verdicts.tex`.
pub(crate) fn write_sweep(fits: &Fits, folder: &Folder) -> Result<()> {
    let summary = Summary::of(fits);
    fits.save(folder)?;
    folder.publish("verdicts.csv", &export::csv(&fits.rows())?)?;
    folder.publish("verdicts.tex", export::latex(&summary).as_bytes())?;
    sweep::page(fits, summary).write(folder)
}

/// Writes a profile's `report.html` and `figures/*.svg`.
pub(crate) fn write_profile(profile: &Profile, folder: &Folder) -> Result<()> {
    profile::page(profile).write(folder)
}
