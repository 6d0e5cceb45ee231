use loadplan::io::{CpuSample, SeriesTable, read_series, read_sysstat};
use loadplan::perfmodel::{Configuration, Cost, Database, Distance, Dtw, Trace, UncertainSeries};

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

/// Each application at each machine type and size, from its repeats.
fn traces() -> Vec<(String, Trace)> {
    let table = SeriesTable::default().with_labels(["application", "machine", "size", "run"]);
    let runs = table.read(data_folder().join("cpu-series/series.csv")).unwrap();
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
            let mut known = Database::new();
            let others =
                traces.iter().filter(|other| other.1.configuration() != query.configuration());
            others.for_each(|(name, trace)| known.insert(name, trace.clone()).unwrap());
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
