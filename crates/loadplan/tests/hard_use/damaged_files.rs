//! Fuzzes each parser with edits to a valid file.

use std::path::{Path, PathBuf};

use loadplan::io::{self, RunTable, SeriesTable, WorkerTable};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::cases;

const PIECES: [&str; 40] = [
    "",
    ",",
    ";",
    "\t",
    "|",
    "\"",
    "'",
    "\n",
    "\r",
    " ",
    "#",
    "0",
    "1",
    "-",
    ".",
    ":",
    "e",
    "%",
    "é",
    "\u{feff}",
    "٣",
    "\0",
    "{",
    "}",
    "[",
    "]",
    "null",
    "NaN",
    "inf",
    "1e308",
    "1e-320",
    "18446744073709551615",
    "4294967295",
    "99999999",
    "Total",
    "sep=",
    "(ms)",
    "PM",
    "24:00:00",
    "RESTART",
];

/// Each edit replaces a stretch by a piece, or by a copy of another stretch.
pub fn damaged(valid: &'static str) -> impl Strategy<Value = String> {
    let edit = (
        any::<Index>(),
        prop_oneof![3 => 0..3_usize, 1 => 0..60_usize],
        select(&PIECES),
        any::<Option<Index>>(),
    );
    prop::collection::vec(edit, 1..6).prop_map(move |edits| {
        let stretch = |text: &str, at: Index, length: usize| {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            start..text.floor_char_boundary(start + length)
        };
        edits.into_iter().fold(valid.to_owned(), |mut text, (at, length, piece, copy)| {
            let new = copy.map_or(piece, |from| &valid[stretch(valid, from, length + 1)]);
            text.replace_range(stretch(&text, at, length), new);
            text
        })
    })
}

#[track_caller]
pub fn assert_sound<T: std::fmt::Debug>(
    result: Result<T, io::Error>,
    is_sound: impl Fn(&T) -> bool,
) {
    match result {
        Ok(value) => assert!(is_sound(&value), "{value:?}"),
        Err(error) => assert!((10..3_000).contains(&error.to_string().len()), "{error}"),
    }
}

const WORKERS: &str = "Our cluster\n\nname;hosts;throughput (MB/s);latency_ms;bandwidth (Gbit/s);memory (GB)\n\"a;b\";2;1.234,5;0,1;10;16\nc;1;7;2;1;unlimited\n";
const PLATFORM: &str = r#"<?xml version='1.0'?><platform version="4.1"><zone id="z" routing="Floyd">
<cluster id="c" prefix="n" suffix="" radical="1-2,7" speed="2Gf" core="2" bw="1Gbps" lat="50us" bb_bw="10GBps" bb_lat="1ms" router_id="r"/>
<zone id="y" routing="Full"><host id="h" speed="9Mf,1Mf" pstate="1"/></zone><link id="l" bandwidth="1e8" latency="0"/>
<zoneRoute src="c" dst="y" gw_src="r" gw_dst="h"><link_ctn id="l"/></zoneRoute></zone></platform>"#;
const STG: &str = "3\n0 0 0\n1 4 1 3\n2 0 2 3 3\n3 5 1 0\n4 0 2 1 2\n# end";
const FLAT: &str = r#"{"schemaVersion":"1.4","workflow":{"tasks":[{"name":"a","runtime":2.5,"children":["b"],"files":[{"link":"output","name":"f","size":9}]},
{"name":"b","runtimeInSeconds":3,"parents":["a"],"files":[{"link":"input","name":"f","size":9}]}]}}"#;
const SPLIT: &str = r#"{"schemaVersion":"1.5","workflow":{"specification":{"tasks":[{"id":"a","outputFiles":["f"]},{"id":"b","parents":["a"],"inputFiles":["f"]}],
"files":[{"id":"f","sizeInBytes":9}]},"execution":{"tasks":[{"id":"a","runtimeInSeconds":2},{"id":"b","runtimeInSeconds":3}]}}}"#;
const SAR: &str = "Linux 6.1 (node)\n\n11:59:58 AM CPU %user %iowait %idle\n11:59:59 AM all 9,5 0,5 90,0\n12:00:00 PM 1 40 0 60\nAverage: all 1 1 1\n\n\
    23:59:58 IFACE rxkB/s txkB/s\n00:00:00 eth0 1.5 0.5\n00:00:09 LINUX RESTART";
const SADF: &str = "# hostname;interval;timestamp;CPU;%iowait;%idle\nn;1;2024-03-15 11:59:59 UTC;-1;0.25;87.50\nn;-1;1710504000;LINUX-RESTART\n\
    # hostname;interval;timestamp;IFACE;rxkB/s;txkB/s\nn;2;1710504000;eth0;1.5;0.5";

