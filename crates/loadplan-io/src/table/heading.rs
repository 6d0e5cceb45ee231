//! A column's name, as words and a unit. Letter case, spacing and punctuation count only in the unit.

use std::ops::Range;

use super::unit::{self, Unit};

/// As in `M|B per sec`, where a change of case splits a word.
const MOST_WORDS_IN_UNIT: usize = 5;

/// Units that are also common words, and so count only at the end of a name.
const ALSO_WORDS: &str = "us ns min second unit units record item row be";

#[derive(Clone, Default)]
pub(crate) struct Heading {
    pub text: String,
    /// Letters and digits, with "per" for `/`, and without the currency.
    pub letters: String,
    pub currency: Option<char>,
    /// What the column measures, whether or not the rest of its name is understood.
    pub unit: Option<Unit>,
    /// Whether it has brackets around something that is no known unit.
    pub has_unknown_brackets: bool,
    words: Vec<Word>,
    /// How many words stand before the unit or the brackets.
    stem_words: usize,
}

#[derive(Clone)]
struct Word {
    lower: String,
    in_text: usize,
    in_letters: usize,
}

impl Heading {
    pub fn new(text: &str) -> Self {
        let (mut letters, mut words, mut currency) = (String::new(), Vec::new(), None);
        let mut pieces = split(text);
        // `hourly price` is `price per hour`.
        if let Some(at) = pieces.iter().position(|(_, piece)| period_of(piece).is_some()) {
            let period = period_of(&pieces.remove(at).1).unwrap_or_default();
            pieces.extend(["per", period].map(|word| (text.len(), word.into())));
        }
        for (in_text, piece) in pieces {
            if let Some(sign) = unit::currency(&piece) {
                currency = Some(sign);
                continue;
            }
            words.push(Word { lower: piece.to_lowercase(), in_text, in_letters: letters.len() });
            letters += &piece;
        }
        let stem_words = words.len();
        let mut heading =
            Self { text: text.into(), letters, currency, words, stem_words, ..Self::default() };
        heading.find_unit();
        heading
    }

    /// Looks in the last brackets, then at the end of the name, and then at each word.
    fn find_unit(&mut self) {
        let (count, brackets) = (self.words.len(), self.words_in_brackets());
        if !brackets.is_empty() {
            (self.unit, self.stem_words) = (self.unit_in(brackets.clone()), brackets.start);
            self.has_unknown_brackets = self.unit.is_none();
            if self.unit.is_some() {
                return;
            }
        }
        // The `s` of `(10 s)` is not the whole unit, but `(frames/s)` is a rate.
        let may_start =
            |&start: &usize| !brackets.contains(&start) || self.words[start].lower == "per";
        let mut starts = (count.saturating_sub(MOST_WORDS_IN_UNIT)..count).filter(may_start);
        if let Some((start, unit)) = starts.find_map(|at| Some((at, self.unit_in(at..count)?))) {
            (self.unit, self.stem_words) = (Some(unit), self.stem_words.min(start));
            return;
        }
        // A unit inside a name, as in `seconds to boot`, shows the quantity but may not be the scale.
        let is_distinct = |word: &str| word.len() > 1 && !lists(ALSO_WORDS, word);
        let mut inner = (0..count).filter(|&at| is_distinct(&self.words[at].lower));
        let unit = Unit::parse("", self.currency)
            .or_else(|| inner.find_map(|at| self.unit_in(at..at + 1)));
        let is_ratio = self.currency.is_none() && self.has_word("per") && self.stem_words < count;
        self.unit = unit.filter(|_| !is_ratio).map(|unit| Unit { scale: None, ..unit });
    }

    /// Takes all its words for the name.
    pub fn forget_unit(&mut self) {
        (self.unit, self.has_unknown_brackets, self.stem_words) = (None, false, self.words.len());
    }

    fn words_in_brackets(&self) -> Range<usize> {
        let Some(open) = self.text.rfind(['(', '[', '（']) else { return 0..0 };
        let length = self.text[open..].find([')', ']', '）']).unwrap_or(self.text.len() - open);
        let words_before = |offset| self.words.partition_point(|word| word.in_text < offset);
        words_before(open)..words_before(open + length)
    }

    /// `None` below the line of a ratio: `score per watt` is no power.
    fn unit_in(&self, words: Range<usize>) -> Option<Unit> {
        let is_divisor = self.words[..words.start].last().is_some_and(|word| word.lower == "per");
        let letters = &self.letters[self.offset(words.start)..self.offset(words.end)];
        Unit::parse(letters, self.currency).filter(|_| !is_divisor)
    }

