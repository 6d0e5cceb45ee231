//! Dates as programs print them in any country.

use jiff::civil::Date;

/// The days from 1970 to a date, for each order in which its three numbers could be meant: the
/// likeliest first.
#[derive(Clone, Copy)]
pub(crate) struct Day([Option<i64>; 3]);

impl Day {
    pub fn parse(text: &str) -> Option<Self> {
        let parts = text.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty());
        let numbers: Vec<i16> =
            parts.take(4).map(|part| part.parse().ok()).collect::<Option<_>>()?;
        let is_date = text.starts_with(|c: char| c.is_ascii_digit()) && !text.contains(':');
        let [first, second, third] = numbers.try_into().ok().filter(|_| is_date)?;
        let [month_first, day_first] = [days(third, first, second), days(third, second, first)];
        let year_first = days(first, second, third);
        let readings = match text.contains('/') {
            true => [month_first, day_first, year_first],
            false => [day_first, month_first, year_first],
        };
        readings.iter().any(Option::is_some).then_some(Self(readings))
    }

    pub fn numbered(day: i64) -> Self {
        Self([Some(day); 3])
    }

    pub fn plus(self, days: i64) -> Self {
        Self(self.0.map(|reading| reading.map(|day| day + days)))
    }

    /// The likeliest reading, which is enough to tell two days apart.
    pub fn likeliest(self) -> i64 {
        self.0.into_iter().flatten().next().unwrap_or_default()
    }

    /// Whether this is a later day than `earlier`, or the same and `is_later_in_day`. 03/04 may be in
    /// March or April, so any order of the numbers that fits both dates will do.
    pub fn may_follow(self, earlier: Self, is_later_in_day: bool) -> bool {
        let pairs = earlier.0.into_iter().zip(self.0).filter_map(|(earlier, day)| earlier.zip(day));
        let mut pairs = pairs.chain([(earlier.likeliest(), self.likeliest())]);
        pairs.any(|(earlier, day)| earlier < day || (earlier == day && is_later_in_day))
    }
}

impl Default for Day {
    fn default() -> Self {
        Self::numbered(0)
    }
}

fn days(year: i16, month: i16, day: i16) -> Option<i64> {
    let year = if year < 100 { year + 2_000 } else { year };
    let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some(date.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24)
}
