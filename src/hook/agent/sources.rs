//! Which changes call for evidence.

use std::path::Path;

use super::among;
use crate::check::changes::roles;
use crate::content::{Change, Snapshot, as_path};

/// Programs and their parts for which `uses = "changes"` expects no test.
const MORE_SOURCE: &str = "sh bash zsh sql css scss html proto graphql tf lua pl r jl hs ml erl clj nix \
    ps1 ipynb prisma erb gradle cmake mk csproj yaml yml toml ini cfg";
const MANIFESTS: &str =
    "package.json tsconfig.json go.mod pom.xml Gemfile Makefile Dockerfile CMakeLists.txt";
const DOC_EXTENSIONS: &str = "md mdx markdown rst adoc png jpg jpeg gif svg webp pdf";
const DOC_NAMES: &str =
    "readme license licence copying notice authors changelog changes contributing codeowners";
/// What tools and agents keep for themselves, also where nobody has told git to ignore it.
const NOT_THE_PRODUCT: &str = "__pycache__ .pytest_cache .mypy_cache .ruff_cache .coverage .DS_Store .claude .codex \
    .gemini .gate .gitignore gate.toml";

/// The files whose change from `earlier` to `now` could alter what the project does. Files that were
/// rewritten as they were come as [`Change::Touched`].
///
/// Any file that was there counts unless it is documentation. A new one counts only if it looks like
/// source or is executable, since builds and tests leave all sorts behind.
pub fn changed<'a>(now: &'a Snapshot, earlier: &'a Snapshot) -> impl Iterator<Item = (&'a Path, Change)> {
    const EXECUTABLE: u32 = 0o100_755;
    now.changes(earlier).filter_map(|(file, change)| {
        let path = as_path(&file.path);
        let is_no_litter = match change {
            Change::Edited | Change::Removed => true,
            Change::Added => file.mode == EXECUTABLE,
            Change::Touched => false,
        };
        (is_source(path) || is_no_litter && !is_doc(path) && !is_beside_the_product(path))
            .then_some((path, change))
    })
}

pub fn is_source(path: &Path) -> bool {
    let is_named_so = among(MORE_SOURCE, &lower(path.extension()))
        || among(MANIFESTS, &path.file_name().unwrap_or_default().to_string_lossy())
        || lower(path.extension()) == "txt" && path.to_string_lossy().contains("requirements");
    (roles::is_code(path) || roles::is_test(path) || is_named_so) && !is_beside_the_product(path)
}

fn is_doc(path: &Path) -> bool {
    let extension = lower(path.extension());
    among(DOC_EXTENSIONS, &extension)
        || (extension.is_empty() || extension == "txt")
            && (among(DOC_NAMES, &lower(path.file_stem()))
                || path.iter().any(|dir| dir == "docs" || dir == "doc"))
}

fn is_beside_the_product(path: &Path) -> bool {
    path.iter().any(|part| among(NOT_THE_PRODUCT, &part.to_string_lossy()))
}

fn lower(name: Option<&std::ffi::OsStr>) -> String {
    name.unwrap_or_default().to_string_lossy().to_lowercase()
}
