//! Which code makes an estimate, and roughly what that costs.

use super::divergence::{DivergenceMlmc, Reweighting};
use super::literal::Literal;
use super::narrow::{self, NarrowMlmc};
use super::one_sample::OneSample;
use super::paid::Paid;
use super::{Estimator, Levels, Rule, Sampling, Seeds, Source, wide};
use crate::model::{Model, SparseRows};
use crate::sets::{Ball, Divergence, Structure, Transport};
use crate::simd::LANES;

/// The code that carries out a rule. Each has the law of the literal one, and only the ball's
/// structure and the sizes choose between them.
#[derive(Clone, Copy)]
enum Kernel<'a> {
    OneSample(f64),
    Narrow(&'a dyn Transport, Levels),
    Wide(wide::Shape<'a>),
    Divergence(Divergence, Levels),
    Literal,
}

/// What a kernel is chosen by, of a model whose transitions are known.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sizes {
    rows: f64,
    /// The sum of the squares of the rows' widths.
    square_widths: f64,
}

impl Sizes {
    pub fn of(transitions: &SparseRows) -> Self {
        let squares = transitions.iter().map(|row| (row.next.len() as f64).powi(2));
        Self { rows: transitions.rows() as f64, square_widths: squares.sum() }
    }
}

impl<'a> Kernel<'a> {
    fn new(rule: Rule, ball: &'a dyn Ball, sizes: Option<Sizes>, has_next_rewards: bool) -> Self {
        match (ball.structure(), rule, sizes) {
            (Structure::Linear(share), Rule::Batch(1), Some(_)) => Self::OneSample(share),
            (Structure::Transport(transport), ..)
                if has_next_rewards && !transport.moves_all_to_lowest() =>
            {
                Self::Literal
            }
            (Structure::Transport(transport), Rule::Mlmc(levels), Some(sizes))
                if narrow::suits(sizes.square_widths / sizes.rows, transport) =>
            {
                Self::Narrow(transport, levels)
            }
            (Structure::Divergence(divergence), Rule::Mlmc(levels), Some(_)) => {
                Self::Divergence(divergence, levels)
            }
            (Structure::Transport(transport), Rule::Mlmc(levels), _) if has_next_rewards => {
                Self::Divergence(Divergence::TotalVariation(transport.budget()), levels)
            }
            _ if has_next_rewards => Self::Literal,
            (Structure::Linear(share), ..) => Self::Wide(wide::Shape::Linear(share)),
            (Structure::Transport(transport), ..) => Self::Wide(wide::Shape::Transport(transport)),
            _ => Self::Literal,
        }
    }
}

impl<'a> Sampling<'a> {
    /// An estimator for the replicas of `seeds`. Contamination never needs MLMC, and gets one
    /// sample in its place.
    pub fn estimator(mut self, seeds: Seeds) -> Box<dyn Estimator + 'a> {
        if matches!(self.rule, Rule::Mlmc(_)) && self.ball.structure().is_linear() {
            self.rule = Rule::Batch(1);
        }
        let table = if let Source::Table(table) = self.source { Some(table) } else { None };
        let paid = table.and_then(|own| own.by_transition.as_deref());
        let kernel = Kernel::new(self.rule, self.ball, table.map(|own| own.sizes), paid.is_some());
        let estimator: Box<dyn Estimator> = match (kernel, paid.map(|own| &own.simulator).or(table))
        {
            (Kernel::OneSample(share), Some(table)) => {
                Box::new(OneSample::new(table, share, self.cpu, seeds))
            }
            (Kernel::Narrow(transport, levels), Some(table)) => {
                Box::new(NarrowMlmc::new(table, transport, levels, self.cpu, seeds))
            }
            (Kernel::Divergence(divergence, levels), Some(table)) => {
                let ball = Reweighting::new(self.ball, divergence);
                Box::new(DivergenceMlmc::new(table, ball, levels, self.cpu, seeds))
            }
            (Kernel::Wide(shape), _) => return wide::estimator(self, shape, seeds),
            _ => return Box::new(Literal::new(self, seeds)),
        };
        match paid {
            Some(model) => Box::new(Paid::new(model, estimator, self)),
            None => estimator,
        }
    }
}

/// Rough needs of an estimator, for planning. They depend on sizes alone, not on the machine.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Needs {
    /// For one estimate in one replica.
    pub nanoseconds: f64,
    /// A generous bound for eight replicas, with their learner.
    pub bytes: u64,
    /// Whether eight replicas take no longer than one.
    pub is_in_step: bool,
}

impl Needs {
    /// For a learner that solves empirical models, where each solution counts as many estimates.
    pub fn of_solving(model: &Model, ball: &dyn Ball) -> Self {
        let rows = model.layout().rows();
        let entries = model.transitions().entries();
        let bytes = LANES * (64 * rows + 16 * entries) + 48 * entries;
        let has_shortcuts = ball.structure().is_polyhedral() && model.next_rewards().is_none();
        Self {
            nanoseconds: (5.0 + entries as f64 / rows as f64)
                * if has_shortcuts { 1.0 } else { 5.0 },
            bytes: bytes as u64,
            is_in_step: false,
        }
    }

    pub fn new(model: &Model, ball: &dyn Ball, rule: Rule) -> Self {
        let states = model.layout().states();
        let rows = model.layout().rows();
        let entries = model.transitions().entries();
        let width = entries as f64 / rows as f64;
        let most_moves = ball.structure().most_moves();
        let hulls = if most_moves > 1 { 1.5 } else { 1.0 };
        let apart = 400 * rows + 8 * 48 * states * most_moves.min(8);
        let is_paid = model.next_rewards().is_some();
        let kernel = Kernel::new(rule, ball, Some(Sizes::of(model.transitions())), is_paid);
        let (nanoseconds, bytes) = match (kernel, rule) {
            (Kernel::OneSample(_), _) => (0.5 + 0.05 * width.min(10.0), 64 * states),
            (Kernel::Narrow(..), _) => {
                (hulls * (5.0 + 1.3 * width), 128 * states * (most_moves + 1))
            }
            (Kernel::Wide(_), Rule::Mlmc(_)) => (hulls * 30.0, apart),
            (Kernel::Wide(_), Rule::Batch(size)) => (
                hulls * (20.0 + 3.0 * width) + (size as f64 / 4.0).min(100.0 * width),
                apart + 64 * entries,
            ),
            (Kernel::Divergence(divergence, _), _) => {
                let steps =
                    if matches!(divergence, Divergence::KullbackLeibler(_)) { 2.0 } else { 1.0 };
                (steps * (18.0 + 0.5 * width.min(64.0)), 400 * rows + 64 * states)
            }
            // A row with rewards of its own lists its own hulls.
            (Kernel::Literal, _) if is_paid && most_moves > 1 => {
                (600.0 + 40.0 * states as f64, apart)
            }
            (Kernel::Literal, _) => (300.0 + 10.0 * width, apart),
        };
        let nanoseconds = if is_paid { nanoseconds + 1.0 + 0.5 * width } else { nanoseconds };
        let bytes = if is_paid { bytes + 256 * entries } else { bytes };
        let is_in_step = matches!(kernel, Kernel::OneSample(_) | Kernel::Narrow(..));
        Self { nanoseconds, bytes: (bytes + 64 * (4 * rows + states)) as u64, is_in_step }
    }
}
