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

/// The time of day and the use of each sample of all CPUs.
fn samples(text: &str) -> Vec<(u32, f64)> {
    let report = parse_sysstat(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    report.cpu().iter().map(|sample| (sample.time_of_day(), sample.busy_percent())).collect()
}

#[track_caller]
fn assert_refused(text: &str, words: &str) {
    let error = parse_sysstat(text).expect_err(words);
    assert!(error.to_string().contains(words), "{words}: {error}");
}

/// Rows of (date, time, CPU, `%user`, `%idle`) as `sar`, `sadf -d` and `sadf -j` print them.
fn in_every_form(rows: &[(&str, &str, &str, u32, u32)]) -> [String; 3] {
    let (mut sar, mut records) = (String::new(), Vec::new());
    let mut sadf = "# hostname;interval;timestamp;CPU;%user;%iowait;%idle\n".to_owned();
    for (date, time, cpu, user, idle) in rows {
        sar += &format!("Linux 6.1 (n) {date} _x86_64_\n02:00:00 CPU %user %iowait %idle\n");
        sar += &format!("{time} {cpu} {user} 0 {idle}\n");
        sadf += &format!("n;10;{date} {time} UTC;{};{user};0;{idle}\n", cpu.replace("all", "-1"));
        records.push(format!(
            r#"{{"timestamp": {{"date": "{date}", "time": "{time}", "utc": 1, "interval": 10}},
                "cpu-load": [{{"cpu": "{cpu}", "user": {user}, "iowait": 0, "idle": {idle}}}]}}"#
        ));
    }
    let json =
        format!(r#"{{"sysstat": {{"hosts": [{{"statistics": [{}]}}]}}}}"#, records.join(","));
    [sar, sadf, json]
}

#[test]
fn dates_tell_equal_times_apart() {
    let twice = |cpu, dates: [&'static str; 2]| {
        in_every_form(&[(dates[0], "02:00:10", cpu, 20, 80), (dates[1], "02:00:10", cpu, 30, 70)])
    };
    for dates in
        [["2024-03-15", "2024-03-16"], ["03/12/24", "03/13/24"], ["31.12.2023", "01.01.2024"]]
    {
        for text in twice("all", dates) {
            assert_eq!(samples(&text), [(7_210, 20.0), (7_210, 30.0)], "{text}");
        }
    }
    for text in ["all", "3"].into_iter().flat_map(|cpu| twice(cpu, ["2024-03-15"; 2])) {
        assert_refused(&text, "the same time twice, at 02:00:10");
    }
}

#[test]
fn a_whole_day_is_not_counted_twice() {
    let day = |date: &str| {
        let row = |step: u32| format!("{:02}:{}0:01 eth0 1.00 0.00\n", step / 6 % 24, step % 6);
        let rows: String = (1..144).map(row).collect();
        format!("{date}\n00:00:01 IFACE rxkB/s txkB/s\n{rows}Average: eth0 1.00 0.00\n")
    };
    let [first, second] = ["Linux 6.1 (n) 03/15/24", "Linux 6.1 (n) 03/16/24"].map(day);
    let bytes = parse_sysstat(&(first.clone() + &second)).unwrap().total_bytes("eth0");
    assert_eq!(bytes, Ok(2.0 * 143.0 * 600.0 * 1024.0));
    for text in [first.repeat(2), day("").repeat(2), day("").replace("Average", "#").repeat(2)] {
        assert_refused(&text, "the same time twice, at 00:10:01");
    }
}

#[test]
fn a_live_report_may_run_for_days() {
    let rows: String = (1..=60).map(|hour| format!("{:02}:00:00 all 50\n", hour % 24)).collect();
    assert_eq!(samples(&format!("00:00:00 CPU %idle\n{rows}")).len(), 60);
}

