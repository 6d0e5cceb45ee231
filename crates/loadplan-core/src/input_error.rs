use std::fmt::{self, Display};

/// Makes `Debug` print an error's message, since that is what `unwrap`, and `?` in `main` or in a
/// test, show to the user.
#[doc(hidden)]
#[macro_export]
macro_rules! debug_as_message {
    ($error:ty) => {
        impl std::fmt::Debug for $error {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

/// A value that cannot be used: which field of what, the value, and what to give instead.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
pub struct InputError(Box<Details>);

debug_as_message!(InputError);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    subject: Option<String>,
    field: String,
    value: String,
    remedy: String,
}

impl InputError {
    /// An error that reads "`field` is `value`; `remedy`".
    pub fn new(field: impl Into<String>, value: impl Display, remedy: impl Into<String>) -> Self {
        Self(Box::new(Details {
            subject: None,
            field: field.into(),
            value: value.to_string(),
            remedy: remedy.into(),
        }))
    }

    /// Names what the field belongs to, such as "worker 3".
    #[must_use]
    pub fn about(mut self, subject: impl Display) -> Self {
        self.0.subject = Some(subject.to_string());
        self
    }

    /// What the field belongs to, if it is not a plain argument.
    pub fn subject(&self) -> Option<&str> {
        self.0.subject.as_deref()
    }

    /// The name of the field or argument.
    pub fn field(&self) -> &str {
        &self.0.field
    }

    /// The refused value, as text.
    pub fn value(&self) -> &str {
        &self.0.value
    }

    /// What would be accepted.
    pub fn remedy(&self) -> &str {
        &self.0.remedy
    }
}

impl Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(subject) = self.subject() {
            write!(f, "{subject}: ")?;
        }
        write!(f, "`{}` is {}; {}", self.field(), self.value(), self.remedy())
    }
}
