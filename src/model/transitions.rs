//! The transition table of CRAAM and MDPs.jl: one record per state, action and next state.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::builder::{check_probability, check_reward, no_action};
use super::next_rewards::Outcome;
use super::{MAX_STATES, Model, ModelBuilder, Names, Slots, extremes};
use crate::input::{InputTable, TableSource, Wanted};
use crate::{Error, Result};

/// The columns that every table has.
pub(super) const HEADINGS: [&str; 5] =
    ["idstatefrom", "idaction", "idstateto", "probability", "reward"];
/// The state that play goes on from, where that is not `idstateto`.
pub(super) const LANDS: &str = "idrestart";
/// Any of these marks the transitions that end an episode.
pub(super) const ENDINGS: [&str; 6] =
    ["done", "dones", "is_done", "terminated", "terminal", "is_terminal"];
/// Holes for missing actions may make the lists of figures this many times longer.
const MOST_PADDING: usize = 16;

/// Choices that a transition table can leave open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// The `idoutcome` to keep, of a table that holds several models.
    pub outcome: Option<u64>,
    /// The state that a transition leads to if it ends an episode.
    pub restart: Option<u64>,
}

fn read(source: TableSource, name: &str, reading: Reading) -> Result<Model> {
    let mut wanted = HEADINGS.map(Wanted::numbers).to_vec();
    wanted.push(Wanted::numbers("idoutcome").optional());
    wanted.push(Wanted::numbers(LANDS).optional());
    wanted.extend(ENDINGS.map(|heading| Wanted::labels(heading).optional()));
    let table = InputTable::read(source, &wanted)?;
    let ((from, to), (action, checked)) = rayon::join(
        || rayon::join(|| ids(&table, "idstatefrom"), || ids(&table, "idstateto")),
        || rayon::join(|| ids(&table, "idaction"), || check_values(&table)),
    );
    let from = from?;
    let to = to?;
    let mut lands =
        Some(ids(&table, LANDS)?).filter(|own| !own.is_empty()).unwrap_or_else(|| to.clone());
    let action = action?;
    let () = checked?;
    let probability = table.numbers("probability");
    let reward = table.numbers("reward");
    let first_state = u32::from(!from.contains(&0) && !to.contains(&0) && !lands.contains(&0));
    let mut records = records_of(&table, reading.outcome)?;
    let restart_note = restart_episodes(&table, &records, reading.restart, &from, &mut lands)?;
    let states = count_states(&table, &records, &from, &lands, first_state)?;

    // Sorting by every key makes the sums below independent of the file's order.
    let key = |&record: &u32| (from[record as usize], action[record as usize]);
    records.par_sort_by_key(|record| (key(record), lands[*record as usize], to[*record as usize]));

    let locate = |error: Error| error.within(source.name().display());
    let mut builder = ModelBuilder::new(states).map_err(locate)?;
    let mut listed = Vec::new();
    let mut actions = Vec::new();
    for row in records.chunk_by(|a, b| key(a) == key(b)) {
        let (state, id) = key(&row[0]);
        let row = row.iter().map(|&record| record as usize);
        let outcome = |at: usize| Outcome {
            next: (to[at] - first_state) as usize,
            probability: probability[at],
            reward: reward[at],
            lands: (lands[at] - first_state) as usize,
        };
        let outcomes = row.clone().map(outcome);
        let added =
            keeps_endings_apart(outcomes.clone(), states, first_state).and_then(|is_apart| {
                let merged =
                    |own: Outcome| if is_apart { own } else { Outcome { next: own.lands, ..own } };
                builder.action_with_outcomes((state - first_state) as usize, outcomes.map(merged))
            });
        added.map_err(|problem| {
            table.refuse(row.min().unwrap_or(0), format!("state {state}, action {id}: {problem}"))
        })?;
        listed.push(((state - first_state) as usize, id));
        actions.resize(builder.rows(), id);
    }
    if let Some(idle) = builder.idle_state() {
        return Err(locate(Error::Input(no_action(idle + first_state as usize))));
    }
    let mut model = builder.finish(name)?;
    align_slots(&mut model.slots, &listed, &actions);
    model.names = Names::Ids { first_state, actions };
    model.notes.extend(restart_note);
    model.notes.extend(
        (!table.ignored.is_empty())
            .then(|| format!("columns not used: {}", table.ignored.join(", "))),
    );
    Ok(model)
}

/// Whether a row, sorted by where its outcomes land, has some that land alike and pay differently,
/// and that their own next states tell apart.
fn keeps_endings_apart(
    row: impl Iterator<Item = Outcome> + Clone,
    states: usize,
    first_state: u32,
) -> Result<bool> {
    let possible = row.clone().filter(|own| own.probability > 0.0);
    let differ =
        |(a, b): (Outcome, Outcome)| a.lands == b.lands && a.next != b.next && a.reward != b.reward;
    if !possible.clone().zip(possible.skip(1)).any(differ) {
        return Ok(false);
    }
    let mut landings = BTreeMap::new();
    for own in row {
        let state = own.next + first_state as usize;
        let remedy = if own.next >= states {
            format!("give state {state} an action that ends the episode")
        } else if *landings.entry(own.next).or_insert(own.lands) != own.lands {
            format!(
                "state {state} is reached both with and without an ending; give the ending a state of its own"
            )
        } else {
            continue;
        };
        return Err(Error::Input(format!(
            "its endings pay differently, so nature must tell them apart; {remedy}"
        )));
    }
    Ok(true)
}

