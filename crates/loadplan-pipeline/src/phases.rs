//! Divides a search's effort among its phases. A phase runs *until* the meter has reached a given count.

use loadplan_core::solver::Meter;

/// The meter's counts once these `shares` of the next `effort` are spent.
pub(crate) fn phase_ends<const N: usize>(shares: [f64; N], effort: u64, meter: &Meter) -> [u64; N] {
    shares.map(|share| meter.spent().saturating_add((share * effort as f64) as u64))
}

/// The effort that a phase has left.
pub(crate) fn effort_until(until: u64, meter: &Meter) -> u64 {
    until.saturating_sub(meter.spent())
}

/// Whether a phase may go on.
pub(crate) fn is_before(until: u64, meter: &mut Meter) -> bool {
    meter.spent() < until && meter.running()
}
