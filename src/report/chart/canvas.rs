//! A sheet to draw on, with a heading and a legend. It needs no font, so it estimates widths, and errs wide.

use crate::report::text;
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use unicode_width::UnicodeWidthChar;

/// On a phone 360 pixels wide, the smallest text then has 11 of them.
pub const WIDTH: i32 = 480;
pub const MARGIN: i32 = 12;

pub const INK: RGBColor = RGBColor(0x1f, 0x23, 0x28);
pub const MUTED: RGBColor = RGBColor(0x59, 0x63, 0x6e);
pub const GRID: RGBColor = RGBColor(0xe1, 0xe4, 0xe8);

/// Okabe and Ito's colours, which colour-blind readers can tell apart, less the yellow that is lost on white.
const PALETTE: [RGBColor; 7] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x66, 0x66, 0x66),
];

const FONTS: &str = "Helvetica, Arial, Liberation Sans, Noto Sans, sans-serif";
/// plotters divides a font's size by this on its way into SVG.
const PLOTTERS_FONT_SCALE: f64 = 1.24;
const LINE: i32 = 20;
const SWATCH: i32 = 12;

pub fn colour(number: usize) -> RGBColor {
    PALETTE[number % PALETTE.len()]
}

/// `colour` on its way to white: 1 is the colour itself.
pub fn tint(colour: RGBColor, strength: f64) -> RGBColor {
    let channel = |value: u8| (255.0 - (255.0 - f64::from(value)) * strength).round() as u8;
    RGBColor(channel(colour.0), channel(colour.1), channel(colour.2))
}

#[derive(Clone, Copy)]
pub struct Font {
    size: f64,
    bold: bool,
    pub colour: RGBColor,
}

pub const TITLE: Font = Font { size: 18.0, bold: true, colour: INK };
pub const GROUP: Font = Font { size: 15.0, bold: true, colour: INK };
pub const LABEL: Font = Font { size: 15.0, bold: false, colour: INK };
pub const NOTE: Font = Font { size: 15.0, bold: false, colour: MUTED };

impl Font {
    pub fn coloured(self, colour: RGBColor) -> Font {
        Font { colour, ..self }
    }

    /// Enough for DejaVu Sans, the widest font that a reader is likely to get.
    pub fn width(self, text: &str) -> i32 {
        let ems = |c: char| match c {
            ' ' | 'i' | 'j' | 'l' | '.' | ',' | ':' | ';' | '\'' | '|' | '/' => 0.33,
            'f' | 'r' | 't' | 'I' | '-' | '(' | ')' | '[' | ']' => 0.41,
            'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' => 0.98,
            'A'..='Z' | '=' | '×' | '<' | '>' | '+' | '&' | '#' | '~' => 0.8,
            _ if c.is_ascii() => 0.64,
            _ => [0.0, 0.75, 1.0][c.width().unwrap_or(1).min(2)],
        };
        (text.chars().map(ems).sum::<f64>() * self.size * if self.bold { 1.13 } else { 1.0 }).ceil() as i32
    }

    /// `text` within `room`. It loses its middle, since labels tend to differ at their ends.
    pub fn fit(self, text: &str, room: i32) -> String {
        let chars: Vec<char> = text::line(text).chars().collect();
        let keeping = |kept: usize| match kept == chars.len() {
            true => String::from_iter(&chars),
            false => chars[..kept / 2].iter().chain(&['…']).chain(&chars[chars.len() - kept.div_ceil(2)..]).collect(),
        };
        (0..=chars.len().min(200)).rev().map(keeping).find(|text| self.width(text) <= room).unwrap_or_default()
    }

    /// As [`Font::wrap`], with all that is beyond `most` lines squeezed into the last.
    pub fn fold(self, text: &str, room: i32, most: usize) -> Vec<String> {
        let mut lines = self.wrap(text, room);
        if lines.len() > most {
            let rest = lines.split_off(most - 1).join(" ");
            lines.push(self.fit(&rest, room));
        }
        lines
    }

    pub fn wrap(self, text: &str, room: i32) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in text::line(text).split_whitespace() {
            match lines.last_mut() {
                Some(line) if self.width(line) + self.width(" ") + self.width(word) <= room => {
                    *line += &format!(" {word}")
                }
                _ => lines.push(self.fit(word, room)),
            }
        }
        lines
    }
}

/// What stands above a plot.
#[derive(Clone, Default)]
pub struct Heading {
    pub title: String,
    /// How to read the chart.
    pub note: String,
    pub legend: Vec<(RGBColor, String)>,
}