/// Gives an id the same slot in every state, unless so few states share ids that most would be
/// holes. `listed` has each state and id in the file, and `actions` the id of each row.
fn align_slots(slots: &mut Slots, listed: &[(usize, u32)], actions: &[u32]) {
    let ids = Vec::from_iter(listed.iter().map(|&(_, id)| id).collect::<BTreeSet<_>>());
    if ids.len() * slots.widths.len() > (MOST_PADDING * listed.len()).max(1 << 20) {
        return;
    }
    let slot = |id: u32| ids.partition_point(|&other| other < id) as u32;
    slots.of_row = actions.iter().map(|&id| slot(id)).collect();
    listed.iter().for_each(|&(state, id)| slots.widths[state] = slot(id) + 1);
}

/// The records of the chosen `outcome`, or all of them if they are of one.
fn records_of(table: &InputTable, outcome: Option<u64>) -> Result<Vec<u32>> {
    let outcomes = table.numbers("idoutcome");
    let all = 0..table.records() as u32;
    let Some(chosen) = outcome else {
        let Some(record) = outcomes.iter().position(|&own| own != outcomes[0]) else {
            return Ok(all.collect());
        };
        let here = outcomes[record];
        let above = outcomes[0];
        return Err(table.refuse(record, format!(
            "idoutcome is {here} here and {above} above, so the table holds several models; choose \
             one, as with --outcome {above}, or in a sweep {{ file = \"…\", outcome = {above} }}"
        )));
    };
    let records: Vec<_> =
        all.filter(|&at| outcomes.get(at as usize) == Some(&(chosen as f64))).collect();
    let problem = match extremes(outcomes) {
        _ if !records.is_empty() => return Ok(records),
        _ if outcomes.is_empty() => "the table has no column `idoutcome`; leave it out".to_owned(),
        (first, last) => format!("no row has that idoutcome; they run from {first} to {last}"),
    };
    Err(Error::input(table.name(), format!("outcome = {chosen}: {problem}")))
}

/// Sends each transition that ends an episode to the state `restart`. Returns a note if any does.
fn restart_episodes(
    table: &InputTable,
    records: &[u32],
    restart: Option<u64>,
    from: &[u32],
    to: &mut [u32],
) -> Result<Option<String>> {
    let columns: Vec<_> =
        ENDINGS.into_iter().filter(|heading| table.labels(heading).is_some()).collect();
    let refuse = |state: u64, problem: &str| {
        Error::input(table.name(), format!("restart = {state}: {problem}"))
    };
    match restart {
        Some(state) if columns.is_empty() => {
            return Err(refuse(
                state,
                "the table has no column `done` or `terminated`; leave it out",
            ));
        }
        Some(state) if !from.iter().any(|&own| u64::from(own) == state) => {
            return Err(refuse(state, "the table has no such idstatefrom"));
        }
        _ => {}
    }
    let mut note = None;
    for heading in columns {
        let ends = table.flags(heading)?;
        for record in records.iter().map(|&at| at as usize).filter(|&at| ends[at]) {
            let state = restart.ok_or_else(|| {
                table.refuse(record, format!(
                    "`{heading}` says that an episode ends here, and average reward needs to know \
                     what follows; name the state where it restarts, as with --restart {0}, or in \
                     a sweep {{ file = \"…\", restart = {0} }}",
                    from[0]
                ))
            })?;
            to[record] = state as u32;
            note.get_or_insert_with(|| format!("an episode that ends restarts at state {state}"));
        }
    }
    Ok(note)
}

fn check_values(table: &InputTable) -> Result<()> {
    let values = table.numbers("probability").iter().zip(table.numbers("reward"));
    for (record, (&probability, &reward)) in values.enumerate() {
        check_probability(probability).and_then(|()| check_reward(reward)).map_err(|problem| {
            let [state, action] = ["idstatefrom", "idaction"].map(|id| table.numbers(id)[record]);
            table.refuse(record, format!("state {state}, action {action}: {problem}"))
        })?;
    }
    Ok(())
}

fn ids(table: &InputTable, column: &str) -> Result<Vec<u32>> {
    let given = table.numbers(column);
    let is_id = |id: f64| id <= MAX_STATES as f64 && f64::from(id as u32) == id;
    if let Some(record) = given.iter().position(|&id| !is_id(id)) {
        let problem =
            format!("{column} = {}: must be a whole number from 0 to {MAX_STATES}", given[record]);
        return Err(table.refuse(record, problem));
    }
    Ok(given.iter().map(|&id| id as u32).collect())
}

/// The number of states, each of which must have an action.
fn count_states(
    table: &InputTable,
    records: &[u32],
    from: &[u32],
    to: &[u32],
    first_state: u32,
) -> Result<usize> {
    let mut records = records.iter().map(|&record| record as usize);
    let last = records.clone().map(|at| from[at].max(to[at])).max().unwrap_or(0);
    let mut has_action = vec![false; last as usize + 1];
    records.clone().for_each(|at| has_action[from[at] as usize] = true);
    let Some(idle) = (first_state..=last).find(|&state| !has_action[state as usize]) else {
        return Ok((last - first_state) as usize + 1);
    };
    if let Some(record) = records.clone().find(|&at| !has_action[to[at] as usize]) {
        let problem = format!("{}, or is the file cut short?", no_action(to[record]));
        return Err(table.refuse(record, problem));
    }
    let record = records.find(|&at| from[at] == last).unwrap_or(0);
    let problem = format!(
        "state ids reach {last}, but state {idle} has no action; number the states without gaps"
    );
    Err(table.refuse(record, problem))
}

impl Model {
    /// A model from its transition table.
    pub fn from_table(name: &str, source: TableSource, reading: Reading) -> Result<Self> {
        read(source, name, reading)
    }
}