const FLEET: &str = "type,count,throughput (MB/s),boot (min),warmup,billing_step,$/h,RAM (GB)\nsmall,2,4.5,1.5,30,60,0.10,16\nlarge,1,18,2,30,1,0.34,inf";
const OUTCOMES: &str = "nodes,State,exit_code,timed_out,seconds\n8,COMPLETED,0:0,no,500\n4,TIMEOUT,0:15,1,>7200\n2,FAILED,137,,OOM";
pub const SPARK: &str = r#"{"Event":"SparkListenerLogStart","Spark Version":"3.5.1"}
{"Event":"SparkListenerApplicationStart","App Name":"a","Timestamp":10}
{"Event":"SparkListenerExecutorAdded","Executor ID":"0","Executor Info":{"Total Cores":2}}
{"Event":"SparkListenerTaskEnd","Stage ID":0,"Task Info":{"Launch Time":20,"Finish Time":900},"Task Metrics":{"Executor Run Time":800,"Input Metrics":{"Bytes Read":5000}}}
{"Event":"SparkListenerStageCompleted","Stage Info":{"Stage ID":0,"Submission Time":20,"Completion Time":900,"RDD Info":[{"RDD ID":0,"Name":"FileScanRDD"}]}}
{"Event":"SparkListenerApplicationEnd","Timestamp":1000}
"#;
const PRICES: &str = "type,vCPUs,memory (GiB),gpus,available,boot (s),billing_step,$/h\nsmall,4,16,0,10,30,60,0.19\nlarge,16,64,1,2,45,1,0.77";
const SEARCH: &str = r#"{"version":1,"candidates":[[{"nodes":{"number":1.0}},1.0],[{"nodes":{"number":2.0}},2.0],[{"nodes":{"number":3.0}},3.0],[{"nodes":{"number":4.0}},4.0],[{"nodes":{"number":5.0}},5.0]],
"scaling":{"scale_out":"nodes","cores":null,"memory":null,"size":null},"deadline":90.0,"seed":7,
"results":[[4,{"completed":50.0}],[0,{"stopped":90.0}],[1,"failed"]]}"#;
const ENERGY_MODEL: [(&str, &str); 5] = [
    ("cpu0/cpus", "0-1,3"),
    ("cpu0/flags", "0x3"),
    ("cpu0/ps_500000/frequency", "500000"),
    ("cpu0/ps_500000/power", "40000"),
    ("cpu0/ps_500000/performance", "128"),
];

pub fn saved(name: &str, text: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("damaged").join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, text).unwrap();
    path
}

#[test]
fn the_samples_are_valid_before_the_damage() -> Result<(), io::Error> {
    assert_eq!(WorkerTable::default().parse_fleet_workers(FLEET)?.len(), 3);
    assert_eq!(RunTable::default().parse(OUTCOMES)?.results().count(), 3);
    assert!(io::read_spark_log(saved("whole.log", SPARK))?.seconds_on(2)? > 0.0);
    assert_eq!(io::MachineTable::default().parse(PRICES)?.len(), 2);
    assert!(io::read_search(saved("whole.json", SEARCH))?.best().is_some());
    assert_eq!(io::parse_platform(PLATFORM)?.processors().len(), 7);
    Ok(())
}

