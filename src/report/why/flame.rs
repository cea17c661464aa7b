//! A case's flame graph, as an SVG of rectangles and text alone.

use crate::analysis::Profiled;
use crate::model::Profile;
use crate::report::chart::Chart;
use crate::report::chart::canvas::{self, Canvas, Heading, INK, MARGIN, NOTE, WIDTH};
use crate::report::figures;
use crate::report::view::View;
use minijinja::context;
use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;
use std::collections::BTreeMap;

const USER: RGBColor = RGBColor(0xf9, 0xcf, 0x94);
const KERNEL: RGBColor = RGBColor(0xc6, 0xc8, 0xea);
const ROW: i32 = 20;
const PLOT: i32 = WIDTH - 2 * MARGIN;
const NARROWEST: f64 = 4.0;
const PADDING: i32 = 3;
/// Fewer letters than this name nothing.
const SHORTEST_LABEL: usize = 4;
/// A deeper stack loses frames from its middle.
const MOST_ROWS: usize = 26;
const OUTER_ROWS_KEPT: usize = 8;
const GAP: &str = "…";

#[derive(Default)]
struct Node<'a> {
    count: u64,
    callees: BTreeMap<&'a str, Node<'a>>,
}

struct Block<'a> {
    frame: &'a str,
    row: i32,
    left: f64,
    width: f64,
    share: f64,
}

/// `None` for a case without stacks.
pub fn chart(view: &View, scenario: usize, case: usize) -> Option<Chart> {
    let summary = view.case(scenario, case);
    let profiled = summary.profiled.as_ref().filter(|profiled| profiled.stacks > 0)?;
    let root = tree(&profiled.recorded);
    let mut blocks = Vec::new();
    lay_out(&root, 0, 0.0, root.count as f64, &mut blocks);
    let rows = blocks.iter().map(|block| block.row + 1).max()?;
    let heading = heading(view, scenario, case, profiled);
    let svg = canvas::svg(&heading, rows * ROW, |canvas, top| {
        for block in &blocks {
            draw(canvas, block, top + (rows - 1 - block.row) * ROW);
        }
    });
    Some(Chart { title: heading.title, svg, is_telling: true })
}

fn heading(view: &View, scenario: usize, case: usize, profiled: &Profiled) -> Heading {
    let language = &view.plain;
    let values = context! {
        name => view.label(scenario, case),
        scenario => view.scenario_label(scenario, None),
        stacks => figures::count(profiled.stacks),
        passes => profiled.passes,
        cpu => view.case(scenario, case).time_shares.filter(|shares| shares.cpu < 0.9).map(|shares| figures::percent(shares.cpu)),
        kernel_hidden => profiled.kernel_hidden,
    };
    let legend = vec![(USER, language.word("chart.time.user")), (KERNEL, language.word("chart.time.kernel"))];
    Heading {
        title: language.say("why.flame.title", values.clone()),
        note: language.say("why.flame.note", values),
        legend: if profiled.kernel_hidden { Vec::new() } else { legend },
    }
}

fn tree(profile: &Profile) -> Node<'_> {
    let mut root = Node::default();
    for mut stack in profile.stacks() {
        if stack.frames.len() > MOST_ROWS {
            let excess = stack.frames.len() - MOST_ROWS;
            stack.frames.splice(OUTER_ROWS_KEPT..=OUTER_ROWS_KEPT + excess, [GAP]);
        }
        let mut node = &mut root;
        node.count += u64::from(stack.count);
        for frame in stack.frames {
            node = node.callees.entry(frame).or_default();
            node.count += u64::from(stack.count);
        }
    }
    root
}

/// Callees stand on their caller, widest first, so that the graphs of two cases are read the same way.
fn lay_out<'a>(node: &Node<'a>, row: i32, mut left: f64, total: f64, blocks: &mut Vec<Block<'a>>) {
    let mut callees: Vec<(&&str, &Node)> = node.callees.iter().collect();
    callees.sort_by_key(|(_, callee)| std::cmp::Reverse(callee.count));
    for (frame, callee) in callees {
        let share = callee.count as f64 / total;
        let width = share * f64::from(PLOT);
        if width >= NARROWEST {
            blocks.push(Block { frame, row, left, width, share });
            lay_out(callee, row + 1, left, total, blocks);
        }
        left += width;
    }
}

fn draw(canvas: &Canvas, block: &Block, top: i32) {
    let (left, right) = (MARGIN + block.left.round() as i32, MARGIN + (block.left + block.width).round() as i32 - 1);
    let colour = if block.frame.ends_with(Profile::KERNEL) { KERNEL } else { USER };
    canvas.rectangle((left, top), (right, top + ROW - 1), colour);
    let (font, room, name) = (NOTE.coloured(INK), right - left - 2 * PADDING, Profile::function(block.frame));
    // The end of a path through modules says the most.
    let last = name.rsplit_once("::").map_or(name, |(_, last)| last);
    let whole = [format!("{name} {}", figures::percent(block.share)), name.into(), last.into()];
    let letters: Vec<char> = last.trim_start_matches('_').chars().collect();
    let cut = (SHORTEST_LABEL..letters.len()).rev().map(|kept| String::from_iter(&letters[..kept]) + GAP);
    if let Some(label) = whole.into_iter().chain(cut).find(|label| font.width(label) <= room) {
        canvas.text(&label, (left + PADDING, top + ROW / 2), font, HPos::Left);
    }
}
