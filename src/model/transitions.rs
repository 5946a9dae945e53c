//! The transition table of CRAAM and MDPs.jl: one record per state, action and next state.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int32Array, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use rayon::prelude::*;

use super::builder::{check_probability, check_reward, no_action};
use super::{MAX_STATES, Model, ModelBuilder, Names};
use crate::Result;
use crate::input::{Table, TableSource, Wanted};

const COLUMNS: [Wanted; 6] = [
    Wanted::numbers("idstatefrom"),
    Wanted::numbers("idaction"),
    Wanted::numbers("idstateto"),
    Wanted::numbers("probability"),
    Wanted::numbers("reward"),
    Wanted::numbers("idoutcome").optional(),
];

pub(super) const REWARD_NOTE: &str =
    "some rewards depend on the next state; each became its mean under the nominal row";

fn read(source: TableSource, name: &str) -> Result<Model> {
    let table = Table::read(source, &COLUMNS)?;
    let ((from, to), (action, checked)) = rayon::join(
        || rayon::join(|| ids(&table, "idstatefrom"), || ids(&table, "idstateto")),
        || rayon::join(|| ids(&table, "idaction"), || check_values(&table)),
    );
    let (from, to, action, ()) = (from?, to?, action?, checked?);
    let (probability, reward) = (table.numbers("probability"), table.numbers("reward"));
    let first_state = u32::from(!from.contains(&0) && !to.contains(&0));
    let states = count_states(&table, &from, &to, first_state)?;

    // Sorting by every key makes the sums below independent of the file's order.
    let mut records: Vec<u32> = (0..table.records() as u32).collect();
    let key = |&record: &u32| (from[record as usize], action[record as usize]);
    records.par_sort_by_key(|record| (key(record), to[*record as usize]));

    let mut builder =
        ModelBuilder::new(states).map_err(|error| error.within(source.name().display()))?;
    let (mut actions, mut rewards_vary) = (Vec::new(), false);
    for row in records.chunk_by(|a, b| key(a) == key(b)) {
        let (state, id) = key(&row[0]);
        let row = row.iter().map(|&record| record as usize);
        let (mean, varies) = mean_reward(row.clone().map(|at| (probability[at], reward[at])));
        let next = row.clone().map(|at| ((to[at] - first_state) as usize, probability[at]));
        builder.action((state - first_state) as usize, mean, next).map_err(|problem| {
            table.refuse(row.min().unwrap_or(0), format!("state {state}, action {id}: {problem}"))
        })?;
        actions.push(id);
        rewards_vary |= varies;
    }
    let mut model = builder.finish(name)?;
    let first_action = actions.iter().min().copied().unwrap_or(0);
    if model.layout.by_state().any(|rows| actions[rows.end - 1] - first_action >= rows.len() as u32)
    {
        let note = "some states skip action ids; JSON output counts each state's actions from 0";
        model.notes.push(note.to_owned());
    }
    model.notes.extend(rewards_vary.then(|| REWARD_NOTE.to_owned()));
    model.names = Names::Ids { first_state, actions };
    Ok(model)
}

/// The mean of `(probability, reward)` pairs, and whether the rewards differ.
pub(super) fn mean_reward(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> (f64, bool) {
    let possible = pairs.filter(|&(probability, _)| probability > 0.0);
    let first = possible.clone().next().map_or(0.0, |(_, reward)| reward);
    if possible.clone().all(|(_, reward)| reward == first) {
        return (first, false);
    }
    let (sum, mass) = possible.fold((0.0, 0.0), |(sum, mass), (p, r)| (sum + p * r, mass + p));
    (sum / mass, true)
}

fn check_values(table: &Table) -> Result<()> {
    let outcomes = table.numbers("idoutcome");
    if let Some(record) = outcomes.iter().position(|&outcome| outcome != outcomes[0]) {
        let problem = format!(
            "idoutcome is {} here and {} above, so the table holds several models; keep one",
            outcomes[record], outcomes[0]
        );
        return Err(table.refuse(record, problem));
    }
    let values = table.numbers("probability").iter().zip(table.numbers("reward"));
    for (record, (&probability, &reward)) in values.enumerate() {
        check_probability(probability).and_then(|()| check_reward(reward)).map_err(|problem| {
            let [state, action] = ["idstatefrom", "idaction"].map(|id| table.numbers(id)[record]);
            table.refuse(record, format!("state {state}, action {action}: {problem}"))
        })?;
    }
    Ok(())
}

fn ids(table: &Table, column: &str) -> Result<Vec<u32>> {
    let (given, is_id) =
        (table.numbers(column), |id: f64| id <= MAX_STATES as f64 && f64::from(id as u32) == id);
    if let Some(record) = given.iter().position(|&id| !is_id(id)) {
        let problem =
            format!("{column} = {}: must be a whole number from 0 to {MAX_STATES}", given[record]);
        return Err(table.refuse(record, problem));
    }
    Ok(given.iter().map(|&id| id as u32).collect())
}

/// The number of states, each of which must have an action.
fn count_states(table: &Table, from: &[u32], to: &[u32], first_state: u32) -> Result<usize> {
    let last = from.iter().chain(to).copied().max().unwrap_or(0);
    let mut has_action = vec![false; last as usize + 1];
    from.iter().for_each(|&state| has_action[state as usize] = true);
    let Some(idle) = (first_state..=last).find(|&state| !has_action[state as usize]) else {
        return Ok((last - first_state) as usize + 1);
    };
    if let Some(record) = to.iter().position(|&state| !has_action[state as usize]) {
        let problem = format!("{}, or is the file cut short?", no_action(to[record]));
        return Err(table.refuse(record, problem));
    }
    let record = from.iter().position(|&state| state == last).unwrap_or(0);
    let problem = format!(
        "state ids reach {last}, but state {idle} has no action; number the states without gaps"
    );
    Err(table.refuse(record, problem))
}

impl Model {
    /// A model from its transition table.
    pub fn from_table(name: &str, source: TableSource) -> Result<Self> {
        read(source, name)
    }

    /// Writes the transition table as Parquet. Reading it back gives the same bits.
    pub fn write_parquet(&self, out: impl Write + Send) -> std::io::Result<()> {
        let rows = self
            .layout
            .by_state()
            .zip(0..)
            .flat_map(|(rows, state)| rows.zip(0..).map(move |r| (state, r)));
        let mut records = rows.flat_map(|(state, (row, action))| {
            let entries = self.transitions.row(row).entries();
            entries.map(move |(next, p)| ([state, action, next as i32], [p, self.rewards[row]]))
        });
        let mut next_batch = || {
            let chunk: Vec<_> = records.by_ref().take(1 << 16).collect();
            let id = |at: usize| {
                Arc::new(Int32Array::from_iter_values(chunk.iter().map(|r| r.0[at]))) as ArrayRef
            };
            let real = |at: usize| {
                Arc::new(Float64Array::from_iter_values(chunk.iter().map(|r| r.1[at]))) as ArrayRef
            };
            let columns = [id(0), id(1), id(2), real(0), real(1)];
            RecordBatch::try_from_iter(COLUMNS.iter().map(|column| column.name).zip(columns))
                .map_err(std::io::Error::other)
        };
        let mut batch = next_batch()?;
        let snappy = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let mut writer = ArrowWriter::try_new(out, batch.schema(), Some(snappy))?;
        while batch.num_rows() > 0 {
            writer.write(&batch)?;
            batch = next_batch()?;
        }
        writer.into_inner()?.flush()
    }
}
