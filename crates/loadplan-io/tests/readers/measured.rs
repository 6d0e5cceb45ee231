//! Tables of runs and of series, and stored models.

use loadplan_io::{
    Columns, ErrorKind, RunTable, SeriesTable, read_database, read_model, save_database, save_model,
};
use perfmodel::{Configuration, Database, Runs, Trace, UncertainSeries, fit, generate};

#[test]
fn runs_are_read_however_they_are_saved() {
    let run = |nodes: u32, kind, time| {
        (Configuration::new().with("nodes", nodes).with("type", kind), time)
    };
    let runs =
        Runs::new("Time (s)", [run(2, "m4", 7.5), run(2, "m4", 8.0), run(4, "c4", 5.0)]).unwrap();
    for text in [
        "nodes,type,Time (s)\n2,m4,7.5\n2,m4,8\n4,c4,5",
        "#nodes, type, Time (s)\n2, m4, 7.5\n2, m4, 8\n4, c4, 5",
        "Sort, in March, on our cluster\r\n\r\nTime (s);Run no.;type;nodes\r\n7,5;1;m4;2\r\n8;2;m4;2\r\n;;;\r\n5;1;c4;4",
        ",nodes,type,Time (s),Remarks\n0,2,m4,7.5,\n1,2,m4,8,slow disk\n5,4,c4,5,",
    ] {
        assert_eq!(RunTable::default().parse(text).as_ref(), Ok(&runs), "{text}");
    }
}

#[test]
fn options_choose_the_columns() {
    let table = RunTable::default()
        .with_target("net_load")
        .with_parameters(["Version", "run"])
        .with_categorical("version");
    let runs = table.parse("version,run,seconds,Net load\n2.10,1,9,40\n2.x,2,8,50").unwrap();
    assert_eq!(
        runs.iter().next(),
        Some((Configuration::new().with("version", "2.10").with("run", 1), 40.0))
    );
}

#[test]
fn the_unit_of_a_target_ends_up_in_its_name() {
    for (cells, meaning, target, value) in [
        ("time (ms)\n1,250", None, "time (ms)", 250.0),
        ("time (ms)\n1,2 s", None, "time (ms)", 2000.0),
        ("runtime\n1,250 ms", None, "runtime (ms)", 250.0),
        ("Elapsed\n1,1-00:01:30", None, "Elapsed (s)", 86_490.0),
        ("Dauer\n1,250", Some("runtime (ms)"), "Dauer (ms)", 250.0),
    ] {
        let columns =
            meaning.iter().fold(Columns::default(), |all, meaning| all.with("Dauer", *meaning));
        let runs = RunTable::default()
            .with_columns(columns)
            .parse(&format!("nodes,{cells}"))
            .expect(cells);
        assert_eq!((runs.target(), runs.iter().next().unwrap().1), (target, value));
    }
}

#[test]
fn case_is_folded_only_where_no_unit_can_be_meant() {
    for (cells, categories) in [
        (["m4.large", "M4.Large"], 1),
        (["c4.2xlarge", "C4.2XLARGE"], 1),
        (["SSD", "ssd"], 1),
        (["M", "m"], 1),
        (["100Mb/s", "100MB/s"], 2),
        (["eth 1 Gbps", "eth 1 GBps"], 2),
        (["cap-5mW", "cap-5MW"], 2),
        (["rows-1m", "rows-1M"], 2),
    ] {
        let runs = RunTable::default()
            .parse(&format!("kind,time\n{},1\n{},8", cells[0], cells[1]))
            .unwrap();
        let kinds =
            Vec::from_iter(runs.iter().map(|(run, _)| run.category("kind").unwrap().to_owned()));
        assert_eq!(kinds, [cells[0], cells[categories - 1]]);
    }
}

#[test]
fn runs_that_only_look_like_totals_or_sizes_are_read() {
    let text = "gpu,nodes,time\n1080Ti,1,1\nT4,1,1\nT4,1,1\nT4,1,1\nV100,4,4";
    assert_eq!(RunTable::default().parse(text).unwrap().iter().count(), 5);
    let runs = RunTable::default().with_categorical("query").parse("query,time\nsum,1\nmean,2");
    assert_eq!(runs.unwrap().iter().count(), 2);
}

#[test]
fn faults_in_runs_name_their_line() {
    for (text, line, words) in [
        ("nodes,runtime,seconds\n1,2,3", 1, "`runtime` and `seconds` both give the target"),
        ("nodes,nodes,runtime\n1,2,3", 1, "two columns are called `nodes`"),
        ("nodes,runtime\n", 1, "no runs"),
        ("nodes,runtime\n1,2\nn/a,3", 3, "`nodes` is \"n/a\""),
        ("nodes,runtime\n1,NaN", 2, "`runtime` is \"NaN\""),
        ("nodes,runtime\n1,1e200", 2, "choose units"),
        ("type,runtime\nm4,2\n,3", 3, "`type` is empty"),
        ("nodes,iteration,runtime\n1,1,2", 1, "may count repeats"),
        ("heap,runtime\n4g,2", 1, "move the unit to the header"),
        ("size,runtime\n9 GB,2", 1, "move the unit to the header"),
        ("nodes,,runtime\n1,7,2", 2, "column 2 has a value but no name"),
        ("type,runtime\nm4,2\nAverage,2", 3, "a row of totals"),
    ] {
        let error = RunTable::default().parse(text).expect_err(text);
        assert!(error.line() == Some(line) && error.to_string().contains(words), "{text}: {error}");
    }
    assert!(
        RunTable::default().parse("x,y\n1,2").unwrap_err().to_string().contains("`runtime (s)`")
    );
}

