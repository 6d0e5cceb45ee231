//! Units, and what they measure.

use std::ops::RangeInclusive;

/// A processor's frequency outside this range was not written in MHz.
pub(crate) const LIKELY_MEGAHERTZ: RangeInclusive<f64> = 20.0..=20_000.0;

/// What a unit measures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Quantity {
    Time,
    TimePerByte,
    TimePerLoad,
    /// A rate that does not say of what, as in `per hour`.
    PerTime,
    Bytes,
    BytesPerTime,
    /// The user's own unit of load, such as a record.
    Load,
    LoadPerTime,
    Flops,
    Frequency,
    Power,
    Energy,
    /// A currency alone.
    Money,
    /// A currency per time, or per anything else.
    Price,
    Percent,
    Current,
    Voltage,
}

/// Turns a value into seconds, bytes, hertz and so on. It is a ratio, since 0.001 is not exact.
#[derive(Clone, Copy)]
pub(crate) struct Scale(f64, f64);

impl Scale {
    pub const ONE: Self = Self(1.0, 1.0);

    pub fn apply(self, value: f64) -> f64 {
        value * self.0 / self.1
    }

    pub fn undo(self, value: f64) -> f64 {
        value * self.1 / self.0
    }

    fn per(self, other: Self) -> Self {
        Self(self.0 * other.1, self.1 * other.0)
    }
}

#[derive(Clone)]
pub(crate) struct Unit {
    pub quantity: Quantity,
    /// `None` where the spelling leaves the size open: `MBPS` may be bits or bytes.
    pub scale: Option<Scale>,
    /// Whether the user has multiplied it, as in `40 GFLOP/s`.
    pub has_factor: bool,
    /// For messages.
    pub symbol: String,
}

impl Unit {
    /// `letters` has the unit's words run together, with "per" for `/`, and without its currency.
    pub fn parse(letters: &str, currency: Option<char>) -> Option<Self> {
        let (quantity, scale) = match currency {
            None => simple(letters).or_else(|| ratio(letters))?,
            Some(_) if letters.is_empty() => (Quantity::Money, None),
            Some(_) => {
                let lower = letters.to_ascii_lowercase();
                let period = period(lower.strip_prefix("per")?).flatten();
                (Quantity::Price, period.map(|period| Scale::ONE.per(period)))
            }
        };
        let symbol = match quantity {
            Quantity::Percent => "%".into(),
            _ => String::from_iter(currency) + &letters.replace("per", "/").replace("Per", "/"),
        };
        Some(Self { quantity, scale, has_factor: false, symbol })
    }

    /// The unit that is `factor` times as large.
    pub fn times(self, factor: f64) -> Self {
        let scale = self.scale.map(|Scale(top, bottom)| Scale(factor * top, bottom));
        Self { scale, has_factor: true, symbol: format!("{factor} {}", self.symbol), ..self }
    }
}

/// The sign of the currency that `word` names.
pub(crate) fn currency(word: &str) -> Option<char> {
    Some(match word.to_ascii_lowercase().as_str() {
        "$" | "usd" | "cad" | "aud" | "dollar" | "dollars" => '$',
        "€" | "eur" | "euro" | "euros" => '€',
        "£" | "gbp" => '£',
        "¥" | "￥" | "jpy" | "cny" => '¥',
        "₹" | "inr" => '₹',
        "chf" => '₣',
        _ => return None,
    })
}

/// What a unit measures, and its size if the spelling settles that.
type Reading = (Quantity, Option<Scale>);

fn simple(written: &str) -> Option<Reading> {
    use Quantity::*;
    let lower = &written.to_ascii_lowercase();
    let multiple_of = |endings: &[&str]| multiple(before(lower, endings)?);
    let clear = |quantity, scale| Some((quantity, Some(scale)));
    if let Some(scale) = time(lower) {
        return clear(Time, scale);
    }
    if let Some(scale) = multiple_of(&["bytes", "byte", "b"]) {
        // Nobody sizes memory in bits, so `gb` is bytes; but `Gb` says bits.
        let says_bits = written.ends_with('b') && written != lower;
        return Some((Bytes, (!says_bits).then_some(scale)));
    }
    // For the same reason, `10 Gigabit` is a link's speed. `64-bit` has no prefix.
    if let Some(scale) = multiple_of(&["bits", "bit", "be"]).filter(|scale| scale.0 > 1.0) {
        return clear(BytesPerTime, scale.per(Scale(8.0, 1.0)));
    }
    // No clock runs at millihertz, so `mhz` is MHz in any letter case.
    if let Some(scale) = multiple_of(&["hertz", "hz"]) {
        return clear(Frequency, scale);
    }
    if let Some(scale) = multiple_of(&["flops"]) {
        return clear(Flops, scale);
    }
    for (quantity, endings) in [
        (Power, &["watts", "watt", "w"][..]),
        (Energy, &["joules", "joule", "j"]),
        (Current, &["amperes", "amps"]),
        (Voltage, &["volts", "v"]),
    ] {
        match before(lower, endings) {
            Some("") => return clear(quantity, Scale::ONE),
            Some("k" | "kilo") => return clear(quantity, Scale(1e3, 1.0)),
            // `MW` says megawatts, but may be mW in capitals.
            Some("m") if written.starts_with('M') => return Some((quantity, None)),
            Some("m" | "milli") => return clear(quantity, Scale(1.0, 1e3)),
            Some("u" | "micro") => return clear(quantity, Scale(1.0, 1e6)),
            _ => {}
        }
    }
    match lower.as_str() {
        "ki" | "mi" | "gi" | "ti" => clear(Bytes, multiple(lower)?),
        "ma" => clear(Current, Scale(1.0, 1e3)),
        "percent" => clear(Percent, Scale::ONE),
        "loadunits" | "unitsofload" => clear(Load, Scale::ONE),
        _ => matches!(lower.trim_end_matches('s'), "unit" | "record" | "item" | "row")
            .then_some((Load, Some(Scale::ONE))),
    }
}