#[test]
fn an_offline_cpu_is_skipped_in_every_form() {
    let rows = [("2024-03-15", "02:00:10", "0", 100, 0), ("2024-03-15", "02:00:10", "1", 0, 0)];
    for text in in_every_form(&rows) {
        let report = parse_sysstat(&text).unwrap();
        let found = report.per_cpu().iter().map(|(cpu, sample)| (*cpu, sample.busy_percent()));
        assert_eq!(Vec::from_iter(found), [(0, 100.0)], "{text}");
    }
}

#[test]
fn a_word_after_the_time_is_understood_or_named() {
    let report = |word: &str| format!("04:00:00{word} CPU %idle\n04:00:10{word} all 75");
    for word in [" μμ", " μ.μ.", " p.m.", "pm", " PM CET", " 오후"] {
        assert_eq!(samples(&report(word)), [(57_610, 25.0)], "{word}");
    }
    for word in [" πμ", " UTC", " +03", "秒"] {
        assert_eq!(samples(&report(word)), [(14_410, 25.0)], "{word}");
    }
    for word in [" م", " अपराह्न", " ÖS"] {
        assert_refused(&report(word), "after the time is not understood");
    }
    assert_refused("下午 04:00:00 CPU %idle\n下午 04:00:10 all 75", "does not start with a time");
}

#[test]
fn rows_of_sadf_may_hold_every_cpu() {
    let text = "# hostname;interval;timestamp;CPU;%user;%idle[...]\n\
                n;10;2024-03-15 02:00:10 UTC;-1;30;70;0;20;80;1;40;60";
    assert_eq!(
        (samples(text), parse_sysstat(text).unwrap().per_cpu().len()),
        (vec![(7_210, 30.0)], 2)
    );
    assert_refused(&text.replace("[...]", "[...];IFACE;rxkB/s;txkB/s[...]"), "without `-h`");
}

#[test]
fn a_tickless_cpu_may_lack_a_cell() {
    let text = "02:00:00 CPU %usr %guest %gnice %idle\n02:00:10 all 25 0 0 75\n02:00:10 1 0 0 100";
    assert_eq!(samples(text), [(7_210, 25.0)]);
    assert_refused(&text.replace("1 0 0 100", "1 50 0 0"), "it is cut short or damaged");
}

#[test]
fn other_output_is_named() {
    for (text, words) in [
        ("n\t10\t2024-03-15 02:00:10 UTC\tall\t%idle\t70.00", "`sadf -p`"),
        ("02:00:10 UTC; CPU; -1; %user; 5; 9; %idle; 7; 9;", "`sadf -r`"),
        ("<?xml version=\"1.0\"?>\n<sysstat/>", "`sadf -x`"),
        ("avg-cpu:  %user %idle\n  30.00 70.00", "`iostat`"),
        ("timestamp,%user,%idle\n15:04:26,76.00,24.00", "use `read_series`"),
        ("02:00:00 CPU %idle\n\u{1b}[32m02:00:10\u{1b}[0m all 70", "colour codes"),
    ] {
        assert_refused(text, words);
    }
}

#[test]
fn samples_that_go_back_in_time_are_refused() {
    let sadf = |[first, second]: [&str; 2]| {
        parse_sysstat(&format!(
            "# hostname;interval;timestamp;CPU;%idle\nn;1;{first};-1;90\nn;1;{second};-1;80"
        ))
    };
    for stamps in [["2024-03-16 02:00:00", "2024-03-15 03:00:00"], ["1710504001", "1710504000"]] {
        let message = sadf(stamps).unwrap_err().to_string();
        assert!(message.starts_with("line 3: this sample is older"), "{message}");
    }
    let sar = |date| format!("Linux 6.1 (n) {date}\n\n10:00:00 CPU %idle\n10:00:01 all 90\n");
    assert!(parse_sysstat(&(sar("2024-03-16") + &sar("2024-03-15"))).is_err());
    for dates in [["31/01/24", "01/02/24"], ["12/01/24", "13/01/24"], ["01/31/24", "02/01/24"]] {
        assert_eq!(parse_sysstat(&dates.map(sar).concat()).unwrap().cpu().len(), 2);
    }
}
