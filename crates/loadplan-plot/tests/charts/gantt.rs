use std::ops::Range;

use loadplan_core::{Level, Row, Span, Timeline};
use loadplan_plot::{Error, Gantt};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

use crate::picture::{Picture, Tile};

fn span(kind: &str, time: Range<f64>) -> Span {
    Span::new(kind.to_owned(), time).unwrap()
}

fn draw(rows: impl IntoIterator<Item = Row>) -> String {
    Gantt::new(&Timeline::new(rows)).to_svg().unwrap()
}

fn one_row(spans: impl IntoIterator<Item = Span>) -> Row {
    Row::new("node").with_spans(spans)
}

fn channels(colour: &str) -> [f64; 3] {
    [1, 3, 5].map(|at| f64::from(u8::from_str_radix(&colour[at..at + 2], 16).unwrap()))
}

fn crosses(tile: &Tile, x: f64) -> bool {
    (tile.left..tile.right).contains(&x)
}

#[test]
fn overlapping_spans_all_show_at_their_times() {
    let random = &mut Random::seed_from_u64(1);
    for _ in 0..200 {
        let mut any_span = |_| {
            let start = f64::from(random.random_range(0..20));
            let kind = ["receive", "compute", "send"][random.random_range(0..3)];
            span(kind, start..start + f64::from(random.random_range(3..9)))
        };
        let spans: Vec<_> = (0..8).map(&mut any_span).collect();
        let svg = draw([one_row(spans.clone())]);
        let picture = Picture::new(&svg);
        let tiles = picture.tiles("spans");
        assert_eq!(tiles.len(), spans.len());
        for span in &spans {
            assert!(tiles.iter().any(|tile| {
                tile.colour == picture.colour_of(span.kind())
                    && (tile.left - picture.x_of(span.start())).abs() <= 2.5
                    && (tile.right - picture.x_of(span.end())).abs() <= 2.5
            }));
        }
        for (index, a) in tiles.iter().enumerate() {
            for b in &tiles[..index] {
                let shared_width = a.right.min(b.right) - a.left.max(b.left);
                assert!(shared_width < 0.01 || a.bottom <= b.top || b.bottom <= a.top);
            }
        }
    }
}

#[test]
fn back_to_back_spans_are_set_apart_in_one_lane_despite_rounding() {
    let svg = draw([one_row([span("compute", 0.0..0.1 + 0.2), span("compute", 0.3..1.0)])]);
    let tiles = Picture::new(&svg).tiles("spans");
    assert_eq!(tiles[0].top, tiles[1].top);
    assert!((tiles[1].left - tiles[0].right - 1.0).abs() < 0.11);
}

#[test]
fn brief_spans_get_a_pixel_each() {
    let svg = draw([one_row([span("a", 0.0..1e-9), span("b", 1e-9..2e-9), span("c", 2e-9..1.0)])]);
    let picture = Picture::new(&svg);
    let tiles = picture.tiles("spans");
    let front =
        |offset| &tiles.iter().rfind(|tile| crosses(tile, tiles[0].left + offset)).unwrap().colour;
    assert_eq!(
        [0.5, 1.5, 2.5].map(front),
        ["a", "b", "c"].map(|kind| picture.colour_of(kind)).each_ref()
    );
}

