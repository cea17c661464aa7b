//! Charts as PNG, in the system's fonts.

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::fontdb::Database;
use resvg::usvg::{FontdbResolver, Group, Node, Options, Resolvers, Tree};
use std::collections::BTreeMap;

/// Sharp on a dense screen.
const SCALE: f32 = 2.0;
const SANS_SERIF: [&str; 3] = ["DejaVu Sans", "Noto Sans CJK KR", "FreeSans"];

pub fn render_all(charts: &BTreeMap<String, String>) -> Result<Vec<(&str, Vec<u8>)>> {
    if charts.is_empty() {
        return Ok(Vec::new());
    }
    let mut fonts = Database::new();
    fonts.load_system_fonts();
    let fonts = resolver(fonts)?;
    charts.par_iter().map(|(path, svg)| Ok((path.as_str(), render(svg, &fonts)?))).collect()
}

fn resolver(mut fonts: Database) -> Result<FontdbResolver> {
    let families = || fonts.faces().flat_map(|face| &face.families).map(|(family, _)| family.as_str());
    let preferred = SANS_SERIF.into_iter().find(|wanted| families().any(|family| family == *wanted));
    let Some(family) = preferred.or_else(|| families().min_by_key(|family| (!family.contains("Sans"), *family))) else {
        bail!("PNG charts need a font, and this machine has none: install one, such as Debian's fonts-dejavu-core")
    };
    fonts.set_sans_serif_family(family.to_owned());
    Ok(FontdbResolver::new(move || fonts))
}

fn render(svg: &str, fonts: &FontdbResolver) -> Result<Vec<u8>> {
    let tree = Tree::from_str(svg, &Options::default(), &Resolvers { font: fonts, ..Resolvers::default() })?;
    if let Some(missing) = missing_glyph(tree.root()) {
        bail!(
            "no font on this machine has `{missing}`, which a chart shows: install one, such as Debian's fonts-noto-cjk"
        );
    }
    let size = tree.size().to_int_size().scale_by(SCALE).context("a chart has no size")?;
    let mut picture = Pixmap::new(size.width(), size.height()).context("a chart is too large for a picture")?;
    resvg::render(&tree, Transform::from_scale(SCALE, SCALE), &mut picture.as_mut());
    Ok(picture.encode_png()?)
}

/// A letter that would be drawn as an empty box. For the sign of a control character, a box serves as well.
fn missing_glyph(group: &Group) -> Option<&str> {
    group.children().iter().find_map(|node| match node {
        Node::Group(group) => missing_glyph(group),
        Node::Text(text) => {
            let mut glyphs = text.layouted().iter().flat_map(|span| &span.positioned_glyphs);
            glyphs
                .find(|glyph| glyph.id.0 == 0 && glyph.text.contains(char::is_alphanumeric))
                .map(|glyph| glyph.text.as_str())
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machine_without_fonts_is_told_what_to_install() {
        assert!(resolver(Database::new()).unwrap_err().to_string().contains("fonts-dejavu-core"));
    }

    #[test]
    #[ignore = "needs fonts-dejavu-core"]
    fn a_letter_that_no_font_has_is_an_error_rather_than_a_box() {
        let mut fonts = Database::new();
        fonts.load_fonts_dir("/usr/share/fonts/truetype/dejavu");
        let fonts = resolver(fonts).unwrap();
        let chart = |text| {
            format!(
                r#"<svg xmlns="http://www.w3.org/2000/svg" width="99" height="20"><text y="15" font-family="sans-serif">{text}</text></svg>"#
            )
        };
        assert!(render(&chart("read"), &fonts).unwrap().starts_with(b"\x89PNG"));
        assert!(render(&chart("읽기"), &fonts).unwrap_err().to_string().contains("has `읽`"));
    }
}
