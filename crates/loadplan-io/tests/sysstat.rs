//! Reports of sysstat.

use loadplan_io::parse_sysstat;

const SAR: &str = "Linux 6.1.0 (node) 03/15/24 _x86_64_ (2 CPU)

11:59:58 CPU %user %nice %system %iowait %steal %idle
11:59:59 all 10,25 0,00 2,00 0,25 0,00 87,50
11:59:59 1 10,25 0,00 2,25 0,00 0,00 87,50
12:00:00 all 30,50 0,00 9,50 0,00 0,00 60,00
Moyenne: all 20,00 0,00 6,00 0,00 0,00 74,00

11:59:58 proc/s
11:59:59 0,50

11:59:58 CPU total/s dropd/s
11:59:59 all 7,00 0,00

11:59:58 IFACE rxpck/s rxkB/s txkB/s
12:00:00 eth0 9,00 1,50 0,50";

const SADF: &str = "# hostname;interval;timestamp;CPU;%user;%iowait;%idle
node;1;2024-03-15 11:59:59 UTC;-1;12.25;0.25;87.50
node;1;2024-03-15 11:59:59 UTC;1;12.50;0.00;87.50
node;-1;2024-03-15 11:59:59 UTC;COM started; at last
node;1;1710504000;-1;40.00;0.00;60.00
# hostname;interval;timestamp;IFACE;rxpck/s;rxkB/s;txkB/s
node;2;2024-03-15 12:00:00 UTC;eth0;9.00;1.50;0.50";

const JSON: &str = r#"{"sysstat": {"hosts": [{"statistics": [{},
 {"timestamp": {"time": "11:59:59", "interval": 1}, "cpu-load": [
   {"cpu": "all", "iowait": 0.25, "idle": 87.5}, {"cpu": "1", "iowait": 0, "idle": 87.5}]},
 {"timestamp": {"time": "12:00:00", "interval": 1}, "cpu-load": [{"cpu": "all", "iowait": 0, "idle": 60}]},
 {"timestamp": {"time": "12:00:00", "interval": 2},
  "network": {"net-dev": [{"iface": "eth0", "rxkB": 1.5, "txkB": 0.5}]}}]}]}}"#;

#[test]
fn every_form_gives_the_same_report() {
    let report = parse_sysstat(SAR).unwrap();
    assert_eq!(report.busy_percent().unwrap(), [12.5, 40.0]);
    let last = report.cpu()[1];
    assert_eq!((last.time_of_day(), last.interval(), report.per_cpu().len()), (43_200, 1, 1));
    assert_eq!(report.total_bytes("eth0"), Ok(4096.0));
    for text in [
        SAR.replace(',', ".")
            .replace(":58", ":58 AM")
            .replace(":59 ", ":59 AM ")
            .replace(":00 ", ":00 PM "),
        SAR.replace("rxkB/s txkB/s", "rxbyt/s txbyt/s")
            .replace("1,50 0,50", "1536 512")
            .replace("all", "tous"),
        SAR.replace(':', ".").replace('\n', "\r\n"),
        SAR.replace("Moyenne:", "12:00:00 2 0,00 0,00 0,00 0,00 0,00 0,00\nMoyenne:"),
        SADF.into(),
        JSON.into(),
    ] {
        assert_eq!(parse_sysstat(&text).as_ref(), Ok(&report), "{text}");
    }
}

#[test]
fn restarts_averages_and_headers_are_no_samples() {
    let report = parse_sysstat(
        "23:59:00 CPU %user %idle\n00:01:00 all 20.00 80.00\nAverage: all 20.00 80.00\n00:02:30 LINUX RESTART (2 CPU)\n\
         00:03:00 CPU %user %idle\n00:03:30 COM step 2\n00:04:00 all 70.00 30.00\nAverage: all 70.00 30.00",
    )
    .unwrap();
    let samples: Vec<_> =
        report.cpu().iter().map(|s| (s.time_of_day(), s.interval(), s.busy_percent())).collect();
    assert_eq!((samples, report.restarts()), (vec![(60, 120, 20.0), (240, 60, 70.0)], 1));
}

#[test]
fn faults_say_where() {
    for (text, old, new, words) in [
        (
            SAR,
            " 60,00",
            "",
            "line 6: the header names 7 columns after the time, but this row has 6",
        ),
        (SAR, "60,00", "160", "line 6: a share of CPU time is 160"),
        (SAR, "60,00", "NaN", "line 6: `%idle` is \"NaN\""),
        (SAR, "1,50", "1.5k", "without `--human`"),
        (SAR, "12:00:00 all", "11:00:00 all", "line 6: the clock goes back"),
        (SAR, "12:00:00 all", "12:00 all", "does not start with a time"),
        (SAR, "11:59:58 CPU %user", "CPU %user", "line 4: this row comes before any header"),
        (SAR, "Moyenne:", "Linux 6.1.0 (other)", "several hosts"),
        (
            SAR,
            "30,50 0,00 9,50 0,00 0,00 60,00",
            "nan nan nan nan nan nan",
            "line 6: `%idle` is \"nan\"",
        ),
        (SAR, "12:00:00 all", "01:00:00 all", "the clock goes back"),
        (&format!("{SAR}\n{SAR}"), "", "", "the same time twice"),
        (SADF, "node;2", "node;2.0", "the interval is \"2.0\""),
        (SADF, "node;2", "other;2", "line 7: the report is about several hosts"),
        (SADF, "1710504000", "noon", "the timestamp is \"noon\""),
        (JSON, "12:00:00", "noon", "record 3: `time` is \"noon\""),
        (JSON, "}]}]}}", "", "cut short"),
        ("a,b\n1,2", "", "", "there is no sample"),
    ] {
        let error = parse_sysstat(&text.replacen(old, new, 1)).expect_err(words);
        assert!(error.to_string().contains(words), "{words}: {error}");
    }
    let single = parse_sysstat("10:00:00 CPU %idle\n10:00:01 0 50").unwrap();
    assert!(single.busy_percent().is_err() && single.total_bytes("lo").is_err());
}
