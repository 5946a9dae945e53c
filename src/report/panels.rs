//! Deals fits into figures, and names each figure and each series by what sets it apart.

use super::Chart;
use crate::fit::{Fit, rivals};

/// A few fits that belong in one figure.
pub(super) struct Panel<'a> {
    pub title: String,
    pub members: Vec<(String, &'a Fit)>,
}

/// What can be said of a fit: its model, set, algorithm and variant.
fn traits(fit: &Fit) -> [String; 4] {
    let Some(record) = &fit.record else {
        return [fit.cell.clone(), String::new(), String::new(), String::new()];
    };
    [
        record.model.clone(),
        record.set_and_objective(),
        record.algorithm.clone(),
        fit.variant.clone(),
    ]
}

/// A figure per model and algorithm, unless that leaves figures nearly empty, as it does when the
/// models are the axis.
pub(super) fn by_model(fits: &[Fit]) -> Vec<Panel<'_>> {
    let usual = deal(fits, |[model, _, algorithm, _]| vec![model, algorithm]);
    let other = deal(fits, |[_, set, algorithm, _]| vec![set, algorithm]);
    if 2 * usual.len() > fits.len() && other.len() < usual.len() { other } else { usual }
}

/// A figure per model and set on which several methods ran.
pub(super) fn by_problem(fits: &[Fit]) -> Vec<Panel<'_>> {
    rivals(fits, false)
        .iter()
        .flat_map(|group| split(&group.iter().map(|&at| &fits[at]).collect::<Vec<_>>()))
        .collect()
}

fn deal(fits: &[Fit], key: impl Fn([String; 4]) -> Vec<String>) -> Vec<Panel<'_>> {
    let mut groups = indexmap::IndexMap::<_, Vec<_>>::new();
    fits.iter()
        .for_each(|fit| groups.entry((&fit.metric, key(traits(fit)))).or_default().push(fit));
    groups.values().flat_map(|group| split(group)).collect()
}

/// As few figures as can hold `fits`, evenly filled.
fn split<'a>(fits: &[&'a Fit]) -> Vec<Panel<'a>> {
    fits.chunks(fits.len().div_ceil(fits.len().div_ceil(Chart::MOST_SERIES))).map(panel).collect()
}

fn panel<'a>(fits: &[&'a Fit]) -> Panel<'a> {
    let all: Vec<_> = fits.iter().map(|fit| traits(fit)).collect();
    let is_shared = |at: usize| all.iter().all(|own| own[at] == all[0][at]);
    let words = |own: &[String; 4], shared: bool| {
        let chosen = (0..4).filter(|&at| is_shared(at) == shared && !own[at].is_empty());
        chosen.map(|at| own[at].as_str()).collect::<Vec<_>>().join(", ")
    };
    let member = |(own, &fit): (_, &&'a Fit)| {
        let is_tuned = fit.record.as_ref().is_some_and(|record| record.theory.step_tuned);
        (
            format!("{}{}", words(own, false), if is_tuned { " (tuned step)" } else { "" })
                .trim()
                .to_owned(),
            fit,
        )
    };
    Panel { title: words(&all[0], true), members: all.iter().zip(fits).map(member).collect() }
}
