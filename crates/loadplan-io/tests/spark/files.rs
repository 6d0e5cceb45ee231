//! Codecs, rolled folders, and files that are cut short or damaged.

use std::fs;
use std::io::Write;

use loadplan_io::{ErrorKind, read_spark_log, spark_runs};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use crate::support::*;

const CODECS: [&str; 4] = ["lz4", "lzf", "snappy", "zstd"];

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn zstd_frame(text: &str) -> Vec<u8> {
    compress_to_vec(text.as_bytes(), CompressionLevel::Fastest)
}

/// A frame for each line.
fn zstd(text: &str) -> Vec<u8> {
    text.split_inclusive('\n').flat_map(zstd_frame).collect()
}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(written_by_spark(name)).unwrap()
}

#[test]
fn every_form_reads_the_same() {
    let (text, plain) = (log_on(4), read("plain", log_on(4)).unwrap());
    assert_eq!(read("a.json.GZ", gzip(&text)).unwrap(), plain);
    assert_eq!(read("a.zstd.inprogress", zstd(&text)).unwrap(), plain);
    let windows = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n\r\n"));
    assert_eq!(read("windows", windows).unwrap(), plain);
    let skippable = b"\x53\x2a\x4d\x18\x03\0\0\0abc";
    assert_eq!(read("a.zst", [skippable, &zstd(&text)[..], skippable].concat()).unwrap(), plain);
}

#[test]
fn every_codec_of_spark_reads_the_same() {
    let logs =
        CODECS.map(|codec| read_spark_log(written_by_spark(&format!("cache.{codec}"))).unwrap());
    assert_eq!((logs[0].seconds, logs[0].tasks, logs[0].stages), (Some(3.83), 26, 12));
    assert!(logs.iter().all(|log| *log == logs[0]));
}

#[test]
fn a_rolled_folder_needs_each_part_once() {
    let part = |(index, line): (usize, &str)| {
        saved(&format!("eventlog_v2_app/events_{}_app.zstd", index + 1), zstd(line))
    };
    let parts = Vec::from_iter(log_on(4).split_inclusive('\n').enumerate().map(part));
    let folder = saved("eventlog_v2_app/appstatus_app", "").parent().unwrap().to_owned();
    assert_eq!(read_spark_log(&folder).unwrap(), read("plain", log_on(4)).unwrap());
    assert_refused(read_spark_log(&parts[3]), "give their folder");
    for (stray, complaint) in
        [("events_2_app", "twice"), ("events_2_app.zstd.compact", "compacted")]
    {
        let stray = saved(&format!("eventlog_v2_app/{stray}"), "");
        let refusal = read_spark_log(&folder);
        fs::remove_file(stray).unwrap();
        assert_refused(refusal, complaint);
    }
    fs::write(&parts[9], &fs::read(&parts[9]).unwrap()[..20]).unwrap();
    assert_refused(read_spark_log(&folder), "cut short, but others follow");
    fs::remove_file(&parts[9]).unwrap();
    assert_refused(read_spark_log(&folder), "part 10 is missing");
}

#[test]
fn a_log_of_databricks_ends_with_its_last_job() {
    let part = |number: u64, events: &[Value]| -> String {
        let header = json!({"Event": "DBCEventLoggingListenerMetadata", "Rollover Number": number});
        [header].iter().chain(events).map(|event| format!("{event}\n")).collect()
    };
    let start = event("ApplicationStart", json!({"App Name": "shell", "Timestamp": 0}));
    let job = |id: u64| event("JobStart", json!({"Job ID": id, "Stage IDs": [id]}));
    let end =
        json!({"Job ID": 0, "Completion Time": 45_000, "Job Result": {"Result": "JobSucceeded"}});
    let work = [vec![job(0)], waves(0, 8, 2, 5), vec![event("JobEnd", end)]].concat();

    saved("logs/eventlog-2024-12-31--23-00.gz", gzip(&part(0, &[start.clone(), executor("0", 2)])));
    let second = saved("logs/eventlog-2025-01-01--00-00.gz", gzip(&part(1, &work)));
    let folder = second.parent().unwrap();
    let current = saved("logs/eventlog", part(2, &[]));
    let log = read_spark_log(folder).unwrap();
    assert_eq!((log.seconds, log.seconds_to_last_job), (None, Some(45.0)));
    assert_eq!(log.seconds_on(8).unwrap(), 15.0);
    assert!(spark_runs([&log]).is_ok());

    // Without its headers, the folder or the properties show who wrote it.
    let unmarked = part(0, &[vec![start, executor("0", 2)], work].concat()).replace("DBC", "");
    let file = saved("unmarked/eventlog", &unmarked);
    assert_eq!(read_spark_log(file.parent().unwrap()).unwrap(), log);
    assert_refused(read_spark_log(file).unwrap().seconds_on(8), "unfinished");
    let tags = json!({"Spark Properties": {"spark.databricks.clusterUsageTags.clusterName": "a"}});
    assert_eq!(
        read("tagged", unmarked + &event("EnvironmentUpdate", tags).to_string()).unwrap(),
        log
    );

    saved("logs/eventlog", part(2, &[job(1)]));
    assert_refused(read_spark_log(folder).unwrap().seconds_on(8), "unfinished");
    saved("logs/eventlog", part(3, &[]));
    assert_refused(read_spark_log(folder), "where part 2 should");
    fs::remove_file(current).unwrap();
    assert_refused(read_spark_log(folder).unwrap().seconds_on(8), "unfinished");
}

