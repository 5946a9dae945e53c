//! σ(V) against the oracle's values and against the linear programme that defines it.

use microlp::{ComparisonOp, OptimizationDirection, Problem};
use proptest::prelude::*;
use slopewise::model::{Distances, Row};
use slopewise::sets::{Adversary, Ball, Contamination, TotalVariation, Wasserstein};

use crate::support::{assert_close, ball_of, cases, number, numbers, seeded, wider_cases};

fn with_row<T>(p: &[f64], visit: impl FnOnce(Row) -> T) -> T {
    let (next, probability): (Vec<u32>, Vec<f64>) =
        (0..).zip(p.iter().copied()).filter(|&(_, p)| p > 0.0).unzip();
    visit(Row { next: &next, probability: &probability })
}

/// The least mean of `v` over all ways to carry `p` at a cost of at most `budget`.
fn transport(p: &[f64], v: &[f64], cost: impl Fn(usize, usize) -> f64, budget: f64) -> f64 {
    let mut problem = Problem::new(OptimizationDirection::Minimize);
    let mut spending = Vec::new();
    for (from, &mass) in p.iter().enumerate() {
        let flows: Vec<_> = v.iter().map(|&value| problem.add_var(value, (0.0, 1.0))).collect();
        spending.extend(flows.iter().enumerate().map(|(to, &flow)| (flow, cost(from, to))));
        problem.add_constraint(flows.iter().map(|&flow| (flow, 1.0)), ComparisonOp::Eq, mass);
    }
    problem.add_constraint(spending, ComparisonOp::Le, budget);
    problem.solve().unwrap().objective()
}

/// Checks σ, and that the worst row is a distribution that attains it.
fn check(ball: &dyn Ball, p: &[f64], v: &[f64], expected: f64, tolerance: f64) {
    let nature = Adversary::new(ball, v);
    let mut worst = vec![0.0; v.len()];
    with_row(p, |row| nature.around(row).worst(|state, mass| worst[state] += mass));
    let attained: f64 = worst.iter().zip(v).map(|(q, v)| q * v).sum();
    assert_close(&[with_row(p, |row| nature.support(row)), attained], &[expected; 2], tolerance);
    assert_close(&[worst.iter().sum()], &[1.0], 1e-12);
    assert!(worst.iter().all(|&mass| mass >= 0.0));
}

#[test]
fn every_oracle_case_to_1e_9() {
    for case in cases("support").iter().chain(wider_cases("support")) {
        let p = numbers(&case["p"]);
        let v = numbers(&case["v"]);
        check(&*ball_of(case, v.len()), &p, &v, number(&case["value"]), 1e-9);
    }
}

/// A row with zeros, values and distances. Coarse grids make ties and kinks common.
fn instance() -> impl Strategy<Value = (Vec<f64>, Vec<f64>, Vec<f64>)> {
    let grid = |most: i32, count| prop::collection::vec((0..=most).prop_map(f64::from), count);
    (1..12usize).prop_flat_map(move |n| (grid(4, n), grid(12, n), grid(6, n * n))).prop_map(
        |(mut p, v, mut d)| {
            p[0] += 1.0;
            let total: f64 = p.iter().sum();
            d.iter_mut().step_by(v.len() + 1).for_each(|own| *own = 0.0);
            (
                p.iter().map(|weight| weight / total).collect(),
                v.iter().map(|v| v / 3.0 - 2.0).collect(),
                d,
            )
        },
    )
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn contamination_is_its_formula((p, v, _) in instance(), tenths in 0..=10) {
        let radius = f64::from(tenths) / 10.0;
        let mean: f64 = p.iter().zip(&v).map(|(p, v)| p * v).sum();
        let least = v.iter().copied().fold(f64::MAX, f64::min);
        check(&Contamination { radius }, &p, &v, (1.0 - radius) * mean + radius * least, 1e-12);
    }

    #[test]
    fn total_variation_is_its_lp((p, v, _) in instance(), tenths in 0..=10) {
        let radius = f64::from(tenths) / 10.0;
        check(&TotalVariation { radius }, &p, &v, transport(&p, &v, |a, b| f64::from(a != b), radius), 1e-8);
    }

    #[test]
    fn wasserstein_on_a_line_is_its_lp((p, v, _) in instance(), radius in 0.0..3.0f64, order in 1.0..3.0f64) {
        let order = if order < 1.7 { 1.0 } else { order };
        let expected = transport(&p, &v, |a, b| (a.abs_diff(b) as f64).powf(order), radius.powf(order));
        check(&Wasserstein::on_line(radius, order, v.len()), &p, &v, expected, 1e-8);
    }

    /// The distances are asymmetric, break the triangle inequality and include zeros.
    #[test]
    fn wasserstein_with_any_distances_is_its_lp((p, v, d) in instance(), halves in 0..6, order in 1..=3) {
        let radius = f64::from(halves) / 2.0;
        let expected = transport(&p, &v, |a, b| d[a * v.len() + b].powi(order), radius.powi(order));
        let ball = Wasserstein::new(radius, order.into(), &Distances::new(v.len(), d).unwrap());
        check(&ball, &p, &v, expected, 1e-8);
    }
}

#[test]
fn a_huge_order_moves_everything_by_the_radius() {
    // At order ∞ all probability may move up to 1.5, so from state 3 to state 2 and no further.
    check(
        &Wasserstein::on_line(1.5, 5000.0, 4),
        &[0.0, 0.0, 0.0, 1.0],
        &[0.0, 1.0, 2.0, 3.0],
        2.0,
        1e-12,
    );
}

#[test]
fn a_kink_is_where_a_tail_mass_equals_the_radius() {
    let margin = |radius| {
        let ball = TotalVariation { radius };
        with_row(&[0.9, 0.1], |row| Adversary::new(&ball, &[0.0, 1.0]).around(row).margin())
    };
    assert!(margin(0.1).is_kink());
    // The tail mass 0.1 has standard deviation 0.3, and lies 0.03 from this radius.
    assert_close(&[margin(0.07).deviations], &[0.1], 1e-12);
}
