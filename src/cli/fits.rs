//! `fit`, and the fits on the terminal.

use super::table::{self, printable};
use super::{Console, args, print, print_json};
use crate::fit::{Fits, Options, Summary};
use crate::store::Folder;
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

/// Partial fits are shown, but a script must not take them for the sweep's.
pub fn require_complete(fits: &Fits) -> Result<()> {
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
    print(format_args!("{}\n\n{}", printable(&shared), table::render(&verdicts)))?;
    if !remarks.is_empty() {
        print(format_args!(
            "\n{}",
            remarks.iter().map(|remark| printable(remark)).collect::<Vec<_>>().join("\n")
        ))?;
    }
    if !scalings.rows.is_empty() {
        print(format_args!("\nconstant ∝ axis^exponent\n\n{}", table::render(&scalings)))?;
    }
    Ok(())
}
