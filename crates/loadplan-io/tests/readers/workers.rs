//! Tables of workers as people save them.

use std::path::{Path, PathBuf};

use dlt_star::{MAX_WORKERS, Worker};
use loadplan_io::{Error, ErrorKind, WorkerTable, read_workers};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const CLEAN: &str = "name,startup,transfer_rate,compute_rate\nash,0.5,0.25,2\nelm,0,1.125,1250.5\n";

fn worker(name: &str, [startup, transfer, compute]: [f64; 3]) -> Worker {
    let builder = Worker::builder().name(name).startup(startup);
    builder.transfer_rate(transfer).compute_rate(compute).build().unwrap()
}

fn clean() -> Vec<Worker> {
    vec![worker("ash", [0.5, 0.25, 2.0]), worker("elm", [0.0, 1.125, 1250.5])]
}

fn parse(text: &str) -> Result<Vec<Worker>, Error> {
    WorkerTable::default().parse(text)
}

#[track_caller]
fn assert_refused(text: &str, line: usize, words: &str) {
    let error = parse(text).expect_err(text);
    assert!(error.line() == Some(line) && error.to_string().contains(words), "{text}: {error}");
}

fn saved(name: &str, bytes: &[u8]) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

#[test]
fn layouts_give_the_same_workers() {
    let each_line = |start: &str, end: &str| -> String {
        CLEAN.lines().map(|line| format!("{start}{line}{end}\n")).collect()
    };
    let header = CLEAN.lines().next().unwrap();
    for text in [
        CLEAN.into(),
        CLEAN.trim_end().into(),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " ,\u{a0}"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace("ash", "ash\0\0"),
        CLEAN.replace('\n', "\n\n  \n,,,,,,\n# a note, 3\n#another\n"),
        CLEAN.replace(header, "NAME ,Start-up,\"Transfer\nrate\",computeRate"),
        CLEAN.replace("ash", "# oak,1,1,1\nash"),
        CLEAN.replace("elm", &format!("{header}\nelm")),
        each_line(",", ",,"),
        each_line("\"", "\"").replace(',', "\", \""),
        each_line("", ", \"old, slow\""),
        each_line("", ",\"two\n\"\"lines\"\"\""),
        each_line("|", "|").replace(',', " | ").replacen('\n', "\n|---|---|--:|---|\n", 1),
        CLEAN.replacen('\n', ",notes\n", 1),
        format!("#{CLEAN}"),
        CLEAN.replace(',', "   "),
        format!("\u{feff}sep=:\r\n{}", CLEAN.replace(',', ":")),
        format!("Workers\nYear,2024\n\"Draft\n# throughput, by host\n,,,\nAbout,Times,,\n{CLEAN}"),
        format!("```csv\n{CLEAN}```\n"),
    ] {
        assert_eq!(parse(&text), Ok(clean()), "{text}");
    }
}

#[test]
fn marks_in_numbers_follow_the_rest_of_the_table() {
    for (separator, cells, expected) in [
        (',', ["1.234", "2"], 1.234),
        (';', ["1.234", "0.5"], 1.234),
        (';', ["1,234", "0,5"], 1.234),
        (';', ["1.234", "1.234,5"], 1234.0),
        (',', ["\"1,234\"", "\"1,000,000\""], 1234.0),
        (';', ["1\u{a0}234,5", "2"], 1234.5),
        (';', ["1'234.5", "2"], 1234.5),
        (';', ["0,125", "2"], 0.125),
        (';', ["1,234E+03", "2"], 1234.0),
    ] {
        let text = format!(
            "name{separator}compute_rate\na{separator}{}\nb{separator}{}",
            cells[0], cells[1]
        );
        assert_eq!(parse(&text).unwrap()[0].compute_rate(), expected, "{text}");
    }
    assert_eq!(
        parse("name;Compute rate;version\nash;1,234;2,5").unwrap_err().to_string(),
        "line 2, worker \"ash\": `Compute rate` is \"1,234\"; \
         the mark may be decimal or stand between thousands, so write 1,2340 or 1234"
    );
    assert_refused("name;compute_rate\na;1.234", 2, "write 1.2340 or 1234");
    assert_refused("name\tcompute_rate\na\t0,5\nb\t1.234", 3, "write 1.2340 or 1234");
    assert_refused("name,compute_rate\na,0.5\nb,\"1,234\"", 3, "write 1,2340 or 1234");
}

