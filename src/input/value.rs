//! One setting's value, which can check itself and say where it was written.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Settings, suggest};
use crate::{Error, Result};

/// The place of whatever is passed to a command or a function.
pub const ARGUMENTS: &str = "arguments";

/// Where something was written.
#[derive(Clone, Debug)]
pub struct Place {
    /// A file's path, or a phrase such as "command line".
    pub source: Arc<str>,
    /// Counted from 1.
    pub line: Option<usize>,
}

impl Place {
    /// A place without lines.
    pub fn named(source: impl Display) -> Self {
        Self { source: source.to_string().into(), line: None }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}", self.source),
            None => f.write_str(&self.source),
        }
    }
}

/// The contents of a [`Value`].
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Data {
    Flag(bool),
    Integer(i128),
    Number(f64),
    Text(String),
    List(Vec<Value>),
    Settings(Settings),
}

/// A value with its key and its place.
#[derive(Clone, Debug)]
pub struct Value {
    /// The key it was given under; items of a list share the list's.
    pub key: Arc<str>,
    /// Where it was written.
    pub place: Place,
    /// The value itself.
    pub data: Data,
}

impl Value {
    /// A value passed to a command or a function.
    pub fn argument(key: &str, data: Data) -> Self {
        Self { key: key.into(), place: Place::named(ARGUMENTS), data }
    }

    /// The error "place: key = value: problem".
    pub fn refuse(&self, problem: impl Display) -> Error {
        Error::input(&self.place, format!("{} = {self}: {problem}", self.key))
    }

    /// A finite number that passes `accept`; `expected` says which do.
    pub fn number_where(&self, expected: &str, accept: impl Fn(f64) -> bool) -> Result<f64> {
        let number = match self.data {
            Data::Integer(integer) => integer as f64,
            // Adding zero turns −0 into 0, so that equal settings have equal bits.
            Data::Number(number) => number + 0.0,
            _ => f64::NAN,
        };
        if number.is_finite() && accept(number) {
            return Ok(number);
        }
        Err(self.refuse(format!("must be {expected}")))
    }

    /// Any finite number.
    pub fn number(&self) -> Result<f64> {
        self.number_where("a finite number", |_| true)
    }

    /// A finite number above zero.
    pub fn positive(&self) -> Result<f64> {
        self.number_where("a number above 0", |number| number > 0.0)
    }

    /// A number above 0 and below 1.
    pub fn share(&self) -> Result<f64> {
        self.number_where("above 0 and below 1", |number| number > 0.0 && number < 1.0)
    }

    /// A whole number within `range`. `1e6` is one.
    pub fn integer(&self, range: RangeInclusive<u64>) -> Result<u64> {
        let integer = match self.data {
            Data::Integer(integer) => u64::try_from(integer).ok(),
            Data::Number(number) if number.fract() == 0.0 => u64::try_from(number as i128).ok(),
            _ => None,
        };
        integer.filter(|integer| range.contains(integer)).ok_or_else(|| {
            self.refuse(format!("must be a whole number from {} to {}", range.start(), range.end()))
        })
    }

    /// `true` or `false`.
    pub fn flag(&self) -> Result<bool> {
        match self.data {
            Data::Flag(flag) => Ok(flag),
            _ => Err(self.refuse("must be true or false")),
        }
    }

    /// A string.
    pub fn text(&self) -> Result<&str> {
        match &self.data {
            Data::Text(text) => Ok(text),
            _ => Err(self.refuse("must be text in quotes")),
        }
    }

    /// The position in `choices` of this text, in any letter case.
    pub fn choice(&self, choices: &[&str]) -> Result<usize> {
        let text = self.text().unwrap_or_default();
        let found = choices.iter().position(|choice| choice.eq_ignore_ascii_case(text));
        found.ok_or_else(|| self.refuse(format!("unknown; {}", suggest(text, choices))))
    }

    /// A nested table.
    pub fn settings(&self) -> Result<&Settings> {
        match &self.data {
            Data::Settings(settings) => Ok(settings),
            _ => Err(self.refuse("must be a table of keys and values")),
        }
    }

    /// The same value as JSON.
    pub fn to_json(&self) -> serde_json::Value {
        match &self.data {
            Data::Flag(flag) => (*flag).into(),
            Data::Integer(integer) => {
                serde_json::Number::from_i128(*integer).map_or((*integer as f64).into(), Into::into)
            }
            Data::Number(number) => (*number).into(),
            Data::Text(text) => text.as_str().into(),
            Data::List(items) => items.iter().map(Self::to_json).collect(),
            Data::Settings(nested) => {
                nested.values().map(|own| (&*own.key, own.to_json())).collect()
            }
        }
    }

    /// The items of a list that is not empty. Any other value is a list of one.
    pub fn items(&self) -> Result<&[Value]> {
        match &self.data {
            Data::List(items) if items.is_empty() => Err(self.refuse("needs at least one item")),
            Data::List(items) => Ok(items),
            _ => Ok(std::slice::from_ref(self)),
        }
    }
}

/// As TOML, with long lists cut short.
impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.data {
            Data::Flag(flag) => write!(f, "{flag}"),
            Data::Integer(integer) => write!(f, "{integer}"),
            Data::Number(number) => write!(f, "{number:?}"),
            Data::Text(text) => write!(f, "{text:?}"),
            Data::List(items) => {
                let shown: Vec<_> = items.iter().take(8).map(Value::to_string).collect();
                let more = if items.len() > shown.len() { ", …" } else { "" };
                write!(f, "[{}{more}]", shown.join(", "))
            }
            Data::Settings(settings) => {
                let pair = |value: &Value| format!("{} = {value}", value.key);
                write!(f, "{{ {} }}", settings.values().map(pair).collect::<Vec<_>>().join(", "))
            }
        }
    }
}
