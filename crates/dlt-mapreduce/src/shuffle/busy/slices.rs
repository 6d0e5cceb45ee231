use std::ops::Range;

use crate::shuffle::lanes::lane_uses::between;

/// A machine's part in a shuffle, with its index in its layer.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Sender(usize),
    Receiver(usize),
}

/// Reports `busy` time somewhere within `slice`, as one stretch that may wrap round its end.
///
/// Neighbouring machines start far apart, so that any few of them fill the slice evenly.
pub(super) fn report_within(
    role: Role,
    busy: f64,
    slice: Range<f64>,
    report: &mut impl FnMut(Role, Range<f64>),
) {
    const GOLDEN_SECTION: f64 = 0.618_033_988_749_895;
    let (Role::Sender(index) | Role::Receiver(index)) = role;
    let length = slice.end - slice.start;
    if busy >= length {
        return report(role, slice);
    }
    let start = slice.start + (index as f64 * GOLDEN_SECTION).fract() * length;
    let wrapped = busy - (slice.end - start);
    if wrapped > 0.0 {
        report(role, slice.start..slice.start + wrapped);
        report(role, start..slice.end);
    } else if busy > 0.0 {
        report(role, start..start + busy);
    }
}

/// Spreads `busy` time evenly over `time`, in slices no longer than `longest`.
pub(crate) fn spread(
    role: Role,
    busy: f64,
    time: Range<f64>,
    longest: f64,
    report: &mut impl FnMut(Role, Range<f64>),
) {
    let slices = ((time.end - time.start) / longest).ceil().max(1.0);
    let edge = |slice: usize| between([time.start, time.end], slice as f64 / slices);
    for slice in 0..slices as usize {
        report_within(role, busy / slices, edge(slice)..edge(slice + 1), report);
    }
}