#[test]
fn any_number_of_rows_fits_a_screen_with_labels_apart_and_the_diagonal_visible() {
    for count in [5, 45, 46, 64, 65, 320, 321, 1_500, 100_000] {
        let svg = draw((0..count).map(|index| {
            let [start, ready] = [index, index + 1].map(|at| f64::from(at) / f64::from(count));
            let spans = [span("receive", start..ready), span("compute", ready..2.0)];
            Row::new(format!("node-{index}")).with_spans(spans)
        }));
        let picture = Picture::new(&svg);
        assert!(picture.height() <= 800.0 && svg.len() < 100_000);
        let labels = picture.texts("row");
        assert!(labels.len() >= 15.min(count as usize));
        assert!(labels.windows(2).all(|pair| pair[1].y - pair[0].y >= 13.9));

        let tiles = picture.tiles("spans");
        let compute = picture.colour_of("compute");
        let mut at_end: Vec<_> =
            tiles.iter().filter(|tile| crosses(tile, picture.x_of(1.9))).collect();
        at_end.sort_by(|a, b| a.top.total_cmp(&b.top));
        if count > 64 {
            // Neither a seam nor a change of shade, which would show as stripes.
            assert!(at_end.windows(2).all(|pair| pair[0].bottom == pair[1].top));
            assert!(at_end[..at_end.len() - 1].iter().all(|tile| tile.colour == compute));
        }
        let receive = channels(&picture.colour_of("receive"));
        let like_receive = |tile: &Tile| {
            channels(&tile.colour)[0] - channels(&tile.colour)[2] > (receive[0] - receive[2]) / 5.0
        };
        assert!(
            at_end
                .iter()
                .all(|band| tiles.iter().any(|tile| tile.top == band.top && like_receive(tile))),
            "{count}"
        );
    }
}

#[test]
fn one_straggler_shows_among_100_000_rows() {
    let end = |index| if index == 54_321 { 10.0 } else { 1.0 };
    let svg = draw((0..100_000).map(|index| one_row([span("compute", 0.0..end(index))])));
    let picture = Picture::new(&svg);
    let late: Vec<_> = picture
        .tiles("spans")
        .into_iter()
        .filter(|tile| crosses(tile, picture.x_of(9.0)))
        .collect();
    assert_eq!(late.len(), 1);
    assert!(channels(&late[0].colour)[2] < 200.0);
}

#[test]
fn a_million_spans_of_noise_stay_under_5_megabytes() {
    let random = &mut Random::seed_from_u64(2);
    let kinds = ["a", "b", "c", "d", "e", "f", "g", "h"];
    for rows in [1, 320, 100_000] {
        let svg = draw((0..rows).map(|_| {
            one_row((0..1_000_000 / rows).map(f64::from).map(|start| {
                Span::new(kinds[random.random_range(0..8)], start..start + random.random::<f64>())
                    .unwrap()
            }))
        }));
        assert!(svg.len() < 5_000_000, "{rows} rows take {} bytes", svg.len());
    }
}

#[test]
fn a_scale_darkens_in_the_order_given() {
    let kinds: Vec<_> = (6..31).map(|step| format!("{step}00 MHz")).collect();
    let spans = kinds.iter().rev().map(String::as_str).chain(["idle"]).zip(0..);
    let timeline = Timeline::new([one_row(
        spans.map(|(kind, at)| span(kind, f64::from(at)..f64::from(at + 1))),
    )]);
    let svg = Gantt::new(&timeline).with_colour_scale(&kinds).to_svg().unwrap();
    let picture = Picture::new(&svg);
    assert_eq!(picture.contents("legend"), [kinds.clone(), vec!["idle".to_owned()]].concat());
    let luma = |kind: &String| {
        let [red, green, blue] = channels(&picture.colour_of(kind));
        0.2126 * red + 0.7152 * green + 0.0722 * blue
    };
    assert!(kinds.windows(2).all(|pair| luma(&pair[0]) > luma(&pair[1]) + 4.0));
}

#[test]
fn listed_kinds_keep_their_colours_between_charts() {
    let colour = |kinds: &[&str]| {
        let timeline = Timeline::new([one_row(kinds.iter().map(|kind| span(kind, 0.0..1.0)))]);
        let svg = Gantt::new(&timeline).with_kinds(["receive", "compute"]).to_svg().unwrap();
        let picture = Picture::new(&svg);
        assert_eq!(picture.contents("legend").len(), kinds.len());
        picture.colour_of("compute")
    };
    assert_eq!(colour(&["compute"]), colour(&["wait", "receive", "compute"]));
}