#[test]
fn units_become_seconds_and_bytes() {
    for (column, startup, transfer) in [
        ("start up (ms)", 0.008, 0.0),
        ("latency_ms", 0.008, 0.0),
        ("Latency in µs", 8e-6, 0.0),
        ("latency_seconds", 8.0, 0.0),
        ("transfer_rate [ns/byte]", 0.0, 8e-9),
        ("Bytes Per Second", 0.0, 0.125),
        ("bandwidth_mbps", 0.0, 1e-6),
        ("Link speed (Gbit/s)", 0.0, 1e-9),
        ("bandwidth (Mb/s)", 0.0, 1e-6),
        ("bandwidth (MB/s)", 0.0, 1.25e-7),
        ("bandwidth_MBps", 0.0, 1.25e-7),
        ("bandwidth KiB/s", 0.0, 1.0 / 8192.0),
    ] {
        let workers = parse(&format!("host,{column},throughput\na,8,4"));
        assert_eq!(workers, Ok(vec![worker("a", [startup, transfer, 0.25])]), "{column}");
    }
}

#[test]
fn an_unclear_column_is_never_passed_over() {
    for column in [
        "statup",
        "strat_up",
        "startup (ticks)",
        "setup time",
        "latncy_ms",
        "latency_min",
        "rtt",
        "avgLatency",
        "latency %",
        "bandwidth",
        "bandwith_mbps",
        "BANDWIDTH_MBPS",
        "bandwidth_mb_s",
        "bandwidth (MB)",
        "tranfer_rate",
        "transfer_rate (MB/s)",
        "bytes_per_secnd",
        "uplink_gbps",
        "cuont",
        "hots",
        "total_nodes",
        "count (hosts)",
    ] {
        assert_refused(&format!("name,{column},compute_rate\na,1,1"), 1, &format!("`{column}`"));
    }
    assert_refused("name,startup,Start-up,compute_rate\na,1,1,1", 1, "`startup` and `Start-up`");
    assert_refused("compute_rate,throughput\n1,1", 1, "both give how fast a worker computes");
    assert_refused("name,speed\na,1", 1, "`speed` may give how fast a worker computes");
    assert_refused("name,rack\na,1", 1, "add `throughput` or `compute_rate` or `flops`");
}

#[test]
fn unrelated_columns_are_passed_over() {
    for column in [
        "rack",
        "notes",
        "status",
        "cost",
        "costs",
        "country",
        "account",
        "core_count",
        "cores",
        "memory_gb",
        "started",
        "comment",
        "cpu speed",
        "cluster",
        "#",
        "",
        "rack,rack",
    ] {
        let cells = column.split(',').map(|_| "7,").collect::<String>();
        let workers = parse(&format!("{column},name,compute_rate\n{cells}a,2"));
        assert_eq!(workers, Ok(vec![worker("a", [0.0, 0.0, 2.0])]), "{column}");
    }
    let workers = parse("name,latency,latency_stddev,compute_rate\na,1,7,2");
    assert_eq!(workers, Ok(vec![worker("a", [1.0, 0.0, 2.0])]));
}

#[test]
fn rows_that_are_not_workers_are_refused() {
    for (row, words) in [
        ("Total,0.5,1.375,1252.5", "row of totals"),
        ("Grand total:,,,9", "row of totals"),
        ("AVERAGE,0.25,0.6875,626.25", "row of totals"),
        ("Yhteensä,0.5,1.375,1252.5", "row of totals"),
        ("oak,0,5,1,2", "names 4 columns, but the row \"oak,0,5,1,2\" has 5"),
        ("oak,0,5,1,", "has 5"),
        ("oak,1,2", "has 3"),
        (",ms,ms,ms", "give a finite number"),
        ("#3,1,1,1", "may start a comment"),
        ("#REF!,#REF!,#REF!,#REF!", "may start a comment"),
        ("\"oak,1,1,1\n\"fir,1,1,1", "does not close"),
    ] {
        assert_refused(&format!("{CLEAN}{row}\n"), 4, words);
    }
    assert_refused("name,compute_rate,\na,1,5", 2, "has 3");
    assert_refused("compute_rate,notes\n1,\"old\n2,new\n", 2, "does not close");
    assert_refused("a,1\nname,compute_rate\nz,2", 1, "data above the header");
    assert_refused("throughput latency (ms)\n1 2", 2, "put commas between the columns");
    assert_eq!(parse("name,throughput\n\"#1\",1\nsum-2,2\nc,3").unwrap().len(), 3);
}

#[test]
fn a_row_is_a_total_only_if_its_label_says_so() {
    let six = "name,throughput\n".to_owned() + &"cpu,1\n".repeat(6);
    for last in ["gpu,6", ",6", "mean machine,6"] {
        assert_eq!(parse(&format!("{six}{last}")).expect(last)[6].compute_rate(), 1.0 / 6.0);
    }
}

