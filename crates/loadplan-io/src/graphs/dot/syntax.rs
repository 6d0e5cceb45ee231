//! Calls the DOT parser. That one recurses without a limit, names no line, and ends a comment at a tab, so one pass
//! goes over the text first.

use layout::gv::DotParser;
use layout::gv::parser::ast::Stmt;

use crate::error::excerpt;
use crate::{Error, ErrorKind};

/// The parser takes up to about 40 times the text.
const MOST_BYTES: usize = 64 << 20;
const MOST_DEPTH: usize = 32;

/// The statements, and whether the graph is strict.
pub(super) fn parse(text: &str) -> Result<(Vec<Stmt>, bool), Error> {
    let too_large = || {
        Error::new(
            ErrorKind::TooLarge,
            format!(
                "DOT is limited to {} MiB, and to {MOST_DEPTH} levels of braces",
                MOST_BYTES >> 20
            ),
        )
    };
    let text = Some(text.trim_start_matches('\u{feff}'))
        .filter(|text| text.len() <= MOST_BYTES)
        .ok_or_else(too_large)?;
    let Scan { code, breaks } = Scan::of(text).ok_or_else(too_large)?;
    if code.trim().is_empty() {
        return Err(Error::new(ErrorKind::Format, "the text is empty; give a `digraph`"));
    }
    let complaint = match DotParser::new(&code).process() {
        Ok(graph) => return Ok((graph.list.list, code.trim_start().starts_with("strict"))),
        Err(complaint) => complaint,
    };
    let is_sound_up_to = |&(end, depth): &(usize, usize)| {
        DotParser::new(&format!("{}{}\n", &code[..end], "}".repeat(depth))).process().is_ok()
    };
    let start = breaks
        .partition_point(is_sound_up_to)
        .checked_sub(1)
        .map_or(0, |last_sound| breaks[last_sound].0);
    let rest = code[start..].trim_start();
    let message = format!(
        "{:?} cannot be read as DOT ({complaint}); put quotes around names and numbers such as \"1e9\", and join single nodes",
        excerpt(rest.lines().next().unwrap_or_default())
    );
    Err(Error::new(ErrorKind::Format, message)
        .on_line(1 + code[..code.len() - rest.len()].matches('\n').count()))
}

struct Scan {
    /// The text without its comments, on the same lines.
    code: String,
    /// Where a line ends outside strings and lists, and within how many braces.
    breaks: Vec<(usize, usize)>,
}

impl Scan {
    /// `None` if it nests too deep.
    fn of(mut text: &str) -> Option<Self> {
        let (mut code, mut breaks, mut depth, mut is_in_list) =
            (String::new(), Vec::new(), 0_usize, false);
        while let Some(first) = text.chars().next() {
            let length = match first {
                '"' => string_length(text),
                '/' if text.starts_with("/*") => {
                    text[2..].find("*/").map_or(text.len(), |end| end + 4)
                }
                '/' | '#' if first == '#' || text.starts_with("//") => {
                    text.find(['\n', '\r']).unwrap_or(text.len())
                }
                '-' | '.' if !code.ends_with(|last: char| last.is_ascii_digit() || last == '-') => {
                    1 + text[1..].bytes().take_while(|byte| b"0123456789.".contains(byte)).count()
                }
                _ => first.len_utf8(),
            };
            let (piece, rest) = text.split_at(length);
            match first {
                '{' => depth = Some(depth + 1).filter(|&depth| depth <= MOST_DEPTH)?,
                '}' => depth = depth.saturating_sub(1),
                '[' | ']' => is_in_list = first == '[',
                '\n' if !is_in_list && depth > 0 => breaks.push((code.len(), depth)),
                _ => {}
            }
            match first {
                '#' => code.push(' '),
                // The parser knows no .5, and drops what follows -5.
                '-' | '.' if length > 1 => code.extend(["\"", piece, "\""]),
                '/' if length > 1 => code.extend(piece.matches('\n').chain([" "])),
                // The parser would pass over a lone slash, and take a zero for the end.
                '/' | '\0' => code.push('?'),
                _ => code.push_str(piece),
            }
            text = rest;
        }
        Some(Self { code: code + "\n", breaks })
    }
}

/// With both its quotes.
fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    let is_end = |byte: u8| {
        let was_escaped = std::mem::take(&mut is_escaped);
        is_escaped = !was_escaped && byte == b'\\';
        !was_escaped && byte == b'"'
    };
    text.bytes().position(is_end).map_or(text.len(), |end| end + 1)
}