#[test]
fn thousands_of_kinds_share_a_short_legend() {
    let svg = draw([one_row(
        (0..3_200).map(|at| span(&format!("t{at}"), f64::from(at)..f64::from(at + 1))),
    )]);
    let legend = Picture::new(&svg).contents("legend");
    assert_eq!((legend.len(), legend[0].as_str()), (32, "t0 to t99"));
}

#[test]
fn a_level_fills_its_share_of_the_strip() {
    // The 99 lasts for no time, so it is no excess.
    let level = Level::new("memory", [(0.0, 2.0), (1.0, 99.0), (1.0, 8.0), (2.0, 0.0)]).unwrap();
    let svg =
        draw([one_row([span("compute", 0.0..3.0)]).with_level(level.with_capacity(8.0).unwrap())]);
    let picture = Picture::new(&svg);
    assert_eq!(picture.contents("legend"), ["compute", "memory, 0 to capacity"]);
    let tiles = picture.tiles("levels");
    let full = tiles.iter().find(|tile| crosses(tile, picture.x_of(1.5))).unwrap();
    let filled = |time| {
        tiles.iter().find(|tile| tile.colour == full.colour && crosses(tile, picture.x_of(time)))
    };
    let quarter = filled(0.5).unwrap();
    assert!((quarter.bottom - quarter.top - (full.bottom - full.top) / 4.0).abs() < 1.0);
    assert!(filled(2.5).is_none());
}

#[test]
fn a_brief_excess_shows_at_any_size() {
    for count in [5, 60, 10_000] {
        let svg = draw((0..count).map(|index| {
            let peak = if index == 3 { 1.01 } else { 1.0 };
            let level = Level::new("memory", [(0.5, peak), (0.500_001, 0.5)]).unwrap();
            one_row([span("compute", 0.0..1.0)]).with_level(level.with_capacity(1.0).unwrap())
        }));
        let picture = Picture::new(&svg);
        let excess = picture.colour_of("over capacity");
        assert_eq!(picture.tiles("levels").iter().filter(|tile| tile.colour == excess).count(), 1);
    }
}

#[test]
fn times_of_any_magnitude_fill_the_chart() {
    for time in [0.0..1e-12, 0.0..1e15, 0.0..f64::MAX, 1.7e9..1.7e9 + 60.0] {
        let svg = draw([one_row([span("compute", time)])]);
        let picture = Picture::new(&svg);
        let tile = &picture.tiles("spans")[0];
        assert!(tile.right - tile.left > 850.0 && picture.texts("x-tick").len() >= 3);
    }
}

#[test]
fn empty_timelines_are_drawn_empty_on_white() {
    for rows in [vec![], vec![Row::new("")], vec![one_row([span("compute", 0.0..0.0)])]] {
        let svg = draw(rows);
        let picture = Picture::new(&svg);
        assert!(picture.tiles("spans").is_empty());
        let background = picture.0.root_element().first_element_child().unwrap();
        assert_eq!(background.attribute("fill"), Some("#ffffff"));
    }
}

#[test]
fn saving_writes_the_chart_or_names_the_path() {
    let timeline = Timeline::new([one_row([span("compute", 0.0..1.0)])]);
    let chart = Gantt::new(&timeline);
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("saved-gantt.svg");
    chart.save(&path).unwrap();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), chart.to_svg().unwrap());
    let error = chart.save(path.join("below-a-file.svg")).unwrap_err();
    assert!(matches!(error, Error::Write { .. }) && error.to_string().contains("below-a-file.svg"));
}

#[test]
fn thinned_labels_do_not_hide_a_type_of_machine() {
    for rare in 0..100 {
        let label = |row| if row == rare { "fast" } else { "slow" };
        let svg =
            draw((0..100).map(|row| Row::new(label(row)).with_spans([span("compute", 0.0..1.0)])));
        // Near the top, the first label of the other type is in its way.
        assert!(rare < 5 || svg.contains(">fast<") || svg.contains(">\nfast\n<"), "{rare}");
    }
}

