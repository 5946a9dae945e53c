//! What a model's name stands for: a built-in, a family member or a file.

use std::path::{Path, PathBuf};

use super::families::{FAMILIES, Family};
use super::{Model, Objective, Reading, arrays, typed};
use crate::Result;
use crate::error::FileContext;
use crate::input::{Data, Settings, TableSource, Value, extension, suggest};

const BUILT_IN: [(&str, &str); 2] = [
    ("control-loop", include_str!("../../data/control-loop.toml")),
    ("ride-hailing", include_str!("../../data/ride-hailing.toml")),
];

/// A model that has been named but not yet loaded.
#[derive(Debug)]
pub struct ModelSource {
    name: String,
    origin: Origin,
    /// What the sweep adds to the model's notes.
    note: Option<String>,
}

#[derive(Debug)]
enum Origin {
    BuiltIn(&'static str),
    Member(&'static Family, Settings),
    File(PathBuf, Reading),
}

impl ModelSource {
    /// The models that one entry of `models` names: several if a family's parameter is a list.
    /// `find` turns a file's name as written into its path.
    pub fn expand(
        entry: &Value,
        find: &dyn Fn(&str) -> PathBuf,
        limit: usize,
    ) -> Result<Vec<Self>> {
        if let Data::Settings(parameters) = &entry.data {
            if parameters.get("file").is_some() {
                parameters.allow(&["file", "outcome", "restart", "note"])?;
                return parameters
                    .combinations(&[], limit)?
                    .iter()
                    .map(|own| table(own, find))
                    .collect();
            }
            let names = FAMILIES.each_ref().map(|family| family.name);
            let family = parameters.require("family", r#""garnet""#)?.choice(&names)?;
            return members(&FAMILIES[family], parameters, limit);
        }
        let name = entry.text()?;
        let (head, tail) = name.split_once(':').unwrap_or((name, ""));
        if let Some(family) = FAMILIES.iter().find(|family| family.name == head) {
            let malformed = || entry.refuse(format!("write it as {head}:states=8,…"));
            let inline =
                Settings::parse(&format!("x = {{ {tail} }}"), name).map_err(|_| malformed())?;
            let parameters = inline.get("x").ok_or_else(malformed)?.settings()?;
            return members(family, &parameters.clone().placed_at(&entry.place), limit);
        }
        let origin = match BUILT_IN.iter().find(|(built_in, _)| *built_in == name) {
            Some((_, text)) => Origin::BuiltIn(text),
            None if find(name).exists() => Origin::File(find(name), Reading::default()),
            None => {
                let built_in = BUILT_IN.iter().map(|(name, _)| *name);
                let known: Vec<_> = built_in.chain(FAMILIES.iter().map(|f| f.name)).collect();
                return Err(entry.refuse(format!(
                    "there is no file {}, and no such built-in model ({})",
                    find(name).display(),
                    suggest(head, &known)
                )));
            }
        };
        Ok(vec![Self { name: name.to_owned(), origin, note: None }])
    }

    /// Its name as written, with any list replaced by one value.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file it is read from, if any.
    pub fn file(&self) -> Option<&Path> {
        match &self.origin {
            Origin::File(path, _) => Some(path),
            _ => None,
        }
    }

    /// The family it belongs to and its parameters, if any.
    pub fn family(&self) -> Option<(&'static str, impl Iterator<Item = &Value>)> {
        match &self.origin {
            Origin::Member(family, parameters) => Some((family.name, own(parameters))),
            _ => None,
        }
    }

    /// Reads or generates the model.
    pub fn load(&self, objective: Objective) -> Result<Model> {
        let mut model = self.origin.load(&self.name, objective)?;
        model.notes.extend(self.note.clone());
        Ok(model.with_objective(objective))
    }

    /// Whether its rewards or transitions depend on the objective.
    pub fn follows_discount(&self) -> bool {
        matches!(self.origin, Origin::Member(family, _) if family.follows_discount())
    }
}

impl Origin {
    fn load(&self, name: &str, objective: Objective) -> Result<Model> {
        match self {
            Origin::BuiltIn(text) => typed::parse(text, name, name),
            Origin::Member(family, parameters) => family.member(parameters, objective, name),
            Origin::File(path, reading) => match extension(path).as_str() {
                "toml" => {
                    let text = std::fs::read_to_string(path).reading(path)?;
                    typed::parse(&text, &path.display().to_string(), name)
                }
                "npz" => arrays::read(path, name),
                _ => Model::from_table(name, TableSource::File(path), *reading),
            },
        }
    }
}

/// A transition table with choices about how it is read, which become part of its name.
fn table(options: &Settings, find: &dyn Fn(&str) -> PathBuf) -> Result<ModelSource> {
    let file = options.require("file", r#""model.csv""#)?;
    let path = find(file.text()?);
    let id = |key| options.optional(key, |id| id.integer(0..=u32::MAX.into()));
    let reading = Reading { outcome: id("outcome")?, restart: id("restart")? };
    let chosen = options.values().filter(|value| ["outcome", "restart"].contains(&&*value.key));
    let pairs: Vec<_> = chosen.map(|value| format!("{}={value}", value.key)).collect();
    let is_table = path.exists() && !["toml", "npz"].contains(&extension(&path).as_str());
    let name = match pairs.is_empty() {
        true => file.text()?.to_owned(),
        false if is_table => format!("{}:{}", file.text()?, pairs.join(",")),
        false => {
            return Err(file.refuse("`outcome` and `restart` need the file of a transition table"));
        }
    };
    let note = options.optional("note", |note| note.text().map(str::to_owned))?;
    Ok(ModelSource { name, origin: Origin::File(path, reading), note })
}

fn own(parameters: &Settings) -> impl Iterator<Item = &Value> {
    parameters.values().filter(|value| &*value.key != "family")
}

fn members(family: &'static Family, axes: &Settings, limit: usize) -> Result<Vec<ModelSource>> {
    axes.allow(&[family.keys, &["family"]].concat())?;
    let member = |parameters: Settings| {
        let pairs: Vec<_> =
            own(&parameters).map(|value| format!("{}={value}", value.key)).collect();
        let name = format!("{}:{}", family.name, pairs.join(",")).trim_end_matches(':').to_owned();
        ModelSource { name, origin: Origin::Member(family, parameters), note: None }
    };
    Ok(axes.combinations(&[], limit)?.into_iter().map(member).collect())
}
