use loadplan_core::{Level, Row, Span, Timeline};
use loadplan_plot::{CM, Error, Gantt, LineChart, POINT, Series};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

use crate::picture::{Picture, content, number};

const TITLE: &str = "A title that is far too long for one column of any paper";

fn both(rows: usize, (width, height): (f64, f64), font: f64) -> [Result<String, Error>; 2] {
    let row = |index| {
        let level = Level::new("memory", [(0.0, 1.0), (1.0, 0.0)]).unwrap();
        Row::new(format!("a rather long name of host {index}"))
            .with_spans([Span::new("compute", 0.0..1.0).unwrap().with_name("task")])
            .with_level(level)
    };
    let timeline = Timeline::new((0..rows).map(row));
    let gantt = Gantt::new(&timeline).with_title(TITLE).with_deadline(1.5);
    let lines = (LineChart::new().with_title(TITLE).with_x_label("workers").with_y_label("time"))
        .with_series(Series::labelled_points("planned", [("first", 1.0, 2.0), ("last", 3.0, 1e9)]));
    [
        gantt.with_size(width, height).with_font_size(font).to_svg(),
        lines.with_size(width, height).with_font_size(font).to_svg(),
    ]
}

fn view(picture: &Picture) -> Vec<f64> {
    let text = picture.0.root_element().attribute("viewBox").unwrap();
    text.split(' ').map(|word| word.parse().unwrap()).collect()
}

#[test]
fn in_a_column_of_8_cm_all_text_has_the_points_asked_for_and_the_title_is_whole() {
    for svg in both(4, (8.0 * CM, 6.0 * CM), 8.0 * POINT).map(Result::unwrap) {
        let picture = Picture::new(&svg);
        // CSS has 96 pixels and 72 points to the inch.
        let inches = number(picture.0.root_element(), "width") / 96.0;
        assert!(
            (inches * 2.54 - 8.0).abs() < 0.01
                && (picture.height() / 96.0 * 2.54 - 6.0).abs() < 0.01
        );
        let texts = || picture.0.descendants().filter(|node| node.has_tag_name("text"));
        for text in texts() {
            let points = number(text, "font-size") / view(&picture)[2] * inches * 72.0;
            assert!((points - 8.0).abs() < 0.01, "{points}");
        }
        let title = texts().filter(|text| text.has_attribute("font-weight")).map(content);
        assert_eq!(Vec::from_iter(title).join(" "), TITLE);
    }
}

#[test]
fn any_size_is_drawn_within_its_page_or_refused_by_name() {
    let (random, mut drawn) = (&mut Random::seed_from_u64(1), 0);
    for _ in 0..300 {
        let [width, height] = [(); 2].map(|()| 2_f64.powf(random.random_range(6.0..11.0)));
        let rows = [0, 1, 7, 40, 900][random.random_range(0..5)];
        for svg in both(rows, (width, height), random.random_range(5.0..20.0)) {
            match svg {
                Ok(svg) => {
                    let picture = Picture::new(&svg);
                    let view = view(&picture);
                    for text in picture.0.descendants().filter(|node| node.has_tag_name("text")) {
                        assert!((0.0..view[2]).contains(&number(text, "x")), "{svg}");
                        assert!((0.0..view[3]).contains(&number(text, "y")), "{svg}");
                    }
                    assert!(picture.tiles("spans").iter().all(|tile| tile.bottom < view[3]));
                    drawn += 1;
                }
                Err(Error::Input(error)) => assert!(["width", "height"].contains(&error.field())),
                Err(other) => panic!("{other}"),
            }
        }
    }
    assert!(drawn > 200, "{drawn}");
}

#[test]
fn a_size_that_cannot_work_says_what_would() {
    let messages = |size, font| both(3, size, font).map(|svg| svg.unwrap_err().to_string());
    for message in messages((8.0, 5.0), 12.0) {
        assert_eq!(
            message,
            "`width` is 8; give 180 to 6000 pixels for a font of 12; a centimetre is `CM`"
        );
    }
    for (index, message) in messages((300.0, 60.0), 12.0).iter().enumerate() {
        let least = message.split(' ').rev().find_map(|word| word.parse().ok()).unwrap();
        assert!(both(3, (300.0, least), 12.0)[index].is_ok(), "{message}");
    }
    for bad in [f64::NAN, f64::INFINITY, -1.0, 0.0, 1e300] {
        for (size, font, field) in [
            ((bad, 400.0), 12.0, "`width`"),
            ((400.0, bad), 12.0, "`height`"),
            ((400.0, 400.0), bad, "`font_size`"),
        ] {
            assert!(messages(size, font).iter().all(|message| message.starts_with(field)));
        }
    }
}
