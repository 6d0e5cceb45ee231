use loadplan_plot::{Error, LineChart, Series};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

use crate::picture::{Picture, Text, coordinates};

fn chart(series: impl IntoIterator<Item = Series>) -> LineChart {
    series.into_iter().fold(LineChart::new(), LineChart::with_series)
}

fn between(low: f64, high: f64, log: bool) -> String {
    let chart = chart([Series::line("a", [(low, low), (high, high)])]);
    if log { chart.with_log_x().with_log_y() } else { chart }.to_svg().unwrap()
}

/// The corners of the rearmost path.
fn corners(series: Series) -> Vec<(f64, f64)> {
    let svg = chart([series]).to_svg().unwrap();
    coordinates(Picture::new(&svg).paths("series")[0])
        .chunks(2)
        .map(|pair| (pair[0], pair[1]))
        .collect()
}

#[test]
fn ticks_are_round_numbers() {
    let ticks =
        |low, high, log| Picture::new(&between(low, high, log)).contents("x-tick").join(" ");
    assert_eq!(ticks(0.0, 0.5, false), "0 0.1 0.2 0.3 0.4 0.5");
    assert_eq!(ticks(-10.0, 10.0, false), "-10 -5 0 5 10");
    assert_eq!(ticks(0.0, 5e-12, false), "0 1e-12 2e-12 3e-12 4e-12 5e-12");
    assert_eq!(ticks(0.0, 1e15, false), "0 2e14 4e14 6e14 8e14 1e15");
    assert_eq!(ticks(1.0, 100.0, true), "1 2 5 10 20 50 100");
    assert_eq!(ticks(1e-12, 1e15, true), "1e-12 1e-9 1e-6 1e-3 1 1e3 1e6 1e9 1e12 1e15");
}

#[test]
fn points_lie_where_the_ticks_say_at_any_magnitude() {
    let random = &mut Random::seed_from_u64(1);
    for round in 0..4_000 {
        let log = round % 2 == 0;
        let sign = if log || random.random() { 1.0 } else { -1.0 };
        let low = sign * 10_f64.powf(random.random_range(-15.0..18.0));
        let high = low + low.abs() * 10_f64.powf(random.random_range(-9.0..9.0));
        let svg = between(low, high, log);
        let picture = Picture::new(&svg);
        let (x_ticks, y_ticks) = (picture.texts("x-tick"), picture.texts("y-tick"));
        assert!(x_ticks.len() >= 2 && y_ticks.len() >= 2, "{low} to {high}: {x_ticks:?}");
        let apart = |pair: &[Text]| {
            pair[1].x - pair[0].x > 3.6 * (pair[0].content.len() + pair[1].content.len()) as f64
        };
        assert!(x_ticks.windows(2).all(apart), "{x_ticks:?}");

        let line = coordinates(picture.paths("series")[0]);
        let share = |tick: &Text| {
            if log {
                (tick.value() / low).ln() / (high / low).ln()
            } else {
                (tick.value() - low) / (high - low)
            }
        };
        for tick in &x_ticks {
            // A long label at either end is moved in, to stay on the page.
            let slack = if tick.x > 900.0 { 40.0 } else { 1.5 };
            assert!(
                (line[0] + share(tick) * (line[2] - line[0]) - tick.x).abs() < slack,
                "{tick:?}"
            );
        }
        for tick in &y_ticks {
            let middle_of_text = tick.y - 4.7;
            assert!((line[1] + share(tick) * (line[3] - line[1]) - middle_of_text).abs() < 1.0);
        }
    }
}

#[test]
fn constant_and_extreme_values_have_ticks_and_stay_on_the_page() {
    let values = [
        f64::MIN,
        -1.0,
        -0.0,
        5e-324,
        1e-308,
        1e-304,
        1e-12,
        0.3,
        0.1 + 0.2,
        1e15,
        1e15 + 1.0,
        f64::MAX,
    ];
    for (index, &low) in values.iter().enumerate() {
        for (&high, log) in
            values[index..].iter().flat_map(|high| [(high, false), (high, low > 0.0)])
        {
            let svg = between(low, high, log);
            let picture = Picture::new(&svg);
            let ticks = picture.texts("y-tick");
            assert!(ticks.len() >= 2, "{low:e} to {high:e}: {ticks:?}");
            assert!(ticks.windows(2).all(|pair| pair[0].value() < pair[1].value()));
            let line = coordinates(picture.paths("series")[0]);
            assert!(line.chunks(2).all(|at| at[0] > 0.0
                && at[0] < 1000.0
                && at[1] > 0.0
                && at[1] < picture.height()));
        }
    }
}