#[test]
fn amounts_of_one_unit_go_on_the_scale_in_rising_order() {
    let kinds = ["1000 MHz", "710.4 MHz", "2016 MHz"];
    let timeline =
        Timeline::new([one_row((0..3).map(|at| span(kinds[at], at as f64..at as f64 + 1.0)))]);
    let scaled = Gantt::new(&timeline).with_colour_scale(["710.4 MHz", "1000 MHz", "2016 MHz"]);
    assert_eq!(Gantt::new(&timeline).to_svg().unwrap(), scaled.to_svg().unwrap());
}

#[test]
fn stacked_timelines_share_their_axis_and_colours() {
    let plan = Timeline::new([one_row([span("sort", 0.0..2.0), span("merge", 2.0..4.0)])]);
    let run = Timeline::new([one_row([span("merge", 5.0..8.0)])]);
    let svg = Gantt::stacked([("plan", &plan), ("<run>", &run)]).to_svg().unwrap();
    let picture = Picture::new(&svg);
    let mut merges = picture.tiles("spans");
    merges.retain(|tile| tile.colour == picture.colour_of("merge"));
    merges.sort_by(|a, b| a.top.total_cmp(&b.top));
    let [planned, actual] = &merges[..] else { panic!("{} bars", merges.len()) };
    assert!((planned.right - picture.x_of(4.0)).abs() <= 2.5);
    assert!((actual.right - picture.x_of(8.0)).abs() <= 2.5);
    assert!(planned.bottom + 16.0 < actual.top, "the heading stands between them");
    assert!(svg.contains("&lt;run&gt;"));
}

#[test]
fn stacked_timelines_fit_a_given_height_or_are_refused() {
    let timeline = Timeline::new((0..999).map(|_| one_row([span("sort", 0.0..1.0)])));
    let chart = |count| Gantt::stacked(vec![("run", &timeline); count]).with_size(600.0, 300.0);
    let svg = chart(3).to_svg().unwrap();
    assert!(Picture::new(&svg).tiles("spans").iter().all(|tile| tile.bottom < 270.0));
    let message = chart(30).to_svg().unwrap_err().to_string();
    assert!(message.contains("30 timelines do not fit"), "{message}");
    assert!(chart(0).to_svg().is_ok());
}

#[test]
fn a_lower_amount_is_drawn_paler_in_the_colour_of_its_kind() {
    let at = |kind, start: f64, amount| span(kind, start..start + 1.0).with_shade(amount, "MHz");
    let spans = [at("forward", 0.0, 1400.0), at("forward", 1.0, 1000.0), at("forward", 2.0, 700.0)];
    let svg = draw([one_row(spans.map(Result::unwrap))]);
    let picture = Picture::new(&svg);
    let mut tiles = picture.tiles("spans");
    tiles.sort_by(|a, b| a.left.total_cmp(&b.left));
    assert_eq!(tiles[0].colour, picture.colour_of("forward"));
    let lightness = |index: usize| channels(&tiles[index].colour).iter().sum::<f64>();
    assert!(lightness(0) + 50.0 < lightness(1) && lightness(1) + 50.0 < lightness(2));
    assert_eq!(tiles[2].colour, picture.colour_of("700 MHz"));
    assert!(svg.contains("forward at 700 MHz"));
    assert!(at("forward", 0.0, f64::NAN).is_err());
}

#[test]
fn failed_work_has_the_warning_colour_to_itself() {
    for count in [1, 5, 7, 8, 40] {
        let kinds = (0..count).map(|index| format!("type{index}")).chain(["failed".into()]);
        let spans =
            kinds.zip(0..).map(|(kind, at)| Span::new(kind, f64::from(at)..f64::from(at + 1)));
        let svg = draw([Row::new("worker").with_spans(spans.map(Result::unwrap))]);
        let picture = Picture::new(&svg);
        let warning = picture.colour_of("failed");
        assert_eq!(channels(&warning), [213.0, 94.0, 0.0]);
        assert_eq!(picture.tiles("spans").iter().filter(|tile| tile.colour == warning).count(), 1);
    }
}
