//! `fit` and `report`.

use super::{Console, args, print, print_json, render};
use crate::fit::{Columns, Fits, Options, Summary};
use crate::input::TableSource;
use crate::store::Folder;
use crate::{Result, jobs};

pub fn fit(arguments: &args::Fit, console: &Console) -> Result<()> {
    let options = Options::new(&arguments.epsilons, arguments.quantile)?;
    let formulas: Vec<_> = arguments.bounds.iter().flat_map(|list| split_formulas(list)).collect();
    let options = options.with_bounds(&formulas)?;
    let columns = Columns {
        replica: arguments.replica.clone(),
        samples: arguments.samples.clone(),
        error: arguments.error.clone(),
    };
    let sources: Vec<_> = arguments.results.iter().map(|path| TableSource::File(path)).collect();
    let fits = jobs::fit(&sources, &columns, &options, console)?;
    if arguments.json {
        print_json(&if options.has_bounds() { fits.bound_rows() } else { fits.rows() })?
    } else {
        show(&fits)?
    }
    // Partial fits are shown, but a script must not take them for the sweep's.
    fits.require_complete()
}

/// Splits a list at the commas that lie outside brackets.
fn split_formulas(list: &str) -> Vec<String> {
    let mut depth = 0;
    let separates = |letter: char| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    };
    list.split(separates).map(str::to_owned).collect()
}

pub fn report(folder: &Folder, console: &Console) -> Result<()> {
    show(&jobs::rebuild_report(folder, console)?)
}

pub fn show(fits: &Fits) -> Result<()> {
    if fits.fits.is_empty() { Ok(()) } else { print(render(&Summary::of(fits).into_passages())) }
}
