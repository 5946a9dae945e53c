//! The page, the figures and the exported tables.

use crate::models::CLEAN;
use crate::support::{Desk, THREE_SETS, files, sweep};

/// The text of an SVG file, which must be well-formed and have no coordinate that is not a number.
fn text_of(svg: &str) -> String {
    let document = roxmltree::Document::parse(svg).unwrap();
    let mut attributes = document.descendants().flat_map(|node| node.attributes());
    assert!(
        attributes.all(|own| !own.value().contains("NaN") && !own.value().contains("inf")),
        "{svg}"
    );
    document
        .descendants()
        .filter(roxmltree::Node::is_text)
        .filter_map(|node| node.text())
        .collect::<Vec<_>>()
        .join("\n")
}

fn figures(desk: &Desk) -> Vec<(String, String)> {
    let read = |path: &std::path::PathBuf| {
        (
            path.file_name().unwrap().to_str().unwrap().to_owned(),
            std::fs::read_to_string(path).unwrap(),
        )
    };
    files(&desk.path("out/figures")).iter().map(read).collect()
}

#[test]
fn the_report_has_every_kind_of_figure_and_is_rebuilt_from_the_results_alone() {
    let desk = Desk::new();
    let methods = r#"{ kind = ["q-learning", "critic"], iterations = 2048, metrics = "q_error" }"#;
    desk.write("s.toml", sweep(64, r#""garnet:states=[3,6],actions=2""#, THREE_SETS, methods))
        .run("run s.toml --out out");
    let page = desk.read("out/report.html");
    let before = figures(&desk);
    let kinds = ["verdicts", "complexity", "error", "slopes", "constant", "algorithms", "record"];
    assert!(kinds.map(|kind| page.find(&format!("<section id=\"{kind}\"")).unwrap()).is_sorted());
    assert!(kinds[1..6].iter().all(|kind| before.iter().any(|(name, _)| name.starts_with(kind))));
    assert_eq!(page.matches("<svg").count(), before.len());
    assert!(before.iter().all(|(_, svg)| !text_of(svg).is_empty()));
    assert!(
        page.contains("tuned step")
            && page.contains("replicas = 64")
            && page.contains(env!("CARGO_PKG_VERSION"))
    );
    assert!(
        !["src=", "<link", "<script", "@import", "href=\"http"]
            .iter()
            .any(|fetch| page.contains(fetch))
    );

    std::fs::remove_file(desk.path("s.toml")).unwrap();
    std::fs::remove_file(desk.path("out/report.html")).unwrap();
    std::fs::remove_dir_all(desk.path("out/figures")).unwrap();
    desk.run("report out");
    assert!(desk.read("out/report.html") == page && figures(&desk) == before);
}

#[test]
fn a_hostile_name_stays_text_everywhere() {
    let desk = Desk::new();
    desk.write("=a<b>&c_%.csv", CLEAN).write(
        "m.toml",
        format!(
            "name = '$x^2$ \\input{{y}} </svg>'\n{}",
            include_str!("../../data/control-loop.toml")
        ),
    );
    let set = r#"{ kind = "tv", radius = 0.1 }"#;
    let method = r#"{ kind = "q-learning", iterations = 64 }"#;
    desk.write("s.toml", sweep(16, r#""=a<b>&c_%.csv", "m.toml""#, set, method));
    assert!(desk.run("run s.toml --out out").out.contains("=a<b>&c_%"));
    assert!(desk.rows("out").iter().any(|row| row["model"] == "=a<b>&c_%.csv"));

    let page = desk.read("out/report.html");
    assert!(
        !page.contains("<b>") && page.matches("</svg>").count() == page.matches("<svg").count()
    );
    for (_, svg) in figures(&desk) {
        assert!(
            text_of(&svg).contains("=a<b>&c_%")
                && text_of(&svg).contains(r"$x^2$ \input{y} </svg>")
        );
    }
    assert!(desk.read("out/verdicts.csv").contains(",'=a<b>&c_%.csv,"));
    assert!(
        desk.read("out/verdicts.csv")
            .lines()
            .flat_map(|line| line.split(','))
            .all(|field| !field.starts_with('='))
    );
    let latex = desk.read("out/verdicts.tex");
    assert!(latex.contains(r"=a\textless{}b\textgreater{}\&c\_\%.csv & tv"), "{latex}");
    assert!(latex.contains(r"\$x\textasciicircum{}2\$ \textbackslash{}input\{y\}"), "{latex}");

    desk.run("mlmc =a<b>&c_%.csv --set tv --radius 0.1 --max-level 3 --estimates 100 --out p");
    assert!(!desk.read("p/report.html").contains("<b>"));
}

#[test]
fn curves_that_are_zero_infinite_tiny_or_one_point_long_still_draw() {
    let desk = Desk::new();
    desk.write("tiny.csv", CLEAN.replace("-2", "-2e-20").replace("1.5", "1.5e-20"));
    desk.write("still.csv", "idstatefrom,idaction,idstateto,probability,reward\n0,0,0,1,1\n");
    let methods = r#"{ kind = "q-learning", iterations = [1, 512], step = ["auto", { scale = 1e4, offset = 1 }] },
        { kind = "actor-critic", iterations = 4, exact_critic = true, actor_step = 0.1 }"#;
    desk.write(
        "s.toml",
        sweep(8, r#""tiny.csv", "still.csv""#, r#"{ kind = "tv", radius = 0.1 }"#, methods),
    )
    .run("run s.toml --out out");
    assert!(
        figures(&desk)
            .iter()
            .any(|(name, svg)| text_of(svg).contains("10⁻²") && name.starts_with("complexity"))
    );
    figures(&desk).iter().for_each(|(_, svg)| drop(text_of(svg)));
}
