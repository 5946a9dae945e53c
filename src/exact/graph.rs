//! What can be said from which transitions are possible, without their probabilities.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::chain::Chain;
use crate::model::{Layout, Model, Policy, SparseRows};

/// The sets of states that reach one another and nothing else, along the `rows` that `policy` takes,
/// or with `None` along all.
pub(super) fn closed_classes(
    layout: &Layout,
    rows: &SparseRows,
    policy: Option<&Policy>,
) -> Vec<Vec<usize>> {
    let steps = layout.by_state().zip(0..).flat_map(|(own, state): (_, u32)| {
        let taken = own.filter(|&row| policy.is_none_or(|policy| policy.0[row] > 0.0));
        let possible = taken.flat_map(|row| rows.row(row).entries()).filter(|&(_, p)| p > 0.0);
        possible.map(move |(to, _)| (state, to as u32))
    });
    // Every state has an action, so every state appears in some step.
    closed_under(&DiGraph::from_edges(steps))
}

/// The states that `chain` returns to for ever.
pub(super) fn recurrent_states(chain: &Chain) -> Vec<usize> {
    let steps = (0..chain.states() as u32).flat_map(|state| {
        let exits = chain.exits(state as usize).next.iter().copied();
        exits.chain([state]).map(move |to| (state, to))
    });
    closed_under(&DiGraph::from_edges(steps)).concat()
}

fn closed_under(graph: &DiGraph<(), ()>) -> Vec<Vec<usize>> {
    let classes = kosaraju_scc(graph);
    let mut class_of = vec![0; graph.node_count()];
    for (class, members) in classes.iter().enumerate() {
        members.iter().for_each(|state| class_of[state.index()] = class);
    }
    let mut is_closed = vec![true; classes.len()];
    for step in graph.raw_edges() {
        let [from, to] = [step.source(), step.target()].map(|state| class_of[state.index()]);
        is_closed[from] &= from == to;
    }
    let closed = classes.into_iter().zip(is_closed).filter(|(_, is_closed)| *is_closed);
    closed.map(|(members, _)| members.into_iter().map(NodeIndex::index).collect()).collect()
}

/// The period of the chain of `policy`, which must be irreducible.
pub fn period(model: &Model, policy: &Policy) -> usize {
    let mut depth = vec![None; model.layout().states()];
    let mut queue = std::collections::VecDeque::from([(0, 0usize)]);
    let mut period = 0;
    depth[0] = Some(0);
    while let Some((state, own)) = queue.pop_front() {
        for row in model.layout().rows_of(state).filter(|&row| policy.0[row] > 0.0) {
            for (next, _) in model.transitions().row(row).entries() {
                let theirs = *depth[next].get_or_insert_with(|| {
                    queue.push_back((next, own + 1));
                    own + 1
                });
                let mut cycle = own + 1 - theirs;
                while cycle > 0 {
                    (period, cycle) = (cycle, period % cycle);
                }
            }
        }
    }
    period
}

/// Finds states that some policy never reaches. Each question takes one pass over the model.
pub struct Avoidance<'a> {
    model: &'a Model,
    /// Per state, the rows that can reach it, each with its own state.
    arrivals: Vec<Vec<(u32, u32)>>,
}

impl<'a> Avoidance<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut arrivals = vec![Vec::new(); model.layout().states()];
        for (rows, state) in model.layout().by_state().zip(0..) {
            for row in rows {
                let next = model.transitions().row(row).next;
                next.iter().for_each(|&to| arrivals[to as usize].push((row as u32, state)));
            }
        }
        Self { model, arrivals }
    }

    /// A state from which some policy avoids `target` for ever.
    pub fn escapee(&self, target: usize) -> Option<usize> {
        let layout = self.model.layout();
        // A state is doomed to reach the target once each of its actions can reach a doomed state.
        let mut safe_actions: Vec<_> = layout.by_state().map(|rows| rows.len()).collect();
        let mut is_unsafe = vec![false; layout.rows()];
        let mut doomed = vec![target];
        safe_actions[target] = 0;
        while let Some(state) = doomed.pop() {
            for &(row, from) in &self.arrivals[state] {
                let left = &mut safe_actions[from as usize];
                if *left > 0 && !std::mem::replace(&mut is_unsafe[row as usize], true) {
                    *left -= 1;
                    doomed.extend((*left == 0).then_some(from as usize));
                }
            }
        }
        safe_actions.iter().position(|&left| left > 0)
    }
}
