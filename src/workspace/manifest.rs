//! Reading one manifest, with errors and lines that point into it.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::io::ErrorKind;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use toml::de::DeTable;

use crate::formats::lockfile::Malformed;
use crate::formats::yaml::{self, Node};
use crate::model::{Error, Finding, text};
use crate::sys::fs::read_text;

/// For manifests and lockfiles alike. The largest in real use are under 10 MiB.
const MAX_BYTES: u64 = 64 << 20;

/// Why a manifest or a lockfile could not be read.
#[derive(Debug, Clone)]
pub struct Unreadable {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub cause: String,
}

impl Unreadable {
    pub fn new(file: &Path, cause: impl Display) -> Self {
        Self { file: file.to_owned(), line: None, cause: cause.to_string() }
    }

    /// As a finding of `rule`, whose file is relative to `root`.
    pub fn finding(&self, rule: &str, root: &Path) -> Finding {
        let name = self.file.file_name().unwrap_or_default().display();
        Finding::error(rule, format!("cannot read {name}: {}", self.cause))
            .file(text::relative(root, &self.file))
            .line(self.line)
    }
}

impl From<Unreadable> for Error {
    fn from(Unreadable { file, line, cause }: Unreadable) -> Self {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        Self::new(format!("cannot read {}{line}: {cause}", file.display()))
    }
}

/// A file and what it says, which it dereferences to.
pub struct Manifest<T> {
    pub file: PathBuf,
    pub text: String,
    pub value: T,
}

impl<T> Manifest<T> {
    /// `None` if there is no such file.
    pub fn read(
        file: PathBuf,
        parse: impl FnOnce(&str) -> Result<T, Malformed>,
    ) -> Result<Option<Self>, Unreadable> {
        let text = match read_text(&file, MAX_BYTES) {
            Ok(text) => text,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            Err(error) => return Err(Unreadable::new(&file, error)),
        };
        match parse(&text) {
            Ok(value) => Ok(Some(Self { file, text, value })),
            Err(Malformed { line, cause }) => Err(Unreadable { file, line, cause }),
        }
    }

    pub fn dir(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    /// The line of the value that `keys` lead to in a JSON or TOML file, or of as much of the way as exists.
    pub fn line(&self, keys: &[&str]) -> usize {
        let is_toml = self.file.extension().is_some_and(|extension| extension == "toml");
        let offset = if is_toml { toml_offset(&self.text, keys) } else { json_offset(&self.text, keys) };
        text::line_at(&self.text, offset)
    }
}

impl<T: DeserializeOwned> Manifest<T> {
    pub fn json(file: PathBuf) -> Result<Option<Self>, Unreadable> {
        Self::read(file, |text| Ok(serde_json::from_str(text)?))
    }

    /// JSON that may have comments and trailing commas, or be empty.
    pub fn jsonc(file: PathBuf) -> Result<Option<Self>, Unreadable> {
        Self::read(file, |text| match plain_json(text) {
            json if json.trim_ascii().is_empty() => Ok(serde_json::from_str("{}")?),
            json => Ok(serde_json::from_slice(&json)?),
        })
    }

    pub fn toml(file: PathBuf) -> Result<Option<Self>, Unreadable> {
        Self::read(file, |text| toml::from_str(text).map_err(|error| Malformed::toml(text, &error)))
    }
}

impl Manifest<Node> {
    pub fn yaml(file: PathBuf) -> Result<Option<Self>, Unreadable> {
        Self::read(file, |text| Ok(yaml::parse(text)?))
    }
}

impl<T> Deref for Manifest<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> fmt::Debug for Manifest<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Manifest").field(&self.file).finish()
    }
}

fn json_offset(text: &str, keys: &[&str]) -> usize {
    let reached = keys.iter().try_fold(text, |value, key| {
        let members = serde_json::from_str::<HashMap<String, &RawValue>>(value).unwrap_or_default();
        members.get(*key).map(|member| member.get()).ok_or(value)
    });
    reached.unwrap_or_else(|nearest| nearest).as_ptr().addr() - text.as_ptr().addr()
}

fn toml_offset(text: &str, keys: &[&str]) -> usize {
    let (Ok(document), [first, rest @ ..]) = (DeTable::parse(text), keys) else { return 0 };
    let Some(value) = document.get_ref().get(*first) else { return 0 };
    let reached = rest.iter().try_fold(value, |value, key| value.get_ref().get(*key).ok_or(value));
    reached.unwrap_or_else(|nearest| nearest).span().start
}

/// `text` with spaces for its comments and trailing commas.
pub fn plain_json(text: &str) -> Vec<u8> {
    let mut json = text.as_bytes().to_vec();
    let (mut at, mut comma) = (0, None);
    while let Some(&byte) = json.get(at) {
        let closer = match (byte, json.get(at + 1)) {
            (b'/', Some(b'/')) => Some("\n"),
            (b'/', Some(b'*')) => Some("*/"),
            _ => None,
        };
        if let Some(closer) = closer {
            let end = text[at + 2..].find(closer).map_or(text.len(), |length| at + 2 + length + closer.len());
            json[at..end].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
            at = end;
            continue;
        }
        match (byte, comma) {
            (b'"', _) => {
                at += 1;
                while json.get(at).is_some_and(|byte| *byte != b'"') {
                    at += if json[at] == b'\\' { 2 } else { 1 };
                }
            }
            (b'}' | b']', Some(comma)) => json[comma] = b' ',
            _ => {}
        }
        if !byte.is_ascii_whitespace() {
            comma = (byte == b',').then_some(at);
        }
        at += 1;
    }
    json
}
