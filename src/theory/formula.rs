//! A claimed constant, as a formula in the figures of hardness.

use std::str::FromStr;

use exmex::{BinOp, Express, FlatEx, MakeOperators, Operator};

use super::Hardness;
use crate::Result;
use crate::input::{Value, suggest};

const LONGEST: usize = 500;
const SYNTAX: &str = "write it as in \"S*A*(min(H0,H) + radius*H^2)\", with + - * / ^, brackets, min, \
    max, sqrt, exp, log and log2";

/// A formula that is known to be well written.
#[derive(Clone, Debug)]
pub struct Formula {
    /// As the user wrote it.
    pub text: String,
    expression: FlatEx<Term, Operators>,
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Formula {
    pub fn new(value: &Value) -> Result<Self> {
        let text = value.text()?.trim();
        if text.len() > LONGEST {
            return Err(value.refuse(format!("is longer than {LONGEST} characters; shorten it")));
        }
        let unreadable = || value.refuse(format!("is not a formula; {SYNTAX}"));
        let expression =
            FlatEx::parse(&respelt(text).ok_or_else(unreadable)?).map_err(|_| unreadable())?;
        let formula = Self { text: text.to_owned(), expression };
        let known = variables(&Hardness::default(), 0.0).map(|(name, _)| name);
        let names = formula.expression.var_names();
        if let Some(stray) = names.iter().find(|name| !known.contains(&name.as_str())) {
            let remedy = suggest(stray, &known);
            return Err(value.refuse(format!("has no figure `{stray}` to use; {remedy}")));
        }
        match formula.expression.eval(&vec![Term::Number(1.0); names.len()]) {
            Ok(Term::Number(_)) => Ok(formula),
            _ => Err(unreadable()),
        }
    }

    /// Its value, if every figure in it is known and it comes out positive.
    pub fn at(&self, all: &Variables) -> Option<f64> {
        let figure = |name: &String| all.iter().find(|(own, _)| own == name)?.1.map(Term::Number);
        let figures: Vec<_> =
            self.expression.var_names().iter().map(figure).collect::<Option<_>>()?;
        match self.expression.eval(&figures) {
            Ok(Term::Number(value)) if value > 0.0 && value.is_finite() => Some(value),
            _ => None,
        }
    }
}

/// Every figure that a formula may use, by name.
pub type Variables = [(&'static str, Option<f64>); 9];

pub fn variables(hardness: &Hardness, radius: f64) -> Variables {
    let named = hardness.named();
    std::array::from_fn(|at| named.get(at).copied().unwrap_or(("radius", Some(radius))))
}

/// The formula in [`Operators`], which differ from exmex's own where those are not as on paper. Its
/// functions neither nest nor take three arguments, so the comma becomes an operator that makes a list.
/// It binds a sign tighter than a power, so a sign becomes a factor. `None` for what it would accept
/// and misread: a chain of powers, or an operator with nothing before it.
fn respelt(text: &str) -> Option<String> {
    let mut respelt = String::new();
    // Per open bracket, whether the factor being read has a power.
    let mut has_power = vec![false];
    for letter in text.replace("**", "^").replace(char::is_whitespace, " ").chars() {
        let before = respelt.trim_end().chars().next_back();
        let lacks_operand = before.is_none_or(|own| "(;+-*/~^".contains(own));
        match letter {
            ';' | '~' | '{' | '}' => return None,
            '+' | '*' | '/' | '^' | ',' if lacks_operand => return None,
            '^' if std::mem::replace(has_power.last_mut()?, true) => return None,
            '(' => has_power.push(false),
            ')' => drop(has_power.pop()),
            '+' | '-' | '*' | '/' | ',' if !lacks_operand => *has_power.last_mut()? = false,
            _ => {}
        }
        match letter {
            ',' => respelt.push(';'),
            '-' if lacks_operand && before != Some('^') => respelt.push_str("(0-1)~"),
            _ => respelt.push(letter),
        }
    }
    Some(respelt)
}

#[derive(Clone, Copy, Debug, Default)]
enum Term {
    Number(f64),
    /// The least and the greatest of some arguments.
    List(f64, f64),
    /// A list was used as a number.
    #[default]
    Misplaced,
}

impl FromStr for Term {
    type Err = std::num::ParseFloatError;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        text.parse().map(Self::Number)
    }
}

impl Term {
    fn map(self, function: fn(f64) -> f64) -> Self {
        self.zip(self, |own, _| function(own))
    }

    fn zip(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => Self::Number(function(a, b)),
            _ => Self::Misplaced,
        }
    }

    fn ends(self) -> Option<(f64, f64)> {
        match self {
            Self::Number(only) => Some((only, only)),
            Self::List(least, most) => Some((least, most)),
            Self::Misplaced => None,
        }
    }

    fn join(self, other: Self) -> Self {
        let both = self.ends().zip(other.ends());
        both.map_or(Self::Misplaced, |(a, b)| Self::List(a.0.min(b.0), a.1.max(b.1)))
    }
}

#[derive(Clone, Debug)]
struct Operators;

impl MakeOperators<Term> for Operators {
    fn make<'a>() -> Vec<Operator<'a, Term>> {
        let binary = |prio, apply| BinOp { apply, prio, is_commutative: false };
        vec![
            Operator::make_bin(";", binary(0, Term::join as fn(Term, Term) -> Term)),
            Operator::make_bin("+", binary(1, |a, b| a.zip(b, |a, b| a + b))),
            Operator::make_bin_unary("-", binary(2, |a, b| a.zip(b, |a, b| a - b)), |a| {
                a.map(|a| -a)
            }),
            Operator::make_bin("*", binary(3, |a, b| a.zip(b, |a, b| a * b))),
            Operator::make_bin("/", binary(4, |a, b| a.zip(b, |a, b| a / b))),
            Operator::make_bin("~", binary(5, |a, b| a.zip(b, |a, b| a * b))),
            Operator::make_bin("^", binary(6, |a, b| a.zip(b, libm::pow))),
            Operator::make_unary("min", |a| a.ends().map_or(a, |(least, _)| Term::Number(least))),
            Operator::make_unary("max", |a| a.ends().map_or(a, |(_, most)| Term::Number(most))),
            Operator::make_unary("sqrt", |a| a.map(f64::sqrt)),
            Operator::make_unary("exp", |a| a.map(libm::exp)),
            Operator::make_unary("log", |a| a.map(libm::log)),
            Operator::make_unary("ln", |a| a.map(libm::log)),
            Operator::make_unary("log2", |a| a.map(libm::log2)),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::Data;

    fn formula(text: &str) -> Result<Formula> {
        Formula::new(&Value::argument("bounds", Data::Text(text.into())))
    }

    #[test]
    fn formulas_mean_what_they_do_on_paper() {
        let hardness = Hardness {
            states: Some(2.0),
            actions: Some(3.0),
            span: Some(4.0),
            nominal_span: Some(5.0),
            ..Hardness::default()
        };
        for (text, expected) in [
            ("S*A*(min(H0,H) + radius*H^2)", 72.0),
            ("max(1, min(H0, H, 9), S) * 2", 8.0),
            ("20 + -H^2", 4.0),
            ("-S^2 + 9 - A - 1", 1.0),
            ("H^-1 * H**(-0.5) * 8", 1.0),
            ("H / S / S * A", 3.0),
            ("(S^2)^2 / S^(S^2) + A^2 - S^3", 2.0),
            ("H / -S * -A", 6.0),
            ("log2(H)^2 * sqrt(H) - log(exp(1))", 7.0),
        ] {
            assert_eq!(
                formula(text).unwrap().at(&variables(&hardness, 0.5)),
                Some(expected),
                "{text}"
            );
        }
        assert_eq!(formula("S*horizon").unwrap().at(&variables(&hardness, 0.5)), None);
        for text in [
            "", "S A", "2H", "S*", "*S", "(S", "S)", "S,A", "(S,A)*2", "min()", "S(A)", "H²",
            "log(S,2)", "S*h", "(S)(A)", "* S A", "S A *", "H^2^3", "H^-(2)^3",
        ] {
            assert!(formula(text).is_err(), "{text}");
        }
    }
}