#[test]
fn series_keep_their_order() {
    for text in [
        "CPU %\n5\n7.5",
        "time,cpu\n3/15/24 12:59:59 PM,5\n3/15/24 1:00:00 PM,7.5",
        "Time (s);CPU usage;memory\n0;5;1\n0,5;7,5;2",
        "timestamp,%user,%idle,tps,tps\n15:04:26,4,95,3,3\n15:04:27,7,92.5,71,64",
        "time,cpu\n15.03.2024 02:00:10,5\n16.03.2024 02:00:10,7.5",
        "date,time,cpu\n2024-03-15,22:00,5\n2024-03-16,02:00,7.5",
        "time,cpu_idle,value\n23:59:59,1,5\n00:00:00,1,7.5",
    ] {
        assert_eq!(
            SeriesTable::default().parse(text),
            Ok(vec![(Configuration::new(), vec![5.0, 7.5])]),
            "{text}"
        );
    }
    for (text, words) in [
        ("job,second,cpu\na,0,5\nb,0,7", "line 3: `second` is \"0\"; time must advance"),
        ("time,cpu\n10:00,5\n10:00,7", "time must advance"),
        ("time,cpu\n10:00:03,5\n10:00:01,7", "time must advance"),
        ("time,cpu\n3/16/24 10:00,5\n3/15/24 11:00,7", "time must advance"),
        ("time,%idle\n0,101", "`%idle` is \"101\"; give 0 to 100"),
        ("time;cpu\n1,5;5\n0,5;7", "time must advance"),
        ("time,CPU,%idle\n0,-1,80", "may be a CPU's number"),
        ("second,cpu\n0,5\n1,", "`cpu` is empty"),
        ("cpu_user,cpu_system\n1,2", "both give the values"),
        ("second,cpu\n", "no samples"),
    ] {
        let error = SeriesTable::default().parse(text).expect_err(text);
        assert!(error.to_string().contains(words), "{text}: {error}");
    }
}

#[test]
fn what_is_saved_comes_back() {
    let path = |name: &str| format!("{}/{name}.json", env!("CARGO_TARGET_TMPDIR"));
    let model = fit(&generate::scaling_runs(2, 1).unwrap()).unwrap();
    save_model(path("model"), &model).unwrap();
    assert_eq!(read_model(path("model")).unwrap(), model);
    let mut database = Database::new();
    database
        .insert("sort", Trace::new(UncertainSeries::from_runs(&[[1.0, 0.1], [2.0, 0.3]]).unwrap()))
        .unwrap();
    save_database(path("database"), &database).unwrap();
    assert_eq!(read_database(path("database")).unwrap(), database);
    assert!(
        read_model(path("database"))
            .unwrap_err()
            .to_string()
            .contains("this is not a stored model")
    );
    assert!(matches!(
        save_model(path("missing/model"), &model).unwrap_err().kind(),
        ErrorKind::Io(_)
    ));
}

/// A second name for the old file keeps its bytes, so no save can have left it half written.
#[test]
fn a_save_never_writes_into_the_old_file() {
    let [path, link] =
        ["replaced", "link"].map(|name| format!("{}/{name}.json", env!("CARGO_TARGET_TMPDIR")));
    std::fs::remove_file(&link).unwrap_or_default();
    std::fs::write(&path, "old").unwrap();
    std::fs::hard_link(&path, &link).unwrap();
    save_database(&path, &Database::new()).unwrap();
    assert_eq!(std::fs::read_to_string(&link).unwrap(), "old");
    assert_eq!(read_database(&path), Ok(Database::new()));
}

#[cfg(unix)]
#[test]
fn a_save_goes_through_a_symbolic_link() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("links");
    std::fs::remove_dir_all(&folder).unwrap_or_default();
    std::fs::create_dir_all(&folder).unwrap();
    for (link, target) in [("latest", "middle"), ("middle", "real.json"), ("circle", "circle")] {
        std::os::unix::fs::symlink(target, folder.join(link)).unwrap();
    }
    // The first save finds no file at the end of the links, and the second replaces one.
    for _ in 0..2 {
        save_database(folder.join("latest"), &Database::new()).unwrap();
        assert!(folder.join("latest").is_symlink() && folder.join("middle").is_symlink());
        assert_eq!(read_database(folder.join("real.json")), Ok(Database::new()));
    }
    assert!(save_database(folder.join("circle"), &Database::new()).is_err());
}

