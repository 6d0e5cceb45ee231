//! The one error of all readers.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

/// Why a file could not be read. It prints the place, the value and what to change.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error(Box<Details>);

loadplan_core::debug_as_message!(Error);

/// The cause of an [`Error`], for a program to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file could not be opened or read.
    Io(io::ErrorKind),
    /// The input is past a stated limit.
    TooLarge,
    /// The input is not text, or is not laid out as the reader needs.
    Format,
    /// A value is missing, ambiguous, out of range or at odds with another.
    Value,
    /// An option of the reader is invalid, or is needed and missing.
    Options,
    /// The input is sound, but no answer meets the deadline.
    Infeasible,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    path: Option<PathBuf>,
    line: Option<usize>,
    subject: Option<String>,
    column: Option<String>,
}

impl Error {
    /// What sort of fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file, unless the input was a string.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.line
    }

    /// The name of the table's column at fault, as [`Columns`](crate::Columns) takes it.
    pub fn column(&self) -> Option<&str> {
        self.0.column.as_deref()
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details {
            kind,
            message,
            path: None,
            line: None,
            subject: None,
            column: None,
        }))
    }

    pub(crate) fn in_file(mut self, path: &Path) -> Self {
        self.0.path = Some(path.into());
        self
    }

    pub(crate) fn on_line(mut self, line: usize) -> Self {
        self.0.line = Some(line);
        self
    }

    pub(crate) fn in_column(mut self, name: &str) -> Self {
        self.0.column = Some(name.into());
        self
    }

    pub(crate) fn about(mut self, subject: String) -> Self {
        self.0.subject = Some(subject);
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path().map(|path| path.display().to_string());
        let line = self.line().map(|line| format!("line {line}"));
        let place: Vec<_> = [path, line, self.0.subject.clone()].into_iter().flatten().collect();
        if !place.is_empty() {
            write!(f, "{}: ", place.join(", "))?;
        }
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

pub(crate) fn malformed(message: impl Display) -> Error {
    Error::new(ErrorKind::Format, message)
}

pub(crate) fn invalid(message: impl Display) -> Error {
    Error::new(ErrorKind::Value, message)
}

pub(crate) fn bad_option(message: impl Display) -> Error {
    Error::new(ErrorKind::Options, message)
}

pub(crate) fn too_large(message: impl Display) -> Error {
    Error::new(ErrorKind::TooLarge, message)
}

pub(crate) fn io_error(error: io::Error) -> Error {
    Error::new(ErrorKind::Io(error.kind()), error)
}

/// Refuses a `subject`, such as "the graph", that has more than `most` of some `things`.
pub(crate) fn check_limit(
    subject: &str,
    count: usize,
    most: usize,
    things: &str,
) -> Result<(), Error> {
    if count > most {
        return Err(too_large(format!("{subject} is past the limit of {most} {things}")));
    }
    Ok(())
}

/// Users' text as a message shows it: short, and on one line.
pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 80;
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = characters.by_ref().take(LONGEST).collect();
    if characters.next().is_some() { start + "…" } else { start }
}
