//! A table of settings, from TOML or from options, and its expansion along axes.

use std::fmt::Display;
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Data, Place, Value, suggest};
use crate::{Error, Result};

/// Keys and values in the order they were written.
#[derive(Clone, Debug)]
pub struct Settings {
    place: Place,
    values: Vec<Value>,
}

impl Settings {
    /// No settings yet; `source` is what errors will call their place.
    pub fn new(source: impl Display) -> Self {
        Self { place: Place::named(source), values: Vec::new() }
    }

    /// Parses a TOML document that came from `source`.
    pub fn parse(text: &str, source: impl Display) -> Result<Self> {
        let document = Document::new(text, source);
        let table = DeTable::parse(text)
            .map_err(|error| Error::input(&document.source, error.to_string().trim_end()))?;
        Ok(document.settings(table.get_ref(), Place::named(&document.source)))
    }

    /// The same settings, all said to be written at `place`.
    #[must_use]
    pub fn placed_at(mut self, place: &Place) -> Self {
        fn relocate(value: &mut Value, place: &Place) {
            value.place = place.clone();
            match &mut value.data {
                Data::List(items) => items.iter_mut().for_each(|item| relocate(item, place)),
                Data::Settings(nested) => *nested = nested.clone().placed_at(place),
                _ => {}
            }
        }
        self.values.iter_mut().for_each(|value| relocate(value, place));
        Self { place: place.clone(), ..self }
    }

    /// Adds a setting, if there is one to add.
    #[must_use]
    pub fn with(mut self, key: &str, data: impl Into<Option<Data>>) -> Self {
        let value = |data| Value { key: key.into(), place: self.place.clone(), data };
        self.values.extend(data.into().map(value));
        self
    }

    /// Adds a setting unless its key has a value.
    #[must_use]
    pub(crate) fn or_default(self, key: &str, data: Data) -> Self {
        if self.get(key).is_some() { self } else { self.with(key, data) }
    }

    /// The same settings, less one.
    #[must_use]
    pub(crate) fn without(mut self, key: &str) -> Self {
        self.values.retain(|value| *value.key != *key);
        self
    }

    /// Refuses a key that two options both set.
    pub(crate) fn refuse_repeats(&self) -> Result<()> {
        let repeat = |(at, value): (usize, &Value)| {
            let again = self.values[at + 1..].iter().find(|other| other.key == value.key)?;
            Some(value.refuse(format!("another option sets it to {again}; give it once")))
        };
        self.values().enumerate().find_map(repeat).map_or(Ok(()), Err)
    }

