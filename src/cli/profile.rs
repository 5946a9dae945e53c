//! `mlmc`.

use super::args::Mlmc;
use super::{Console, Program, print, print_json, render};
use crate::input::{ARGUMENTS, Data, Settings, Value};
use crate::profile::Request;
use crate::store::set_and_objective;
use crate::text::slug;
use crate::{Result, Watcher, jobs};

pub fn mlmc(arguments: &Mlmc, program: &Program, console: &Console) -> Result<()> {
    let (model, set) = arguments.subject.load(program, console)?;
    let whole = |number: Option<u64>| number.map(|number| Data::Integer(number.into()));
    let epsilons =
        arguments.epsilon.iter().map(|&own| Value::argument("epsilon", Data::Number(own)));
    let settings = Settings::new(ARGUMENTS)
        .with("max_level", whole(arguments.max_level))
        .with("estimates", whole(arguments.estimates))
        .with("seed", whole(arguments.seed))
        .with("epsilon", (!arguments.epsilon.is_empty()).then(|| Data::List(epsilons.collect())));
    let request = Request::new(&settings, &model)?;
    let problem =
        set_and_objective(set.kind, set.radius, &set.parameters, model.objective().discount());
    let name = slug(&format!("mlmc {} {problem}", model.name));
    let folder = jobs::folder(arguments.out.clone(), &name);
    let profile = jobs::profile(&model, &set, request, Some(&folder), console)?;
    if !arguments.subject.json {
        return print(render(&profile.summary()));
    }
    if profile.levels.is_empty() {
        console.note(&profile.summary()[0].remarks.concat());
    }
    print_json(&profile)
}
