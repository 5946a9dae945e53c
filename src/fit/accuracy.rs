//! The ε at which a table gives N(ε) when none was asked for. Rows can be compared only at one ε.

use indexmap::IndexMap;

use super::Fit;
use crate::stats::Verdict;

/// Per fit, its ε. All fits of a metric share one, unless their models' errors are of such
/// different sizes that some would meet it from the start. Then each model and discount has its own.
pub(super) fn shared_epsilons(fits: &[Fit]) -> Vec<Option<f64>> {
    let mut epsilons = vec![None; fits.len()];
    for of_metric in groups(0..fits.len(), |at| &fits[at].metric) {
        let is_trivial = |epsilon: f64| {
            let has_larger =
                |&at: &usize| fits[at].analysis.points.iter().any(|own| own.error.value > epsilon);
            of_metric
                .iter()
                .filter(|&&at| least_reached(&fits[at]).is_some())
                .any(|at| !has_larger(at))
        };
        let is_split = choose(fits, &of_metric).is_some_and(is_trivial);
        let model = |at: usize| {
            fits[at]
                .record
                .as_ref()
                .filter(|_| is_split)
                .map(|own| (&own.model, own.discount.map(f64::to_bits)))
        };
        for group in groups(of_metric.iter().copied(), model) {
            let epsilon = choose(fits, &group);
            group.into_iter().for_each(|at| epsilons[at] = epsilon);
        }
    }
    epsilons
}

/// The least ε that every settled curve reached, or if there is none that every curve did.
fn choose(fits: &[Fit], group: &[usize]) -> Option<f64> {
    let largest = |is_counted: fn(Verdict) -> bool| {
        let counted =
            group.iter().map(|&at| &fits[at]).filter(|fit| is_counted(fit.analysis.verdict));
        counted.filter_map(least_reached).reduce(f64::max)
    };
    largest(|verdict| !matches!(verdict, Verdict::Floor | Verdict::Unsettled))
        .or_else(|| largest(|_| true))
}

/// The least tabulated ε that it reached, with a bounded interval if any has one.
fn least_reached(fit: &Fit) -> Option<f64> {
    let mut reached = fit.analysis.complexity.iter().filter(|own| own.reached);
    let bounded = reached.clone().rfind(|own| own.samples.high.is_finite());
    bounded.or(reached.next_back()).map(|own| own.epsilon)
}

fn groups<K: Eq + std::hash::Hash>(
    members: impl Iterator<Item = usize>,
    key: impl Fn(usize) -> K,
) -> Vec<Vec<usize>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    members.for_each(|at| groups.entry(key(at)).or_default().push(at));
    groups.into_values().collect()
}
