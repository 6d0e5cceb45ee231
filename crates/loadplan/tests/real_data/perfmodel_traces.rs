use loadplan::io::{CpuSample, RunTable, SeriesTable, read_series, read_sysstat};
use loadplan::perfmodel::{
    Configuration, Cost, Database, Distance, Dtw, Search, Trace, UncertainSeries,
};

use crate::{Expected, data_folder, files_in};

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn reports_of_sysstat_are_read() {
    let folder = data_folder().join("sysstat");
    for file in files_in(&folder, &["txt", "json"]) {
        let (report, expected) = (read_sysstat(&file).unwrap(), Expected::of(&folder, &file));
        let cpu = report.cpu();
        expected.assert_close("all_cpu_samples", cpu.len() as f64);
        expected.assert_close("per_cpu_rows", report.per_cpu().len() as f64);
        expected.assert_close("restart_lines", report.restarts() as f64);
        let clock =
            |time: u32| format!("{:02}:{:02}:{:02}", time / 3600, time / 60 % 60, time % 60);
        for (column, sample) in [("first_time", cpu.first()), ("last_time", cpu.last())] {
            let found = sample.map_or(String::new(), |sample| clock(sample.time_of_day()));
            assert_eq!(found, expected.0[column], "{column} of {file:?}");
        }
        let busy: f64 = cpu.iter().map(CpuSample::busy_percent).sum();
        let waiting: f64 = cpu.iter().map(CpuSample::iowait_percent).sum();
        for (column, sum) in
            [("mean_busy_percent", busy), ("mean_busy_percent_without_iowait", busy - waiting)]
        {
            let (mean, count) = (expected.0[column].parse().unwrap_or(0.0), cpu.len() as f64);
            assert!((sum - mean * count).abs() <= 1e-4 * count, "{column} of {file:?}");
        }
        let has_network = std::fs::read_to_string(&file).unwrap().contains("rxpck");
        assert_eq!(!report.network().is_empty(), has_network, "{file:?}");
    }
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn a_table_of_sar_columns_gives_the_busy_share() {
    for file in files_in(&data_folder().join("cpu-series/raw"), &["csv"]) {
        let mut table = csv::Reader::from_path(&file).unwrap();
        let idle = table.headers().unwrap().iter().position(|name| name == "%idle").unwrap();
        let busy = table.records().map(|row| 100.0 - row.unwrap()[idle].parse::<f64>().unwrap());
        assert_eq!(read_series(&file).unwrap(), Vec::from_iter(busy), "{file:?}");
    }
}

fn single_runs() -> Vec<(Configuration, Vec<f64>)> {
    let table = SeriesTable::default().with_labels(["application", "machine", "size", "run"]);
    table.read(data_folder().join("cpu-series/series.csv")).unwrap()
}

fn database<'a>(traces: impl Iterator<Item = &'a (String, Trace)>) -> Database {
    let mut known = Database::new();
    traces.for_each(|(name, trace)| known.insert(name, trace.clone()).unwrap());
    known
}

