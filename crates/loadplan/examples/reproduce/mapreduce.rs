//! Berlińska's Tables 4.2 and 4.3, and Figures 4.11 and 5.6.

use loadplan::Budget;
use loadplan::lab::{Family, MapReduce};
use loadplan::mapreduce::generate::{reference_system, reference_system_with};
use loadplan::mapreduce::published::first_method;
use loadplan::mapreduce::{Job, Mappers, Network, Reducers, Storage, min_makespan};
use loadplan::plot::{LineChart, Series};

use crate::{Options, Outcome, header, objectives, row};

pub fn run(options: &Options) -> Outcome {
    phases(options)?;
    load_units(options)?;
    mappers_and_reducers(options)?;
    chains(options)
}

fn family(name: &str, jobs: &[Job]) -> Family<MapReduce> {
    Family::of(name, jobs.iter().cloned().map(MapReduce::new))
}

/// The makespans of the first method and of the planner. The planner's are not replayed: at these
/// sizes its transfers run into billions.
fn both(options: &Options, jobs: &[Job]) -> Outcome<[Vec<f64>; 2]> {
    let report = options.compare(&family("first method", jobs), &["first method"], jobs.len())?;
    let ours = jobs.iter().map(|job| Ok(min_makespan(job, &Budget::default())?.objective()));
    Ok([objectives(&report, "first method"), ours.collect::<Outcome<_>>()?])
}

fn phases(options: &Options) -> Outcome {
    let base = reference_system(100)?;
    let with_load =
        |load| Job::new(load, base.mappers().clone(), base.reducers().to_vec(), *base.network());
    let jobs = [1e17, 1e16, 1e15, 1e14, 1e13, 4.383e12]
        .map(with_load)
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?;
    header(
        "Table 4.2: phases in percent",
        &["V", "start-up", "mapping", "transfer", "reducing", "T", "min_makespan"],
    );
    let [theirs, ours] = both(options, &jobs)?;
    for (index, job) in jobs.iter().enumerate() {
        let phases = first_method(job)?.plan().phases();
        let shares = [phases.startup(), phases.mapping(), phases.transfer(), phases.reducing()]
            .map(|time| 100.0 * time / theirs[index]);
        let times = [theirs[index], ours[index]].map(|time| format!("{time:.4e}"));
        row(
            format!("{:e}", job.load()),
            shares.map(|share| format!("{share:.4}")).into_iter().chain(times),
        );
    }
    Ok(())
}

fn load_units(options: &Options) -> Outcome {
    header("Table 4.3: speed-up by load unit", &["lu", "first method", "min_makespan"]);
    for bytes in [1e3, 1e4, 1e5, 1e6, 1e7, 1e8] {
        // Each block has a start-up, and each byte is read and then mapped.
        let rate = 1e-2 / bytes + 1e-8 + 1e-7;
        let job = |(mappers, reducers)| {
            let base = reference_system_with(mappers, reducers)?;
            let mappers = Mappers::equal(mappers, rate).with_startup(1.0).with_output_ratio(0.1);
            Job::new(base.load(), mappers, base.reducers().to_vec(), *base.network())
        };
        let times = both(options, &[job((1, 1))?, job((1_000, 100))?])?;
        row(format!("{bytes:e}"), times.map(|pair| format!("{:.1}", pair[0] / pair[1])));
    }
    Ok(())
}

fn mappers_and_reducers(options: &Options) -> Outcome {
    let alone = first_method(&reference_system_with(1, 1)?)?.plan().makespan();
    let mut chart = LineChart::new()
        .with_title("Figure 4.11: the first method")
        .with_x_label("mappers")
        .with_y_label("speed-up");
    header(
        "Figure 4.11: speed-up, first method and min_makespan",
        &["reducers", "m = 1", "10", "100", "1,000", "10,000"],
    );
    for reducers in [1_000, 100, 10, 1] {
        let counts = [1, 10, 100, 1_000, 10_000];
        let jobs = counts.iter().map(|&mappers| reference_system_with(mappers, reducers));
        let [theirs, ours] = both(options, &jobs.collect::<Result<Vec<_>, _>>()?)?;
        row(
            reducers,
            theirs
                .iter()
                .zip(ours)
                .map(|(theirs, ours)| format!("{:.1}, {:.1}", alone / theirs, alone / ours)),
        );
        let points = counts.iter().zip(theirs).map(|(&count, time)| (count as f64, alone / time));
        chart = chart.with_series(Series::line(format!("r = {reducers}"), points));
    }
    options.save(chart.with_log_x().with_log_y(), "figure-4-11.svg")
}

fn chains(options: &Options) -> Outcome {
    let names = ["layer by layer", "min_makespan"];
    for (swept, label, file) in
        [(0, "mappers", "figure-5-6a.svg"), (1, "reducers in layer 1", "figure-5-6b.svg")]
    {
        let mut chart = LineChart::new()
            .with_title("Figure 5.6: layer by layer")
            .with_x_label(label)
            .with_y_label("speed-up");
        header(
            &format!("Figure 5.6: speed-up by {label}, layer by layer and min_makespan"),
            &["γ0, γ1", "1", "2", "5", "10", "20"],
        );
        for ratios in [[1.0, 1.0], [1.0, 1e-3], [1e-3, 1.0], [1e-3, 1e-3]] {
            let counts = [1, 2, 5, 10, 20];
            let shapes = counts
                .map(|count| std::array::from_fn(|layer| if layer == swept { count } else { 5 }));
            let jobs = [[1; 3]]
                .iter()
                .chain(&shapes)
                .map(|&shape| chain(shape, ratios))
                .collect::<Outcome<Vec<_>>>()?;
            let report = options.compare(&family("chains", &jobs), &names, jobs.len())?;
            let [theirs, ours] = names.map(|name| objectives(&report, name));
            let name = format!("{}, {}", ratios[0], ratios[1]);
            row(
                &name,
                (1..jobs.len()).map(|index| {
                    format!("{:.2}, {:.2}", theirs[0] / theirs[index], ours[0] / ours[index])
                }),
            );
            let points = counts
                .iter()
                .zip(&theirs[1..])
                .map(|(&count, time)| (count as f64, theirs[0] / time));
            chart = chart.with_series(Series::line(format!("γ0, γ1 = {name}"), points));
        }
        options.save(chart, file)?;
    }
    Ok(())
}

/// The chain of section 5.3, with these machines in each layer and these first two output ratios.
fn chain(machines: [usize; 3], ratios: [f64; 2]) -> Outcome<Job> {
    let mappers = Mappers::equal(machines[0], 1e-7).with_startup(1.0).with_output_ratio(ratios[0]);
    let layer =
        |count, ratio| Reducers::new(count, 1e-7).with_startup(1e-2).with_output_ratio(ratio);
    let layers = [layer(machines[1], ratios[1]), layer(machines[2], 1.0)];
    Ok(Job::new(1e15, mappers, layers, Network::new(1e-8).with_channels(5))?
        .with_storage(Storage::SingleFile))
}
