//! From the keys of a sweep's `[[sets]]` to a ball.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Ball, KINDS};
use crate::digest::Digest;
use crate::input::{ARGUMENTS, Data, Settings};
use crate::model::Model;
use crate::{Parameters, Result};

/// What a set is built from.
pub struct Request<'a> {
    /// Its keys.
    pub settings: &'a Settings,
    /// δ, which is already checked.
    pub radius: f64,
    /// The model that it surrounds.
    pub model: &'a Model,
    pub(super) find: &'a dyn Fn(&str) -> PathBuf,
    pub(super) parameters: Parameters,
    pub(super) digest: Digest,
    recorded: Vec<&'static str>,
}

impl Request<'_> {
    /// Records a key in its usual spelling, or with `None` as if it had not been given.
    pub(super) fn record(&mut self, key: &'static str, value: Option<&str>) {
        self.recorded.push(key);
        if let Some(value) = value {
            self.digest = self.digest.with(key).with(value);
            self.parameters.insert(key.into(), value.into());
        }
    }
}

/// A set's entry in the list that sweep files choose from.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    /// Its `kind`.
    pub name: &'static str,
    /// The keys it takes besides `radius`.
    pub keys: &'static [&'static str],
    /// The greatest radius that means anything, or infinity.
    pub largest_radius: f64,
    /// Checks its own keys and makes the ball.
    pub build: fn(&mut Request) -> Result<Arc<dyn Ball>>,
}

/// A ball, with the name and the parameters that results record.
#[derive(Clone, Debug)]
pub struct UncertaintySet {
    /// The name of its [`Kind`].
    pub kind: &'static str,
    /// δ.
    pub radius: f64,
    /// Its other parameters.
    pub parameters: Parameters,
    /// A fingerprint of everything above, and of any distances.
    pub digest: Digest,
    /// The ball itself.
    pub ball: Arc<dyn Ball>,
}

impl UncertaintySet {
    /// A set of this kind and radius for `model`, with every other parameter at its default.
    pub fn new(kind: &str, radius: f64, model: &Model) -> Result<Self> {
        let settings = Settings::new(ARGUMENTS)
            .with("kind", Data::Text(kind.to_owned()))
            .with("radius", Data::Number(radius));
        Self::from_settings(&settings, &KINDS, model, &|path| path.into())
    }

    /// One of `kinds`, from the keys of a sweep's `[[sets]]`. `find` turns a file's name into its path.
    pub fn from_settings(
        settings: &Settings,
        kinds: &[Kind],
        model: &Model,
        find: &dyn Fn(&str) -> PathBuf,
    ) -> Result<Self> {
        let names: Vec<_> = kinds.iter().map(|kind| (kind.name, kind.keys)).collect();
        let kind = &kinds[settings.kind(&["radius"], &names)?];
        let expected = match kind.largest_radius {
            f64::INFINITY => "a finite number, 0 or more".to_owned(),
            largest => format!("a number from 0 to {largest}"),
        };
        let in_range = |radius| (0.0..=kind.largest_radius).contains(&radius);
        let radius = settings.require("radius", "0.1")?.number_where(&expected, in_range)?;
        let digest = Digest::default().with(kind.name).with_numbers(&[radius]);
        let parameters = Parameters::new();
        let mut request =
            Request { settings, radius, model, find, parameters, digest, recorded: Vec::new() };
        let ball = (kind.build)(&mut request)?;
        let Request { mut parameters, mut digest, recorded, .. } = request;
        // A set's own settings shape its results even if it does not record them.
        for value in kind.keys.iter().filter_map(|key| settings.get(key)) {
            if !parameters.contains_key(&*value.key) && !recorded.contains(&&*value.key) {
                digest = digest.with(&*value.key).with(value.to_json().to_string());
                parameters.insert(value.key.to_string(), value.to_json());
            }
        }
        Ok(Self { kind: kind.name, radius, parameters, digest, ball })
    }
}
