//! The likely cause of a verdict other than `consistent`, and its remedy.

use serde::{Deserialize, Serialize};

use super::verdict::LEAST_WINDOW;
use super::{Analysis, BAND, LEAST_REPLICAS, Point, THEORY, Verdict};
use crate::text::{counted, significant};

/// What is known about a run besides its errors. Results made elsewhere have none of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clues {
    /// The step's scale and offset, if the algorithm's step is scale / (t + offset).
    pub step: Option<(f64, f64)>,
    /// The spectral gap of the worst-case chain.
    pub spectral_gap: Option<f64>,
    /// The MLMC level in the longest run.
    pub max_level: Option<u32>,
    /// The size of the minibatch that stands in for MLMC.
    pub minibatch: Option<u64>,
    /// Whether the learner was told that there is no uncertainty.
    pub ignores_set: bool,
    /// The distance to the nearest kink, in standard deviations of one sample.
    pub kink_distance: Option<f64>,
    /// The critic's final batch, if it does not grow with the budget.
    pub fixed_batch: Option<u64>,
    /// The number of actor steps, if it does not grow with the budget.
    pub fixed_actor_steps: Option<u64>,
}

/// Why a verdict came out as it did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    /// The likely cause.
    pub cause: String,
    /// What to change.
    pub remedy: String,
}

fn because(cause: impl Into<String>, remedy: impl Into<String>) -> Diagnosis {
    Diagnosis { cause: cause.into(), remedy: remedy.into() }
}

/// Explains any verdict but `consistent`. `scores_policy` says that the metric is `policy_gap`.
pub fn diagnose(analysis: &Analysis, clues: &Clues, scores_policy: bool) -> Option<Diagnosis> {
    let slope = analysis.slope.value;
    Some(match analysis.verdict {
        Verdict::Consistent => return None,
        Verdict::Solved if scores_policy => because(
            "every replica found an optimal policy, so there is no slope to fit",
            "use a model with an action gap near every ε, such as gap-ladder:states=16",
        ),
        Verdict::Solved => because(
            "every replica reached the exact answer, so there is no slope to fit",
            "use a model whose transitions are random",
        ),
        Verdict::Faster => too_fast(clues, scores_policy),
        Verdict::Slower | Verdict::Floor => too_slow(analysis, clues),
        Verdict::Inconclusive => match lacking(analysis, clues) {
            Some(diagnosis) => diagnosis,
            None if slope.is_nan() => because(
                "the error is 0 somewhere in the window, but not in every replica at its end",
                "raise iterations until it is solved, or lower them to see the error fall",
            ),
            None if slope < THEORY => too_slow(analysis, clues),
            None => too_fast(clues, scores_policy),
        },
    })
}

/// Whether the run itself is too damaged or too small to give a verdict.
fn lacking(analysis: &Analysis, clues: &Clues) -> Option<Diagnosis> {
    let Analysis { replicas, diverged, slope, .. } = *analysis;
    if diverged > 0 {
        let cause = format!("{diverged} of {} diverged", counted(replicas, "replica"));
        return Some(overshoot(clues).map_or(
            because(
                &cause,
                "use smaller steps; in a table from elsewhere, an empty error counts as diverged",
            ),
            |steps| because(format!("{cause}, because {}", steps.cause), steps.remedy),
        ));
    }
    if analysis.points.iter().filter(|point| point.in_window).count() < LEAST_WINDOW {
        return Some(because("the fit window has under three checkpoints", "raise iterations"));
    }
    let too_few = |needed: f64| {
        let remedy = format!("raise replicas to about {}", significant(needed, 1));
        because(format!("too few replicas ({replicas}) to place the slope"), remedy)
    };
    // An interval's width falls as 1 / √replicas; twice the bare need leaves room for chance.
    let (reach, room) =
        ((slope.high - slope.low) / 2.0, ((slope.value - THEORY).abs() - BAND).abs());
    if replicas < LEAST_REPLICAS || (slope.value.is_finite() && !reach.is_finite()) {
        return Some(too_few((10.0 * replicas as f64).max(200.0)));
    }
    let is_inside = (slope.value - THEORY).abs() < BAND;
    let needed = 2.0 * replicas as f64 * (reach / room.max(BAND / 5.0)).powi(2);
    (reach > BAND / 2.0 || (is_inside && room > BAND / 5.0))
        .then(|| too_few(needed.max(2.0 * replicas as f64)))
}

