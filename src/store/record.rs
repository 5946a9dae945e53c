//! One row of an output table. Each value's Rust type decides its column's.

use serde_json::{Value, json};

use crate::Parameters;
use crate::stats::Interval;

/// A value of one of the four column types, or a null of that type.
#[derive(Clone, Debug)]
pub enum Field {
    Text(Option<String>),
    Integer(Option<i64>),
    Number(Option<f64>),
    Flag(Option<bool>),
}

impl Field {
    /// `value` as a field of this one's type, if it is of that type.
    pub fn like(&self, value: &Value) -> Option<Self> {
        match self {
            Self::Text(_) => value.as_str().map(Storable::field),
            Self::Integer(_) => value.as_i64().map(Storable::field),
            Self::Number(_) => value.as_f64().map(Storable::field),
            Self::Flag(_) => value.as_bool().map(Storable::field),
        }
    }
}

/// A type that a column can hold.
pub trait Storable {
    const NULL: Field;

    fn field(self) -> Field;
}

macro_rules! storable {
    ($variant:ident from $($type:ty),+: $convert:expr) => {$(
        impl Storable for $type {
            const NULL: Field = Field::$variant(None);

            fn field(self) -> Field {
                Field::$variant($convert(self))
            }
        }
    )+};
}
storable!(Text from &str, &String: |text| Some(String::from(text)));
storable!(Text from String: Some);
storable!(Integer from u64, usize: |count| i64::try_from(count).ok());
storable!(Integer from u32: |count| Some(i64::from(count)));
storable!(Integer from i64: Some);
storable!(Number from f64: |number: f64| number.is_finite().then_some(number));
storable!(Flag from bool: Some);

impl<T: Storable> Storable for Option<T> {
    const NULL: Field = T::NULL;

    fn field(self) -> Field {
        self.map_or(T::NULL, T::field)
    }
}

/// A row, which declares its columns as it is filled.
#[derive(Clone, Debug, Default)]
pub struct Record(pub(super) Vec<(String, Field)>);

impl Record {
    /// Adds a column. A number that is not finite becomes null.
    #[must_use]
    pub fn put(mut self, name: &str, value: impl Storable) -> Self {
        self.0.push((name.to_owned(), value.field()));
        self
    }

    /// Adds the columns `name`, `name_low` and `name_high`.
    #[must_use]
    pub fn interval(self, name: &str, interval: Interval) -> Self {
        self.put(name, interval.value)
            .put(&format!("{name}_low"), interval.low)
            .put(&format!("{name}_high"), interval.high)
    }

    /// The row as a JSON object.
    pub fn into_values(self) -> Parameters {
        let value = |field| match field {
            Field::Text(text) => json!(text),
            Field::Integer(count) => json!(count),
            Field::Number(number) => json!(number),
            Field::Flag(flag) => json!(flag),
        };
        self.0.into_iter().map(|(name, field)| (name, value(field))).collect()
    }
}

/// A [`Record`] of the named fields of a struct: `record!(level: mean, variance)`.
macro_rules! record {
    ($row:ident: $($field:ident),+ $(,)?) => {
        $crate::store::Record::default()$(.put(stringify!($field), Clone::clone(&$row.$field)))+
    };
}
pub(crate) use record;
