//! Tables whose cells carry their column's title, so that a narrow screen can show each row as a card.

use minijinja::HtmlEscape;
use pulldown_cmark::{Alignment, Event, Tag, TagEnd};

/// With no more columns than this, a table fits a phone as it is.
const MOST_COLUMNS_ON_A_PHONE: usize = 2;
const MOST_VERDICT_CHARS: usize = 18;

pub fn with_labelled_cells<'a>(mut events: impl Iterator<Item = Event<'a>>) -> Vec<Event<'a>> {
    let mut result = Vec::new();
    while let Some(event) = events.next() {
        match event {
            Event::Start(Tag::Table(alignments)) => {
                let inside = events.by_ref().take_while(|event| *event != Event::End(TagEnd::Table));
                result.push(Event::Html(table(&alignments, &rows(inside)).into()));
            }
            other => result.push(other),
        }
    }
    result
}

#[derive(Default)]
struct Cell<'a> {
    events: Vec<Event<'a>>,
    text: String,
}

/// The titles are the first row.
fn rows<'a>(events: impl Iterator<Item = Event<'a>>) -> Vec<Vec<Cell<'a>>> {
    let (mut rows, mut row, mut cell) = (Vec::new(), Vec::new(), Cell::default());
    for event in events {
        match event {
            Event::Start(Tag::TableHead | Tag::TableRow | Tag::TableCell) => {}
            Event::End(TagEnd::TableCell) => row.push(std::mem::take(&mut cell)),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => rows.push(std::mem::take(&mut row)),
            other => {
                if let Event::Text(text) | Event::Code(text) = &other {
                    cell.text += text;
                }
                cell.events.push(other);
            }
        }
    }
    rows
}

fn table(alignments: &[Alignment], rows: &[Vec<Cell>]) -> String {
    let Some((titles, body)) = rows.split_first() else { return String::new() };
    let is_brief = |column: &usize| {
        let mut cells = body.iter().filter_map(|row| row.get(*column));
        alignments[*column] != Alignment::Right && cells.all(|cell| cell.text.chars().count() <= MOST_VERDICT_CHARS)
    };
    // It follows the figures, where there are any.
    let first_figure = alignments.iter().position(|alignment| *alignment == Alignment::Right);
    let verdict = (first_figure.unwrap_or(1).max(1)..alignments.len()).find(is_brief);
    let class = |column: usize| match alignments.get(column) {
        Some(Alignment::Right) => "figure",
        _ if Some(column) == verdict => "verdict",
        _ => "words",
    };
    let row = |cells: &[Cell], tag: &str| {
        let mut html = String::from("<tr>");
        for ((column, cell), title) in cells.iter().enumerate().zip(titles) {
            html += &format!("<{tag} class=\"{}\" data-title=\"{}\">", class(column), HtmlEscape(&title.text));
            pulldown_cmark::html::push_html(&mut html, cell.events.iter().cloned());
            html += &format!("</{tag}>");
        }
        html + "</tr>\n"
    };
    let wide = if alignments.len() > MOST_COLUMNS_ON_A_PHONE { " wide" } else { "" };
    let (head, body) = (row(titles, "th"), String::from_iter(body.iter().map(|cells| row(cells, "td"))));
    format!(
        "<div class=\"table{wide}\" tabindex=\"0\"><table>\n<thead>{head}</thead>\n<tbody>\n{body}</tbody></table></div>\n"
    )
}