    /// Where the table starts.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// Every value, in order.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.values.iter()
    }

    /// The value of `key`, if it was given.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.values().find(|value| *value.key == *key)
    }

    /// The value of `key` as `read` takes it, if it was given.
    pub fn optional<'a, T>(
        &'a self,
        key: &str,
        read: impl FnOnce(&'a Value) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// A whole number from 1 to `most`, or `None` if `key` is `"auto"` or missing.
    pub fn count_or_auto(&self, key: &str, most: u64) -> Result<Option<u64>> {
        let Some(value) = self.get(key).filter(|value| value.choice(&["auto"]).is_err()) else {
            return Ok(None);
        };
        let remedy = format!("must be \"auto\" or a whole number from 1 to {most}");
        value.integer(1..=most).map(Some).map_err(|_| value.refuse(remedy))
    }

    /// The value of `key`. If it is missing, the error shows `example`.
    pub fn require(&self, key: &str, example: &str) -> Result<&Value> {
        let problem = || format!("`{key}` is missing; give it, as in {key} = {example}");
        self.get(key).ok_or_else(|| Error::input(&self.place, problem()))
    }

    /// Refuses any key outside `known`, suggesting the nearest.
    pub fn allow(&self, known: &[&str]) -> Result<()> {
        let Some(stray) = self.values().find(|value| !known.contains(&&*value.key)) else {
            return Ok(());
        };
        let remedy = suggest(&stray.key, known);
        Err(Error::input(&stray.place, format!("unknown key `{}`; {remedy}", stray.key)))
    }

    /// The position in `kinds` of the one that the `kind` key names. Each kind is a name and the
    /// keys it takes besides `shared`; any other key is refused.
    pub fn kind(&self, shared: &[&str], kinds: &[(&str, &[&str])]) -> Result<usize> {
        let mut known = [&["kind"], shared].concat();
        known.extend(kinds.iter().flat_map(|(_, keys)| *keys));
        self.allow(&known)?;
        let names: Vec<_> = kinds.iter().map(|(name, _)| *name).collect();
        let chosen = self.require("kind", &format!("{:?}", names[0]))?.choice(&names)?;
        let (name, own) = kinds[chosen];
        let applies = |key: &str| key == "kind" || shared.contains(&key) || own.contains(&key);
        match self.values().find(|value| !applies(&value.key)) {
            Some(stray) => Err(stray.refuse(format!("does not apply to {name}; remove it"))),
            None => Ok(chosen),
        }
    }

    /// Every combination of the lists in this table and the tables inside it, the first axis
    /// varying slowest. Keys in `whole` keep their lists. More than `limit` is an error.
    pub fn combinations(&self, whole: &[&str], limit: usize) -> Result<Vec<Self>> {
        let mut combinations = vec![Self { place: self.place.clone(), values: Vec::new() }];
        for value in &self.values {
            let choices = if whole.contains(&&*value.key) {
                vec![value.clone()]
            } else {
                axis(value, limit)?
            };
            if combinations.len() * choices.len() > limit {
                let problem = format!("makes more than {limit} cells; split the sweep");
                return Err(value.refuse(problem));
            }
            let extend = |start: &Self| {
                let mut grown = vec![start.clone(); choices.len()];
                grown.iter_mut().zip(&choices).for_each(|(all, one)| all.values.push(one.clone()));
                grown
            };
            combinations = combinations.iter().flat_map(extend).collect();
        }
        Ok(combinations)
    }
}

/// The single values that `value` stands for.
fn axis(value: &Value, limit: usize) -> Result<Vec<Value>> {
    let mut choices = Vec::new();
    for item in value.items()? {
        match &item.data {
            Data::Settings(nested) => {
                let wrap = |settings| Value { data: Data::Settings(settings), ..item.clone() };
                choices.extend(nested.combinations(&[], limit)?.into_iter().map(wrap));
            }
            _ => choices.push(item.clone()),
        }
    }
    Ok(choices)
}

/// Turns the parser's byte offsets into lines.
struct Document {
    source: Arc<str>,
    line_ends: Vec<usize>,
}

impl Document {
    fn new(text: &str, source: impl Display) -> Self {
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Self { source: source.to_string().into(), line_ends }
    }

    fn settings(&self, table: &DeTable, place: Place) -> Settings {
        let value = |(key, value): (&Spanned<_>, _)| self.value(Arc::from(key.to_string()), value);
        Settings { place, values: table.iter().map(value).collect() }
    }

    fn value(&self, key: Arc<str>, parsed: &Spanned<DeValue>) -> Value {
        let line = 1 + self.line_ends.partition_point(|&end| end < parsed.span().start);
        let place = Place { source: self.source.clone(), line: Some(line) };
        let data = match parsed.get_ref() {
            DeValue::Boolean(flag) => Data::Flag(*flag),
            DeValue::Integer(digits) => i128::from_str_radix(digits.as_str(), digits.radix())
                .map_or(Data::Number(f64::INFINITY), Data::Integer),
            DeValue::Float(digits) => Data::Number(digits.as_str().parse().unwrap_or(f64::NAN)),
            DeValue::String(text) => Data::Text(text.to_string()),
            DeValue::Datetime(date) => Data::Text(date.to_string()),
            DeValue::Array(items) => {
                Data::List(items.iter().map(|item| self.value(key.clone(), item)).collect())
            }
            DeValue::Table(table) => Data::Settings(self.settings(table, place.clone())),
        };
        Value { key, place, data }
    }
}
