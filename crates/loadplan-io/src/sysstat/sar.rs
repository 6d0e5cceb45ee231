//! The output of `sar`, whose rows have a time of day. Only the banner above them has a date.

use std::collections::HashSet;

use super::clock::{DAY, Midnights, Stamp, is_zone, split_time};
use super::collector::Collector;
use super::columns::{self, Columns, is_wanted, number};
use super::report::When;
use crate::date::Day;
use crate::error::{Error, excerpt, malformed};

/// A time that is earlier than the last has passed midnight, unless that makes the interval longer than
/// this. Then the clock was more likely set back.
const LONGEST_OVER_MIDNIGHT: u32 = 6 * 3_600;

const PLAIN_TIMES: &str = "run sar with LC_ALL=C";

#[derive(Default)]
pub(super) struct Reader {
    /// The date in the latest banner, which is the first line of a report.
    first_day: Day,
    when: When,
    /// For the CPU and for the network, whose tables follow one another or take turns.
    progress: [Progress; 2],
    restart_times: HashSet<u32>,
}

/// How far the tables of one kind have come since the report's banner.
#[derive(Clone, Copy, Default)]
struct Progress {
    midnights: Midnights,
    next_header: NextHeader,
}

/// Whether the next header continues the rows above it, or starts a new table on the banner's day.
#[derive(Clone, Copy, Default)]
enum NextHeader {
    #[default]
    StartsAgain,
    /// It continues them if it has the time of the last row.
    GoesOnAtSameTime,
    GoesOn,
}

impl Reader {
    pub fn read_line<'a>(
        &mut self,
        line: &'a str,
        columns: &mut Option<Columns<'a>>,
        collector: &mut Collector,
    ) -> Result<(), Error> {
        let Some((time, rest)) = split_time(line) else {
            return self.read_untimed(line, columns.as_ref(), collector);
        };
        let cells: Vec<_> = rest.split_whitespace().collect();
        let has = |word: &str| cells.iter().take(3).any(|cell| cell.eq_ignore_ascii_case(word));
        if has("COM") {
            return Ok(());
        }
        if has("RESTART") || has("restarts") {
            collector.add_restart();
            self.note_restart(time);
        } else if is_header(&cells) {
            let header = columns.insert(Columns::new(&cells)?);
            check_clock_words(header, &cells)?;
            self.progress_of(header).into_iter().for_each(|table| table.note_header(time));
        } else {
            return self.read_row(time, &cells, columns::latest(columns)?, collector);
        }
        self.when = When { time_of_day: time, interval: 0 };
        Ok(())
    }

    fn read_row(
        &mut self,
        time: u32,
        cells: &[&str],
        columns: &Columns<'_>,
        collector: &mut Collector,
    ) -> Result<(), Error> {
        let (earlier, first_day) = (self.when, self.first_day);
        let elapsed = (time + DAY - earlier.time_of_day % DAY) % DAY;
        // The rows of one instant share its interval.
        let interval = if elapsed == 0 { earlier.interval } else { elapsed };
        self.when = When { time_of_day: time, interval };
        let Some(table) = self.progress_of(columns) else { return Ok(()) };
        if time < earlier.time_of_day && elapsed > LONGEST_OVER_MIDNIGHT {
            let message =
                "the clock goes back here; give the output of `sadf -d`, which has intervals";
            return Err(malformed(message));
        }
        table.next_header = NextHeader::GoesOnAtSameTime;
        let day = first_day.plus(table.midnights.advance(time));
        columns.read_row(cells, Stamp { day, when: self.when }, collector)
    }

    /// Reads a line that starts with no time: a banner, an average, or other text.
    fn read_untimed(
        &mut self,
        line: &str,
        columns: Option<&Columns<'_>>,
        collector: &mut Collector,
    ) -> Result<(), Error> {
        let cells: Vec<_> = line.split_whitespace().collect();
        if let ["Linux", _, host, rest @ ..] | ["SunOS" | "AIX" | "HP-UX", host, _, rest @ ..] =
            &cells[..]
        {
            let spaced = || rest.windows(3).find_map(|words| Day::parse(&words.concat()));
            let day = rest.iter().find_map(|word| Day::parse(word)).or_else(spaced);
            *self = Self { first_day: day.unwrap_or_default(), when: self.when, ..Self::default() };
            return collector.set_host(host.trim_matches(['(', ')']));
        }
        let table = columns.and_then(|columns| self.progress_of(columns));
        // Averages start with a word, in any language.
        if line.starts_with(char::is_alphabetic) {
            table.into_iter().for_each(|table| table.next_header = NextHeader::StartsAgain);
            return Ok(());
        }
        let is_read = table.is_some() || cells.iter().any(|cell| is_wanted(cell));
        if is_read && !line.starts_with('#') && line.contains(char::is_numeric) {
            return Err(unknown_time(line));
        }
        Ok(())
    }

    /// Time goes on over a restart, unless the same restart is being printed again.
    fn note_restart(&mut self, time: u32) {
        let is_new = self.restart_times.insert(time);
        for table in self.progress.iter_mut().filter(|table| table.midnights.latest.is_some()) {
            table.midnights.advance(time);
            table.next_header = if is_new { NextHeader::GoesOn } else { NextHeader::StartsAgain };
        }
    }

    fn progress_of(&mut self, columns: &Columns<'_>) -> Option<&mut Progress> {
        columns.is_wanted().then(|| &mut self.progress[usize::from(columns.cpu.is_none())])
    }
}

impl Progress {
    fn note_header(&mut self, time: u32) {
        let goes_on = match self.next_header {
            NextHeader::StartsAgain => false,
            NextHeader::GoesOnAtSameTime => self.midnights.latest == Some(time),
            NextHeader::GoesOn => true,
        };
        if !goes_on {
            self.midnights = Midnights::default();
        }
        self.midnights.advance(time);
        // `sar -z` prints a header without rows for an interval without traffic.
        self.next_header = NextHeader::GoesOn;
    }
}

pub(super) fn unknown_time(line: &str) -> Error {
    let line = excerpt(line);
    malformed(format!("{line:?} does not start with a time such as 13:20:19; {PLAIN_TIMES}"))
}

/// Refuses an unknown word between the time and the first column, since it may mean the afternoon.
fn check_clock_words(columns: &Columns<'_>, names: &[&str]) -> Result<(), Error> {
    let is_column = |name: &str| {
        name.contains(['%', '/'])
            || ["CPU", "IFACE"].iter().any(|key| name.eq_ignore_ascii_case(key))
    };
    match names.iter().take_while(|name| !is_column(name)).find(|word| !is_zone(word)) {
        Some(word) if columns.is_wanted() => Err(malformed(format!(
            "{:?} after the time is not understood, and may change it; {PLAIN_TIMES}",
            excerpt(word)
        ))),
        _ => Ok(()),
    }
}

/// A header has no number, and at least one cell such as `rxkB/s`, `%idle` or `CPU`.
fn is_header(cells: &[&str]) -> bool {
    let is_name = |cell: &&str| {
        cell.contains(['/', '%', '-', '_'])
            || cell.starts_with("kb")
            || cell.chars().all(char::is_uppercase)
    };
    let is_value =
        |cell: &&str| number(cell).is_some() || cell.trim_end_matches('%').parse::<f64>().is_ok();
    !cells.iter().rev().any(is_value) && cells.iter().any(is_name)
}
