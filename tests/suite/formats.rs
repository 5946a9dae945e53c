//! Results stored by a release open in every later one. Never regenerate a fixture; add one.

use std::path::Path;

use slopewise::store::FORMAT;

use crate::support::{Desk, Record, assert_close, files, number, records};

fn copy(from: &Path, desk: &Desk, to: &str) {
    for path in files(from) {
        let name = format!("{to}/{}", path.file_name().unwrap().to_str().unwrap());
        match path.is_dir() {
            true => copy(&path, desk, &name),
            false => drop(desk.write(&name, std::fs::read(&path).unwrap())),
        }
    }
}

fn fixture(format: u32) -> Desk {
    let desk = Desk::new();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    copy(&fixtures.join(format!("format-{format}")), &desk, ".");
    desk
}

#[test]
fn a_sweep_of_each_format_gives_the_fits_stored_with_it() {
    for desk in (1..=FORMAT).map(fixture) {
        let stored = records(&desk.path("sweep/fits.parquet"));
        let fits = desk.json("fit sweep");
        assert_eq!((stored.len(), fits.as_array().unwrap().len()), (8, 8));
        for (then, now) in stored.iter().zip(fits.as_array().unwrap()) {
            assert_eq!([&now["cell"], &now["metric"]], [&then["cell"], &then["metric"]]);
            assert_close(
                &[number(&now["final_error"])],
                &[then["final_error"].parse().unwrap()],
                1e-12,
            );
        }
        desk.run("report sweep");
        assert!(desk.read("sweep/report.html").contains("<svg"));
    }
}

#[test]
fn a_profile_of_each_format_gives_its_report() {
    for desk in (1..=FORMAT).map(fixture) {
        desk.run("report profile");
        assert!(desk.read("profile/report.html").contains("control-loop, tv 0.1"));
    }
}

/// If this fails, a seed now gives other rows. Change `ENGINE`, and hold it to rows stored with that.
#[test]
fn a_cell_with_the_same_key_has_the_same_rows() {
    let desk = fixture(FORMAT);
    desk.run("run sweep/record/sweep.toml --out again");
    assert!(desk.rows("sweep") == desk.rows("again"));
}

#[test]
fn running_in_a_format_1_folder_archives_its_rows_whole() {
    let desk = fixture(1);
    let before = desk.rows("sweep");
    desk.run("run sweep/record/sweep.toml --out sweep");
    assert!(desk.rows("sweep/archive") == before);
    let is_new = |row: &Record| before.iter().all(|old| old["cell"] != row["cell"]);
    assert!(desk.rows("sweep").len() == before.len() && desk.rows("sweep").iter().all(is_new));
}

#[test]
fn a_later_format_is_refused_and_left_alone() {
    let desk = fixture(1);
    let manifest =
        desk.read("sweep/record/manifest.json").replace("\"format\": 1", "\"format\": 99");
    desk.write("sweep/record/manifest.json", &manifest);
    desk.refuses("fit sweep", &["format 99", "upgrade"]);
    desk.refuses("run sweep/record/sweep.toml --out sweep", &["format 99"]);
    assert_eq!(desk.read("sweep/record/manifest.json"), manifest);
}

#[test]
fn an_earlier_format_gets_the_hardness_and_best_constants_of_todays() {
    let desk = fixture(2);
    desk.run("run sweep/record/sweep.toml --out again");
    let today = desk.json("fit again");
    for earlier in [1, 2].map(|format| fixture(format).json("fit sweep")) {
        // The first model's rewards depend on the next state, and those formats took their mean.
        assert!(number(&earlier[0]["H"]) != number(&today[0]["H"]));
        for (then, now) in earlier.as_array().unwrap().iter().zip(today.as_array().unwrap()).skip(4)
        {
            for figure in ["S", "A", "H", "H0", "t_mix", "gap", "p_min", "best_constant"] {
                assert_eq!(then[figure], now[figure], "{figure}");
            }
        }
        assert!(earlier[7]["H"].is_number() && earlier[7]["best_constant"].is_number());
    }
    assert_eq!(fixture(1).json("fit sweep --bounds S*A*H").as_array().unwrap().len(), 4);
}

#[test]
fn the_files_of_one_folder_have_the_same_columns_after_an_upgrade() {
    for desk in (1..FORMAT).map(fixture) {
        let text = desk.read("sweep/record/sweep.toml");
        desk.write("sweep/record/more.toml", format!("discount = ['none', 0.9]\n{text}"));
        desk.run("run sweep/record/more.toml --out sweep");
        assert!(desk.rows("sweep").iter().all(|row| row.len() == 33));
    }
}
