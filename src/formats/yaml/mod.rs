//! YAML with places and anchors, within limits.

mod parse;

use std::fmt;
use std::sync::Arc;

pub use parse::{documents, parse};

/// Why a text cannot be read, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    /// Counted from 1.
    pub line: usize,
    pub message: String,
}

impl Error {
    pub fn new(line: usize, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

/// A value with its aliases resolved. Clones share what they hold.
#[derive(Debug, Clone)]
pub struct Node {
    /// Where the value is written, counted from 1. For a block scalar, where its text starts.
    pub line: usize,
    /// The line of the alias that brought this node, or one around it, to its place.
    pub alias: Option<usize>,
    pub value: Value,
}

#[derive(Debug, Clone)]
pub enum Value {
    Scalar(Scalar),
    Sequence(Arc<[Node]>),
    /// In the file's order. No two keys have the same text, and `<<` is a key like any other.
    Mapping(Arc<[(Node, Node)]>),
}

#[derive(Debug, Clone)]
pub struct Scalar {
    text: Arc<str>,
    style: Style,
    comment: Option<Arc<str>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Style {
    Plain,
    Quoted,
    Literal,
    Folded,
}

impl Node {
    /// A scalar's text, whatever its type: `1.10` stays "1.10". Null has none.
    pub fn as_str(&self) -> Option<&str> {
        self.scalar().filter(|_| !self.is_null()).map(|scalar| &*scalar.text)
    }

    /// As [`Self::as_str`], but empty where that has nothing.
    pub fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    pub fn is_null(&self) -> bool {
        matches!(self.plain(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    /// By YAML 1.2, in which `on`, `yes` and `"true"` are strings.
    pub fn as_bool(&self) -> Option<bool> {
        match self.plain()? {
            "true" | "True" | "TRUE" => Some(true),
            "false" | "False" | "FALSE" => Some(false),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        self.plain()?.parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// A scalar's text, if it is neither quoted nor a block.
    pub fn plain(&self) -> Option<&str> {
        self.scalar().filter(|scalar| scalar.style == Style::Plain).map(|scalar| &*scalar.text)
    }

    /// The comment that follows a scalar on its last line, trimmed and without its `#`.
    pub fn comment(&self) -> Option<&str> {
        self.scalar()?.comment.as_deref()
    }

    /// Where the line `index` of a scalar's text, counted from 0, is in the file. Only a `|` block
    /// keeps the file's lines, so any other scalar answers with its start.
    pub fn line_of(&self, index: usize) -> usize {
        self.line + self.scalar().filter(|scalar| scalar.style == Style::Literal).map_or(0, |_| index)
    }

    pub fn is_sequence(&self) -> bool {
        matches!(self.value, Value::Sequence(_))
    }

    pub fn is_mapping(&self) -> bool {
        matches!(self.value, Value::Mapping(_))
    }

    /// A sequence's items. Anything else has none.
    pub fn items(&self) -> &[Node] {
        if let Value::Sequence(items) = &self.value { items } else { &[] }
    }

    /// A sequence's items, or a lone value as the only one.
    pub fn one_or_many(&self) -> &[Node] {
        if self.is_sequence() || self.is_null() { self.items() } else { std::slice::from_ref(self) }
    }

    /// A mapping's keys and values. Anything else has none.
    pub fn entries(&self) -> &[(Node, Node)] {
        if let Value::Mapping(entries) = &self.value { entries } else { &[] }
    }

    /// The value of `key`, unless it is null. This is a search: to look up many keys of a large
    /// mapping, index its [`Self::entries`].
    pub fn get(&self, key: &str) -> Option<&Node> {
        let entry = self.entries().iter().find(|(name, _)| name.as_str() == Some(key));
        entry.map(|(_, value)| value).filter(|value| !value.is_null())
    }

    /// The value that `keys` lead to through nested mappings.
    pub fn at(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    /// This node and every value below it, in the file's order.
    pub fn descendants(&self) -> impl Iterator<Item = &Node> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.items().iter().rev());
            pending.extend(node.entries().iter().rev().map(|(_, value)| value));
            Some(node)
        })
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(self.line, message)
    }

    fn scalar(&self) -> Option<&Scalar> {
        if let Value::Scalar(scalar) = &self.value { Some(scalar) } else { None }
    }
}
