//! `fit` and `report`, and the fits on the terminal.

use super::{Console, args, print, print_json, table};
use crate::fit::{Fits, Options, Summary};
use crate::report::{write_profile, write_sweep};
use crate::store::Folder;
use crate::text::Passage;
use crate::{Error, Result, Watcher};

/// The most cells that are listed as incomplete.
const MOST_LISTED: usize = 20;

pub fn fit(arguments: &args::Fit, console: &Console) -> Result<()> {
    let options = Options::new(&arguments.epsilons, arguments.quantile)?;
    let fits = if arguments.results.is_dir() {
        let folder = Folder::new(&arguments.results);
        let fits = Fits::of_folder_with(&folder, &options)?;
        if options == Options::default() && fits.missing.is_empty() {
            // Someone else's results can be read where they cannot be written.
            fits.save(&folder)
                .unwrap_or_else(|error| console.note(&format!("the fits are not stored: {error}")));
        }
        fits
    } else {
        Fits::of_table(&arguments.results, &options)?
    };
    if arguments.json {
        print_json(&fits.rows())?
    } else {
        show(&fits)?
    }
    require_complete(&fits)
}

pub fn report(folder: &Folder, console: &Console) -> Result<()> {
    if let Some(profile) = folder.profile()? {
        write_profile(&profile, folder)?;
    } else {
        let fits = Fits::of_folder(folder)?;
        require_complete(&fits)?;
        write_sweep(&fits, folder)?;
        show(&fits)?;
    }
    console.note(&format!("the report is {}", folder.root().join("report.html").display()));
    Ok(())
}

/// Partial fits are shown, but a script must not take them for the sweep's.
fn require_complete(fits: &Fits) -> Result<()> {
    if fits.missing.is_empty() {
        return Ok(());
    }
    let mut lines = fits.missing[..fits.missing.len().min(MOST_LISTED)].to_vec();
    lines.extend(
        (fits.missing.len() > MOST_LISTED)
            .then(|| format!("and {} more", fits.missing.len() - MOST_LISTED)),
    );
    Err(Error::Failure(format!(
        "the results are incomplete:\n{}\nRun the sweep again, or copy its other shards in",
        lines.join("\n")
    )))
}

pub fn show(fits: &Fits) -> Result<()> {
    if fits.fits.is_empty() {
        return Ok(());
    }
    let Summary { shared, verdicts, remarks, scalings } = Summary::of(fits);
    let growth = "constant ∝ axis^exponent".to_owned();
    let passages = [
        Passage { heading: shared, grid: verdicts, remarks },
        Passage { heading: growth, grid: scalings, remarks: Vec::new() },
    ];
    let shown = passages.iter().filter(|passage| !passage.grid.rows.is_empty());
    print(shown.map(table::passage).collect::<Vec<_>>().join("\n\n"))
}
