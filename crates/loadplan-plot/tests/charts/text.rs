use loadplan_core::{Level, Row, Span, Timeline};
use loadplan_plot::{Gantt, LineChart, Series};

use crate::picture::{Picture, content};

/// Both kinds of chart, with `text` wherever a caller can put some.
fn charts(text: &str) -> [String; 2] {
    let row = Row::new(text)
        .with_spans([Span::new(text.to_owned(), 0.0..1.0).unwrap()])
        .with_level(Level::new(text.to_owned(), [(0.0, 1.0)]).unwrap());
    let timeline = Timeline::new([row]);
    let lines = LineChart::new().with_title(text).with_x_label(text).with_y_label(text);
    [
        Gantt::new(&timeline).with_title(text).with_time_label(text).to_svg().unwrap(),
        lines.with_series(Series::line(text, [(0.0, 1.0)])).to_svg().unwrap(),
    ]
}

fn shown(svg: &str) -> Vec<String> {
    let picture = Picture::new(svg);
    let known = ["svg", "rect", "g", "path", "text", "title"];
    let mut elements = picture.0.descendants().filter(|node| node.is_element());
    assert!(elements.all(|node| known.contains(&node.tag_name().name())));
    picture.0.descendants().filter(|node| node.has_tag_name("text")).map(content).collect()
}

#[test]
fn markup_and_any_script_stay_text() {
    let texts = [
        "<script>f()</script>",
        "a & b &amp; &#0;",
        "]]> <!-- <?x",
        "\"' onload='f()",
        "</text><g>",
        "узел-1",
        "计算节点",
        "عقدة",
        "Berlińska 🚀",
    ];
    for text in texts {
        for svg in charts(text) {
            assert_eq!(shown(&svg).iter().filter(|shown| *shown == text).count(), 4, "{text}");
        }
    }
}

#[test]
fn control_characters_are_replaced() {
    for svg in charts("a\0b\u{1b}c\nd\u{ffff}") {
        assert_eq!(shown(&svg)[0], "a\u{fffd}b\u{fffd}c d\u{fffd}");
    }
    for character in ('\0'..='\u{a0}').chain('\u{fff0}'..='\u{10000}') {
        assert!(charts(&character.to_string()).iter().all(|svg| shown(svg).len() > 4));
    }
}

#[test]
fn long_text_keeps_both_ends() {
    for filler in ["W", "计", "&", "\u{301}"] {
        for svg in charts(&format!("ab{}yz", filler.repeat(1_000_000))) {
            assert!(svg.len() < 30_000);
            let cut = |text: &&String| {
                text.starts_with("ab") && text.contains('…') && text.ends_with("yz")
            };
            assert_eq!(shown(&svg).iter().filter(cut).count(), 4);
        }
    }
}

#[test]
fn labels_in_wide_letters_stay_on_the_page() {
    // Advances in DejaVu Sans, as shares of the font size.
    for (letter, advance) in [("W", 0.989), ("m", 0.974), ("Щ", 1.094), ("щ", 0.942), ("0", 0.636)]
    {
        let [gantt, _] = charts(&letter.repeat(100));
        let label = &Picture::new(&gantt).texts("row")[0];
        assert!(label.content.chars().count() as f64 * advance * 12.0 < label.x - 10.0, "{letter}");
    }
}
