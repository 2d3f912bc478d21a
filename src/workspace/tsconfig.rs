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
            let config = Manifest::jsonc(file.to_owned())?.map(|config| config.value);
            self.0.insert(file.to_owned(), config.unwrap_or_default());
        }
        Ok(&self.0[file])
    }
}
