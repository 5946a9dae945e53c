//! Models from practice, as transition tables.

use std::fmt::Write;

use crate::support::Desk;

pub const HEADER: &str = "idstatefrom,idaction,idstateto,probability,reward\n";

/// A queue of up to 29 with three speeds of service. It mixes slowly and has small action gaps.
pub fn queue() -> String {
    let mut table = HEADER.to_owned();
    for length in 0..30usize {
        for (speed, (up, down)) in
            [(0.28, 0.13), (0.21, 0.26), (0.14, 0.39)].into_iter().enumerate()
        {
            let reward = -(length as f64) / 30.0 - 0.02 * (speed as f64 + 1.0).powi(2);
            let moves = [
                (length.saturating_sub(1), down),
                (length, 1.0 - up - down),
                ((length + 1).min(29), up),
            ];
            for (next, probability) in moves {
                writeln!(table, "{length},{speed},{next},{probability},{reward}").unwrap();
            }
        }
    }
    table
}

/// A stock of up to 24 with orders of up to 6 and Poisson demand. Its chain is far from normal.
pub fn inventory() -> String {
    let demand = |units: i32| (1..=units).fold((-3f64).exp(), |p, k| p * 3.0 / f64::from(k));
    let mut table = HEADER.to_owned();
    for (stock, order) in
        (0..=24).flat_map(|stock| (0..=6.min(24 - stock)).map(move |order| (stock, order)))
    {
        let held = stock + order;
        let sold_out = (held..60).map(demand).sum();
        let sales: Vec<_> =
            (0..held).map(|sold| (sold, demand(sold))).chain([(held, sold_out)]).collect();
        let revenue: f64 = sales.iter().map(|&(sold, p)| 3.0 * f64::from(sold) * p).sum();
        let reward = revenue - 0.1 * f64::from(held) - f64::from(order + 2 * order.min(1));
        for (sold, probability) in sales {
            writeln!(table, "{stock},{order},{},{probability},{reward}", held - sold).unwrap();
        }
    }
    table
}

/// Pays 1 a step, and with this probability loses 1,000.
pub fn rare_loss(probability: f64) -> String {
    format!("{HEADER}0,0,0,{},1\n0,0,1,{probability},1\n1,0,0,1,-1000\n", 1.0 - probability)
}

/// A desk with `queue.csv` and `inventory.csv` on it.
pub fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("queue.csv", queue()).write("inventory.csv", inventory());
    desk
}
