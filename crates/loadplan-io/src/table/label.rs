//! Column names, compared without regard to case, spacing or punctuation.

/// A column's name. Names given to its methods are in lower case, with their words run together.
pub(crate) struct Label {
    /// Letters and digits, with "per" for `/`. Case is kept, since it tells MB from Mb.
    letters: String,
    words: Vec<String>,
}

impl Label {
    pub fn new(name: &str) -> Self {
        let name = name.replace('/', " per ").replace(['µ', 'μ'], "u").replace('%', " percent ");
        let words = || name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        Self { letters: words().collect(), words: words().map(str::to_lowercase).collect() }
    }

    pub fn is(&self, name: &str) -> bool {
        self.letters.eq_ignore_ascii_case(name)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        !self.letters.is_empty() && self.letters.to_lowercase() == other.letters.to_lowercase()
    }

    /// What follows `name`, if the label starts with it: "ms" for "Latency in ms".
    pub fn unit_after(&self, name: &str) -> Option<&str> {
        let (start, unit) = self.letters.split_at_checked(name.len())?;
        let unit =
            ["in", "In", "IN"].iter().find_map(|word| unit.strip_prefix(word)).unwrap_or(unit);
        start.eq_ignore_ascii_case(name).then_some(unit)
    }

    /// In lower case.
    #[cfg(feature = "dvfs")]
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// With regard to case, for a unit that is run into the name.
    #[cfg(feature = "dvfs")]
    pub fn ends_with(&self, unit: &str) -> bool {
        self.letters.ends_with(unit)
    }

    pub fn has_word(&self, name: &str) -> bool {
        self.words.iter().any(|word| word == name)
    }

    /// Whether the whole label is `name`, or a slip of the finger away from it.
    pub fn resembles(&self, name: &str) -> bool {
        is_close(&self.letters.to_lowercase(), name)
    }

    /// Whether a part of the label is `name`, or a slip of the finger away from it.
    pub fn mentions(&self, name: &str) -> bool {
        let mut phrases = (1..=3).flat_map(|length| self.words.windows(length));
        phrases.any(|words| is_close(&words.concat(), name))
            || (name.len() > 6 && self.letters.to_lowercase().contains(name))
    }
}

fn is_close(written: &str, name: &str) -> bool {
    // Short words and other initials make other words: `mount` and `costs` are no slips.
    let slips = match name.len() {
        0..5 => 0,
        5..10 => usize::from(name.len() > 6 || written.chars().next() == name.chars().next()),
        _ => 2,
    };
    written.len().abs_diff(name.len()) <= slips && strsim::osa_distance(written, name) <= slips
}