#[test]
fn too_many_runs_are_refused_before_any_is_read() {
    // The first row's fault would show only when the runs are read.
    let table = format!("nodes,runtime\n1,soon\n{}", "1,1\n".repeat(perfmodel::MAX_RUNS));
    let error = RunTable::default().parse(&table).unwrap_err();
    assert_eq!((error.kind(), error.line()), (loadplan_io::ErrorKind::TooLarge, Some(1_000_002)));
    assert!(error.to_string().ends_with("this row is past the limit of 1000000 runs"), "{error}");
}

#[test]
fn runs_that_did_not_complete_are_read_as_such() {
    use perfmodel::TrialResult::{Completed, Failed, Stopped};

    let results = |table: &str| {
        let runs = RunTable::default().parse(table).map_err(|error| error.to_string())?;
        assert!(runs.parameters().eq(["nodes"]), "{table}");
        Ok::<_, String>(Vec::from_iter(runs.results().map(|run| run.1)))
    };
    for table in [
        "nodes,seconds,completed\n8,500,true\n4,7200,false\n2,31,false",
        "nodes;seconds;Success\n8;500;YES\n4;7200;no\n2;;no",
        "nodes,seconds,State\n8,500,COMPLETED\n4,7200,CANCELLED by 1000\n2,9000,OUT_OF_MEMORY",
        "nodes,seconds,timed_out,failed\n8,500,0,\n4,7200,1,\n2,n/a,0,1",
        "nodes,seconds,exit code\n8,500,0\n4,7200,124\n2,31,137",
        "nodes,seconds\n8,500\n4,>7200\n2,OOM",
        "nodes,seconds,conclusion\n8,500,success\n4,7200,timed_out\n2,31,failure",
        "nodes|seconds|JobState|ExitCode\n8|500|COMPLETED|0:0\n4|7200|TIMEOUT|0:15\n2|31|OUT_OF_ME+|0:125",
        "nodes,seconds,exit\n8,500,0.0\n4,7200,143.0\n2,31,-9.0",
        "nodes;seconds;is_success\n8;500;1,0\n4;7200;0,0\n2;31;0,0",
        "nodes,seconds,passed\n8,500,✓\n4,7200,✗\n2,31,✗",
    ] {
        assert_eq!(results(table), Ok(vec![Completed(500.0), Stopped(7_200.0), Failed]), "{table}");
    }
    assert_eq!(
        results("nodes,seconds\n8,500\n4,timeout"),
        Ok(vec![Completed(500.0), Stopped(500.0)])
    );
    for (table, complaint) in [
        ("nodes,seconds,status\n8,5,failed\n4,7,timeout", "all 2 runs were stopped or failed"),
        ("nodes,seconds,status\n8,5,ok\n4,7,running", "running"),
        ("nodes,seconds,completed\n8,5,true\n4,,true", "seconds"),
        ("nodes;seconds;completed\n8;5;WAHR\n4;7;FALSCH", "`completed` is \"WAHR\""),
        ("nodes,seconds,phase\n8,5,Succeeded\n4,7,Failed\n2,1,Pending", "`phase` is \"Pending\""),
        ("nodes,seconds,status\n8,5,0\n4,7,1", "`status` may say how each run ended"),
        ("nodes,seconds,status\n8,5,true\n4,7,false", "`status` may say how each run ended"),
    ] {
        let error = results(table).unwrap_err();
        assert!(error.contains(complaint), "{error}");
    }
    let settings = RunTable::default().parse("state,timeout,seconds\ncold,1,9\nwarm,30,5").unwrap();
    assert!(settings.parameters().eq(["state", "timeout"]));
}

#[test]
fn the_user_says_what_0_and_1_mean_as_an_outcome() {
    let completed_times = |meaning: &str| {
        let table = RunTable::default().with_columns(Columns::default().with("flag", meaning));
        let runs = table.parse("nodes,seconds,flag\n8,5,0\n4,7,1").ok()?;
        Some(Vec::from_iter(runs.iter().map(|(_, seconds)| seconds)))
    };
    for meaning in ["exit_code", "failed", "timed_out"] {
        assert_eq!(completed_times(meaning), Some(vec![5.0]), "{meaning}");
    }
    assert_eq!((completed_times("completed"), completed_times("outcome")), (Some(vec![7.0]), None));
}

#[test]
fn a_failed_run_never_counts_as_a_fast_one() {
    let times = |table: &str| {
        let runs = RunTable::default().parse(table).map_err(|error| error.to_string())?;
        Ok::<_, String>(Vec::from_iter(runs.iter().map(|(_, seconds)| seconds)))
    };
    for heading in ["exit_status", "exit", "rc"] {
        let table = format!("nodes,seconds,{heading}\n8,500,success\n2,3,failure");
        assert_eq!(times(&table), Ok(vec![500.0]), "{heading}");
    }
    let detailed = "cores,seconds,status\n4,100,COMPLETED\n16,3,FAILED (exit 137)\n32,2,FAILED";
    assert!(times(detailed).unwrap_err().contains("FAILED (exit 137)"));
    assert_eq!(times("nodes,rc,seconds\n4,1,90\n4,2,70"), Ok(vec![90.0, 70.0]));
}
