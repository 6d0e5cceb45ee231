//! Times as sysstat prints them, in the locale of whoever ran it.

use super::report::When;
use crate::date::Day;
use crate::error::{Error, excerpt, malformed};

pub(super) const DAY: u32 = 86_400;

/// The words for the morning and the afternoon, in lower case and without dots.
const HALVES: [[&str; 2]; 5] =
    [["am", "pm"], ["πμ", "μμ"], ["午前", "午後"], ["上午", "下午"], ["오전", "오후"]];
/// What may stand right after the seconds.
const ENDINGS: [&str; 4] = ["", "秒", "초", "Z"];

/// The end of a sample's interval.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    /// Where a report has no dates, days are numbered from its start.
    pub day: Day,
    pub when: When,
}

/// The seconds from midnight of the time that `text` starts with, and the text after it.
pub(super) fn split_time(text: &str) -> Option<(u32, &str)> {
    let (hours, rest) = two_digits(text, 23)?;
    let (minutes, rest) = two_digits(after_mark(rest)?, 59)?;
    let (seconds, rest) = two_digits(after_mark(rest)?, 60)?;
    let mut time = 3_600 * hours + 60 * minutes + seconds;
    let (ending, after_ending) =
        rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
    let mut rest = if ENDINGS.contains(&ending) { after_ending } else { rest };
    let (word, after_word) = split_word(rest);
    if let Some(half) = half_of_day(word) {
        (time, rest) = (time - hours / 12 * (DAY / 2) + half * (DAY / 2), after_word);
    } else if !ENDINGS.contains(&ending) && !is_offset(ending) {
        return None;
    }
    let (word, after_word) = split_word(rest);
    Some((time, if is_offset(word) { after_word } else { rest }))
}

/// The day, if there is one, and the time of day in `2019-04-18 13:20:19 UTC` or in seconds from 1970.
pub(super) fn timestamp(field: &str, date: &str, time: &str) -> Result<(Option<Day>, u32), Error> {
    if let Ok(seconds) = time.parse::<u32>() {
        return Ok((Some(Day::numbered((seconds / DAY).into())), seconds % DAY));
    }
    let day = Day::parse(date);
    let clock = split_time(time).filter(|(_, rest)| rest.split_whitespace().all(is_zone));
    match clock {
        Some((time_of_day, _)) if day.is_some() || date.is_empty() => Ok((day, time_of_day)),
        _ => Err(malformed(format!(
            "{field} is {:?}; give one such as 2019-04-18 13:20:19",
            excerpt(format!("{date} {time}").trim())
        ))),
    }
}

/// Whether `word` names a time zone, such as UTC or CEST. AM and PM are too short to pass.
pub(super) fn is_zone(word: &str) -> bool {
    word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// Whether `word` is a time zone written as an offset, as in +03 and -0330.
fn is_offset(word: &str) -> bool {
    word.strip_prefix(['+', '-']).is_some_and(|digits| {
        digits.len() > 1 && digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b':')
    })
}

fn half_of_day(word: &str) -> Option<u32> {
    let letters = || word.chars().filter(|&c| c != '.').flat_map(char::to_lowercase);
    let mut words = HALVES.iter().flat_map(|pair| pair.iter().zip(0..));
    words.find_map(|(name, half)| name.chars().eq(letters()).then_some(half))
}

fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_once(char::is_whitespace).unwrap_or((text, ""))
}

fn two_digits(text: &str, most: u32) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    digits.parse().ok().filter(|&number| number <= most).map(|number| (number, rest))
}

/// Skips the mark between hours, minutes and seconds, and the space that Korean puts after it. A slash
/// is no such mark, since it makes a date.
fn after_mark(text: &str) -> Option<&str> {
    text.strip_prefix(|c: char| !c.is_whitespace() && c != '/').map(str::trim_start)
}

/// Counts the midnights in a run of times that have no dates.
#[derive(Clone, Copy, Default)]
pub(super) struct Midnights {
    pub latest: Option<u32>,
    count: i64,
}

impl Midnights {
    /// Takes the next time of day, and returns how many midnights have passed.
    pub fn advance(&mut self, time: u32) -> i64 {
        self.count += i64::from(self.latest.replace(time) > Some(time));
        self.count
    }
}