proptest! {
    #![proptest_config(cases(400))]

    #[test]
    fn fleets(text in damaged(FLEET)) {
        for reader in [WorkerTable::default(), WorkerTable::default().with_memory_per_load(3.0)] {
            assert_sound(reader.parse_fleet_workers(&text), |all| !all.is_empty());
        }
    }

    #[test]
    fn outcomes_of_runs(text in damaged(OUTCOMES)) {
        assert_sound(RunTable::default().parse(&text), |runs| runs.iter().count() > 0);
    }

    #[test]
    fn spark_logs(text in damaged(SPARK)) {
        assert_sound(io::read_spark_log(saved("spark.log", &text)), |log| {
            let is_time = |seconds: f64| (0.0..f64::MAX).contains(&seconds);
            let forecast = io::SparkForecast::new([log, log]).and_then(|forecast| forecast.with_input_factor(1e6)?.on(7));
            !format!("{log} {}", log.breakdown()).contains("NaN")
                && log.seconds_on(7).ok().is_none_or(is_time)
                && forecast.ok().is_none_or(|time| is_time(time.seconds) && time.interval.contains(&time.seconds))
        });
    }

    #[test]
    fn price_lists(text in damaged(PRICES)) {
        let log = io::read_spark_log(saved("priced.log", SPARK))?;
        let forecast = io::SparkForecast::new([&log])?;
        let cheapest = io::MachineTable::default().parse(&text).and_then(|types| forecast.cheapest(&types, 100.0));
        assert_sound(cheapest, |cluster| cluster.cost.is_finite() && cluster.time.upper_bound <= 100.0);
    }

    #[test]
    fn energy_models((name, text) in select(&ENERGY_MODEL).prop_flat_map(|(name, text)| (Just(name), damaged(text)))) {
        let files = ENERGY_MODEL.map(|(name, text)| saved(&format!("energy/{name}"), text));
        let folder = files[0].ancestors().nth(2).unwrap();
        prop_assert_eq!(io::read_energy_model(folder)?.len(), 3);
        saved(&format!("energy/{name}"), &text);
        assert_sound(io::read_energy_model(folder), |cpus| cpus[0].fastest().hertz() > 0.0);
    }

    #[test]
    fn searches(text in damaged(SEARCH)) {
        assert_sound(io::read_search(saved("search.json", &text)), |search| {
            !format!("{search} {:?}", search.ask()).contains("NaN")
        });
    }

    #[test]
    fn workers(text in damaged(WORKERS)) {
        assert_sound(WorkerTable::default().parse_with_memory(&text), |all| !all.is_empty());
    }

    #[test]
    fn platforms(text in damaged(PLATFORM)) {
        let reader = WorkerTable::default().with_flop_per_byte(1.0);
        prop_assert_eq!(reader.parse(PLATFORM)?.len(), 4);
        for reader in [reader.clone(), reader.with_sender("h")] {
            assert_sound(reader.parse(&text), |workers| !workers.is_empty());
        }
        assert_sound(io::parse_platform(&text), |nodes| !nodes.processors().is_empty());
    }

    #[test]
    fn task_graphs(stg in damaged(STG), workflow in prop_oneof![damaged(FLAT), damaged(SPLIT)]) {
        for graph in [io::parse_stg(&stg), io::parse_workflow(&workflow)] {
            assert_sound(graph, |graph| graph.critical_path_cycles() <= graph.total_cycles() * (1.0 + 1e-9));
        }
    }

    #[test]
    fn dot_and_times(
        dot in damaged("digraph \"g\" { node [weight=1]; a [cycles=\"2e9\" label=\"é\"] /* c */\n subgraph s { b c } a:n -> b -> d [bytes=4.5] // e\n}"),
        times in damaged("task,cpu,gpu (ms)\na,1.5,-\nb,2,300"),
    ) {
        let pair = io::parse_dot("digraph { node [weight=1] a -> b }")?;
        for graph in [io::parse_dot(&dot), io::parse_task_times(&times, &pair)] {
            assert_sound(graph, |graph| graph.total_cycles().is_finite());
        }
    }

    #[test]
    fn power_tables(text in damaged("CPU,Frequency (MHz),Power (mW)\n1,0,40\n1,400,170.5\n1,\"1,000.0\",1600")) {
        assert_sound(io::parse_processor(&text), |processor| processor.fastest().hertz() > 0.0);
    }

    #[test]
    fn profiles(text in damaged("stage,instruction,frequency,time (ms),energy\n0,forward,1400,12.5,4\n0,F,900,20,3\n0,backward,1400,25,7.5")) {
        assert_sound(io::parse_stages(&text), |stages| stages[0].forward.quickest().1 > 0.0);
    }

    #[test]
    fn runs_and_series(text in damaged(",second,type,cpu %,Time (s)\n0,0,m4,5.5,9\n1,1,m4,7,8\n2,0,\"c 4\",1e1,7.25")) {
        assert_sound(RunTable::default().with_target("Time (s)").parse(&text), |runs| runs.iter().all(|run| run.1.is_finite()));
        assert_sound(RunTable::default().parse(&text), |runs| runs.iter().all(|run| run.1.is_finite()));
        assert_sound(SeriesTable::default().with_labels(["type"]).parse(&text), |all| all.iter().all(|series| !series.1.is_empty()));
    }

    #[test]
    fn sysstat(text in prop_oneof![damaged(SAR), damaged(SADF)]) {
        assert_sound(io::parse_sysstat(&text), |report| {
            report.cpu().iter().all(|sample| (0.0..=100.0).contains(&sample.busy_percent()) && sample.time_of_day() <= 86_400)
                && report.total_bytes("eth0").unwrap_or(0.0).is_finite()
        });
    }
}
