//! The output of `sar` and of `sadf -d`: tables one after another, each below its header.

use super::report::When;
use super::{SEVERAL_HOSTS, Sysstat, time_of_day};
use crate::error::excerpt;
use crate::{Error, ErrorKind};

const DAY: u32 = 86_400;

/// Over midnight, a longer interval is more likely a clock that was set back.
const LONGEST_OVER_MIDNIGHT: u32 = 6 * 3_600;

const IDLE: [&str; 1] = ["%idle"];
const RECEIVED: [&str; 2] = ["rxkB/s", "rxbyt/s"];

#[derive(Default)]
struct Reader<'a> {
    report: Sysstat,
    /// The latest header, from the first column after the time.
    names: Vec<&'a str>,
    when: When,
    host: Option<&'a str>,
}

pub(super) fn parse(text: &str) -> Result<Sysstat, Error> {
    let mut reader = Reader::default();
    for (line, place) in text.lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..) {
        let read = match line.split(';').nth(1).map(str::trim) {
            Some(second)
                if second == "interval"
                    || number(second).is_some()
                    || line.matches(';').count() > 3 =>
            {
                reader.sadf_line(line)
            }
            _ => reader.sar_line(line),
        };
        read.map_err(|fault| Error::new(ErrorKind::Format, fault).on_line(place))?;
    }
    Ok(reader.report)
}

impl<'a> Reader<'a> {
    fn sar_line(&mut self, line: &'a str) -> Result<(), String> {
        let mut cells: Vec<_> = line.split_whitespace().collect();
        if let ["Linux", _, host, ..] = cells[..] {
            return self.same_host(host);
        }
        let Some(mut time) = cells.first().and_then(|clock| time_of_day(clock)) else {
            // Averages start with a word, in any language.
            let is_ours = self.is_wanted()
                || cells.iter().any(|cell| IDLE.contains(cell) || RECEIVED.contains(cell));
            return match is_ours
                && line.starts_with(|c: char| !c.is_alphabetic() && c != '#')
                && line.contains(char::is_numeric)
            {
                true => Err(format!(
                    "{:?} does not start with a time; run sar with S_TIME_FORMAT=ISO and no colours",
                    excerpt(line)
                )),
                false => Ok(()),
            };
        };
        cells.remove(0);
        if let Some(half) = ["AM", "PM"]
            .iter()
            .position(|half| cells.first().is_some_and(|cell| cell.eq_ignore_ascii_case(half)))
        {
            time = time % (DAY / 2) + half as u32 * (DAY / 2);
            cells.remove(0);
        }
        let has = |word: &str| cells.iter().take(3).any(|cell| cell.eq_ignore_ascii_case(word));
        if has("COM") {
            return Ok(());
        }
        if has("RESTART") || has("restarts") {
            self.report.restarts += 1;
        } else if is_header(&cells) {
            self.names = cells;
        } else {
            let interval = (time + DAY - self.when.time_of_day % DAY) % DAY;
            if time < self.when.time_of_day && interval > LONGEST_OVER_MIDNIGHT && self.is_wanted()
            {
                return Err(
                    "the clock goes back here; give the output of `sadf -d`, which has intervals"
                        .into(),
                );
            }
            // The rows of one instant share its interval.
            self.when = When {
                time_of_day: time,
                interval: if interval == 0 { self.when.interval } else { interval },
            };
            return self.row(&cells);
        }
        self.when = When { time_of_day: time, interval: 0 };
        Ok(())
    }

