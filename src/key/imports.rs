//! The siblings that a package imports without declaring them. That works, since a workspace installs every
//! package for all, so they belong to its key.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Keyer;
use super::inputs::{Scope, prefix};
use crate::config::Stage;
use crate::content::{File, as_path, starting_with};
use crate::model::{Result, text};
use crate::packages::Packages;
use crate::store::Record;
use crate::sys::fs::{lossy_text, open};
use crate::sys::stamp::Stamper;

static JAVASCRIPT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:from|import|require)[ (]*["']([^"'\n]+)["']"#));
static PYTHON: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[ \t]*(?:from|import) +([0-9A-Z_a-z]+)"));

/// What the files of one package import from outside it. It is stored under the digest of those files.
#[derive(Default, Serialize, Deserialize)]
pub struct Imports {
    names: BTreeSet<String>,
    /// From the top of the worktree.
    paths: BTreeSet<PathBuf>,
}

impl Record for Imports {}

impl<'a> Keyer<'a> {
    /// The scope of the task of `stage` in `dir`, with the siblings that its packages import.
    pub(super) fn scope<'s>(
        &mut self,
        stage: &Stage,
        packages: &'s Packages,
        dir: &'s Path,
    ) -> Result<Scope<'s>>
    where
        'a: 's,
    {
        let project = self.layout.project;
        let mut scope = Scope::new(project, stage, packages, dir)?;
        let Some(closure) = scope.closure.as_mut().filter(|_| stage.each.is_some()) else { return Ok(scope) };
        let mut pending = Vec::from_iter(closure.iter().copied());
        while let Some(package) = pending.pop() {
            let imports = self.imports_of(package);
            let by_name = imports.names.iter().map(|name| packages.called(name));
            // A package's own module comes first.
            let by_name = by_name.filter(|owners| !owners.iter().any(|owner| owner == package)).flatten();
            let by_path = imports.paths.iter().filter_map(|path| packages.holder(&project.top().join(path)));
            for sibling in by_name.map(PathBuf::as_path).chain(by_path) {
                if !closure.contains(sibling) {
                    let more = packages
                        .closure(sibling)
                        .unwrap_or_else(|| packages.dirs.iter().map(PathBuf::as_path).collect());
                    pending.extend(more.into_iter().filter(|dir| closure.insert(dir)));
                }
            }
        }
        Ok(scope)
    }

    fn imports_of(&mut self, package: &Path) -> &Imports {
        let (top, store) = (self.layout.project.top(), &self.layout.project.store);
        let files = &self.content.snapshot.files;
        let own = prefix(top, package).map_or(0..0, |it| starting_with(files, &it, |file| &file.path));
        self.now.follow(&self.content.snapshot);
        let digest = self.now.summarize_run(own.clone()).0;
        self.imports.entry(digest).or_insert_with_key(|digest| {
            let stored = store.passes_file(&format!("imports-{digest}"));
            Imports::read(&stored).unwrap_or_else(|| {
                let (imports, is_sure) = Imports::among(&files[own], package, top);
                _ = is_sure.then(|| imports.write(&stored));
                imports
            })
        })
    }
}

impl Imports {
    /// Also whether the files still were what the snapshot says.
    fn among(files: &[File], package: &Path, top: &Path) -> (Self, bool) {
        let (mut imports, mut is_sure, stamper) = (Self::default(), true, Stamper::new());
        for file in files {
            let path = top.join(as_path(&file.path));
            let Some(specifiers) = specifiers(&path) else { continue };
            is_sure &= stamper.entry(&path).stamp == file.stamp;
            for specifier in specifiers {
                if specifier.starts_with('.') {
                    let target = Some(text::normal(&path.with_file_name(specifier)))
                        .filter(|it| !it.starts_with(package));
                    imports.paths.extend(target.map(|target| text::relative(top, &target)));
                } else {
                    let parts = if specifier.starts_with('@') { 2 } else { 1 };
                    imports.names.insert(Vec::from_iter(specifier.split('/').take(parts)).join("/"));
                }
            }
        }
        (imports, is_sure)
    }
}

/// `None` for a file in another language.
fn specifiers(file: &Path) -> Option<Vec<String>> {
    let import = match file.extension()?.to_str()? {
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte" | "astro" => {
            &JAVASCRIPT
        }
        "py" => &PYTHON,
        _ => return None,
    };
    let source = open(file, u64::MAX).and_then(lossy_text).unwrap_or_default();
    let lines = source.lines().filter(|line| !line.trim_start().starts_with(['*', '/']));
    let lines = lines.filter(|line| ["from", "import", "require"].iter().any(|word| line.contains(word)));
    Some(lines.flat_map(|line| import.captures_iter(line)).map(|found| found[1].to_owned()).collect())
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("what is built into gate is valid")
}