#[test]
fn an_open_frame_is_read_as_far_as_it_goes() {
    // Blocks hold 128 KiB, and the decoder keeps back all that fits in its window.
    let text = application(waves(0, 1_000, 4, 0), 2_500);
    let (frame, first_block) = (zstd_frame(&text), &text[..128 << 10]);
    let log = read("open.zstd.inprogress", &frame[..frame.len() - 10]).unwrap();
    assert_eq!((log.seconds, log.tasks), (None, first_block.matches('\n').count() - 1));
}

#[test]
fn a_log_cut_anywhere_is_marked_or_refused() {
    let text = log_on(4);
    let made_up = [("cut", text.trim_end().into()), ("gz", gzip(&text)), ("zstd", zstd(&text))];
    let real = CODECS.map(|codec| (codec, fixture(&format!("cache.{codec}"))));
    for (ending, bytes) in made_up.into_iter().chain(real) {
        let mut has_started = false;
        // The last 21 bytes of an lz4 stream only mark its end.
        for length in (0..bytes.len() - 21).step_by(bytes.len() / 150) {
            match read(&format!("log.{ending}"), &bytes[..length]) {
                Ok(log) => {
                    has_started = true;
                    assert_eq!(log.seconds, None, "{ending} {length}");
                    assert!(log.seconds_on(4).is_err() && spark_runs([&log]).is_err());
                }
                Err(error) => {
                    assert!(!has_started, "{ending} {length}: {error}");
                    assert!(error.to_string().contains("no application starts"), "{error}");
                }
            }
        }
        assert!(has_started, "{ending}");
    }
}

#[test]
fn a_flipped_bit_never_passes_a_checksum_or_causes_a_panic() {
    let checked = ["gpu.zstd", "cache.lz4"].map(|name| (name, true));
    let unchecked = ["cache.zstd", "cache.lzf", "cache.snappy"].map(|name| (name, false));
    for (name, has_checksum) in checked.into_iter().chain(unchecked) {
        let (bytes, whole) = (fixture(name), read_spark_log(written_by_spark(name)).unwrap());
        for bit in (0..8 * bytes.len()).step_by((8 * bytes.len() / 500) | 1) {
            let mut flipped = bytes.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            if let Ok(log) = read(name, flipped) {
                assert!(log.seconds_on(64).ok().is_none_or(f64::is_finite), "{name} {bit}");
                assert!(!has_checksum || log == whole || log.seconds.is_none(), "{name} {bit}");
            }
        }
    }
    let mut bytes = fixture("gpu.zstd");
    *bytes.last_mut().unwrap() ^= 1;
    assert_refused(read("log.zstd", bytes), "does not match its checksum");
}

#[test]
fn what_is_no_sound_log_is_refused() {
    let text = log_on(4);
    assert_refused(read("table", "cores,seconds\n4,42\n"), "is not a Spark event");
    assert_refused(read("torn", text.replacen("Finish Time", "\n", 1)), "line 6");
    assert_refused(read("twice", text.repeat(2)), "a second application");
    assert_refused(read("renamed", fixture("cache.lz4")), "unless its name ends in");
    assert_refused(read("download.zip", "PK"), "unpack it");
    for ending in CODECS.into_iter().chain(["gz"]) {
        assert_refused(read(&format!("unpacked.{ending}"), &text), "cannot be read");
    }
    assert_eq!(read("empty", "").unwrap_err().kind(), ErrorKind::Format);
}

#[test]
fn a_small_file_cannot_unpack_without_end() {
    let megabyte = |ending: &str| zstd_frame(&(" ".repeat(1 << 20) + ending));
    assert_refused(read("line.zstd", megabyte("").repeat(200)), "a line of over 128 MiB");
    assert_refused(read("lines.zstd", megabyte("\n").repeat(2_000)), "grows over 400 times");
}
