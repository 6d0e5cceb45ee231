use std::time::Duration;

use dlt_star::{Chunk, Schedule, Worker};
use loadplan_lab::{Experiment, Family, OneRound, Report, Scheduler};

/// One worker that needs as long as the load. `late` starts 1 late, and `prompt` is slow to answer.
fn report(late: &str) -> Report {
    let family = Family::sweep("load", [1.0, 2.0, 4.0], |load, _| {
        Ok(OneRound::new([Worker::builder().compute_rate(1.0).build()?], load)?)
    });
    let at = |time: f64, pause: u64| {
        move |p: &OneRound| {
            std::thread::sleep(Duration::from_millis(pause));
            Ok(Schedule::new([Chunk::new(0, p.load()).sent_at(time)]))
        }
    };
    let picky = Scheduler::new("picky", at(0.0, 0)).only_where(|p| p.load() > 3.0);
    Experiment::new(family)
        .with_schedulers([
            Scheduler::new(late, at(1.0, 0)),
            picky,
            Scheduler::new("prompt", at(0.0, 1)),
        ])
        .with_count(1)
        .run()
        .unwrap()
}

#[test]
fn statistics_match_a_calculation_by_hand() {
    let report = report("late");
    let ranked: Vec<_> = report
        .summaries()
        .iter()
        .map(|summary| (summary.scheduler(), summary.runs(), summary.wins()))
        .collect();
    assert_eq!(ranked, [("prompt", 3, 3), ("late", 3, 0), ("picky", 1, 1)]);
    let late = report.summary("late").unwrap().from_bound().unwrap();
    assert_eq!((late.mean(), late.median(), late.worst()), (1.75 / 3.0, 0.5, 1.0));
    assert_eq!(late.interval(), None, "the values of a sweep are one draw");
    assert_eq!(report.sweep("late", |record| record.gap()), [(1.0, 1.0), (2.0, 0.5), (4.0, 0.25)]);
    assert_eq!(report.undominated().last().map(|summary| summary.scheduler()), Some("prompt"));
    assert!(
        report.to_string().contains("58.33") && report.to_string().contains("picky (on 1)"),
        "{report}"
    );
}

#[test]
fn names_stay_text_and_only_formulas_are_guarded() {
    for (name, cell) in [
        ("=1+1", "'=1+1"),
        ("+a", "'+a"),
        ("-1+2", "'-1+2"),
        ("@SUM(1)", "'@SUM(1)"),
        ("\t =1", "'\t =1"),
    ]
    .into_iter()
    .chain(["1000genome", "_a", "(b)", "-2.5", "TRUE", "a,\"b\"\n<c>"].map(|name| (name, name)))
    {
        let report = report(name);
        let (csv, json) = (report.to_csv(), report.to_json());
        let mut reader = csv::Reader::from_reader(csv.as_bytes());
        let rows: Vec<std::collections::HashMap<String, String>> =
            reader.deserialize().map(Result::unwrap).collect();
        assert_eq!(
            (rows.len(), &*rows[0]["scheduler"], &*rows[0]["objective"], &*rows[0]["failure"]),
            (7, cell, "2.0", "")
        );
        let objects: serde_json::Value = serde_json::from_str(&json).unwrap();
        assert!(objects[0]["scheduler"] == name && objects[0]["gap"] == 1.0);
        assert!(rows[0].keys().all(|key| objects[0].get(key).is_some()));
        for chart in [report.quality_chart(), report.profile_chart(), report.sweep_chart()] {
            let svg = chart.to_svg().unwrap();
            assert!(svg.contains("prompt") && !svg.contains("<c>"));
        }
    }
}

#[test]
fn the_interval_is_students() {
    let worker = Worker::builder().compute_rate(1.0).build().unwrap();
    let family = Family::of(
        "loads",
        [1.0, 2.0, 4.0].map(|load| OneRound::new([worker.clone()], load).unwrap()),
    );
    let late = Scheduler::new("late", |p: &OneRound| {
        Ok(Schedule::new([Chunk::new(0, p.load()).sent_at(1.0)]))
    });
    // t is 4.3027 for 2 degrees of freedom, and the standard error 0.22048.
    let table = Experiment::new(family).with_scheduler(late).run().unwrap().to_string();
    assert!(table.contains("58.33 ± 94.86"), "{table}");
}

#[test]
fn text_cells_are_quoted() {
    assert!(report("a;=1+1").records()[0].to_csv().contains(r#","a;=1+1",2.0,"#));
}

#[test]
fn the_quality_chart_names_whom_it_leaves_out() {
    let broken = Scheduler::new("broken", |_: &OneRound| Ok(Schedule::new([(99, 1.0)])));
    let experiment = Experiment::new(OneRound::slow_links(2, 1.0)).with_count(3);
    let with_broken = experiment.with_scheduler(broken).with_built_in().run().unwrap();
    for (report, note) in [
        (with_broken, "Not shown: broken, which failed on 3 of 3 instances"),
        (report("late"), "Not shown: picky, which applies to 1 of 3 instances"),
    ] {
        let svg = report.quality_chart().to_svg().unwrap();
        assert!(svg.contains(note) && svg.matches("Not shown").count() == 1, "{note}");
    }
}
