//! The time of a sample in a table, as far as is needed to tell that it advances.

use crate::date::Day;

pub(super) struct Moment {
    day: Option<Day>,
    /// Numbers that sort as the rest of the time does.
    parts: Vec<f64>,
}

impl Moment {
    /// `date` is the cell of a column of dates, or empty.
    pub fn new(date: &str, time: &str) -> Option<Self> {
        if let Ok(number) = time.parse::<f64>().or_else(|_| time.replace(',', ".").parse()) {
            return number.is_finite().then(|| Self::on(date, vec![number]));
        }
        let (start, rest) = time.split_once([' ', 'T']).unwrap_or((time, ""));
        if Day::parse(start).is_some() {
            return Some(Self::on(start, parts(rest)));
        }
        Some(Self::on(date, parts(time))).filter(|moment| !moment.parts.is_empty())
    }

    fn on(date: &str, parts: Vec<f64>) -> Self {
        Self { day: Day::parse(date), parts }
    }

    pub fn follows(&self, earlier: &Self) -> bool {
        let is_past_midnight =
            matches!((&earlier.parts[..], &self.parts[..]), ([23.0, _, ..], [0.0, _, ..]));
        let is_later_in_day = earlier.parts < self.parts || is_past_midnight;
        self.day
            .zip(earlier.day)
            .map_or(is_later_in_day, |(day, earlier)| day.may_follow(earlier, is_later_in_day))
    }
}

/// The numbers in a time, with the hour on a clock of 24 hours.
fn parts(time: &str) -> Vec<f64> {
    let text = time.to_lowercase();
    let mut parts: Vec<f64> =
        text.split(|c: char| !c.is_ascii_digit() && c != '.').flat_map(str::parse).collect();
    let hour = parts.len().checked_sub(1 + text.matches(':').count());
    if let Some(hour) = hour.filter(|_| text.ends_with("am") || text.ends_with("pm")) {
        parts[hour] = parts[hour] % 12.0 + if text.ends_with("pm") { 12.0 } else { 0.0 };
    }
    // The numbers of a date such as "Mar 3 2024" do not sort, so only its time of day is kept.
    if let Some(hour) = hour.filter(|_| parts[0] < 1_000.0) {
        parts.drain(..hour);
    }
    parts
}
