//! `mlmc`.

use std::path::Path;

use super::args::Mlmc;
use super::{Console, print, print_json, table};
use crate::input::{ARGUMENTS, Data, Settings, Value};
use crate::profile::{Profile, Request};
use crate::report::write_profile;
use crate::store::Folder;
use crate::text::slug;
use crate::{Result, Watcher};

pub fn mlmc(arguments: &Mlmc, console: &Console) -> Result<()> {
    let (model, set) = arguments.subject.load(console)?;
    let whole = |number: Option<u64>| number.map(|number| Data::Integer(number.into()));
    let epsilons =
        arguments.epsilon.iter().map(|&own| Value::argument("epsilon", Data::Number(own)));
    let settings = Settings::new(ARGUMENTS)
        .with("max_level", whole(arguments.max_level))
        .with("estimates", whole(arguments.estimates))
        .with("seed", whole(arguments.seed))
        .with("epsilon", (!arguments.epsilon.is_empty()).then(|| Data::List(epsilons.collect())));
    let request = Request::new(&settings, &model)?;
    let name = slug(&format!("mlmc {} {} {}", model.name, set.kind, set.radius));
    let folder =
        Folder::new(arguments.out.clone().unwrap_or_else(|| Path::new("data/runs").join(name)));
    folder.check_free_for_profile()?;

    let profile = Profile::new(&model, &set, request, console)?;
    if !profile.levels.is_empty() {
        profile.save(&folder)?;
        write_profile(&profile, &folder)?;
        console.note(&format!("the report is {}", folder.root().join("report.html").display()));
    }
    match (arguments.subject.json, profile.levels.is_empty()) {
        (false, true) => print(Profile::NOTHING_TO_PROFILE),
        (false, false) => {
            print(profile.summary().iter().map(table::passage).collect::<Vec<_>>().join("\n\n"))
        }
        (true, is_empty) => {
            if is_empty {
                console.note(Profile::NOTHING_TO_PROFILE);
            }
            print_json(&profile)
        }
    }
}
