use loadplan_plot::{CM, Error, HeatMap, POINT};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

use crate::picture::{Picture, content, number};

fn square(count: usize, prefix: &str) -> HeatMap {
    let names = || (0..count).map(|index| format!("{prefix}{index}"));
    let cells = (0..count * count).map(|cell| (cell / count, cell % count));
    cells.fold(HeatMap::new(names(), names()), |chart, (row, column)| {
        chart.with_ratio(row, column, (1 + row) as f64 / (1 + column) as f64)
    })
}

#[test]
fn a_cell_lies_at_its_names_and_is_blue_below_1() {
    let chart = HeatMap::new(["<a>", "b"], ["c", "d"]).with_ratio(0, 1, 0.5).with_ratio(1, 0, 2.0);
    let (blue, red) = ("#4898c5", "#dd8a48");
    for (chart, fills) in [(chart.clone(), [blue, red]), (chart.with_blue_above_one(), [red, blue])]
    {
        let svg = chart.to_svg().unwrap();
        let picture = Picture::new(&svg);
        let (rows, columns) = (picture.texts("row"), picture.texts("column"));
        assert_eq!(picture.contents("row"), ["<a>", "b"]);
        assert_eq!(picture.contents("x-tick"), ["0.50", "1", "2.00"]);
        let cells = picture.of_class("cells").flat_map(|group| group.children());
        let cells = Vec::from_iter(cells.filter(|node| node.has_tag_name("rect")));
        for (row, column, tooltip) in [(0, 1, "<a>, d: 0.500"), (1, 0, "b, c: 2.000")] {
            let [x, y, width, height] =
                ["x", "y", "width", "height"].map(|name| number(cells[row], name));
            assert!(
                (x..x + width).contains(&columns[column].x)
                    && (y..y + height).contains(&rows[row].y)
            );
            assert_eq!(cells[row].attribute("fill"), Some(fills[row]));
            assert_eq!(content(cells[row].first_element_child().unwrap()), tooltip);
        }
    }
}

#[test]
fn at_8_cm_long_names_get_numbers_and_keep_apart() {
    let chart = square(15, "lookahead with duplication ").with_font_size(8.0 * POINT);
    let svg = chart.with_size(8.0 * CM, 7.0 * CM).to_svg().unwrap();
    let picture = Picture::new(&svg);
    let (rows, columns) = (picture.texts("row"), picture.texts("column"));
    assert!(rows[14].content.ends_with("14 (15)") && columns[14].content == "15");
    assert!(rows[1].y - rows[0].y >= 9.9 && columns[1].x - columns[0].x >= 9.9);
}

#[test]
fn any_size_is_drawn_within_its_page_or_refused_by_name() {
    let (random, mut drawn) = (&mut Random::seed_from_u64(1), 0);
    for _ in 0..200 {
        let [width, height] = [(); 2].map(|()| 2_f64.powf(random.random_range(7.0..10.0)));
        let prefix = ["", "a rather long name of a scheduler "][random.random_range(0..2)];
        let chart = square(random.random_range(1..14), prefix).with_label("ratio");
        match chart.with_size(width, height).to_svg() {
            Ok(svg) => {
                let picture = Picture::new(&svg);
                for text in picture.0.descendants().filter(|node| node.has_tag_name("text")) {
                    assert!((0.0..width).contains(&number(text, "x")), "{svg}");
                    assert!((0.0..height).contains(&number(text, "y")), "{svg}");
                }
                drawn += 1;
            }
            Err(Error::Input(error)) => assert!(["width", "height"].contains(&error.field())),
            Err(other) => panic!("{other}"),
        }
    }
    assert!(drawn > 80, "{drawn}");
}

#[test]
fn a_ratio_or_a_cell_out_of_range_is_refused() {
    let names = || (0..201).map(|index| index.to_string());
    assert!(HeatMap::new(["a"], names().take(200)).to_svg().is_ok());
    for (chart, complaint) in [
        (square(2, "s").with_ratio(0, 1, f64::NAN), "\"s0\", \"s1\": `ratio` is NaN"),
        (square(2, "s").with_ratio(0, 1, 0.0), "`ratio` is 0"),
        (square(2, "s").with_dot(2, 0), "`row` is 2"),
        (square(0, "s"), "`rows.len()` is 0"),
        (HeatMap::new(["a"], names()), "`columns.len()` is 201"),
    ] {
        let message = chart.to_svg().unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
}
