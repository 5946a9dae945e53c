//! `solve`, `check` and `learn`: the commands about one model and one set.

use std::io::IsTerminal;
use std::sync::Arc;

use serde_json::json;

use super::args::{Learn, Solve, Subject};
use super::{Console, Program, print, print_json, table};
use crate::exact::Problem;
use crate::input::{ARGUMENTS, Data, Place, Settings};
use crate::model::{Model, Reading};
use crate::sets::UncertaintySet;
use crate::sweep::Learned;
use crate::text::{Grid, counted, printable, significant};
use crate::theory::{Audit, Kink, PaperSet};
use crate::{Result, Watcher, jobs};

/// The most rows that a table shows on a terminal.
const MOST_ROWS: usize = 200;
/// Enough for a printed policy to sum to 1 when it is read back.
const SHARE_DIGITS: usize = 8;

impl Subject {
    pub fn load(
        &self,
        program: &Program,
        console: &Console,
    ) -> Result<(Arc<Model>, UncertaintySet)> {
        let reading = Reading { outcome: self.outcome, restart: self.restart };
        let load = |objective| Model::load_with(&self.model, reading, objective).map(Arc::new);
        let settings = options(&self.set_with, "--set-with")?
            .with("kind", Data::Text(self.set.clone()))
            .with("radius", Data::Number(self.radius))
            .with("discount", self.discount.map(Data::Number))
            .with("support", self.support.clone().map(Data::Text))
            .with("order", self.order.map(Data::Number))
            .with("distances", self.distances.clone().map(Data::Text));
        settings.refuse_repeats()?;
        jobs::subject(load, &settings, &program.catalog.sets, console)
    }
}

/// Some `KEY=VALUE` options as settings.
fn options(pairs: &[String], flag: &str) -> Result<Settings> {
    Ok(Settings::parse(&pairs.join("\n"), flag)?.placed_at(&Place::named(ARGUMENTS)))
}

pub fn solve(arguments: &Solve, program: &Program, console: &Console) -> Result<()> {
    let (model, set) = arguments.subject.load(program, console)?;
    let solved = jobs::solve(&model, &set, arguments.policy.as_deref(), console)?;
    if arguments.subject.json {
        return print_json(&solved);
    }
    // Only the digits that the certificate vouches for.
    let vouched = |gain: f64| match gain.abs() / solved.residual {
        ratio if ratio > 1.0 => significant(gain, libm::log10(ratio).clamp(1.0, 12.0) as usize),
        _ => "0".into(),
    };
    let gain = solved.gain.map(|gain| ("gain", vouched(gain)));
    let discount = solved.discount.map(|discount| ("discount", discount.to_string()));
    let residual = ("residual", significant(solved.residual, 2));
    print(table::pairs(gain.into_iter().chain(discount).chain([residual])))?;
    let decimal = |value: f64, rounding: f64| {
        significant(if value.abs() <= solved.residual + rounding { 0.0 } else { value }, 8)
    };
    let q: Vec<_> = solved.q.iter().flatten().flatten().collect();
    let row = |row: usize| {
        let state = model.layout().locate(row).0;
        vec![
            model.state_name(state),
            decimal(solved.v[state], 0.0),
            model.action_name(row),
            decimal(*q[row], 1e-12 * (model.rewards()[row] - solved.gain.unwrap_or(0.0)).abs()),
            significant(solved.shares[row], SHARE_DIGITS),
        ]
    };
    print_rows(&["state", "v", "action", "q", "policy"], (0..q.len()).map(row))
}

