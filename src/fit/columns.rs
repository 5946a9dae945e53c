//! Which columns of another program's log hold the replicas, the samples and the errors.

use indexmap::IndexMap;

use crate::input::{InputTable, TableSource, Wanted, listed};
use crate::{Error, Result};

/// What each column goes by. The first name wins over the others.
const REPLICA: [&str; 5] = ["replica", "seed", "run", "run_id", "trial"];
const SAMPLES: [&str; 8] = [
    "samples",
    "step",
    "steps",
    "timestep",
    "timesteps",
    "total_timesteps",
    "time/total_timesteps",
    "global_step",
];
const ERROR: [&str; 2] = ["error", "value"];
/// Columns that tell one set of curves from another, if the table has them.
pub(super) const GROUPS: [&str; 8] =
    ["cell", "model", "set", "support", "radius", "discount", "algorithm", "method"];

/// The headings that a user has named. Any other is looked for under its usual names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Columns {
    /// The column that tells runs apart.
    pub replica: Option<String>,
    /// The column of samples used so far.
    pub samples: Option<String>,
    /// The column of errors. With a `*`, it matches a column per replica.
    pub error: Option<String>,
}

/// The headings of one table that are used.
#[derive(Debug)]
pub(super) struct Headings {
    pub samples: String,
    pub errors: Errors,
    /// What was taken for what, where the user did not say.
    pub guesses: Vec<String>,
}

#[derive(Debug)]
pub(super) enum Errors {
    /// One column of errors. With no `replica` column, the file is one replica.
    Long { replica: Option<String>, error: String },
    /// A column per replica.
    Wide(Vec<String>),
}

impl Columns {
    /// A table needs no column of replicas if it `has_siblings`.
    pub(super) fn locate(&self, source: TableSource, has_siblings: bool) -> Result<Headings> {
        let named = [&self.replica, &self.samples, &self.error].into_iter().flatten();
        let usual = REPLICA.into_iter().chain(SAMPLES).chain(ERROR);
        let likely: Vec<_> = named.map(String::as_str).chain(usual).collect();
        let mut search =
            Search { headings: InputTable::headings(source, &likely)?, guesses: Vec::new() };
        let mut locate = || {
            let samples = search.find(&self.samples, &SAMPLES)?;
            let samples = samples.ok_or_else(|| search.lacks(SAMPLES[0], SAMPLES[0]))?;
            let errors = self.errors(&mut search, &samples, has_siblings)?;
            Ok((samples, errors))
        };
        let (samples, errors) =
            locate().map_err(|problem: String| Error::input(source.name().display(), problem))?;
        Ok(Headings { samples, errors, guesses: search.guesses })
    }

    fn errors(&self, search: &mut Search, samples: &str, has_siblings: bool) -> Found<Errors> {
        if let Some(pattern) = self.error.as_ref().filter(|name| name.contains('*')) {
            return search.matching(pattern, samples).map(Errors::Wide);
        }
        let replica = search.find(&self.replica, &REPLICA)?;
        match search.find(&self.error, &ERROR)? {
            Some(error) if replica.is_some() || has_siblings => Ok(Errors::Long { replica, error }),
            Some(_) => Err(search.lacks(REPLICA[0], REPLICA[0]) + ", or give a file per seed"),
            None if replica.is_some() => Err(search.lacks(ERROR[0], ERROR[0])),
            None => search.numbered().map(Errors::Wide).ok_or_else(|| {
                search.lacks(ERROR[0], ERROR[0]) + ", or one per seed, as with --error 'loss_*'"
            }),
        }
    }
}

/// Something found, or else what is wrong.
type Found<T> = std::result::Result<T, String>;

struct Search {
    headings: Vec<String>,
    guesses: Vec<String>,
}

impl Search {
    fn find(&mut self, given: &Option<String>, usual: &[&str]) -> Found<Option<String>> {
        let called = |name: &str| {
            self.headings.iter().find(|heading| Wanted::labels(name).is(heading)).cloned()
        };
        let role = usual[0];
        if let Some(name) = given {
            return called(name).map(Some).ok_or_else(|| self.lacks(name, role));
        }
        if let Some(heading) = called(role) {
            return Ok(Some(heading));
        }
        match &usual.iter().filter_map(|name| called(name)).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [heading] => {
                self.guesses.push(format!("`{heading}` as {role}"));
                Ok(Some(heading.clone()))
            }
            several => {
                Err(format!("any of {} may be `{role}`; choose with --{role}", listed(several)))
            }
        }
    }

    /// The headings that fit a pattern with a `*`, and have no other use.
    fn matching(&self, pattern: &str, samples: &str) -> Found<Vec<String>> {
        let (start, end) = pattern.split_once('*').unwrap_or((pattern, ""));
        let fits = |own: &&String| own.strip_prefix(start).is_some_and(|rest| rest.ends_with(end));
        // An index column has no heading.
        let taken = [&[samples, "iterations", "metric", ""], &GROUPS[..]].concat();
        let is_free = |own: &&String| !taken.iter().any(|name| Wanted::labels(name).is(own));
        let found: Vec<_> = self.headings.iter().filter(fits).filter(is_free).cloned().collect();
        if found.is_empty() { Err(self.lacks(pattern, ERROR[0])) } else { Ok(found) }
    }

    /// The one family of headings that differ in their digits alone, as `seed_0` and `seed_1` do.
    fn numbered(&mut self) -> Option<Vec<String>> {
        let mut families = IndexMap::<_, Vec<_>>::new();
        for heading in self.headings.iter().filter(|own| own.contains(char::is_numeric)) {
            families
                .entry(heading.replace(char::is_numeric, ""))
                .or_default()
                .push(heading.clone());
        }
        families.retain(|_, members| members.len() > 1);
        let (_, members) = families.pop().filter(|_| families.is_empty())?;
        let first = members.first()?;
        let last = members.last()?;
        self.guesses.push(format!("`{first}` to `{last}` as the errors of one replica each"));
        Some(members)
    }

    fn lacks(&self, name: &str, role: &str) -> String {
        format!(
            "no column `{name}` among {}; name the right one with --{role}",
            listed(&self.headings)
        )
    }
}
