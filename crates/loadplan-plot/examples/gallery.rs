//! Draws every kind of chart, small and large, into the folder given as the first argument.
//! Those that end in "-8cm" are for one column of a paper.

use std::path::PathBuf;
use std::time::Instant;

use loadplan_core::{InputError, Level, Row, Span, Timeline};
use loadplan_plot::{CM, Error, Gantt, LineChart, POINT, Series};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args_os().nth(1).map_or_else(|| "target/gallery".into(), PathBuf::from);
    std::fs::create_dir_all(&folder)?;
    let save = |name: &str, draw: &dyn Fn() -> Result<String, Error>| {
        let start = Instant::now();
        let svg = draw()?;
        println!("{name:28}{:6} kB{:6} ms", svg.len().div_ceil(1000), start.elapsed().as_millis());
        std::fs::write(folder.join(format!("{name}.svg")), svg)
            .map_err(Box::<dyn std::error::Error>::from)
    };
    let save_gantt = |name: &str, chart: Gantt| {
        save(name, &|| chart.to_svg())?;
        let chart = chart.with_size(8.0 * CM, 7.0 * CM).with_font_size(7.0 * POINT);
        save(&format!("{name}-8cm"), &|| chart.to_svg())
    };
    let random = &mut Random::seed_from_u64(1);

    for rows in [5, 60, 1_500, 100_000] {
        let timeline = one_round(rows, random)?;
        let chart = Gantt::new(&timeline).with_title(format!("One round on {rows} workers"));
        save_gantt(&format!("one-round-{rows}"), chart.with_time_label("time (s)"))?;
    }
    for rows in [5, 60, 1_500] {
        let timeline = many_rounds(rows, random)?;
        let chart = Gantt::new(&timeline).with_title("Many rounds under memory limits");
        save_gantt(&format!("many-rounds-{rows}"), chart.with_deadline(65.0))?;
    }
    let frequencies: Vec<_> = (6..31).map(|step| format!("{step}00 MHz")).collect();
    for (rows, tasks) in [(8, 25), (320, 3_125)] {
        let timeline = scaled_tasks(rows, tasks, &frequencies, random)?;
        let chart = Gantt::new(&timeline).with_title("Frequencies").with_colour_scale(&frequencies);
        save_gantt(&format!("frequencies-{}", rows * tasks), chart)?;
    }
    for (name, chart) in line_charts(random) {
        let chart = chart.with_title(name).with_x_label("workers").with_y_label("time (s)");
        save(name, &|| chart.to_svg())?;
        let chart = chart.with_size(8.0 * CM, 7.0 * CM).with_font_size(7.0 * POINT);
        save(&format!("{name}-8cm"), &|| chart.to_svg())?;
    }
    Ok(())
}

fn one_round(rows: usize, random: &mut Random) -> Result<Timeline, InputError> {
    let mut sent = 0.0;
    let row = |index| {
        let (start, slot) = (sent, random.random_range(60.0..180.0) / rows as f64);
        sent += slot * (1.0 - 0.6 * index as f64 / rows as f64);
        let ready = start + 0.25 * (sent - start);
        Ok(Row::new(format!("node-{index}")).with_spans([
            Span::new("start-up", start..ready)?,
            Span::new("receive", ready..sent)?,
            Span::new("compute", sent..133.0)?,
        ]))
    };
    (0..rows).map(row).collect::<Result<Vec<_>, _>>().map(Timeline::new)
}

