//! Editing JSON as text, so that all but the edited place stays as it was written, comments too.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Result, Value};

use crate::workspace::plain_json;

/// A path is the keys and indices that lead to a value.
pub struct JsonText(pub String);

impl JsonText {
    pub fn value(&self) -> Result<Value> {
        serde_json::from_str(&self.plain())
    }

    /// Adds `value` at the end of the array at `path`, or with a `key`, of the object there.
    pub fn append(&mut self, path: &[&str], key: Option<&str>, value: &Value) -> Result<()> {
        let plain = self.plain();
        let span = span(&plain, path)?;
        let (close, (opener, kind)) =
            (span.end - 1, if key.is_some() { ('{', "an object") } else { ('[', "a list") });
        if !plain[span.clone()].starts_with(opener) {
            return Err(serde::de::Error::custom(format!("`/{}` is not {kind}", path.join("/"))));
        }
        let (last, end) = (plain[..close].trim_end().len(), self.0[..close].trim_end().len());
        let is_empty = last == span.start + 1;
        let newline = if self.0.contains("\r\n") { "\r\n" } else { "\n" };
        let keyed = self.0.lines().find(|line| line.trim_start().starts_with('"'));
        let step = keyed.map_or("  ", indentation);
        let outer = indentation(self.0[..span.start].rsplit('\n').next().unwrap_or_default());
        let break_line = format!("{newline}{outer}{step}");
        let key = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
        let item = format!("{break_line}{key}{}", pretty(value, step)?.replace('\n', &break_line));
        let ending = if is_empty && !self.0[end..close].contains('\n') {
            [newline, outer].concat()
        } else {
            String::new()
        };
        self.0.insert_str(end, &(item + &ending));
        self.0.insert_str(last, if is_empty { "" } else { "," });
        Ok(())
    }

    pub fn replace(&mut self, path: &[&str], value: &Value) -> Result<()> {
        self.0.replace_range(span(&self.plain(), path)?, &value.to_string());
        Ok(())
    }

    /// Removes the value at `path`, with its key and its comma, unless it holds a comment.
    pub fn remove(&mut self, path: &[&str]) -> Result<bool> {
        let plain = self.plain();
        let value = span(&plain, path)?;
        let before = match plain[..value.start].trim_end().strip_suffix(':') {
            Some(key) => {
                key.trim_end().trim_end_matches('"').rsplit_once('"').map_or(key, |(before, _)| before)
            }
            None => &plain[..value.start],
        };
        if self.0[before.len()..value.end] != plain[before.len()..value.end] {
            return Ok(false);
        }
        let (previous, next) = (before.trim_end().len(), plain.len() - plain[value.end..].trim_start().len());
        // The line break before the value stays if it ends a comment.
        let follows_comment = self.0[previous..before.len()] != plain[previous..before.len()];
        let ends_line = self.0[value.end..].trim_start_matches([',', '\r']).starts_with('\n');
        let start = if follows_comment && !ends_line {
            before.len()
        } else {
            self.0[..before.len()].trim_end().len()
        };
        let (is_first, is_last) = (!plain[..previous].ends_with(','), !plain[next..].starts_with(','));
        if !is_last {
            self.0.remove(next);
        }
        let empties = is_first && is_last && !follows_comment && self.0[value.end..next].trim().is_empty();
        self.0.replace_range(start..if empties { next } else { value.end }, "");
        if is_last && !is_first {
            self.0.remove(previous - 1);
        }
        Ok(true)
    }

    /// The text with spaces for its comments and its byte order mark.
    fn plain(&self) -> String {
        let body = self.0.trim_start_matches('\u{feff}');
        " ".repeat(self.0.len() - body.len()) + &String::from_utf8_lossy(&plain_json(body))
    }
}

fn span(json: &str, path: &[&str]) -> Result<Range<usize>> {
    let mut value: &RawValue = serde_json::from_str(json)?;
    for step in path {
        let inner = match step.parse::<usize>() {
            Ok(index) => serde_json::from_str::<Vec<&RawValue>>(value.get())?.get(index).copied(),
            Err(_) => serde_json::from_str::<BTreeMap<String, &RawValue>>(value.get())?.remove(*step),
        };
        value = inner.ok_or_else(|| serde::de::Error::custom(format!("`{step}` is missing")))?;
    }
    let start = value.get().as_ptr().addr() - json.as_ptr().addr();
    Ok(start..start + value.get().len())
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

fn pretty(value: &Value, step: &str) -> Result<String> {
    let mut text = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(step.as_bytes());
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut text, formatter))?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}
