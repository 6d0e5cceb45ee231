use super::answer;

fn start(fields: &str) -> String {
    format!(r#"{{"event":"start","time":0,"records":2,{fields}}}"#)
}

#[test]
fn a_field_that_would_be_passed_over_is_refused() {
    for (fields, complaint) in [
        (r#""workers":[{}],"repeat":false"#, "unknown field `repeat`"),
        (r#""workers":[{"memory":10}]"#, "unknown field `memory`"),
        (r#""workers":[{"records_per_second":5},{}]"#, "for every worker"),
        (r#""workers":[{"latency":1}]"#, "for every worker"),
        (r#""workers":[{}],"result_bytes_per_record":8"#, "needs a `bytes_per_record`"),
    ] {
        assert!(answer(&mut None, &start(fields)).error.unwrap().contains(complaint));
    }
    let mut run = None;
    answer(&mut run, &start(r#""workers":[{}]"#));
    for (event, complaint) in [
        (r#"{"event":"join","time":1,"memory":10}"#, "unknown field `memory`"),
        (r#"{"event":"failed","time":1,"chunk":0,"worker":1}"#, "sent to worker 0"),
    ] {
        assert!(answer(&mut run, event).error.unwrap().contains(complaint));
    }
}

#[test]
fn results_are_delivered_in_order_and_a_journal_resumes_after_those_accepted() {
    let journal = std::env::temp_dir().join(format!("dispatch-json-{}", std::process::id()));
    let path = serde_json::to_string(&journal).unwrap();
    let begin = start(&format!(r#""workers":[{{}},{{}}],"in_order":true,"journal":{path}"#));
    let done =
        |chunk| format!(r#"{{"event":"done","time":1,"chunk":{chunk},"compute_seconds":1}}"#);
    let accepted =
        |start| format!(r#"{{"event":"accepted","time":1,"start":{start},"end":{}}}"#, start + 1);
    let mut run = None;
    assert_eq!(answer(&mut run, &begin).send, [(0, 0, 1), (1, 1, 2)]);
    assert_eq!(answer(&mut run, &done(1)).deliver, []);
    assert_eq!(answer(&mut run, &done(0)).deliver, [(0, 1), (1, 2)]);
    assert!(answer(&mut run, &accepted(1)).error.unwrap().contains("not the next"));
    assert!(!answer(&mut run, &accepted(0)).complete);

    run = None;
    let resumed = answer(&mut run, &begin);
    assert_eq!((resumed.done_before, resumed.send), (vec![(0, 1)], vec![(0, 1, 2)]));
    answer(&mut run, &done(0));
    assert!(answer(&mut run, &accepted(1)).complete);
    std::fs::remove_file(journal).unwrap();
}

#[test]
fn a_stream_is_read_as_far_as_asked_and_sent_to_a_server() {
    let mut run = None;
    let begin = r#"{"event":"start","time":0,"open_ended":true,"servers":true,"workers":[{}],"requests_in_flight":[3]}"#;
    assert!(answer(&mut run, begin).read_until >= Some(3));
    let read = answer(&mut run, r#"{"event":"read","time":0,"records":3,"last":true}"#);
    assert_eq!((read.send.len(), read.read_until), (3, None));
}

#[test]
fn repeats_are_off_unless_asked_for() {
    for (option, is_repeated) in [("", false), (r#","repeats":true"#, true)] {
        let (mut run, hint) = (None, r#"{"records_per_second":1}"#);
        answer(&mut run, &start(&format!(r#""workers":[{hint},{hint}]{option}"#)));
        answer(&mut run, r#"{"event":"done","time":1,"chunk":0,"compute_seconds":1}"#);
        let later = answer(&mut run, r#"{"event":"wake","time":100}"#);
        assert_eq!(!later.send.is_empty(), is_repeated);
    }
}

#[test]
fn a_refused_event_changes_nothing() {
    let journal = std::env::temp_dir().join(format!("dispatch-refused-{}", std::process::id()));
    let path = serde_json::to_string(&journal).unwrap();
    for fields in [r#""workers":[]"#, r#""workers":[{}],"requests_in_flight":[2]"#] {
        assert!(
            answer(&mut None, &start(&format!(r#"{fields},"journal":{path}"#))).error.is_some()
        );
        assert!(!journal.exists());
    }
    let mut run = None;
    answer(&mut run, &start(r#""workers":[{},{}],"in_order":true"#));
    answer(&mut run, r#"{"event":"done","time":5,"chunk":0,"compute_seconds":1}"#);
    let accepted = |time| format!(r#"{{"event":"accepted","time":{time},"start":0,"end":1}}"#);
    assert!(answer(&mut run, &accepted(4)).error.unwrap().contains("time cannot run back"));
    assert_eq!(answer(&mut run, &accepted(5)).error, None);
}