fn overshoot(clues: &Clues) -> Option<Diagnosis> {
    let (scale, offset) = clues.step.filter(|(scale, offset)| scale > offset)?;
    let cause = format!("the first steps are above 1 (scale {scale}, offset {offset})");
    Some(because(cause, "make the offset at least the scale, or use step = \"auto\""))
}

fn too_fast(clues: &Clues, scores_policy: bool) -> Diagnosis {
    overshoot(clues).unwrap_or_else(|| match scores_policy {
        true => because(
            "once errors are below the model's action gaps, wrong actions vanish exponentially",
            "use a model with an action gap near every ε, such as gap-ladder:states=16",
        ),
        false => because(
            "the starting error is still fading in the window, and it fades faster than noise",
            "raise iterations until the local slopes settle",
        ),
    })
}

fn too_slow(analysis: &Analysis, clues: &Clues) -> Diagnosis {
    let budget = analysis.points.last().map_or(0.0, |point| point.budget);
    // The starting error fades as t^−(scale × gap), and noise as t^−½.
    let damping =
        clues.step.zip(clues.spectral_gap).map(|((scale, _), gap)| (scale, gap, scale * gap));
    let small_step = |limit: f64| {
        let (scale, gap, product) = damping.filter(|&(.., product)| product < limit)?;
        let [gap, product] = [gap, product].map(|number| significant(number, 2));
        let cause = format!(
            "the step scale {scale} is too small for the spectral gap {gap}: their product is \
             {product}, and it must be well above 0.5"
        );
        Some(because(cause, "use step = \"auto\", or a scale of at least 1 / gap"))
    };
    let truncation = clues.max_level.zip(clues.kink_distance).and_then(|(level, distance)| {
        let samples = libm::exp2(f64::from(level + 1));
        (samples < budget && distance * samples.sqrt() < 3.0).then(|| {
            let cause = format!("truncation bias: max_level = {level} is too low near a kink of σ");
            because(cause, "use max_level = \"auto\"; `slopewise mlmc` shows the bias by level")
        })
    });
    let fixed = |key: &str, value: Option<u64>| {
        let cause = format!("{key} stays at {} while the budget grows", value?);
        Some(because(cause, format!("leave {key} at its default")))
    };
    let has_grown =
        |first: &Point| analysis.points[analysis.points.len() - 1].error.value > first.error.value;
    let minibatch = clues.minibatch.zip(clues.kink_distance).and_then(|(size, distance)| {
        let cause = format!("minibatch bias: {size} samples are too few near a kink of σ");
        (distance * (size as f64).sqrt() < 3.0)
            .then(|| because(cause, "leave out minibatch, to use MLMC"))
    });
    let nominal = clues.ignores_set.then(|| {
        because(
            "the learner solves the nominal problem, not the robust one",
            "leave out robust = false",
        )
    });
    let likeliest = overshoot(clues)
        .filter(|_| has_grown(&analysis.points[0]))
        .or(nominal)
        .or(small_step(0.5))
        .or(minibatch)
        .or(truncation)
        .or_else(|| fixed("batch", clues.fixed_batch))
        .or_else(|| fixed("actor_steps", clues.fixed_actor_steps))
        .or_else(|| small_step(0.75));
    likeliest.unwrap_or_else(|| match clues.step {
        Some(_) => because(
            "the window comes before the final rate has set in",
            "raise iterations until the local slopes settle",
        ),
        None => because(
            "a bias, a step that shrinks too fast, or a run too short for the final rate",
            "run longer: a bias makes the local slopes steepen, and a small step keeps them level",
        ),
    })
}
