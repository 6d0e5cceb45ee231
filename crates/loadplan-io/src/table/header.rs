//! Finding the header and the separator.

use std::cmp::Reverse;

use csv::StringRecord;

use super::number::is_number;
use super::records::{Records, line_starts};

const SEPARATORS: [u8; 4] = *b",;\t|";
const SEARCHED_LINES: usize = 200;
const SEARCHED_BYTES: usize = 64 << 10;

/// Where a table starts.
pub(super) struct Header {
    pub offset: usize,
    pub separator: u8,
    pub names: StringRecord,
    /// The offset of a line just above the header that looks like the data below it.
    pub stray_row: Option<usize>,
}

pub(super) fn find(text: &str, is_known: impl Fn(&str) -> bool) -> Option<Header> {
    let text = &text[..text.floor_char_boundary(SEARCHED_BYTES)];
    match declared_separator(text) {
        Some(separator) => best_header(text, &[separator], &is_known),
        // Names have spaces too, so spaces separate columns only where nothing else does, as in
        // the output of `kubectl` and `sinfo`.
        None => best_header(text, &SEPARATORS, &is_known).or_else(|| {
            let is_plain = |name: &str| !name.bytes().any(|byte| SEPARATORS.contains(&byte));
            best_header(text, b" ", &is_known).filter(|header| header.names.iter().all(is_plain))
        }),
    }
}

/// Of the lines above the data, takes the one with the most known names under any of `separators`.
fn best_header(text: &str, separators: &[u8], is_known: impl Fn(&str) -> bool) -> Option<Header> {
    let mut best: Option<(_, Header)> = None;
    // The lines just before the current one and just before the best header, unless they are comments.
    let (mut above, mut above_best) = (None, None);
    for line in line_starts(text).take(SEARCHED_LINES) {
        let is_comment = line.trim_start().starts_with('#');
        if let Some((_, header)) = best.as_mut().filter(|_| !is_comment) {
            let numbers = |line| -> Vec<bool> {
                Records::first(line, header.separator).iter().map(is_number).collect()
            };
            // A number under a known name starts the data, and ends the search.
            let here = numbers(line);
            if header.names.iter().zip(&here).any(|(name, &number)| number && is_known(name)) {
                let stray_row = above_best.filter(|&above| numbers(above) == here);
                header.stray_row = stray_row.map(|row| text.len() - row.len());
                break;
            }
        }
        for &separator in separators {
            let names = Records::first(line, separator);
            let known = names.iter().filter(|name| is_known(name)).count();
            let offset = text.len() - line.len();
            let rank = (known, !is_comment, names.len(), Reverse(offset));
            let is_better = best.as_ref().is_none_or(|(best, _)| rank > *best);
            if known > 0 && is_better && !names.iter().any(is_number) {
                best = Some((rank, Header { offset, separator, names, stray_row: None }));
                above_best = above;
            }
        }
        above = Some(line).filter(|_| !is_comment);
    }
    best.map(|(_, header)| header)
}

/// The separator in Excel's `sep=;` line.
fn declared_separator(text: &str) -> Option<u8> {
    match text.lines().next()?.trim_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, ..] if separator.is_ascii() => {
            Some(*separator)
        }
        _ => None,
    }
}
