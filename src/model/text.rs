//! Small helpers for the words, paths and times in messages.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

/// The candidate that `typed` is most likely a slip for.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// The line, counted from 1, that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count() + 1
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few of `names`, and how many more there are.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 3;
    let shown: Vec<_> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A time as people say it: "12ms", "3.4s", "2m 05s".
pub fn time(span: Duration) -> String {
    match span.as_secs() {
        0 => format!("{}ms", span.as_millis()),
        1..10 => format!("{:.1}s", span.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// `word` as it must be typed into a shell.
pub fn quoted(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-./:@%+=,".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// `path` without `.` and, as far as its own text allows, without `..`.
pub fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            _ => normal.push(part),
        }
    }
    normal
}

/// The way from the directory `from` to `path`. Both are normal and start at the same place.
pub fn relative(from: &Path, path: &Path) -> PathBuf {
    let shared = from.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}

/// A relative directory for display, where the empty path reads ".".
pub fn dir_name(dir: &Path) -> String {
    if dir.as_os_str().is_empty() { ".".to_owned() } else { dir.to_string_lossy().into_owned() }
}

/// The places in `text` that name the absolute directory `dir` or lead into it.
pub fn mentions<'a>(text: &'a [u8], dir: &'a Path) -> impl Iterator<Item = std::ops::Range<usize>> + 'a {
    let dir = dir.as_os_str().as_encoded_bytes();
    let continues_the_name =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.+@~".contains(byte) || !byte.is_ascii();
    let places = memchr::memmem::find_iter(text, dir).map(|start| start..start + dir.len());
    places.filter(move |place| !text.get(place.end).is_some_and(continues_the_name))
}

pub fn size(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}

/// Enough of `script` to know it by.
pub fn title(script: &str) -> String {
    const LONGEST: usize = 60;
    let script = script.trim();
    let start: String = script.chars().take_while(|&c| c != '\n').take(LONGEST).collect();
    if start.len() < script.len() { start + "…" } else { start }
}
