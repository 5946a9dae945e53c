//! How many times more samples one algorithm needs than another, on one model and set.

use indexmap::IndexMap;

use super::Fit;
use crate::stats::{Complexity, Interval};

/// Settings that make one algorithm into a different method.
const METHOD_KEYS: [&str; 3] = ["algorithm", "minibatch", "robust"];

/// N(ε) of one fit over N(ε) of another, at one ε that the second reached.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    /// The position of the first in [`Fits::fits`](super::Fits::fits).
    pub fit: usize,
    /// The position of the second: the first in the sweep of those with this model and set.
    pub baseline: usize,
    /// ε.
    pub epsilon: f64,
    /// The ratio, which is a lower bound if ε was not reached.
    pub ratio: Interval,
    /// Whether the first reached ε too.
    pub reached: bool,
}

/// The groups of fits with one model, set and metric in which more than one method ran. A critic
/// aims at its policy's Q and not at the optimum; `by_target` keeps those apart.
pub(crate) fn rivals(fits: &[Fit], by_target: bool) -> Vec<Vec<usize>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (at, (fit, record)) in
        fits.iter().enumerate().filter_map(|(at, fit)| Some((at, (fit, fit.record.as_ref()?))))
    {
        groups
            .entry((&record.problem, &fit.metric, record.policy.as_ref().filter(|_| by_target)))
            .or_default()
            .push(at);
    }
    let method = |at: usize| {
        fits[at].record.as_ref().map(|record| METHOD_KEYS.map(|key| record.settings.get(key)))
    };
    groups
        .into_values()
        .filter(|group| group.iter().any(|&at| method(at) != method(group[0])))
        .collect()
}

pub(super) fn compare(fits: &[Fit]) -> Vec<Comparison> {
    let mut all = Vec::new();
    for group in rivals(fits, true) {
        let baseline = group[0];
        let reached = fits[baseline]
            .analysis
            .complexity
            .iter()
            .filter(|own| own.reached && own.samples.value > 0.0);
        for &fit in &group[1..] {
            all.extend(reached.clone().map(|theirs| {
                let Complexity { epsilon, samples, reached } =
                    fits[fit].analysis.samples_needed(theirs.epsilon);
                Comparison { fit, baseline, epsilon, ratio: samples.over(theirs.samples), reached }
            }));
        }
    }
    all
}
