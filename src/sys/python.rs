//! What is installed in a Python environment, found without starting Python.

use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};

/// The distributions that the Python at `program`, or beside it, can import, by the names of their metadata.
pub fn packages(program: &Path, home: Option<PathBuf>) -> Vec<String> {
    let Some(prefix) = program.ancestors().nth(2) else { return Vec::new() };
    let mut prefixes = vec![prefix.to_owned()];
    if !prefix.join("pyvenv.cfg").exists() {
        // Where pip installs on Debian, and with `--user`.
        prefixes.push(prefix.join("local"));
        prefixes.extend(home.map(|home| home.join(".local")));
    }
    let names =
        prefixes.into_iter().flat_map(installed).filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> =
        names.filter(|name| name.ends_with(".dist-info") || name.ends_with(".egg-info")).collect();
    names.sort();
    names
}

/// If `dir` is a virtual or conda environment, or the `bin` of one: the text of each file by which it imports
/// code from elsewhere.
pub fn editable_installs(dir: &Path) -> impl Iterator<Item = Vec<u8>> {
    let prefix = dir.parent().filter(|_| dir.ends_with("bin")).unwrap_or(dir);
    let is_environment = ["pyvenv.cfg", "conda-meta"].iter().any(|mark| prefix.join(mark).exists());
    let redirects = |entry: &DirEntry| {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        name.ends_with(".pth") || name.starts_with("__editable__")
    };
    let entries = is_environment.then(|| installed(prefix.to_owned())).into_iter().flatten();
    entries.filter(redirects).filter_map(|entry| fs::read(entry.path()).ok())
}

fn installed(prefix: PathBuf) -> impl Iterator<Item = DirEntry> {
    let entries = |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten();
    let versions = entries(prefix.join("lib"))
        .filter(|library| library.file_name().to_string_lossy().starts_with("python"));
    versions
        .flat_map(|version| ["site-packages", "dist-packages"].map(|site| version.path().join(site)))
        .flat_map(entries)
}
