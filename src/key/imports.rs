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

static JAVASCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    const CALLED: &str =
        r"import|require|(?:require|meta)\.resolve|(?:import|require)Actual|\.(?:mock|doMock)";
    const GAP: &str = r"[ \t\n]*(?:/\*.*?\*/[ \t\n]*)?";
    pattern(&format!(r#"(?:(?:from|import) *["']|(?:{CALLED}) *\({GAP}["'`])([^"'`\n]+)"#))
});
/// The modules may be a list, such as `a.b as c, d`.
static PYTHON: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?m)(?:^|[:;])[ \t]*(?:from +([0-9A-Z_a-z]+)|import +([0-9A-Z_a-z][0-9A-Z_a-z., ]*))",
        r#"|(?:import_module|importorskip|__import__)\((?-u:\s)*["']([0-9A-Z_a-z]+)"#
    ))
});

/// What the files of one package import from outside it. It is stored under their digest and gate's version.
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
            let stored = store.passes_file(&format!("imports-{}-{digest}", env!("CARGO_PKG_VERSION")));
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
    let find = match file.extension()?.to_str()? {
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte" | "astro" => {
            in_javascript
        }
        "py" => in_python,
        _ => return None,
    };
    Some(find(&open(file, u64::MAX).and_then(lossy_text).unwrap_or_default()))
}

fn in_javascript(source: &str) -> Vec<String> {
    let code = without(source, |line| {
        line.starts_with("//") || line.starts_with("* ") || line.starts_with("/*") && line.ends_with("*/")
    });
    JAVASCRIPT.captures_iter(&code).map(|found| found[1].to_owned()).collect()
}

fn in_python(source: &str) -> Vec<String> {
    let code = without(source, |line| line.starts_with('#'));
    let lists = PYTHON.captures_iter(&code).map(|found| found.extract::<1>().1[0]);
    let modules = lists.flat_map(|list| list.split(',')).filter_map(|it| it.trim().split(['.', ' ']).next());
    modules.map(str::to_owned).collect()
}

fn without(source: &str, is_comment: impl Fn(&str) -> bool) -> String {
    Vec::from_iter(source.lines().filter(|line| !is_comment(line.trim()))).join("\n")
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("what is built into gate is valid")
}