    fn sadf_line(&mut self, line: &'a str) -> Result<(), String> {
        let cells: Vec<_> = line.split(';').map(str::trim).collect();
        let [host, interval, stamp, rest @ ..] = &cells[..] else {
            return Err("the row is cut short".into());
        };
        if *interval == "interval" {
            self.names = rest.to_vec();
            return Ok(());
        }
        self.same_host(host)?;
        if *interval == "-1" {
            self.report.restarts +=
                usize::from(rest.first().is_some_and(|cell| cell.starts_with("LINUX-RESTART")));
            return Ok(());
        }
        let interval = interval
            .parse()
            .map_err(|_| format!("the interval is {:?}; give whole seconds", excerpt(interval)))?;
        let from_epoch = stamp.parse::<u64>().ok().map(|seconds| (seconds % u64::from(DAY)) as u32);
        let time_of_day = from_epoch.or_else(|| time_of_day(stamp.split([' ', 'T']).nth(1)?));
        let time_of_day = time_of_day.ok_or_else(|| {
            format!("the timestamp is {:?}; give one such as 2019-04-18 13:20:19", excerpt(stamp))
        })?;
        self.when = When { time_of_day, interval };
        self.row(rest)
    }

    fn same_host(&mut self, host: &'a str) -> Result<(), String> {
        let host = host.trim_matches(['(', ')']);
        if *self.host.get_or_insert(host) == host { Ok(()) } else { Err(SEVERAL_HOSTS.into()) }
    }

    fn column(&self, names: &[&str]) -> Option<usize> {
        self.names.iter().position(|own| names.iter().any(|name| own.eq_ignore_ascii_case(name)))
    }

    fn is_wanted(&self) -> bool {
        self.column(&IDLE).or(self.column(&RECEIVED)).is_some()
    }

    fn row(&mut self, cells: &[&str]) -> Result<(), String> {
        if self.names.is_empty() {
            return Err(
                "this row comes before any header; keep the line that names the columns".into()
            );
        }
        if self.is_wanted() && cells.len() != self.names.len() {
            let (named, found) = (self.names.len(), cells.len());
            return Err(format!(
                "the header names {named} columns after the time, but this row has {found}; it is cut short or damaged"
            ));
        }
        let value = |column: usize| {
            let (name, cell) = (self.names[column], cells[column]);
            number(cell).ok_or_else(|| {
                format!(
                    "`{}` is {:?}; give a plain number, without `--human`",
                    excerpt(name),
                    excerpt(cell)
                )
            })
        };
        if let Some(idle) = self.column(&IDLE) {
            // sysstat prints a CPU that is offline as all zeros, which is not a busy one.
            let shares = || (0..cells.len()).filter(|&column| self.names[column].starts_with('%'));
            if shares().count() > 2 && shares().all(|column| number(cells[column]) == Some(0.0)) {
                return Ok(());
            }
            let (idle, iowait) =
                (value(idle)?, self.column(&["%iowait", "%wio"]).map_or(Ok(0.0), value)?);
            self.report.add_cpu(
                self.when,
                self.column(&["CPU"]).map_or("all", |column| cells[column]),
                idle,
                iowait,
            )
        } else if let Some(received) = self.column(&RECEIVED) {
            let sent = self.column(&["txkB/s", "txbyt/s"]).zip(self.column(&["IFACE"]));
            let (sent, interface) = sent.ok_or("the network table lacks `IFACE` or `txkB/s`")?;
            let unit = if self.column(&["rxkB/s"]).is_some() { 1024.0 } else { 1.0 };
            let rates = [unit * value(received)?, unit * value(sent)?];
            self.report.add_network(self.when, cells[interface], rates)
        } else {
            Ok(())
        }
    }
}

/// Names without a number, of which one is a rate, a share or in capitals.
fn is_header(cells: &[&str]) -> bool {
    let is_name = |cell: &&str| {
        cell.contains(['/', '%', '-', '_'])
            || cell.starts_with("kb")
            || cell.chars().all(char::is_uppercase)
    };
    let is_value =
        |cell: &&str| cell.trim_end_matches('%').replace(',', ".").parse::<f64>().is_ok();
    cells.iter().any(is_name) && !cells.iter().any(is_value)
}

/// sysstat puts no mark between thousands.
fn number(cell: &str) -> Option<f64> {
    cell.trim_end_matches('%')
        .replace(',', ".")
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
}
