//! The library's one error type.

use std::sync::Arc;
use std::{fmt, io};

/// What kind of fault an [`Error`] reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read.
    Io,
    /// The input is malformed or contradicts itself.
    Invalid,
    /// The input is well formed, but uses something that safecount does not handle.
    Unsupported,
    /// The inputs are sound on their own, but do not fit each other.
    Mismatch,
    /// An option is out of range, or demands hardware that is not there.
    Settings,
}

/// Bad input. Displays as `file: place: cause`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    file: Option<String>,
    // Shared, since one error may be handed to every part of a graph that depends on its place.
    place: Option<Arc<str>>,
    cause: Arc<str>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// What kind of fault this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    #[doc(hidden)]
    pub fn new(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        Self {
            kind,
            file: None,
            place: None,
            cause: abridged(cause.to_string()),
        }
    }

    #[doc(hidden)]
    pub fn invalid(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, cause)
    }

    #[doc(hidden)]
    pub fn unsupported(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, cause)
    }

    #[doc(hidden)]
    pub fn mismatch(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Mismatch, cause)
    }

    /// A file that could not be read, or whose bytes are unusable.
    #[doc(hidden)]
    pub fn io(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::InvalidData => Self::invalid(error),
            io::ErrorKind::NotFound => Self::new(ErrorKind::Io, "no such file"),
            _ => Self::new(ErrorKind::Io, error),
        }
    }

    /// Blames the options rather than the input.
    #[doc(hidden)]
    pub fn in_settings(self) -> Self {
        Self {
            kind: ErrorKind::Settings,
            ..self
        }
    }

    /// Names the place in the file, in front of any narrower place named already.
    #[doc(hidden)]
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.place = Some(abridged(match self.place {
            Some(inner) => format!("{place}: {inner}"),
            None => place.to_string(),
        }));
        self
    }

    /// Names the file, unless one is named already.
    #[doc(hidden)]
    pub fn in_file(mut self, file: impl fmt::Display) -> Self {
        self.file.get_or_insert_with(|| file.to_string());
        self
    }
}

/// Without the middle of a very long text. Messages quote files, whose words may be of any length.
fn abridged(text: String) -> Arc<str> {
    const KEPT: usize = 1000;
    let head = text.char_indices().nth(KEPT);
    match head.zip(text.char_indices().nth_back(KEPT)) {
        Some(((head, _), (tail, _))) if head < tail => {
            format!("{} ... {}", &text[..head], &text[tail..]).into()
        }
        _ => text.into(),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for part in [self.file.as_deref(), self.place.as_deref()]
            .into_iter()
            .flatten()
        {
            write!(f, "{part}: ")?;
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}
