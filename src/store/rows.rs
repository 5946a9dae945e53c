//! The rows under `replicas/`: one per replica, checkpoint and metric.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array};
use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::{concat_batches, filter_record_batch, take};
use arrow::datatypes::{Float64Type, Int64Type};
use arrow::error::ArrowError;
use bytes::Bytes;
use ndarray::Array2;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::properties::WriterProperties;

use super::frame::encoding;
use super::record::{Field, Record, Storable};
use super::{CellRecord, Frame};
use crate::stats::Curves;
use crate::{Parameters, Result};

const TEXT: Field = String::NULL;
const INTEGER: Field = i64::NULL;
const NUMBER: Field = f64::NULL;
const FLAG: Field = bool::NULL;

/// The schema of every file. A parameter without a column of its own goes into `parameters`, as
/// JSON, so that new algorithms and families never change it.
const COLUMNS: [(&str, Field); 33] = [
    ("cell", TEXT),
    ("model", TEXT),
    ("set", TEXT),
    ("radius", NUMBER),
    ("algorithm", TEXT),
    ("replica", INTEGER),
    ("iterations", INTEGER),
    ("samples", INTEGER),
    ("metric", TEXT),
    ("error", NUMBER),
    ("seed", INTEGER),
    ("states", INTEGER),
    ("actions", INTEGER),
    ("order", NUMBER),
    ("distances", TEXT),
    ("max_iterations", INTEGER),
    ("step_scale", NUMBER),
    ("step_offset", NUMBER),
    ("step_tuned", FLAG),
    ("max_level", INTEGER),
    ("policy", TEXT),
    ("batch", INTEGER),
    ("actor_steps", INTEGER),
    ("actor_step", NUMBER),
    ("actor_growth", NUMBER),
    ("exact_critic", FLAG),
    ("minibatch", INTEGER),
    ("robust", FLAG),
    ("family", TEXT),
    ("parameters", TEXT),
    ("unsolved", FLAG),
    ("discount", NUMBER),
    ("support", TEXT),
];

/// What some consecutive replicas of one cell measured: replica after replica, checkpoint after
/// checkpoint, metric after metric.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measurements {
    /// The replicas.
    pub replicas: Range<u64>,
    /// The transitions charged so far.
    pub samples: Vec<i64>,
    /// The error, which is infinite once a replica has diverged.
    pub errors: Vec<f64>,
    /// Whether the learner's empirical model had no exact answer.
    pub unsolved: Vec<bool>,
}

impl Measurements {
    /// Adds the replicas that come right after these.
    pub fn append(&mut self, mut next: Self) {
        self.replicas.end = next.replicas.end;
        self.samples.append(&mut next.samples);
        self.errors.append(&mut next.errors);
        self.unsolved.append(&mut next.unsolved);
    }

    /// The curves of the metric at this place in `cell`'s.
    pub fn curves(&self, cell: &CellRecord, metric: usize) -> Curves {
        let checkpoints = cell.budgets.len();
        let metrics = cell.metrics.len();
        let replicas = self.errors.len() / checkpoints / metrics;
        let row = |(replica, at): (usize, usize)| (replica * checkpoints + at) * metrics + metric;
        let unsolved =
            |at| (0..replicas).filter(|&replica| self.unsolved[row((replica, at))]).count();
        Curves {
            budgets: cell.budgets.iter().map(|&budget| budget as f64).collect(),
            logarithms: Some(cell.logarithms.clone()),
            unsolved: (0..checkpoints).map(unsolved).collect(),
            samples: Array2::from_shape_fn((replicas, checkpoints), |at| {
                self.samples[row(at)] as f64
            }),
            errors: Array2::from_shape_fn((replicas, checkpoints), |at| self.errors[row(at)]),
        }
    }

    /// Reads a file's measurements.
    pub(super) fn decode(
        replicas: Range<u64>,
        file: Bytes,
    ) -> std::result::Result<Self, ArrowError> {
        let builder = ParquetRecordBatchReaderBuilder::try_new(file)?;
        let only =
            ProjectionMask::columns(builder.parquet_schema(), ["samples", "error", "unsolved"]);
        let mut all = Self { replicas, ..Self::default() };
        for batch in builder.with_projection(only).with_batch_size(1 << 16).build()? {
            let batch = batch?;
            all.samples.extend(batch["samples"].as_primitive::<Int64Type>().values());
            all.errors.extend(batch["error"].as_primitive::<Float64Type>().values());
            let unsolved = batch.column_by_name("unsolved");
            all.unsolved.extend(unsolved.into_iter().flat_map(|own| own.as_boolean().values()));
        }
        // Format 1 has no such column.
        all.unsolved.resize(all.errors.len(), false);
        Ok(all)
    }
}