    fn offset(&self, word: usize) -> usize {
        self.words.get(word).map_or(self.letters.len(), |word| word.in_letters)
    }

    /// The name before its unit, as written, less the words among `fillers` at either end.
    pub fn written_stem(&self, fillers: &str) -> &str {
        let is_kept = |at: &usize| !lists(fillers, &self.words[*at].lower);
        let mut kept = (0..self.stem_words).filter(is_kept);
        let Some(first) = kept.next() else { return "" };
        let end = self
            .words
            .get(kept.next_back().unwrap_or(first) + 1)
            .map_or(self.text.len(), |word| word.in_text);
        self.text[self.words[first].in_text..end]
            .trim_end_matches([' ', '_', '-', ',', '(', '[', '（'])
    }

    /// The name before its unit, in lower case and run together.
    pub fn stem(&self) -> String {
        self.letters[..self.offset(self.stem_words)].to_lowercase()
    }

    /// In lower case.
    fn words(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(|word| word.lower.as_str())
    }

    /// Whether the whole name, run together, is one of `names`, which stand between spaces.
    pub fn is(&self, names: &str) -> bool {
        lists(names, &self.letters)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        !self.letters.is_empty() && self.letters.to_lowercase() == other.letters.to_lowercase()
    }

    /// Whether one of its words is among `words`, apart from a number as in `idle0`.
    pub fn has_word(&self, words: &str) -> bool {
        self.words().any(|word| lists(words, word.trim_end_matches(char::is_numeric)))
    }

    /// The name that is left when the words among `words` are taken out.
    pub fn without(&self, words: &str) -> Self {
        let kept = (0..self.words.len()).filter(|&at| !lists(words, &self.words[at].lower));
        let kept = kept.map(|at| &self.letters[self.offset(at)..self.offset(at + 1)]);
        Self::new(&(String::from_iter(self.currency) + &Vec::from_iter(kept).join(" ")))
    }

    /// Whether a part of the name is one of `words`, or a long one of them with a slip of the finger.
    pub fn mentions(&self, words: &str) -> bool {
        let lower = self.letters.to_lowercase();
        self.has_word(words)
            || words.split(' ').any(|word| {
                (word.len() > 4 && lower.contains(word))
                    || (word.len() > 5
                        && self.words().chain([&*lower]).any(|written| is_close(written, word)))
            })
    }
}

/// The names of columns that are only for people.
pub(crate) const REMARKS: &str = "note notes comment comments remark remarks description";

/// Whether `word` is in `list`, whose words stand between spaces.
pub(crate) fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether `written` is `name`, or a slip of the finger away from it.
pub(super) fn is_close(written: &str, name: &str) -> bool {
    // In short words, or with another initial, one letter makes another word: `mount` is no slip.
    let slips = match name.len() {
        0..5 => 0,
        5..10 => usize::from(name.len() > 6 || written.chars().next() == name.chars().next()),
        _ => 2,
    };
    written.len().abs_diff(name.len()) <= slips && strsim::osa_distance(written, name) <= slips
}

fn period_of(adverb: &str) -> Option<&'static str> {
    let periods = [("hourly", "h"), ("daily", "day"), ("monthly", "month"), ("yearly", "year")];
    periods.iter().find_map(|(word, period)| word.eq_ignore_ascii_case(adverb).then_some(*period))
}

/// The words and currency signs of `text`, each with its offset. `priceUSDPerHour` is four words, and `GPUs` one.
fn split(text: &str) -> Vec<(usize, String)> {
    let (mut pieces, mut previous) = (Vec::<(usize, String)>::new(), ' ');
    for (at, letter) in text.char_indices() {
        let letter = if matches!(letter, 'µ' | 'μ') { 'u' } else { letter };
        let begins_word =
            || text[at..].chars().skip(1).take(2).filter(|c| c.is_lowercase()).count() == 2;
        let is_new_word = letter.is_uppercase()
            && (previous.is_lowercase() || (previous.is_uppercase() && begins_word()));
        let goes_on = previous.is_alphanumeric() && !is_new_word;
        match (letter, pieces.last_mut()) {
            ('/', _) => pieces.push((at, "per".into())),
            ('%', _) => pieces.push((at, "percent".into())),
            (_, Some((_, word))) if goes_on && letter.is_alphanumeric() => word.push(letter),
            _ if letter.is_alphanumeric() || "$€£¥￥₹".contains(letter) => {
                pieces.push((at, letter.into()));
            }
            _ => {}
        }
        previous = letter;
    }
    pieces
}
