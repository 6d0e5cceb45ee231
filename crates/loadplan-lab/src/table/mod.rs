//! A table as plain text, Markdown or LaTeX.

mod escape;

use std::fmt::{self, Display};

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

pub(crate) use escape::{one_line, shortened};

/// Rows of figures, with notes that say how to read them. It prints as aligned text.
///
/// In every form, a name stays text whatever signs it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    header: Vec<String>,
    /// The first columns hold names, and are aligned left. The others are aligned right.
    name_columns: usize,
    pub(crate) rows: Vec<Vec<String>>,
    /// The first note starts with a word of ours, so that Markdown cannot take it for a list.
    pub(crate) notes: Vec<String>,
}

impl Table {
    pub(crate) fn new(header: Vec<String>, name_columns: usize) -> Self {
        Self { header, name_columns, rows: Vec::new(), notes: Vec::new() }
    }

    /// The table in GitHub's Markdown, and its notes as a paragraph.
    pub fn to_markdown(&self) -> String {
        let line = |cells: &Vec<String>| {
            format!("| {} |\n", cells.iter().map(|cell| escape::markdown(cell)).format(" | "))
        };
        let (header, alignments) = (line(&self.header), self.alignments(" :-- |", " --: |"));
        let rows: String = self.rows.iter().map(line).collect();
        format!("{header}|{alignments}\n{rows}\n{}\n", escape::markdown(&self.notes.join(" ")))
    }

    /// A `tabular` and its notes, to `\input` within a `table`. Names in the Latin alphabet need no
    /// package, and nor do the Greek letters of mathematics. Other characters need an engine and a font that have them.
    pub fn to_latex(&self) -> String {
        let line = |cells: &Vec<String>| {
            format!("{} \\\\\n", cells.iter().map(|cell| escape::latex(cell)).format(" & "))
        };
        let (header, alignments) = (line(&self.header), self.alignments("l", "r"));
        let rows: String = self.rows.iter().map(line).collect();
        let notes = self.notes.iter().map(|note| escape::latex(note)).join("\n");
        format!(
            "{{\\setlength{{\\tabcolsep}}{{4pt}}%\n\\begin{{tabular}}{{@{{}}{alignments}@{{}}}}\n\
            \\hline\n{header}\\hline\n{rows}\\hline\n\
            \\end{{tabular}}}}\n\\par\\smallskip\n{{\\footnotesize {notes}\\par}}\n"
        )
    }

    fn alignments(&self, left: &str, right: &str) -> String {
        left.repeat(self.name_columns) + &right.repeat(self.header.len() - self.name_columns)
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |row: &Vec<String>| Vec::from_iter(row.iter().map(|c| one_line(&shortened(c))));
        let rows = [&self.header].into_iter().chain(&self.rows).map(plain).collect_vec();
        let widths = (0..self.header.len())
            .map(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0))
            .collect_vec();
        for row in &rows {
            let padded = row.iter().enumerate().map(|(column, cell)| {
                let padding = " ".repeat(widths[column] - cell.width());
                if column < self.name_columns { cell.clone() + &padding } else { padding + cell }
            });
            writeln!(f, "{}", padded.format("  "))?;
        }
        write!(f, "{}", self.notes.iter().map(|note| one_line(note)).format("\n"))
    }
}
