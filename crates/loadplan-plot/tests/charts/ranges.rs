use loadplan_core::{Level, Row, Span, Timeline};
use loadplan_plot::{Gantt, LineChart, Series};

use crate::picture::Picture;

fn assert_near(drawn: f64, expected: f64) {
    assert!((drawn - expected).abs() <= 1.5, "{drawn} is not {expected}");
}

#[test]
fn a_line_that_leaves_the_ranges_keeps_its_slope_and_is_not_drawn_outside() {
    let chart = LineChart::new()
        .with_series(Series::line("peak", [(-100.0, -200.0), (50.0, 100.0), (200.0, -200.0)]))
        .with_x_range(10.0..80.0)
        .with_y_range(0.0..60.0);
    let svg = chart.to_svg().unwrap();
    let picture = Picture::new(&svg);
    let segments = picture.segments("series");
    assert_eq!(segments.len(), 2);
    let corners = [(10.0, 20.0), (30.0, 60.0), (70.0, 60.0), (80.0, 40.0)];
    for (drawn, (x, y)) in segments.concat().into_iter().zip(corners) {
        assert_near(drawn.0, picture.x_of(x));
        assert_near(drawn.1, picture.y_of(y));
    }
}

#[test]
fn nothing_of_any_form_passes_the_ranges_however_far_the_data_goes() {
    for far in [20.0, 1e9, f64::MAX] {
        let points = [(-far, far), (3.0, 4.0), (5.0, -far), (far, 5.0)];
        let chart = (LineChart::new().with_x_range(0.0..10.0).with_y_range(0.0..10.0))
            .with_series(Series::line("a", points))
            .with_series(Series::steps("b", points))
            .with_series(Series::labelled_points("c", points.map(|(x, y)| ("here", x, y))))
            .with_series(Series::band("d", points.map(|(x, y)| (x, y.min(1.0), y.max(2.0)))));
        let svg = chart.to_svg().unwrap();
        let picture = Picture::new(&svg);
        assert_eq!(svg.matches("here").count(), 1);
        for (x, y) in picture.segments("series").concat() {
            assert!((picture.x_of(-0.02)..picture.x_of(10.02)).contains(&x));
            assert!((picture.y_of(10.03)..picture.y_of(-0.03)).contains(&y));
        }
    }
}

#[test]
fn the_other_axis_fits_what_shows() {
    let squares = Series::line("", (0..=100).map(|x| (f64::from(x), f64::from(x * x))));
    let svg = LineChart::new().with_series(squares).with_x_range(0.0..10.0).to_svg().unwrap();
    assert_eq!(Picture::new(&svg).texts("y-tick").last().unwrap().value(), 100.0);
}

#[test]
fn a_gantt_chart_shows_only_its_range_of_time() {
    let spans = [0.0..4.0, 8.0..12.0, 30.0..31.0].map(|time| Span::new("compute", time).unwrap());
    let level = Level::new("memory", [(0.0, 9.0), (4.0, 1.0), (30.0, 9.0)]).unwrap();
    let row = Row::new("node").with_spans(spans).with_level(level.with_capacity(2.0).unwrap());
    let timeline = Timeline::new([row]);
    let svg =
        Gantt::new(&timeline).with_time_range(10.0..20.0).with_deadline(25.0).to_svg().unwrap();
    let picture = Picture::new(&svg);
    let [tile] = &picture.tiles("spans")[..] else { panic!("{svg}") };
    assert_near(tile.left, picture.x_of(10.0));
    assert_near(tile.right, picture.x_of(12.0));
    let excess = picture.colour_of("over capacity");
    assert!(picture.tiles("levels").iter().all(|tile| tile.colour != excess));
    assert!(!svg.contains("deadline"));
}

#[test]
fn an_empty_or_endless_range_is_refused() {
    let message = |chart: LineChart| chart.to_svg().unwrap_err().to_string();
    assert_eq!(
        message(LineChart::new().with_log_y().with_y_range(0.0..1.0)),
        "`y_range` is 0..1; start above 0, or use a linear axis"
    );
    let timeline = Timeline::default();
    for range in [1.0..1.0, 2.0..1.0, f64::NAN..1.0, 0.0..f64::INFINITY] {
        assert!(message(LineChart::new().with_x_range(range.clone())).starts_with("`x_range`"));
        let error = Gantt::new(&timeline).with_time_range(range).to_svg().unwrap_err();
        assert!(error.to_string().starts_with("`time_range`"));
    }
    let error = Gantt::new(&timeline).with_deadline(f64::NAN).to_svg().unwrap_err();
    assert!(error.to_string().starts_with("`deadline` is NaN"));
}