fn many_rounds(rows: usize, random: &mut Random) -> Result<Timeline, InputError> {
    let row = |index| {
        let mut time = 10.0 * index as f64 / rows as f64;
        let (mut spans, mut steps) = (Vec::new(), Vec::new());
        for round in 0..6 {
            let (ready, length) = (time + 2.0, random.random_range(9.0..11.0));
            spans.push(Span::new("start-up", time..time + 0.4)?);
            spans.push(Span::new("receive", time + 0.4..ready)?);
            spans.push(Span::new("compute", ready..ready + length)?);
            let held = if round == 0 { 0.0 } else { random.random_range(2.0..5.0) };
            let excess = if (index, round) == (3, 2) { 5.0 } else { 0.0 };
            steps.extend([(time, 5.0 + held + excess), (ready, 5.0)]);
            time += length;
        }
        steps.push((time + 2.0, 0.0));
        let memory = Level::new("memory", steps)?.with_capacity(10.0)?;
        Ok(Row::new(format!("node-{index}")).with_spans(spans).with_level(memory))
    };
    (0..rows).map(row).collect::<Result<Vec<_>, _>>().map(Timeline::new)
}

fn scaled_tasks(
    rows: usize,
    tasks: usize,
    frequencies: &[String],
    random: &mut Random,
) -> Result<Timeline, InputError> {
    let row = |index| {
        let mut time = 0.0;
        let task = |task: usize| {
            let start = time;
            time += random.random_range(0.001..0.02);
            let frequency = &frequencies[random.random_range(0..frequencies.len())];
            Span::new(
                if random.random_bool(0.15) { "idle".to_owned() } else { frequency.clone() },
                start..time,
            )
            .map(|span| span.with_name(task.to_string()))
        };
        let spans = (0..tasks).map(task).collect::<Result<Vec<_>, _>>()?;
        Ok(Row::new(format!("core {index}")).with_spans(spans))
    };
    (0..rows).map(row).collect::<Result<Vec<_>, _>>().map(Timeline::new)
}

fn line_charts(random: &mut Random) -> Vec<(&'static str, LineChart)> {
    let model = || (2..=32).map(f64::from).map(|x| (x, 20.0 + 300.0 / x + x));
    let forms = LineChart::new()
        .with_series(Series::line("predicted", model()))
        .with_series(Series::band("predicted", model().map(|(x, y)| (x, y * 0.85, y * 1.2))))
        .with_series(Series::points(
            "measured",
            model().step_by(3).map(|(x, y)| (x, y * random.random_range(0.9..1.1))),
        ))
        .with_series(Series::steps(
            "best so far",
            [(2.0, 140.0), (6.0, 62.0), (16.0, 40.0), (32.0, 35.0)],
        ));
    let power = |exponent: i32| {
        let points = [1.0, 10.0, 1e2, 1e3, 1e4_f64].map(|x| (x, 1e-12 * x.powi(exponent)));
        Series::line(format!("degree {exponent}"), points)
    };
    let powers =
        (1..=5).map(power).fold(LineChart::new().with_log_x().with_log_y(), LineChart::with_series);
    let mut walk = |name: String, points: u32| {
        let mut y = 0.0;
        let step = |x| {
            y += random.random_range(-1.0..1.0);
            (f64::from(x), y)
        };
        Series::line(name, (0..points).map(step))
    };
    let long = LineChart::new().with_series(walk("walk".to_owned(), 1_000_000));
    let many = (0..1_500)
        .map(|run| walk(format!("run {run}"), 667))
        .fold(LineChart::new(), LineChart::with_series);
    let cloud = (0..1_000_000)
        .map(|_| (random.random(), random.random::<f64>() * random.random::<f64>() * 1e15));
    let named = model().step_by(4).map(|(x, y)| (format!("{x} nodes"), x, y));
    let zoomed = forms.clone().with_series(Series::labelled_points("", named));
    vec![
        ("all-forms", forms),
        ("zoomed", zoomed.with_x_range(4.0..28.0).with_y_range(35.0..80.0)),
        ("log-axes", powers),
        ("one-point", LineChart::new().with_series(Series::line("only", [(3.0, 1e15)]))),
        ("million-points", long),
        ("1500-series", many),
        ("million-markers", LineChart::new().with_series(Series::points("samples", cloud))),
    ]
}
