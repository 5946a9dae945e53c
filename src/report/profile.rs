//! The page for an MLMC profile.

use super::page::{Page, Section};
use super::{Axis, Chart, Series};
use crate::profile::{Budget, Level, Profile, Quantiles, Truncation};
use crate::stats::Interval;

pub(super) fn page(profile: &Profile) -> Page {
    let charts = [
        ("levels", by_level(profile)),
        ("truncation", by_truncation(profile)),
        ("choice", Vec::new()),
        ("cost", tails(profile)),
        ("mse", vec![at_equal_cost(profile)]),
        ("rows", Vec::new()),
    ];
    let section = |((id, charts), passage)| Section { id, passage, lead: String::new(), charts };
    let mut provenance = vec![
        ("max_level", profile.request.max_level.to_string()),
        ("estimates", profile.request.estimates.to_string()),
        ("seed", profile.request.seed.to_string()),
        ("run by", format!("slopewise {}", profile.version)),
    ];
    provenance.extend(
        (!profile.parameters.is_empty())
            .then(|| ("set", serde_json::json!(profile.parameters).to_string())),
    );
    provenance.extend(profile.notes.iter().map(|note| ("note", note.clone())));
    Page {
        title: format!("MLMC profile: {}", profile.title()),
        sections: charts.into_iter().zip(profile.summary()).map(section).collect(),
        provenance,
        sweep: None,
    }
}

fn exact<T>(label: &str, items: &[T], point: impl Fn(&T) -> (f64, f64)) -> Series {
    Series::line(label, items.iter().map(point).map(|(x, y)| (x, Interval::point(y))))
}

fn chart(profile: &Profile, what: &str, x: Axis, y: &str, series: Vec<Series>) -> Chart {
    Chart { title: format!("{what}: {}", profile.title()), x, y: Axis::log(y), series }
}

fn by_level(profile: &Profile) -> Vec<Chart> {
    let line = |label, y: fn(&Level) -> f64| {
        exact(label, &profile.levels, |own| (own.level.into(), y(own)))
    };
    let corrections = vec![line("|mean|", |own| -own.mean), line("variance", |own| own.variance)];
    let costs =
        vec![line("samples", |own| own.samples as f64), line("nanoseconds", |own| own.nanoseconds)];
    vec![
        chart(profile, "Correction", Axis::linear("level"), "correction Δ", corrections),
        chart(profile, "Cost", Axis::linear("level"), "cost of one estimate", costs),
    ]
}

fn by_truncation(profile: &Profile) -> Vec<Chart> {
    let all = &profile.truncations;
    let x = || Axis::linear("max_level");
    let line =
        |label, y: fn(&Truncation) -> f64| exact(label, all, |own| (own.max_level.into(), y(own)));
    let bound = |y: fn(&Truncation) -> Option<f64>| {
        Series::guide(
            "Lemma C.4's bound",
            all.iter().filter_map(|own| Some((own.max_level.into(), y(own)?))),
        )
    };
    // Off a kink the exact bias falls through hundreds of decades, which would flatten the rest.
    let visible = all.iter().filter(|own| own.bias > 1e-15 * all[0].bias);
    let bias = visible.map(|own| {
        (own.max_level.into(), Interval { value: own.bias, low: own.bias_low, high: own.bias_high })
    });
    let label = if all.last().is_some_and(|own| own.on_kink) { "MLMC (on a kink)" } else { "MLMC" };
    let biases = vec![
        Series::line(label, bias),
        line("minibatch of equal cost", |own| own.minibatch_bias),
        bound(|own| own.bias_bound),
    ];
    vec![
        chart(profile, "Bias", x(), "bias of σ", biases),
        chart(
            profile,
            "Variance",
            x(),
            "variance of one estimate",
            vec![line("MLMC", |own| own.variance), bound(|own| own.variance_bound)],
        ),
    ]
}

fn tails(profile: &Profile) -> Vec<Chart> {
    let line = |(name, all): &(&str, &Quantiles)| {
        exact(name, &all.tail, |&(cost, share)| (cost as f64, share))
    };
    let named = profile.cost.named();
    let y = "share that cost at least this";
    vec![
        chart(
            profile,
            "Tail of samples",
            Axis::log("samples"),
            y,
            named[..2].iter().map(line).collect(),
        ),
        chart(
            profile,
            "Tail of time",
            Axis::log("nanoseconds"),
            y,
            named[2..].iter().map(line).collect(),
        ),
    ]
}

fn at_equal_cost(profile: &Profile) -> Chart {
    let line = |label: &str, y: fn(&Budget) -> f64| {
        exact(label, &profile.budgets, |own| (own.samples as f64, y(own)))
    };
    let series = vec![
        line(
            &format!("mean of MLMC estimates at max_level {}", profile.request.max_level),
            |own| own.mlmc,
        ),
        line(&format!("mean of minibatches of {}", profile.expected_samples), |own| own.minibatch),
        line("one batch", |own| own.one_batch),
    ];
    chart(profile, "Equal cost", Axis::log("samples per row"), "mean squared error", series)
}
