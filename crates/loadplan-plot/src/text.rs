//! Users' text, made legal in XML and cut to the room it has.

use svg::node::element::{Text, Title};
use unicode_width::UnicodeWidthChar;

use crate::shape::rounded;

pub(crate) const FONT_SIZE: f64 = 12.0;
/// For names that do not fit in the usual size.
pub(crate) const SMALL_FONT_SIZE: f64 = 10.0;
/// The least distance between two lines of text.
pub(crate) const LINE_HEIGHT: f64 = 16.0;
/// Bold letters are wider than plain ones by this factor.
pub(crate) const BOLD_WIDTH: f64 = 1.15;
const TOOLTIP_CHARACTERS: usize = 500;
const MAX_LINES: usize = 4;

/// One line of text that is no wider than it was allowed to be.
pub(crate) struct Label {
    shown: String,
    tooltip: Option<String>,
    size: f64,
}

impl Label {
    pub fn new(text: &str, room: f64) -> Self {
        Self::sized(text, room, FONT_SIZE)
    }

    /// Cuts from the middle, since names of hosts and files differ at either end.
    pub fn sized(text: &str, room: f64, size: f64) -> Self {
        let characters = || text.chars().map(legal);
        if characters().map(ems).sum::<f64>() * size <= room {
            return Self { shown: characters().collect(), tooltip: None, size };
        }
        let half = (room / size - ems('…')) / 2.0;
        let mut shown = leading(characters(), half);
        shown.push('…');
        shown.extend(leading(characters().rev(), half).chars().rev());
        Self { shown, tooltip: Some(characters().take(TOOLTIP_CHARACTERS).collect()), size }
    }

    /// Breaks `text` at spaces into a few lines, and cuts the last if it is too long. Empty text
    /// gives no line.
    pub fn wrapped(text: &str, room: f64, size: f64) -> Vec<Self> {
        let (mut lines, mut rest) = (Vec::new(), text);
        while !rest.is_empty() {
            let mut width = 0.0;
            let overflow = rest.char_indices().find(|&(_, character)| {
                width += ems(legal(character)) * size;
                width > room
            });
            let space =
                overflow.filter(|_| lines.len() + 1 < MAX_LINES).and_then(|(at, character)| {
                    if character == ' ' { Some(at) } else { rest[..at].rfind(' ') }
                });
            let (line, next) = space.map_or((rest, ""), |at| (&rest[..at], &rest[at + 1..]));
            lines.push(Self::sized(line, room, size));
            rest = next;
        }
        lines
    }

    pub fn is_cut(&self) -> bool {
        self.tooltip.is_some()
    }

    /// The text that is shown.
    pub fn into_text(self) -> String {
        self.shown
    }

    pub fn size(&self) -> f64 {
        self.size
    }

    pub fn width(&self) -> f64 {
        self.shown.chars().map(ems).sum::<f64>() * self.size
    }

    /// The text with its `anchor` ("start", "middle" or "end") at `x`, centred on `y`.
    pub fn at(&self, x: f64, y: f64, anchor: &str) -> Text {
        // Not every viewer knows `dominant-baseline`.
        let baseline = y + 0.35 * self.size;
        let text = Text::new(&self.shown)
            .set("x", rounded(x))
            .set("y", rounded(baseline))
            .set("font-size", self.size)
            .set("text-anchor", anchor);
        match &self.tooltip {
            Some(tooltip) => text.add(Title::new(tooltip)),
            None => text,
        }
    }
}

/// A tooltip that joins `parts`, each cut to an equal share of the allowed characters.
pub(crate) fn tooltip(parts: &[&str]) -> Title {
    let each = TOOLTIP_CHARACTERS / parts.len();
    Title::new(String::from_iter(parts.iter().flat_map(|part| part.chars().take(each).map(legal))))
}

/// The `svg` crate escapes markup, but XML has no escape for most control characters.
fn legal(character: char) -> char {
    match character {
        '\t' | '\n' | '\r' | '\u{2028}' | '\u{2029}' => ' ',
        '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}

/// A character's width as a share of the font size. The viewer picks the font, so these widths
/// suit a wide one, DejaVu Sans.
fn ems(character: char) -> f64 {
    match character {
        ' ' | 'i' | 'j' | 'l' | 'I' | '.' | ',' | ':' | ';' | '\'' => 0.34,
        'f' | 'r' | 't' | '-' | '(' | ')' | '/' => 0.42,
        'a'..='z' | '0'..='9' if !matches!(character, 'm' | 'w') => 0.64,
        'm' | 'w' | 'M' | 'W' | '@' | '%' | '…' | char::REPLACEMENT_CHARACTER => 1.03,
        _ if character.is_ascii() => 0.85,
        _ => match character.width() {
            // Above 0, so that a flood of combining marks is cut too.
            Some(0) => 0.1,
            Some(1) if character.is_lowercase() => 0.95,
            _ => 1.1,
        },
    }
}

/// As many of the first `characters` as fit into `room`, which is in font sizes.
fn leading(characters: impl Iterator<Item = char>, mut room: f64) -> String {
    characters
        .take_while(|&character| {
            room -= ems(character);
            room >= 0.0
        })
        .collect()
}
