//! Numbers with either decimal mark, and with marks between thousands.

const MARKS: [char; 2] = ['.', ','];
const POINT: usize = 0;
const COMMA: usize = 1;

/// What the unambiguous numbers of one table show about its use of each of `MARKS`.
#[derive(Default)]
pub(super) struct Notation {
    decimal: [bool; 2],
    thousands: [bool; 2],
    /// Spreadsheets separate by semicolons in the countries where a point groups thousands.
    semicolons: bool,
}

impl Notation {
    pub fn new(separator: u8) -> Self {
        Self { semicolons: separator == b';', ..Self::default() }
    }

    pub fn learn(&mut self, text: &str) {
        let (decimal, thousands) = match readings(text) {
            [Some(_), None] => (POINT, COMMA),
            [None, Some(_)] => (COMMA, POINT),
            _ => return,
        };
        self.decimal[decimal] |= text.contains(MARKS[decimal]);
        self.thousands[thousands] |= text.contains(MARKS[thousands]);
    }

    /// The value, or what to write instead.
    pub fn read(&self, text: &str) -> Result<f64, String> {
        let (mark, small, large) = match readings(text) {
            [Some(point), Some(comma)] if point != comma && text.contains('.') => {
                (POINT, point, comma)
            }
            [Some(point), Some(comma)] if point != comma => (COMMA, comma, point),
            [Some(value), _] | [_, Some(value)] => return Ok(value),
            _ if text.is_empty() => return Err("give a number".into()),
            _ => return Err("give a finite number in digits 0-9".into()),
        };
        match (self.decimal[mark], self.thousands[mark]) {
            (true, false) => Ok(small),
            (false, true) => Ok(large),
            (false, false) if mark == POINT && !self.semicolons && !self.decimal[COMMA] => {
                Ok(small)
            }
            _ => Err(format!(
                "the mark may be decimal or stand between thousands, so write {text}0 or {large}"
            )),
        }
    }
}

pub(super) fn is_number(text: &str) -> bool {
    readings(text) != [None, None]
}

/// The value of `text` if the decimal mark is a point, and if it is a comma.
fn readings(text: &str) -> [Option<f64>; 2] {
    // Most cells are whole numbers, which both notations write alike.
    if let Ok(whole) = text.parse::<u32>() {
        return [Some(whole.into()); 2];
    }
    [POINT, COMMA].map(|mark| reading(text, MARKS[mark]).filter(|value| value.is_finite()))
}

fn reading(text: &str, decimal: char) -> Option<f64> {
    let groups_digits = |c: char| c != decimal && (".,'’".contains(c) || c.is_whitespace());
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    if !whole.contains(groups_digits) {
        return if decimal == '.' { text.parse() } else { text.replace(',', ".").parse() }.ok();
    }
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = whole.trim_start_matches(['+', '-']).split(groups_digits);
    let first = groups.next()?;
    let in_threes = (1..=3).contains(&first.len())
        && digits(first)
        && !first.starts_with('0')
        && groups.all(|group| group.len() == 3 && digits(group));
    in_threes.then(|| format!("{}.{fraction}", whole.replace(groups_digits, "")).parse().ok())?
}
