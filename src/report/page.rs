//! The page: one file with its figures inside, and each figure as a file of its own.

use askama::Template;
use rayon::prelude::*;

use super::Chart;
use crate::store::Folder;
use crate::text::{Passage, slug};
use crate::{Error, Result};

/// A section with more figures than this starts folded.
const MOST_UNFOLDED: usize = 12;

pub(super) struct Page {
    pub title: String,
    pub sections: Vec<Section>,
    /// What is needed to repeat the work, by name.
    pub provenance: Vec<(&'static str, String)>,
    pub sweep: Option<String>,
}

#[derive(Default)]
pub(super) struct Section {
    /// Its anchor, and the start of its figures' file names.
    pub id: &'static str,
    pub passage: Passage,
    pub lead: String,
    pub charts: Vec<Chart>,
}

struct Figure {
    name: String,
    title: String,
    svg: String,
}

#[derive(Template)]
#[template(path = "page.html")]
struct Html<'a> {
    page: &'a Page,
    sections: Vec<(&'a Section, Vec<Figure>)>,
}

impl Page {
    pub fn write(&self, folder: &Folder) -> Result<()> {
        let sections = self.sections.iter().map(|section| (section, section.figures()));
        let has_content = |(section, figures): &(&Section, Vec<_>)| {
            !figures.is_empty() || !section.passage.grid.rows.is_empty()
        };
        let html = Html { page: self, sections: sections.filter(has_content).collect() };
        let figures = html.sections.iter().flat_map(|(_, figures)| figures);
        folder.write_figures(
            figures.map(|figure| (format!("{}.svg", figure.name), figure.svg.as_str())).collect(),
        )?;
        let text = html
            .render()
            .map_err(|cause| Error::Failure(format!("cannot make the page: {cause}")))?;
        folder.publish("report.html", text.as_bytes())
    }
}

impl Section {
    fn figures(&self) -> Vec<Figure> {
        let figure = |(at, chart): (usize, &Chart)| {
            let name = format!("{}-{:02}-{}", self.id, at + 1, slug(&chart.title));
            Some(Figure { svg: chart.to_svg(&name)?, name, title: chart.title.clone() })
        };
        self.charts.par_iter().enumerate().filter_map(figure).collect()
    }

    /// The class that colours a cell which gives a verdict.
    fn class_of(&self, column: &usize, cell: &str) -> &'static str {
        match cell.split(' ').next() {
            _ if self.passage.grid.headings[*column] != "verdict" => "",
            Some("consistent" | "tight") => "verdict agrees",
            Some("slower" | "floor" | "exceeded") => "verdict disagrees",
            _ => "verdict",
        }
    }
}
