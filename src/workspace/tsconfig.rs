//! What TypeScript's configuration reaches: `extends`, `references` and `paths`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::{Manifest, Unreadable};
use crate::model::text;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tsconfig {
    extends: Value,
    references: Option<Vec<Reference>>,
    compiler_options: CompilerOptions,
}

#[derive(Deserialize)]
struct Reference {
    path: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CompilerOptions {
    base_url: Option<String>,
    paths: Option<BTreeMap<String, Vec<String>>>,
}

#[derive(Default)]
pub struct Reached {
    /// Files and directories. A last part of `*` stands for all in its directory.
    pub paths: Vec<PathBuf>,
    pub packages: Vec<String>,
}

#[derive(Default)]
pub struct Links(HashMap<PathBuf, Tsconfig>);

impl Links {
    pub fn is_config(name: &str) -> bool {
        (name.starts_with("tsconfig") || name.starts_with("jsconfig")) && name.ends_with(".json")
    }

    pub fn follow(&mut self, file: PathBuf, reached: &mut Reached) -> Result<(), Unreadable> {
        let package = file.parent().unwrap_or(&file).to_owned();
        let (mut seen, mut aliases, mut bases) = (BTreeSet::new(), Vec::new(), Vec::new());
        let mut queue = vec![file];
        while let Some(file) = queue.pop() {
            if !seen.insert(file.clone()) {
                continue;
            }
            let dir = file.parent().unwrap_or(&file);
            let config = self.read(&file)?;
            let extended =
                config.extends.as_array().map_or(std::slice::from_ref(&config.extends), Vec::as_slice);
            for target in extended.iter().filter_map(Value::as_str) {
                if target.starts_with(['.', '/']) {
                    let suffix = if target.ends_with(".json") { "" } else { ".json" };
                    queue.push(text::normal(&dir.join(format!("{target}{suffix}"))));
                } else {
                    let parts = if target.starts_with('@') { 2 } else { 1 };
                    reached.packages.push(target.split('/').take(parts).collect::<Vec<_>>().join("/"));
                }
            }
            for reference in config.references.iter().flatten() {
                let target = text::normal(&dir.join(&reference.path));
                let is_file = reference.path.ends_with(".json");
                // Another package's references are its own dependencies.
                if target.starts_with(&package) {
                    queue.push(if is_file { target } else { target.join("tsconfig.json") });
                } else {
                    reached.paths.push(target);
                }
            }
            let CompilerOptions { base_url, paths } = &config.compiler_options;
            bases.extend(base_url.iter().map(|base| dir.join(base)));
            let targets = paths.iter().flat_map(BTreeMap::values).flatten();
            aliases.extend(targets.map(|target| (dir.to_owned(), target.clone())));
        }
        for (dir, target) in aliases {
            let target = target.split_inclusive('*').next().unwrap_or_default();
            let base = bases.first().unwrap_or(&dir);
            reached.paths.push(text::normal(&base.join(target)));
        }
        reached.paths.extend(seen);
        Ok(())
    }

    fn read(&mut self, file: &Path) -> Result<&Tsconfig, Unreadable> {
        if !self.0.contains_key(file) {
            let parse = |text: &str| match plain_json(text) {
                json if json.trim_ascii().is_empty() => Ok(Tsconfig::default()),
                json => Ok(serde_json::from_slice(&json)?),
            };
            let config = Manifest::read(file.to_owned(), parse)?.map(|config| config.value);
            self.0.insert(file.to_owned(), config.unwrap_or_default());
        }
        Ok(&self.0[file])
    }
}

/// `text` with spaces for its comments and trailing commas.
fn plain_json(text: &str) -> Vec<u8> {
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
            json[at..end].fill(b' ');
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
