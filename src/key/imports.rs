//! Imports of a sibling that no manifest declares. They work, since a workspace installs every package for
//! all, but a key would leave that sibling out.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::Keyer;
use super::inputs::{Scope, prefix};
use crate::config::Stage;
use crate::content::{Snapshot, as_path, starting_with};
use crate::model::text;
use crate::sys::fs::read_text;
use crate::workspace::npm::PackageJson;
use crate::workspace::python::Pyproject;

const MAX_BYTES: u64 = 4 << 20;

static JAVASCRIPT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:from|import|require)[ (]*["']([^"'\n]+)["']"#));
static PYTHON: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[ \t]*(?:from|import) +([0-9A-Z_a-z]+)"));

/// What is known of one stage's packages. A pass is kept only while its inputs hold still, so this holds for the run.
#[derive(Default)]
pub struct Imports {
    /// The packages, by the names that import them.
    names: HashMap<String, PathBuf>,
    /// By package: the places outside it that it imports, each with a file that does so.
    found: HashMap<PathBuf, BTreeMap<PathBuf, PathBuf>>,
}

impl Keyer<'_> {
    /// A file of the task's, and what it imports that is not among the task's inputs. Both are absolute.
    pub fn undeclared_import(&mut self, stage: &Stage, dir: &Path) -> Option<(PathBuf, PathBuf)> {
        let (project, packages) = (self.layout.project, self.layout.of(stage).ok()?);
        let scope = Scope::new(project, stage, &packages, dir).ok().filter(|scope| scope.is_partial)?;
        let Imports { names, found } =
            self.imports.entry(stage.index).or_insert_with(|| Imports::among(&packages.dirs));
        scope.closure.iter().flatten().find_map(|&package| {
            let read = || imports_of(package, project.top(), &self.content.snapshot, names);
            let mut imports = found.entry(package.to_owned()).or_insert_with(read).iter();
            imports
                .find(|(target, _)| !scope.covers(target))
                .map(|(target, file)| (file.clone(), target.clone()))
        })
    }
}

impl Imports {
    fn among(dirs: &[PathBuf]) -> Self {
        let names = dirs.iter().flat_map(|dir| {
            let npm = PackageJson::read(dir).ok().flatten().and_then(|it| it.value.name);
            let python = Pyproject::read(dir).ok().flatten().and_then(|it| it.value.project.name);
            npm.into_iter().chain(python.map(|name| name.replace('-', "_"))).map(|name| (name, dir.clone()))
        });
        Self { names: names.collect(), ..Self::default() }
    }
}

fn imports_of(
    package: &Path,
    top: &Path,
    content: &Snapshot,
    names: &HashMap<String, PathBuf>,
) -> BTreeMap<PathBuf, PathBuf> {
    let own = prefix(top, package).map_or(0..0, |it| starting_with(&content.files, &it, |file| &file.path));
    let mut imports = BTreeMap::new();
    for file in content.files[own].iter().map(|file| top.join(as_path(&file.path))) {
        for specifier in specifiers(&file) {
            let target = match specifier.starts_with("../") {
                true => Some(text::normal(&file.with_file_name(&specifier))),
                false => {
                    Path::new(&specifier).ancestors().find_map(|name| names.get(name.to_str()?).cloned())
                }
            };
            imports.extend(target.filter(|it| !it.starts_with(package)).map(|it| (it, file.clone())));
        }
    }
    imports
}

fn specifiers(file: &Path) -> Vec<String> {
    let import = match file.extension().and_then(|it| it.to_str()) {
        Some("js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte") => &JAVASCRIPT,
        Some("py") => &PYTHON,
        _ => return Vec::new(),
    };
    let source = read_text(file, MAX_BYTES).unwrap_or_default();
    let is_comment = |line: &str| line.trim_start().starts_with(['*', '/']);
    let lines =
        source.lines().filter(|line| ["from", "import", "require"].iter().any(|it| line.contains(it)));
    lines
        .filter(|line| !is_comment(line))
        .flat_map(|line| import.captures_iter(line))
        .map(|it| it[1].to_owned())
        .collect()
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("what is built into gate is valid")
}