pub fn check(arguments: &Subject, program: &Program, console: &Console) -> Result<()> {
    let (model, set) = arguments.load(program, console)?;
    let audit = Audit::of(&model, &set)?;
    if arguments.json {
        return print_json(&audit);
    }
    let layout = model.layout();
    let answer = |known: Option<bool>| {
        known.map_or("unknown", |yes| if yes { "yes" } else { "no" }).to_owned()
    };
    let figure = |name: &str, value: Option<f64>, absent: &str| {
        let kind = if name == "spectral_gap" {
            " (an estimate from below)"
        } else {
            " (only a lower bound)"
        };
        let caveat = if audit.bounds.contains(&name) { kind } else { "" };
        value.map_or(absent.to_owned(), |value| format!("{}{caveat}", significant(value, 4)))
    };
    let no_limit = match (PaperSet::of(Problem { model: &model, ball: &*set.ball }), audit.ergodic)
    {
        (Err(_), _) => "none: no theorem applies",
        (Ok(PaperSet::Contamination), _) => "any radius below 1",
        (_, Some(false)) => "none: the assumptions fail",
        _ => "unknown",
    };
    let overlap = audit
        .overlap
        .map(|own| format!("{} in {}", significant(own.mass, 4), counted(own.steps, "step")));
    let name_kink =
        |kink: &Kink| format!("{}/{}", model.state_name(kink.state), model.action_name(kink.row));
    let mut kinks: Vec<_> = audit.kinks.iter().take(8).map(name_kink).collect();
    kinks.extend(
        (audit.kinks.len() > kinks.len()).then(|| format!("… ({} rows)", audit.kinks.len())),
    );
    let is_solved = audit.spectral_gap.is_some();
    let none = if is_solved { "none" } else { "unknown" };
    print(table::pairs([
        (
            "model",
            format!("{}, {}", counted(layout.states(), "state"), counted(layout.rows(), "row")),
        ),
        ("ergodic under every policy", answer(audit.ergodic)),
        ("overlap (Assumption A.1)", overlap.unwrap_or("none found".to_owned())),
        ("radius limit, Q-learning", figure("radius_limit", audit.radius_limit, no_limit)),
        (
            "radius limit, critic and actor",
            figure("critic_radius_limit", audit.critic_radius_limit, no_limit),
        ),
        ("within the theorems", answer(audit.within_theorem)),
        ("V* unique", answer(audit.unique_values)),
        ("span of V*, H", figure("H", audit.hardness.span, "none")),
        ("nominal span, H0", figure("H0", audit.hardness.nominal_span, "none")),
        ("least probability, p_min", figure("p_min", audit.hardness.p_min, "none")),
        ("horizon", figure("horizon", audit.hardness.horizon, "none: average reward")),
        ("spectral gap", figure("spectral_gap", audit.spectral_gap, none)),
        (
            "mixing time",
            figure(
                "mixing_time",
                audit.mixing_time,
                if is_solved && !audit.bounds.contains(&"mixing_time") {
                    "never mixes"
                } else {
                    "unknown"
                },
            ),
        ),
        ("least action gap", figure("min_action_gap", audit.min_action_gap, none)),
        ("rows on a kink", if kinks.is_empty() { none.to_owned() } else { kinks.join(", ") }),
    ]))?;
    audit.notes.iter().try_for_each(|note| print(format_args!("\nNote: {}.", printable(note))))
}

pub fn learn(arguments: &Learn, program: &Program, console: &Console) -> Result<()> {
    let (model, set) = arguments.subject.load(program, console)?;
    let settings = options(&arguments.with, "--with")?
        .with("kind", arguments.algorithm.clone().map(Data::Text))
        .with("iterations", arguments.iterations.map(|count| Data::Integer(count.into())));
    settings.refuse_repeats()?;
    let settings = settings
        .or_default("kind", Data::Text("q-learning".into()))
        .or_default("iterations", Data::Integer(16384));
    let learned = Learned::new(
        model.clone(),
        set,
        &program.catalog.algorithms,
        &settings,
        arguments.seed,
        console,
    )?;
    if learned.parameters.get("step_tuned") == Some(&json!(true)) {
        console.note(&format!(
            "the step scale, {}, was tuned from the true model",
            learned.parameters["step_scale"]
        ));
    }
    if arguments.subject.json {
        return print_json(&learned);
    }
    let gains = [
        ("robust gain", learned.gain),
        ("estimated gain", learned.estimated_gain),
        ("optimal gain", learned.optimal_gain),
        ("policy gap", learned.gain.is_none().then_some(learned.policy_gap)),
    ];
    let gains = gains.into_iter().filter_map(|(name, gain)| Some((name, significant(gain?, 10))));
    print(table::pairs(gains.chain([("samples", learned.samples.to_string())])))?;
    let shares = &learned.shares;
    let taken: Vec<_> = (0..shares.len()).filter(|&row| shares[row] > 0.0).collect();
    let row = |row: usize| {
        vec![
            model.state_name(model.layout().locate(row).0),
            model.action_name(row),
            significant(shares[row], SHARE_DIGITS),
        ]
    };
    print_rows(&["state", "action", "probability"], taken.into_iter().map(row))
}

/// A name with spaces is quoted, so that the table can be read back as a policy.
fn quoted(cell: String) -> String {
    if cell.contains([' ', '"']) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
}

fn print_rows(headings: &[&str], rows: impl ExactSizeIterator<Item = Vec<String>>) -> Result<()> {
    let most = if std::io::stdout().is_terminal() { MOST_ROWS } else { usize::MAX };
    let hidden = rows.len().saturating_sub(most);
    let rows = rows.take(most).map(|row| row.into_iter().map(quoted).collect());
    print(format_args!("\n{}", table::grid(&Grid::new(headings, rows))))?;
    if hidden > 0 {
        print(format_args!("… and {hidden} more rows; --json prints them all"))
    } else {
        Ok(())
    }
}
