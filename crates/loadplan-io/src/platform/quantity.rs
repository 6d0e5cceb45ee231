//! Numbers with SimGrid's units, such as `5.2E9f`, `125MBps` and `50us`.

use loadplan_core::solver::guard;

use super::element::Element;
use crate::error::Error;

const SHORT_PREFIXES: [&str; 9] = ["", "k", "M", "G", "T", "P", "E", "Z", "Y"];
const LONG_PREFIXES: [&str; 9] =
    ["", "kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta"];
const BINARY_PREFIXES: [&str; 9] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "Zi", "Yi"];

/// The flops of all of a host's cores together.
pub(super) fn flops(host: Element<'_>) -> Result<f64, Error> {
    Ok(flops_per_core(host)? * cores(host)? as f64 * factor(host, "availability")?)
}

pub(super) fn cores(host: Element<'_>) -> Result<usize, Error> {
    whole(host, "core", 1)
}

/// In the power state that the host starts in.
fn flops_per_core(element: Element<'_>) -> Result<f64, Error> {
    // Up to version 3 of the format, the speed is called `power`.
    let is_old = element.optional("speed").is_none() && element.optional("power").is_some();
    let name = if is_old { "power" } else { "speed" };
    let states = element.required(name)?.split(',');
    let remedy = "give a number above 0 with a unit such as `Gf`, or one for each power state";
    // A decimal comma, as in `2,5Gf`, would pass for two states of which the first has no unit.
    let has_unit = |state: &str| !split(state).1.is_empty();
    if states.clone().any(has_unit) && !states.clone().take(1).all(has_unit) {
        return Err(element.refuse(name, format!("{remedy}, with a decimal point")));
    }
    let state = states.clone().nth(whole(element, "pstate", 0)?).ok_or_else(|| {
        element.refuse("pstate", format!("give 0 to {}, one for each speed", states.count() - 1))
    })?;
    let (number, unit) = split(state);
    let scale = match (unit.strip_suffix("flops"), unit.strip_suffix('f')) {
        (Some(prefix), _) => power_of(1e3, &LONG_PREFIXES, prefix),
        (_, Some(prefix)) => power_of(1e3, &SHORT_PREFIXES, prefix),
        _ => unit.is_empty().then_some(1.0),
    };
    let flops = number.zip(scale).and_then(|(number, scale)| positive(number * scale));
    flops.ok_or_else(|| element.refuse(name, remedy))
}

pub(super) fn bytes_per_second(element: Element<'_>, name: &str) -> Result<f64, Error> {
    let (number, unit) = split(element.required(name)?);
    // SimGrid's manual writes `KBps`, and its parser `kBps`.
    let size = |prefix: &str| match prefix {
        "K" => Some(1e3),
        _ => power_of(1e3, &SHORT_PREFIXES, prefix).or(power_of(1024.0, &BINARY_PREFIXES, prefix)),
    };
    let scale = match (unit.strip_suffix("Bps"), unit.strip_suffix("bps")) {
        (Some(prefix), _) => size(prefix),
        (_, Some(prefix)) => size(prefix).map(|bits| bits / 8.0),
        _ => unit.is_empty().then_some(1.0),
    };
    let speed = number.zip(scale).and_then(|(number, scale)| positive(number * scale));
    speed.ok_or_else(|| {
        element.refuse(name, "give a number above 0 with a unit such as `MBps`, `GiBps` or `Gbps`")
    })
}

/// 0 if the attribute is absent.
pub(super) fn seconds(element: Element<'_>, name: &str) -> Result<f64, Error> {
    let (number, unit) = split(element.optional(name).unwrap_or("0"));
    let seconds = number.and_then(|number| match unit {
        "w" => Some(number * 604_800.0),
        "d" => Some(number * 86_400.0),
        "h" => Some(number * 3_600.0),
        "m" => Some(number * 60.0),
        "" => Some(number),
        _ => power_of(1e3, &["s", "ms", "us", "ns", "ps"], unit).map(|parts| number / parts),
    });
    seconds.and_then(|seconds| guard::non_negative("", seconds, "").ok()).ok_or_else(|| {
        element.refuse(name, "give a time of 0 or more with a unit such as `s`, `ms` or `us`")
    })
}

/// 1 if the attribute is absent.
pub(super) fn factor(element: Element<'_>, name: &str) -> Result<f64, Error> {
    let factor = element.optional(name).unwrap_or("1").parse().ok().and_then(positive);
    factor.ok_or_else(|| element.refuse(name, "give one number above 0"))
}

/// A count that is at least `least`, which is also its value if the attribute is absent.
fn whole(element: Element<'_>, name: &str, least: usize) -> Result<usize, Error> {
    let Some(text) = element.optional(name) else { return Ok(least) };
    let number = text.strip_suffix(".0").unwrap_or(text).parse().ok();
    number
        .filter(|&number| number >= least)
        .ok_or_else(|| element.refuse(name, format!("give a whole number of {least} or more")))
}

/// A point of a Vivaldi zone: x, y and a height, in milliseconds.
pub(super) fn coordinates(element: Element<'_>) -> Result<[f64; 3], Error> {
    let number = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite());
    let numbers: Option<Vec<_>> =
        element.required("coordinates")?.split_whitespace().map(number).collect();
    let point = numbers.and_then(|numbers| numbers.try_into().ok());
    point
        .ok_or_else(|| element.refuse("coordinates", "give three numbers with spaces between them"))
}

fn split(text: &str) -> (Option<f64>, &str) {
    let text = text.trim();
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    (number.trim_end().parse().ok(), unit)
}

fn power_of(base: f64, names: &[&str], name: &str) -> Option<f64> {
    let exponent = names.iter().position(|known| *known == name)?;
    Some(std::iter::repeat_n(base, exponent).product())
}

fn positive(value: f64) -> Option<f64> {
    guard::positive("", value, "").ok()
}
