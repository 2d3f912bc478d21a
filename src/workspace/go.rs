//! go.mod and go.work.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::graph::Roots;
use super::{Manifest, Unreadable};
use crate::formats::lockfile::Malformed;
use crate::model::text;

pub const MANIFEST: &str = "go.mod";
pub const WORKSPACE: &str = "go.work";

/// The directories that a go.mod or a go.work names in `replace` and `use`.
pub fn local_modules(file: PathBuf) -> Result<Option<Vec<PathBuf>>, Unreadable> {
    let file = Manifest::read(file, local_paths)?;
    Ok(file.map(|file| file.iter().map(|span| directory(&file, span)).collect()))
}

/// The text of a go.work that means the same wherever it is put.
pub fn with_absolute_paths(file: &Path) -> Result<String, Unreadable> {
    let Some(file) = Manifest::read(file.to_owned(), local_paths)? else { return Ok(String::new()) };
    let mut text = file.text.clone();
    for span in file.iter().rev() {
        let quoted = serde_json::Value::from(directory(&file, span).to_string_lossy()).to_string();
        text.replace_range(span.clone(), &quoted);
    }
    Ok(text)
}

fn directory<T>(file: &Manifest<T>, span: &Range<usize>) -> PathBuf {
    text::normal(&file.dir().join(file.text[span.clone()].trim_matches(['"', '`'])))
}

fn local_paths(text: &str) -> Result<Vec<Range<usize>>, Malformed> {
    let (mut spans, mut block) = (Vec::new(), None);
    for line in text.lines().map(|line| line.split("//").next().unwrap_or_default().trim()) {
        if let Some(verb) = line.strip_suffix('(') {
            block = Some(verb.trim());
        } else if line == ")" {
            block = None;
        } else {
            let path = match block.map(|verb| (verb, line)).or_else(|| line.split_once([' ', '\t'])) {
                Some(("use", path)) => path.trim(),
                Some(("replace", rule)) => {
                    let target = rule.split_once("=>").map(|(_, target)| target.trim());
                    target
                        .filter(|it| it.trim_start_matches(['"', '`']).starts_with(['.', '/']))
                        .unwrap_or_default()
                }
                _ => "",
            };
            if !path.is_empty() && path != "()" {
                let start = path.as_ptr().addr() - text.as_ptr().addr();
                spans.push(start..start + path.len());
            }
        }
    }
    match block {
        Some(verb) => Err(Malformed::new(text.lines().count(), format!("`{verb} (` is never closed"))),
        None => Ok(spans),
    }
}

/// Finds the local modules that a go.mod depends on.
#[derive(Default)]
pub(super) struct Links(Roots<Vec<PathBuf>>);

impl Links {
    /// Under a go.work, a module may import any other without requiring it.
    pub fn of(&mut self, dir: &Path, top: &Path) -> Result<Vec<PathBuf>, Unreadable> {
        let mut links = local_modules(dir.join(MANIFEST))?.unwrap_or_default();
        let workspaces = self.0.above(dir, top, |at| local_modules(at.join(WORKSPACE)))?;
        links.extend(workspaces.first().into_iter().flat_map(|(_, modules)| modules.iter().cloned()));
        Ok(links)
    }
}
