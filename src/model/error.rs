//! What stops gate from reaching a verdict. A failed task is an outcome, not an error.

use std::fmt::{self, Display};
use std::ops::Range;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What failed, where, and what to do about it.
#[derive(Debug, Clone)]
pub struct Error {
    pub message: String,
    pub help: Option<String>,
    pub excerpt: Option<Box<Excerpt>>,
}

/// A place in a file, with the text needed to show it.
#[derive(Debug, Clone)]
pub struct Excerpt {
    pub path: String,
    pub source: String,
    pub span: Range<usize>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, excerpt: None }
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Adds "did you mean" if one of `known` is close to `typed`, and otherwise lists them.
    #[must_use]
    pub fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        const LISTED: usize = 24;
        let known: Vec<_> = known.into_iter().collect();
        match super::text::closest(typed, known.iter().copied()) {
            Some(near) => self.help(format!("did you mean `{near}`?")),
            None if known.is_empty() || known.len() > LISTED => self,
            None => self.help(format!("use one of: {}", known.join(", "))),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Excerpt { path, source, span }) = self.excerpt.as_deref() {
            write!(f, "{path}:{}: ", super::text::line_at(source, span.start))?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Says what was being attempted when a lower layer failed.
pub trait Context<T> {
    fn context<S: Display>(self, attempt: impl FnOnce() -> S) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn context<S: Display>(self, attempt: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|cause| Error::new(format!("{}: {cause}", attempt())))
    }
}