#[test]
fn steps_hold_their_value_in_order_of_x() {
    let path = corners(Series::steps("a", [(2.0, 3.0), (0.0, 1.0), (1.0, 2.0)]));
    let moves: Vec<_> = path
        .windows(2)
        .map(|pair| (pair[1].0.total_cmp(&pair[0].0) as i8, pair[0].1.total_cmp(&pair[1].1) as i8))
        .collect();
    assert_eq!(moves, [(1, 0), (0, 1), (1, 0), (0, 1)]);
}

#[test]
fn a_band_shares_the_entry_of_its_line_and_lies_behind_it() {
    let series = [
        Series::line("a", [(0.0, 2.0), (1.0, 2.0)]),
        Series::band("a", [(0.0, 1.0, 3.0), (1.0, 1.0, 3.0)]),
    ];
    let svg = chart(series).to_svg().unwrap();
    let picture = Picture::new(&svg);
    assert_eq!(picture.contents("legend"), ["a"]);
    let [band, line] = [0, 1].map(|index| coordinates(picture.paths("series")[index]));
    assert_eq!(band.len(), 8);
    assert!(((band[1] + band[7]) / 2.0 - line[1]).abs() < 0.11);
}

#[test]
fn thinning_keeps_a_lone_spike() {
    let spiked = || (0..1_000_000).map(|x| (f64::from(x), f64::from(x == 654_321)));
    let band = Series::band("a", spiked().map(|(x, y)| (x, 0.0, y)));
    for series in [Series::line("a", spiked()), Series::steps("a", spiked()), band] {
        let path = corners(series);
        assert!(path.len() < 4_000 && path.iter().any(|corner| path[0].1 - corner.1 > 400.0));
    }
}

#[test]
fn a_million_noisy_points_stay_small_and_clear_of_the_legend() {
    let random = &mut Random::seed_from_u64(2);
    for count in [1, 21, 1_500, 10_000] {
        let series = (0..count).map(|index| {
            let points = (0..1_000_000 / count).map(|_| random.random::<(f64, f64)>());
            let name =
                format!("a series with a name that is far too long for a legend, number {index}");
            match index % 4 {
                0 => Series::points(name, points),
                1 => Series::line(name, points),
                2 => Series::steps(name, points),
                _ => Series::band(name, points.map(|(x, y)| (x, y, y + 0.1))),
            }
        });
        let svg = chart(series).to_svg().unwrap();
        assert!(svg.len() < 5_000_000, "{count} series take {} bytes", svg.len());
        let picture = Picture::new(&svg);
        let legend = picture.texts("legend");
        let last = legend.last().unwrap();
        assert_eq!(legend.len(), count.min(22));
        assert!(count <= 21 || last.content == format!("{} more series", count - 21));
        let all = picture.paths("series").into_iter().flat_map(coordinates);
        assert!(all.skip(1).step_by(2).all(|y| y > last.y + 5.0) && picture.height() < 800.0);
    }
}

#[test]
fn empty_charts_are_drawn_empty() {
    for chart in
        [LineChart::new(), chart([Series::line("a", []), Series::band("b", [])]).with_log_y()]
    {
        let svg = chart.to_svg().unwrap();
        let picture = Picture::new(&svg);
        assert!(picture.paths("series").is_empty() && picture.texts("y-tick").len() >= 2);
    }
}

#[test]
fn errors_name_the_series_and_the_point() {
    let message = |chart: LineChart| match chart.to_svg() {
        Err(Error::Input(error)) => error.to_string(),
        other => panic!("expected bad input, got {other:?}"),
    };
    assert_eq!(
        message(chart([Series::line("a", [(0.0, 0.0), (1.0, f64::NAN)])])),
        "series \"a\", point 1: `y` is NaN; give a finite number"
    );
    assert_eq!(
        message(chart([Series::band("b", [(0.0, 0.0, f64::INFINITY)])])),
        "series \"b\", point 0: `high` is inf; give a finite number"
    );
    assert_eq!(
        message(chart([Series::band("c", [(0.0, 2.0, 1.0)])])),
        "series \"c\", point 0: `high` is 1; give at least `low`, which is 2"
    );
    assert_eq!(
        message(chart([Series::steps("d", [(-1.0, 1.0)])]).with_log_x()),
        "series \"d\", point 0: `x` is -1; give a number above 0, or use a linear axis"
    );
    assert_eq!(
        message(chart(vec![Series::points("e", []); 10_001])),
        "`series` is a list of 10001; give at most 10000"
    );
}
