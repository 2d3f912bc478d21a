//! The text of a TOML file, kept so that an error can point into it.

use std::ops::Range;

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::model::{Error, Excerpt, Result, text};

#[derive(Debug, Clone, Default)]
pub struct Source {
    /// How messages name the file.
    pub name: String,
    pub text: String,
}

/// One step of the way to a value.
#[derive(Debug, Clone, Copy)]
pub enum Key<'a> {
    Name(&'a str),
    Index(usize),
}

impl Source {
    /// The whole file as a `T`.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        self.typed(self.document()?)
    }

    /// Points `error` at the value that `path` leads to, or at as much of the way as exists.
    pub fn at(&self, path: &[Key<'_>], error: Error) -> Error {
        self.pointing(self.span(path), error)
    }

    /// The line of the value that `path` leads to.
    pub fn line(&self, path: &[Key<'_>]) -> usize {
        text::line_at(&self.text, self.span(path).start)
    }

    pub(super) fn document(&self) -> Result<Spanned<DeValue<'_>>> {
        let table = DeTable::parse(&self.text).map_err(|error| self.explain(&error))?;
        Ok(Spanned::new(table.span(), DeValue::Table(table.into_inner())))
    }

    pub(super) fn typed<T: DeserializeOwned>(&self, value: Spanned<DeValue<'_>>) -> Result<T> {
        T::deserialize(ValueDeserializer::from(value)).map_err(|error| self.explain(&error))
    }

    fn span(&self, path: &[Key<'_>]) -> Range<usize> {
        let Ok(document) = self.document() else { return 0..0 };
        let reached = path.iter().try_fold(&document, |value, key| match *key {
            Key::Name(name) => value.get_ref().get(name).ok_or(value),
            Key::Index(index) => value.get_ref().get(index).ok_or(value),
        });
        reached.unwrap_or_else(|nearest| nearest).span()
    }

    fn pointing(&self, span: Range<usize>, error: Error) -> Error {
        let excerpt = Excerpt { path: self.name.clone(), source: self.text.clone(), span };
        Error { excerpt: Some(Box::new(excerpt)), ..error }
    }

    /// Turns serde's "unknown field `a`, expected one of `b`, `c`" into a suggestion.
    fn explain(&self, error: &toml::de::Error) -> Error {
        let message = error.message();
        let mut quoted = message.split('`').skip(1).step_by(2);
        let explained = match (message.split(" `").next(), quoted.next()) {
            (Some("unknown field"), Some(key)) => {
                Error::new(format!("unknown key `{key}`")).suggest(key, quoted)
            }
            (Some("unknown variant"), Some(value)) => {
                Error::new(format!("unknown name `{value}`")).suggest(value, quoted)
            }
            (Some("missing field"), Some(key)) => Error::new(format!("the key `{key}` is missing"))
                .help(format!("add `{key} = …` to this table")),
            _ => wrong_type(message).unwrap_or_else(|| Error::new(message)),
        };
        self.pointing(error.span().unwrap_or_default(), explained)
    }
}

/// Says serde's "invalid type: map, expected a sequence" in the words of TOML.
fn wrong_type(message: &str) -> Option<Error> {
    let (found, wanted) = message.strip_prefix("invalid ")?.split_once(": ")?.1.rsplit_once(", expected ")?;
    let found = match found {
        "map" => "a table",
        "sequence" => "a list",
        found => found,
    };
    let (wanted, help) = match wanted {
        "a sequence" if found == "a table" => {
            ("a list", Some("a table that repeats has double brackets, as in [[stage]]"))
        }
        "a sequence" => ("a list", None),
        "a map" => ("a table", None),
        "a nonzero usize" => ("a whole number above zero", None),
        "a boolean" => ("true or false, with no quotes", None),
        "a string" if !found.starts_with("a ") => {
            (wanted, Some("put it in quotes; a duration needs its unit too, as in \"90s\""))
        }
        _ if wanted.starts_with("struct ") => ("a table", None),
        _ => (wanted, None),
    };
    Some(Error { help: help.map(str::to_owned), ..Error::new(format!("expected {wanted}, found {found}")) })
}
