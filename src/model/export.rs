//! A model as a transition table.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int32Array, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::next_rewards::Outcome;
use super::transitions::{HEADINGS, LANDS};
use super::{Model, Names};

impl Model {
    /// Each outcome that a table must list for `row`.
    fn listed(&self, row: usize) -> Vec<Outcome> {
        let nominal = self.outcomes.row(row);
        let Some(rewards) = self.rewards_of(row) else {
            let plain = |(next, probability)| Outcome {
                next,
                probability,
                reward: self.rewards[row],
                lands: next,
            };
            return nominal.entries().map(plain).collect();
        };
        let outcome = |((next, lands, _), &reward): ((usize, usize, f64), &f64)| {
            let slot = nominal.next.binary_search(&(next as u32));
            Outcome {
                next,
                probability: slot.map_or(0.0, |slot| nominal.probability[slot]),
                reward,
                lands,
            }
        };
        rewards.listed().zip(rewards.reward).map(outcome).collect()
    }

    /// Writes the transition table as Parquet. Reading it back gives the same bits.
    pub fn write_parquet(&self, out: impl Write + Send) -> std::io::Result<()> {
        let first =
            if let Names::Ids { first_state, .. } = self.names { first_state as usize } else { 0 };
        let rows = self
            .layout
            .by_state()
            .zip(first..)
            .flat_map(|(rows, state)| rows.map(move |row| (state, row)));
        let mut records = rows.flat_map(|(state, row)| {
            self.listed(row).into_iter().map(move |own| {
                let ids = [state, self.action_number(row), first + own.next, first + own.lands];
                (ids.map(|id| id as i32), [own.probability, own.reward])
            })
        });
        let has_restarts = self.next_rewards.as_ref().is_some_and(|own| own.has_restarts());
        let mut next_batch = || {
            let chunk: Vec<_> = records.by_ref().take(1 << 16).collect();
            let id = |at: usize| {
                Arc::new(Int32Array::from_iter_values(chunk.iter().map(|r| r.0[at]))) as ArrayRef
            };
            let real = |at: usize| {
                Arc::new(Float64Array::from_iter_values(chunk.iter().map(|r| r.1[at]))) as ArrayRef
            };
            let columns = [id(0), id(1), id(2), real(0), real(1)];
            RecordBatch::try_from_iter(
                HEADINGS.into_iter().zip(columns).chain(has_restarts.then(|| (LANDS, id(3)))),
            )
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
