//! Dates as programs print them in any country.

use jiff::civil::Date;

/// The days from 1970 to a date of three numbers, for each order in which they could be meant: the
/// likeliest first.
pub(crate) fn readings(text: &str) -> [Option<i64>; 3] {
    let parts = text.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty());
    let numbers: Option<Vec<i16>> = parts.take(4).map(|part| part.parse().ok()).collect();
    let is_date = text.starts_with(|c: char| c.is_ascii_digit()) && !text.contains(':');
    let Some(&[first, second, third]) = numbers.as_deref().filter(|_| is_date) else {
        return [None; 3];
    };
    let [month_first, day_first] = [days(third, first, second), days(third, second, first)];
    let year_first = days(first, second, third);
    match text.contains('/') {
        true => [month_first, day_first, year_first],
        false => [day_first, month_first, year_first],
    }
}

/// The likeliest of the [`readings`], which is enough to tell two days apart.
pub(crate) fn day(text: &str) -> Option<i64> {
    readings(text).into_iter().flatten().next()
}

fn days(year: i16, month: i16, day: i16) -> Option<i64> {
    let year = if year < 100 { year + 2_000 } else { year };
    let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some(date.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24)
}