fn ratio(written: &str) -> Option<Reading> {
    use Quantity::*;
    let lower = &written.to_ascii_lowercase();
    let Some((top, bottom)) = lower.rsplit_once("per") else {
        // `Mbps`, and `MB_s` with its underscore gone. A bare `bs` is a batch size.
        let top = before(lower, &["ps", "s"]).filter(|_| lower != "bs")?;
        let (amount, ending) = written.split_at(top.len());
        return Some((BytesPerTime, data(amount, ending)?));
    };
    let written_top = &written[..top.len()];
    if let Some(time) = time(top) {
        return match simple(bottom)? {
            (Bytes, size) => Some((TimePerByte, size.map(|size| time.per(size)))),
            (Load, _) => Some((TimePerLoad, Some(time))),
            _ => None,
        };
    }
    let (quantity, amount) = match (top, data(written_top, "")) {
        ("" | "1", _) => (PerTime, Some(Scale::ONE)),
        (_, Some(amount)) => (BytesPerTime, amount),
        _ if matches!(simple(top), Some((Load, _))) => (LoadPerTime, Some(Scale::ONE)),
        _ => (Flops, Some(multiple(before(top, &["flops", "flop"])?)?)),
    };
    Some((quantity, amount.zip(period(bottom)?).map(|(amount, period)| amount.per(period))))
}

/// The bytes in the amount of a speed, whose `ending` may be that of `Mbps`. The inner value is
/// `None` where either bits or bytes could be meant.
fn data(written: &str, ending: &str) -> Option<Option<Scale>> {
    let lower = &written.to_ascii_lowercase();
    let prefix = before(lower, &["bytes", "byte", "bits", "bit", "b"])?;
    let bytes = multiple(prefix)?;
    let bits = bytes.per(Scale(8.0, 1.0));
    Some(match &lower[prefix.len()..] {
        "bytes" | "byte" => Some(bytes),
        "bits" | "bit" if ending.len() == 1 => return None,
        "bits" | "bit" => Some(bits),
        _ if ending == "PS" => None,
        _ if written.ends_with('B') => Some(bytes),
        _ if ending == "ps" || written.starts_with(char::is_uppercase) => Some(bits),
        _ => None,
    })
}

pub(super) fn time(lower: &str) -> Option<Scale> {
    Some(match lower {
        "s" | "sec" | "secs" | "second" | "seconds" => Scale::ONE,
        "ms" | "msec" | "millis" | "milliseconds" => Scale(1.0, 1e3),
        "us" | "usec" | "micros" | "microseconds" => Scale(1.0, 1e6),
        "ns" | "nsec" | "nanos" | "nanoseconds" => Scale(1.0, 1e9),
        "min" | "mins" | "minute" | "minutes" => Scale(60.0, 1.0),
        "h" | "hr" | "hrs" | "hour" | "hours" => Scale(3600.0, 1.0),
        "days" => Scale(86_400.0, 1.0),
        _ => return None,
    })
}

/// The time after a "per". The inner value is `None` for a period whose hours vary.
fn period(lower: &str) -> Option<Option<Scale>> {
    match lower {
        "d" | "day" => Some(time("days")),
        "mo" | "month" | "yr" | "year" => Some(None),
        _ => time(lower).map(Some),
    }
}

fn multiple(prefix: &str) -> Option<Scale> {
    let size = match prefix {
        "" => 1.0,
        "k" | "kilo" => 1e3,
        "m" | "mega" => 1e6,
        "g" | "giga" => 1e9,
        "t" | "tera" => 1e12,
        "ki" => 1024.0,
        "mi" => 1024_f64.powi(2),
        "gi" => 1024_f64.powi(3),
        "ti" => 1024_f64.powi(4),
        _ => return None,
    };
    Some(Scale(size, 1.0))
}

/// What stands before the first of `endings` that `unit` has.
fn before<'a>(unit: &'a str, endings: &[&str]) -> Option<&'a str> {
    endings.iter().find_map(|ending| unit.strip_suffix(ending))
}
