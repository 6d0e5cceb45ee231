//! Units in column names, as `Label::unit_after` gives them.

/// Turns a value into seconds, bytes, hertz and so on. A ratio, since 0.001 is not exact.
#[derive(Clone, Copy)]
pub(crate) struct Scale(f64, f64);

impl Scale {
    pub const ONE: Self = Self(1.0, 1.0);

    #[cfg(feature = "star")]
    pub fn inverse(self) -> Self {
        Self(self.1, self.0)
    }

    pub fn apply(self, value: f64) -> f64 {
        value * self.0 / self.1
    }
}

pub(crate) fn time(unit: &str) -> Option<Scale> {
    Some(match unit.to_lowercase().as_str() {
        "s" | "sec" | "secs" | "second" | "seconds" => Scale::ONE,
        "ms" | "msec" | "millis" | "milliseconds" => Scale(1.0, 1e3),
        "us" | "usec" | "micros" | "microseconds" => Scale(1.0, 1e6),
        "ns" | "nsec" | "nanos" | "nanoseconds" => Scale(1.0, 1e9),
        // Not "min": `latency_min` is more often a minimum.
        "minutes" => Scale(60.0, 1.0),
        "h" | "hours" => Scale(3600.0, 1.0),
        _ => return None,
    })
}

/// A time, alone or per byte or unit of load.
pub(crate) fn time_per_unit(unit: &str) -> Option<Scale> {
    let unit = unit.to_lowercase();
    time(without_ending(&unit, &["perunit", "perbyte", "perb"]).unwrap_or(&unit))
}

/// Whether a unit that [`time_per_unit`] accepts says that the load is in bytes.
#[cfg(feature = "memory")]
pub(crate) fn is_per_byte(unit: &str) -> bool {
    without_ending(&unit.to_lowercase(), &["perbyte", "perb"]).is_some()
}

/// An amount of bytes. Nobody sizes memory in bits, so `gb` is bytes; but `Gb` says bits.
#[cfg(feature = "memory")]
pub(crate) fn data_size(unit: &str) -> Option<Scale> {
    let lower = unit.to_ascii_lowercase();
    let says_bits = unit.ends_with('b') && unit != lower;
    let written = without_ending(&lower, &["bytes", "byte", "b"]).filter(|_| !says_bits)?;
    let short = match written {
        "kilo" | "mega" | "giga" | "tera" => &written[..1],
        _ => written,
    };
    let (size, rest) = prefix(short);
    rest.is_empty().then_some(Scale(size, 1.0))
}

/// Bytes or bits per second. `None` also where the spelling leaves open which of them is meant.
pub(crate) fn data_speed(unit: &str) -> Option<Scale> {
    let lower = unit.to_ascii_lowercase();
    let amount = without_ending(&lower, &["persecond", "persec", "pers", "ps", "s"])?;
    let (size, name) = prefix(amount);
    let (written, ending) = unit.split_at(amount.len());
    let is_bytes = match name {
        "byte" | "bytes" if ending.len() > 1 => true,
        "bit" | "bits" => false,
        "b" if ending == "PS" => return None,
        "b" if written.ends_with('B') => true,
        "b" if ending == "ps" || written.starts_with(char::is_uppercase) => false,
        _ => return None,
    };
    Some(Scale(size, if is_bytes { 1.0 } else { 8.0 }))
}

pub(crate) fn flops(unit: &str) -> Option<Scale> {
    let unit = unit.to_lowercase();
    let (size, name) = prefix(without_ending(&unit, &["persecond", "persec", "pers", "s"])?);
    matches!(name, "flop" | "flops").then_some(Scale(size, 1.0))
}

/// No clock runs at millihertz, so `mhz` is MHz in any letter case.
#[cfg(feature = "dvfs")]
pub(crate) fn frequency(unit: &str) -> Option<Scale> {
    Some(match without_ending(&unit.to_lowercase(), &["hertz", "hz"])? {
        "" => Scale::ONE,
        "k" | "kilo" => Scale(1e3, 1.0),
        "m" | "mega" => Scale(1e6, 1.0),
        "g" | "giga" => Scale(1e9, 1.0),
        _ => return None,
    })
}

/// `None` also for `MW`, which says megawatts but may be mW in capitals.
#[cfg(feature = "dvfs")]
pub(crate) fn power(unit: &str) -> Option<Scale> {
    Some(match without_ending(&unit.to_lowercase(), &["watts", "watt", "w"])? {
        "" => Scale::ONE,
        "k" | "kilo" => Scale(1e3, 1.0),
        "m" if unit.starts_with('m') => Scale(1.0, 1e3),
        "milli" => Scale(1.0, 1e3),
        "u" | "micro" => Scale(1.0, 1e6),
        _ => return None,
    })
}

/// `None` also for `MJ`, as for `MW`.
#[cfg(feature = "dvfs")]
pub(crate) fn energy(unit: &str) -> Option<Scale> {
    let ending = ["joules", "joule", "j"]
        .into_iter()
        .find(|ending| unit.to_ascii_lowercase().ends_with(ending))?;
    power(&format!("{}W", &unit[..unit.len() - ending.len()]))
}

fn prefix(unit: &str) -> (f64, &str) {
    let binary = [("ki", 10), ("mi", 20), ("gi", 30), ("ti", 40)];
    let binary = binary.map(|(name, power)| (name, (1_u64 << power) as f64));
    let decimal = [("k", 1e3), ("m", 1e6), ("g", 1e9), ("t", 1e12)];
    let mut prefixes = binary.into_iter().chain(decimal);
    prefixes.find_map(|(name, size)| Some((size, unit.strip_prefix(name)?))).unwrap_or((1.0, unit))
}

fn without_ending<'a>(unit: &'a str, endings: &[&str]) -> Option<&'a str> {
    endings.iter().find_map(|ending| unit.strip_suffix(ending))
}