#[test]
fn a_bad_value_names_its_place() {
    let options = WorkerTable::default().with_extra_startup(5.0);
    let path =
        saved("bad.csv", b"Our lab\r\n\r\nHost,Start-up (ms),Throughput\r\n\r\nash,-2,1\r\n");
    let error = options.read(&path).unwrap_err();
    let message =
        "line 5, worker \"ash\": `Start-up (ms)` is \"-2\"; give a finite time of 0 or more";
    assert_eq!(error.to_string(), format!("{}, {message}", path.display()));
    assert_eq!((error.kind(), error.path()), (ErrorKind::Value, Some(&*path)));
    for column in ["startup", "latency", "transfer_rate", "bytes/s", "count"] {
        for value in ["NaN", "inf", "1e999", "-1", "n/a", "5 W", "０．５", "1.2.3", "#DIV/0!", ""]
        {
            let text = format!("name,{column},throughput\ra,{value},1");
            assert_refused(&text, 2, &format!("worker \"a\": `{column}` is"));
        }
    }
    assert_refused("Throughput\n0", 2, "`Throughput` is \"0\"; give a finite speed above 0");
    assert_refused("hosts,throughput\n1.5,1", 2, "whole number");
    assert_refused(&format!("name,throughput\n{},1", "x".repeat(257)), 2, "at most 256 bytes");
}

#[test]
fn counts_and_flops_describe_a_cluster() {
    let text = "cluster,hosts,flops,bytes_per_second,latency_seconds,startup\n\
                north,2,4000,8,0.25,1\noff,0,1,1,1,1\nsouth,1.0,500,2,0,0\n";
    let options = WorkerTable::default().with_flop_per_byte(1000.0).with_extra_startup(0.5);
    let north = [1.75, 0.125, 0.25];
    let expected =
        [worker("north-1", north), worker("north-2", north), worker("south", [0.5, 0.5, 2.0])];
    assert_eq!(options.parse(text).unwrap(), expected);
    assert_refused(text, 1, "with_flop_per_byte");
    for options in [options.clone().with_flop_per_byte(0.0), options.with_extra_startup(f64::NAN)] {
        assert_eq!(options.parse(text).unwrap_err().kind(), ErrorKind::Options);
    }
}

#[test]
fn a_table_needs_workers_and_has_limits() {
    for (text, words) in [
        ("", "is empty"),
        ("ash,1,2", "no header"),
        ("throughput\n", "no workers"),
        ("count,throughput\n0,1", "no workers"),
    ] {
        assert!(parse(text).unwrap_err().to_string().contains(words), "{text}");
    }
    let full = format!("count,throughput\n{MAX_WORKERS},1\n");
    assert_eq!(parse(&full).unwrap().len(), MAX_WORKERS);
    for text in [full + "1,1", "count,throughput\n1e30,1".into(), ",".repeat(2 << 20)] {
        assert_eq!(parse(&text).unwrap_err().kind(), ErrorKind::TooLarge);
    }
}

#[cfg(unix)]
#[test]
fn an_endless_file_is_refused() {
    assert_eq!(read_workers("/dev/zero").unwrap_err().kind(), ErrorKind::TooLarge);
}

#[test]
fn files_are_unicode_text() {
    let marked = format!("\u{feff}{CLEAN}");
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read_workers(saved("utf8.csv", marked.as_bytes())), Ok(clean()));
    assert_eq!(read_workers(saved("utf16.csv", &utf16)), Ok(clean()));
    let error = read_workers(saved("latin1.csv", b"name,throughput\nb\xe9ta,1")).unwrap_err();
    assert!(error.to_string().contains("latin1.csv: this is not UTF-8"));
    let error = read_workers("absent.csv").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));
    let _: Box<dyn std::error::Error + Send + Sync> = error.into();
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn written_workers_are_read_back(
        rows in prop::collection::vec(("w[é#\",;|\n 0-9]{0,6}x", [1e-9..1e9, 1e-9..1.0, 1e-3..1e3f64]), 1..8),
        separator in prop::sample::select(vec![",", ";", "\t", "|"]),
        decimal in "[.,]",
        line_end in "\n|\r\n|\r",
    ) {
        let mut text = ["name", "startup", "transfer_rate", "compute_rate"].join(separator);
        for (name, numbers) in &rows {
            text += &format!("{line_end}\"{}\"", name.replace('"', "\"\""));
            for number in numbers {
                text += &format!("{separator}\"{number}\"").replace('.', &decimal);
            }
        }
        let expected = rows.iter().map(|(name, numbers)| worker(name, *numbers)).collect();
        prop_assert_eq!(parse(&text), Ok(expected));
    }

    #[test]
    fn any_text_gives_workers_or_a_line_within_it(
        text in "(sep=.\n)?(name|count|İ|latency µ|throughput|[,;\t|\"# \r\n\u{feff}é.0-2]){0,12}\
                 \nthroughput(,name)?\n[,;\"# \r\n\u{feff}é.e0-2-]{0,12}",
    ) {
        match parse(&text) {
            Ok(workers) => prop_assert!(!workers.is_empty()),
            Err(error) => prop_assert!(error.line() <= Some(text.split(['\r', '\n']).count())),
        }
    }
}
