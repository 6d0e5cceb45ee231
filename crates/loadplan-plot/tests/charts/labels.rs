use loadplan_core::{Row, Span, Timeline};
use loadplan_plot::{Gantt, LineChart, Series};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

use crate::picture::{Picture, content, number};

fn named(spans: &[(&str, &'static str, f64, f64)]) -> Timeline {
    let span = |&(name, kind, start, end): &(&str, _, _, _)| {
        Span::new(kind, start..end).unwrap().with_name(name)
    };
    Timeline::new([Row::new("core 0").with_spans(spans.iter().map(span))])
}

fn tooltips(picture: &Picture) -> Vec<String> {
    let all = picture.of_class("tooltips").flat_map(|group| group.descendants());
    all.filter(|node| node.has_tag_name("title")).map(content).collect()
}

#[test]
fn a_name_stands_on_its_bar_if_it_fits_and_in_a_tooltip_anyway() {
    let timeline = named(&[
        ("<b>&", "a", 0.0, 40.0),
        ("brief", "a", 40.0, 41.0),
        ("two", "a", 41.0, 60.0),
        ("two", "c", 60.0, 100.0),
    ]);
    let svg = Gantt::new(&timeline).with_kinds(["a", "b", "c"]).to_svg().unwrap();
    let picture = Picture::new(&svg);
    assert_eq!(picture.contents("name"), ["<b>&", "two"]);
    for (name, middle) in picture.texts("name").iter().zip([20.0, 70.5]) {
        assert!((name.x - picture.x_of(middle)).abs() < 1.5);
    }
    assert_eq!(
        tooltips(&picture)[..2],
        ["<b>&: a on core 0, 0 to 40", "brief: a on core 0, 40 to 41"]
    );
}

#[test]
fn the_deadline_stands_at_its_time_and_beside_any_name() {
    let timeline = named(&[("task", "compute", 0.0, 10.0)]);
    for deadline in [0.0, 5.0, 5.1, 10.0, 14.0] {
        let svg = Gantt::new(&timeline).with_deadline(deadline).to_svg().unwrap();
        let picture = Picture::new(&svg);
        let line = picture.segments("deadline")[0][0].0;
        assert!((line - picture.x_of(deadline)).abs() < 1.5);
        assert!((picture.texts("name")[0].x - line).abs() > 30.0);
        assert_eq!(picture.contents("legend"), ["compute", "deadline"]);
    }
}

#[test]
fn only_the_widest_of_very_many_bars_have_tooltips() {
    let span = |step: u32| Span::new("compute", f64::from(step)..f64::from(step) + 0.9).unwrap();
    let rows = (0..100).map(|_| Row::new("core").with_spans((0..200).map(span)));
    let svg = Gantt::new(&Timeline::new(rows)).to_svg().unwrap();
    assert_eq!(tooltips(&Picture::new(&svg)).len(), 10_000);
}

#[test]
fn labels_keep_off_lines_and_lie_on_top_of_the_few_that_they_cannot_avoid() {
    let (random, mut crossed) = (&mut Random::seed_from_u64(1), 0);
    for _ in 0..50 {
        let points: Vec<(f64, f64)> = (0..12).map(|_| random.random()).collect();
        let labelled = points.iter().map(|&(x, y)| ("a scheduler", x, y));
        let svg = (LineChart::new().with_series(Series::labelled_points("", labelled)))
            .with_series(Series::line("line", points.clone()))
            .with_series(Series::steps("steps", points[..4].to_vec()))
            .to_svg()
            .unwrap();
        let picture = Picture::new(&svg);
        let lines = [picture.segments("series"), picture.segments("leaders")].concat();
        let grounds: Vec<_> = picture.of_class("label-ground").collect();
        assert_eq!(grounds.len(), points.len());
        for ground in grounds {
            let [left, top, width, height] =
                ["x", "y", "width", "height"].map(|name| number(ground, name));
            let is_inside = |x: f64, y: f64| {
                (left + 1.5..left + width - 1.5).contains(&x)
                    && (top + 1.5..top + height - 1.5).contains(&y)
            };
            crossed += usize::from(lines.iter().any(|[from, to]| {
                let mut shares = (0..=500).map(|step| f64::from(step) / 500.0);
                shares.any(|share| {
                    is_inside(from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1))
                })
            }));
        }
        assert!(svg.rfind("<path") < svg.find("label-ground"));
    }
    assert!(crossed <= 12, "{crossed} of 600");
}
