//! `fit` and `report`.

use super::{Console, args, print, print_json, render};
use crate::fit::{Columns, Fits, Options, Summary};
use crate::input::TableSource;
use crate::store::Folder;
use crate::{Result, jobs};

pub fn fit(arguments: &args::Fit, console: &Console) -> Result<()> {
    let options = Options::new(&arguments.epsilons, arguments.quantile)?;
    let columns = Columns {
        replica: arguments.replica.clone(),
        samples: arguments.samples.clone(),
        error: arguments.error.clone(),
    };
    let sources: Vec<_> = arguments.results.iter().map(|path| TableSource::File(path)).collect();
    let fits = jobs::fit(&sources, &columns, &options, console)?;
    if arguments.json {
        print_json(&fits.rows())?
    } else {
        show(&fits)?
    }
    // Partial fits are shown, but a script must not take them for the sweep's.
    fits.require_complete()
}

pub fn report(folder: &Folder, console: &Console) -> Result<()> {
    show(&jobs::rebuild_report(folder, console)?)
}

pub fn show(fits: &Fits) -> Result<()> {
    if fits.fits.is_empty() { Ok(()) } else { print(render(&Summary::of(fits).into_passages())) }
}