/// Each application at each machine type and size, from its repeats.
fn traces() -> Vec<(String, Trace)> {
    let runs = single_runs();
    let key = |labels: &Configuration| {
        ["application", "machine", "size"].map(|name| labels.category(name).unwrap().to_owned())
    };
    let trace = |repeats: &[(Configuration, Vec<f64>)]| {
        let [application, machine, size] = key(&repeats[0].0);
        let series =
            UncertainSeries::from_runs(&Vec::from_iter(repeats.iter().map(|run| &run.1))).unwrap();
        (
            application,
            Trace::new(series).with_configuration(
                Configuration::new().with("machine", machine).with("size", size),
            ),
        )
    };
    runs.chunk_by(|a, b| key(&a.0) == key(&b.0)).map(trace).collect()
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn jobs_are_identified_from_other_configurations() {
    let traces = traces();
    let identified = |distance: Distance| {
        let is_identified = |(application, query): &&(String, Trace)| {
            let known = database(
                traces.iter().filter(|other| other.1.configuration() != query.configuration()),
            );
            known.identify(query, distance).unwrap().best().application() == application
        };
        let count = traces.iter().filter(is_identified).count();
        println!("{distance:?}: {count} of {}", traces.len());
        count
    };
    let (default, dtw) = (identified(Distance::default()), Dtw::default());
    let others = [
        Distance::Dtw(dtw),
        Distance::Dtw(dtw.with_cost(Cost::Absolute)),
        Distance::Uncertain(0.95),
    ];
    let [.., by_thesis] = others.map(identified);
    assert!(default >= by_thesis && 2 * default > traces.len());
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn padding_does_not_matter_and_strangers_are_told_apart() {
    let (traces, mut right, mut unknown) = (traces(), [0; 3], [0; 2]);
    for (labels, series) in single_runs() {
        let [application, machine, size] =
            ["application", "machine", "size"].map(|name| labels.category(name).unwrap());
        let own = Configuration::new().with("machine", machine).with("size", size);
        let others = || traces.iter().filter(|other| *other.1.configuration() != own);
        let [known, without_it] =
            [database(others()), database(others().filter(|other| other.0 != application))];
        let found = |known: &Database, padding: usize| {
            let idle = Vec::from_iter([1.0, 2.0].into_iter().cycle().take(padding));
            let series =
                UncertainSeries::from_runs(&[[&idle[..], &series, &idle].concat()]).unwrap();
            known.identify(&Trace::new(series), Distance::default()).unwrap()
        };
        for (count, padding) in right.iter_mut().zip([0, 5, 30]) {
            *count += usize::from(found(&known, padding).best().application() == application);
        }
        for (count, known) in unknown.iter_mut().zip([&known, &without_it]) {
            *count += usize::from(found(known, 0).is_unknown());
        }
    }
    println!(
        "right with 0, 5 and 30 idle samples: {right:?}; called unknown if it is known, and if not: {unknown:?}"
    );
    assert!(
        right == [right[0]; 3]
            && 4 * right[0] >= 3 * single_runs().len()
            && unknown[1] > 2 * unknown[0]
    );
}

/// The choice of a distance must not see the application that it is scored on.
#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn the_default_distance_holds_for_applications_left_out_of_the_choice() {
    let (traces, dtw) = (traces(), Dtw::default());
    let distances = [
        Distance::Dtw(dtw),
        Distance::Dtw(dtw.with_cost(Cost::Absolute)),
        Distance::Uncertain(0.95),
        Distance::Shape,
    ];
    let right = |distance: Distance, known: &[&(String, Trace)], queries: &[&(String, Trace)]| {
        let is_right = |(application, query): &&&(String, Trace)| {
            let others = database(
                known
                    .iter()
                    .copied()
                    .filter(|other| other.1.configuration() != query.configuration()),
            );
            others.identify(query, distance).unwrap().best().application() == application
        };
        queries.iter().filter(is_right).count()
    };
    let mut total = 0;
    for application in traces.chunk_by(|a, b| a.0 == b.0).map(|own| &own[0].0) {
        let (own, rest): (Vec<_>, Vec<_>) =
            traces.iter().partition(|trace| trace.0 == *application);
        let chosen = distances
            .into_iter()
            .min_by_key(|&distance| std::cmp::Reverse(right(distance, &rest, &rest)))
            .unwrap();
        let count = right(chosen, &Vec::from_iter(&traces), &own);
        println!(
            "without {application} the choice is {chosen}, which gets {count} of its {}",
            own.len()
        );
        total += count;
    }
    assert!(3 * total >= 2 * traces.len(), "{total}");
}

/// Rizvandi 2013, chapter 7, from the trace of one run to the configuration that its match lends. The database has
/// the new job's own application either not at all, or only at the other size of input.
#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn a_match_lends_its_best_configuration() {
    let table = RunTable::default().with_parameters(["application", "machine", "size"]);
    let runs = table.read(data_folder().join("cpu-series/runs.csv")).unwrap();
    let seconds = |application: &str, machine: &str, size: &str| {
        let wanted = Configuration::from_iter([
            ("application", application),
            ("machine", machine),
            ("size", size),
        ]);
        let times = Vec::from_iter(runs.iter().filter(|run| run.0 == wanted).map(|run| run.1));
        times.iter().sum::<f64>() / times.len() as f64
    };
    let on = |machine: &str| Configuration::new().with("machine", machine);
    let (mut sizes, mut machines, mut known_traces) = (Vec::new(), Vec::new(), Vec::new());
    for (application, trace) in traces() {
        let [machine, size] = ["machine", "size"]
            .map(|name| trace.configuration().category(name).unwrap().to_owned());
        let time = seconds(&application, &machine, &size);
        for (list, name) in [(&mut sizes, &size), (&mut machines, &machine)] {
            if !list.contains(name) {
                list.push(name.clone());
            }
        }
        let rank = sizes.iter().position(|known| *known == size).unwrap();
        let trace = trace.with_configuration(on(&machine)).with_input_size(1.0 + rank as f64);
        known_traces.push((application, trace.with_seconds(time)));
    }
    let [large, small] = ["2xlarge", ".large"]
        .map(|ending| machines.iter().find(|name| name.ends_with(ending)).unwrap());
    // With equal prices the cheapest is the fastest. The larger machine has four times the cores.
    let cases = [false, true]
        .into_iter()
        .flat_map(|is_known| [1.0, 2.0, 4.0].map(|price| (is_known, price)));
    for (is_known, price) in cases {
        let candidates = [(small, 1.0), (large, price)];
        let (mut borrowed, mut fixed) = (Vec::new(), [Vec::new(), Vec::new()]);
        for (labels, series) in single_runs() {
            let [application, size] =
                ["application", "size"].map(|name| labels.category(name).unwrap());
            let own_size =
                sizes.iter().position(|known| known == size).map(|rank| 1.0 + rank as f64);
            let is_stored = |other: &&(String, Trace)| {
                other.0 != application || (is_known && other.1.input_size() != own_size)
            };
            let known = database(known_traces.iter().filter(is_stored));
            let query = Trace::new(UncertainSeries::from_runs(&[series]).unwrap());
            let found = known.identify(&query, Distance::default()).unwrap();
            if found.is_unknown() {
                continue;
            }
            let search =
                Search::new(candidates.map(|(machine, price)| (on(machine), price))).unwrap();
            let first = search.with_match(&found, &known).unwrap().ask().unwrap().index();
            let costs =
                candidates.map(|(machine, price)| price * seconds(application, machine, size));
            let excess = costs.map(|cost| cost / costs[0].min(costs[1]) - 1.0);
            borrowed.push(excess[first]);
            fixed.iter_mut().zip(excess).for_each(|(list, excess)| list.push(excess));
        }
        let percent = |excess: &[f64]| 100.0 * excess.iter().sum::<f64>() / excess.len() as f64;
        let best = borrowed.iter().filter(|&&excess| excess == 0.0).count();
        let [always_small, always_large] = fixed.map(|excess| percent(&excess));
        println!(
            "known: {is_known}, at {price} times the price: the best in {best} of {} matches, {:.1}% above it on average; \
             always small {always_small:.1}%, always large {always_large:.1}%",
            borrowed.len(),
            percent(&borrowed)
        );
        // The larger machine is faster for every job, so at equal prices every match must lend it.
        assert!(price > 1.0 || best == borrowed.len());
    }
}
