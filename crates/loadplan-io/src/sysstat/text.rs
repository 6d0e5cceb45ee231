//! Reports in text: tables one after another, each below its header.

use super::collector::Collector;
use super::columns::number;
use super::{sadf, sar};
use crate::error::{Error, malformed};
use crate::table::check_line_lengths;

/// Output that is not read: how its header has `%idle`, and what to run instead.
const OTHER_FORMS: [(&str, &str); 4] = [
    ("; %idle; ", "this is the output of `sadf -r`; run `sadf -d` or `sadf -j`"),
    ("\t%idle\t", "this is the output of `sadf -p`; run `sadf -d` or `sadf -j`"),
    ("avg-cpu:", "this is the output of `iostat`, which has no intervals; run `sar -u`"),
    (",%idle", "this is a table with commas, which sysstat does not print; use `read_series`"),
];

pub(super) fn read(text: &str, collector: &mut Collector) -> Result<(), Error> {
    check_line_lengths(text)?;
    let (mut sar, mut columns) = (sar::Reader::default(), None);
    let lines = || text.lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..);
    for (line, number) in lines() {
        let read = match is_sadf(line) {
            true => sadf::read_line(line, &mut columns, collector),
            false => sar.read_line(line, &mut columns, collector),
        };
        read.map_err(|error| {
            let cause = if collector.is_empty() { other_form(text) } else { None };
            let colours = "the report has colour codes; run sar with S_COLORS=never";
            let cause = line.contains('\u{1b}').then_some(colours).or(cause);
            cause.map_or(error, malformed).on_line(number)
        })?;
    }
    if !collector.is_empty() {
        return Ok(());
    }
    // If nothing was read although there is a header, then the header's time was not understood.
    let is_header = |(line, _): &(&str, _)| line.contains("%idle") || line.contains("rxkB/s");
    let header = lines().find(is_header).filter(|_| columns.is_none());
    match (other_form(text), header) {
        (Some(cause), _) => Err(malformed(cause)),
        (None, Some((line, number))) => Err(sar::unknown_time(line).on_line(number)),
        (None, None) => Ok(()),
    }
}

fn is_sadf(line: &str) -> bool {
    line.split(';').nth(1).map(str::trim).is_some_and(|second| {
        second.trim_matches('"') == "interval"
            || number(second).is_some()
            || line.matches(';').count() > 3
    })
}

fn other_form(text: &str) -> Option<&'static str> {
    if text.trim_start().starts_with("<?xml") {
        return Some("this is XML, as from `sadf -x`; run `sadf -d` or `sadf -j`");
    }
    let header = text.lines().find(|line| line.contains("%idle"))?;
    let form = OTHER_FORMS.iter().find(|(sign, _)| header.contains(sign));
    form.filter(|_| !header.starts_with('#')).map(|&(_, cause)| cause)
}
