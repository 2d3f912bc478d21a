//! What a file's path and first lines say about whose it is.

use std::io::{self, Read};
use std::path::Path;

use crate::sys::fs::{lossy_text, open};

const MAX_BYTES: u64 = 64 << 20;
/// Room for a licence before a marker.
const HEAD_BYTES: u64 = 4096;

/// Others' code, and data for tests, which may be wrong on purpose.
pub fn is_foreign(file: &Path) -> bool {
    const DIRS: [&str; 9] = [
        "node_modules",
        "vendor",
        "vendored",
        "third_party",
        ".yarn",
        "testdata",
        "fixtures",
        "__fixtures__",
        "__snapshots__",
    ];
    is_under(file, &DIRS) || name(file).ends_with(".min.js") || name(file).starts_with(".pnp.")
}

/// A project of its own that is there to be read or copied.
pub fn is_sample(file: &Path) -> bool {
    is_under(file, &["example", "examples", "templates", "test", "tests"])
}

pub fn is_generated(head: &str) -> bool {
    let is_comment = |line: &&str| line.trim_start().starts_with(['/', '*', '#']);
    head.to_lowercase()
        .lines()
        .filter(is_comment)
        .any(|line| line.contains("@generated") || line.contains("generated") && line.contains("do not edit"))
}

pub fn name(file: &Path) -> &str {
    file.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn extension(file: &Path) -> &str {
    file.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}

/// A source file's text. What the guards look for is ASCII, so bytes that are not UTF-8 do no harm.
pub fn source(file: &Path) -> io::Result<String> {
    lossy_text(open(file, MAX_BYTES)?)
}

/// The start of [`source`], or nothing.
pub fn head(file: &Path) -> String {
    open(file, u64::MAX).and_then(|file| lossy_text(file.take(HEAD_BYTES))).unwrap_or_default()
}

fn is_under(file: &Path, dirs: &[&str]) -> bool {
    file.iter().rev().skip(1).any(|part| dirs.iter().any(|dir| part == *dir))
}