/// One replica's rows with the measurements left blank.
#[derive(Clone, Debug)]
pub struct Template(RecordBatch);

impl Template {
    /// `parameters` gives the cell's resolved parameters in a run of so many iterations.
    pub fn new(cell: &CellRecord, parameters: impl Fn(u64) -> Parameters) -> Result<Self> {
        let mut rows = Vec::new();
        for &iterations in &cell.budgets {
            let has_column = |(key, value): &(String, _)| {
                COLUMNS.iter().any(|(name, null)| name == key && null.like(value).is_some())
            };
            let (mut row, rest): (Parameters, Parameters) =
                parameters(iterations).into_iter().partition(has_column);
            let rest = (!rest.is_empty()).then(|| serde_json::Value::from(rest).to_string());
            row.extend([
                ("cell".into(), cell.id.as_str().into()),
                ("model".into(), cell.model.as_str().into()),
                ("set".into(), cell.set.as_str().into()),
                ("radius".into(), cell.radius.into()),
                ("algorithm".into(), cell.algorithm.as_str().into()),
                ("iterations".into(), iterations.into()),
                ("parameters".into(), rest.into()),
            ]);
            for metric in &cell.metrics {
                row.insert("metric".into(), metric.name().into());
                let field = |(name, null): (&str, Field)| {
                    (name.to_owned(), row.get(name).and_then(|own| null.like(own)).unwrap_or(null))
                };
                rows.push(Record(COLUMNS.map(field).into()));
            }
        }
        Frame::of(rows)?.map(|frame| Self(frame.0)).ok_or_else(|| encoding("a cell has no metric"))
    }

    /// The bytes of the file that holds `measurements`.
    pub(super) fn encode(&self, measurements: Measurements) -> Result<Vec<u8>> {
        let Measurements { replicas, samples, errors, unsolved } = measurements;
        let per_replica = self.0.num_rows();
        let schema = self.0.schema();
        let repeats =
            UInt32Array::from_iter_values((0..per_replica as u32).cycle().take(errors.len()));
        let replicas =
            replicas.flat_map(|replica| std::iter::repeat_n(replica as i64, per_replica));
        let measured: [(&str, ArrayRef); 4] = [
            ("replica", Arc::new(Int64Array::from_iter_values(replicas))),
            ("samples", Arc::new(Int64Array::from(samples))),
            ("error", Arc::new(Float64Array::from(errors))),
            ("unsolved", Arc::new(BooleanArray::from(unsolved))),
        ];
        let column = |(name, _): &(&str, Field)| match measured.iter().find(|(own, _)| own == name)
        {
            Some((_, values)) => Ok(values.clone()),
            None => take(&self.0[name], &repeats, None),
        };
        let columns = COLUMNS.iter().map(column).collect::<std::result::Result<_, _>>();
        to_file(
            columns.and_then(|columns| RecordBatch::try_new(schema, columns)).map_err(encoding)?,
        )
    }
}

/// A file with only the rows of `file` that belong to `replicas`.
pub(super) fn excerpt(file: Bytes, replicas: &Range<u64>) -> Result<Vec<u8>> {
    let select = || {
        let builder = ParquetRecordBatchReaderBuilder::try_new(file)?;
        let schema = builder.schema().clone();
        let all = concat_batches(
            &schema,
            &builder.build()?.collect::<std::result::Result<Vec<_>, _>>()?,
        )?;
        let ids = all["replica"].as_primitive::<Int64Type>();
        filter_record_batch(
            &all,
            &BooleanArray::from_unary(ids, |id| replicas.contains(&(id as u64))),
        )
    };
    to_file(select().map_err(encoding)?)
}

fn to_file(rows: RecordBatch) -> Result<Vec<u8>> {
    // Errors never repeat, so a dictionary of them only costs time.
    let properties =
        WriterProperties::builder().set_column_dictionary_enabled("error".into(), false);
    Frame(rows).to_parquet_with(properties)
}