pub struct Canvas<'a> {
    area: DrawingArea<SVGBackend<'a>, Shift>,
}

/// An SVG with an opaque background. `paint` gets the top of a plot `height` high.
pub fn svg(heading: &Heading, height: i32, paint: impl FnOnce(&Canvas, i32)) -> String {
    let room = WIDTH - 2 * MARGIN;
    let titles = TITLE.wrap(&text::shorten(&heading.title, 200), room).into_iter().map(|line| (TITLE, line, LINE + 5));
    let lines: Vec<_> =
        titles.chain(NOTE.wrap(&heading.note, room).into_iter().map(|line| (NOTE, line, LINE))).collect();
    let legend_top = MARGIN + lines.iter().map(|line| line.2).sum::<i32>() + 4;
    let (mut entries, mut x, mut y) = (Vec::new(), MARGIN, legend_top);
    for (colour, label) in &heading.legend {
        let label = NOTE.fit(label, room - SWATCH - 5);
        let width = SWATCH + 5 + NOTE.width(&label);
        if x + width > WIDTH - MARGIN {
            (x, y) = (MARGIN, y + LINE);
        }
        entries.push((x, y + LINE / 2, *colour, label));
        x += width + 12;
    }
    let top = y + if entries.is_empty() { 6 } else { LINE + 10 };
    let mut svg = String::new();
    {
        let size = (WIDTH as u32, (top + height + MARGIN) as u32);
        let canvas = Canvas { area: SVGBackend::with_string(&mut svg, size).into_drawing_area() };
        canvas.rectangle((0, 0), (WIDTH, size.1 as i32), WHITE);
        lines.iter().fold(MARGIN, |y, (font, line, step)| {
            canvas.text(line, (MARGIN, y + LINE / 2), *font, HPos::Left);
            y + step
        });
        for (x, y, colour, label) in entries {
            canvas.rectangle((x, y - SWATCH / 2), (x + SWATCH, y + SWATCH / 2), colour);
            canvas.text(&label, (x + SWATCH + 5, y), NOTE, HPos::Left);
        }
        paint(&canvas, top);
        let _ = canvas.area.present();
    }
    svg
}

// Drawing into a string cannot fail, so no result below carries anything.
impl Canvas<'_> {
    /// `at` is halfway up the text.
    pub fn text(&self, words: &str, at: (i32, i32), font: Font, anchor: HPos) {
        let weight = if font.bold { FontStyle::Bold } else { FontStyle::Normal };
        let style = (FONTS, font.size * PLOTTERS_FONT_SCALE, weight).into_font().color(&font.colour);
        let _ = self.area.draw_text(&text::line(words), &style.pos(Pos::new(anchor, VPos::Center)), at);
    }

    /// Around `at`, or as near to it as keeps the text on the sheet.
    pub fn centred(&self, words: &str, at: (i32, i32), font: Font) {
        let reach = (MARGIN + font.width(words) / 2).min(WIDTH / 2);
        self.text(words, (at.0.clamp(reach, WIDTH - reach), at.1), font, HPos::Center);
    }

    pub fn rectangle(&self, from: (i32, i32), to: (i32, i32), colour: RGBColor) {
        let _ = self.area.draw(&Rectangle::new([from, to], colour.filled()));
    }

    pub fn line(&self, points: impl Into<Vec<(i32, i32)>>, colour: RGBColor, width: u32) {
        let _ = self.area.draw(&PathElement::new(points, colour.stroke_width(width)));
    }

    pub fn dashes(&self, points: Vec<(i32, i32)>, colour: RGBColor, dash: i32) {
        let _ = self.area.draw(&DashedPathElement::new(points, dash, 4, colour.stroke_width(2)));
    }

    /// Too faint to be taken for data.
    pub fn leader(&self, points: Vec<(i32, i32)>, colour: RGBColor) {
        let _ = self.area.draw(&DashedPathElement::new(points, 2, 3, tint(colour, 0.5).stroke_width(1)));
    }

    pub fn dot(&self, at: (i32, i32), radius: i32, colour: impl Color) {
        let _ = self.area.draw(&Circle::new(at, radius, colour.filled()));
    }

    /// Stands for an upper bound, where a dot would stand for a value.
    pub fn ring(&self, at: (i32, i32), radius: i32, colour: RGBColor) {
        self.dot(at, radius + 1, colour);
        self.dot(at, radius - 1, plotters::style::WHITE);
    }

    /// The bar across the end of a whisker.
    pub fn cap(&self, (x, y): (i32, i32), colour: RGBColor) {
        self.line([(x, y - 4), (x, y + 4)], colour, 1);
    }
}
