//! The git tree id of a list of files, so that content and commits have one kind of name.

use std::io::Write;

use super::{File, starting_with};
use crate::git::Oid;

/// The tree of `files`, which share their first `depth` bytes.
pub fn id(mut files: &[File], depth: usize, is_sha256: bool) -> Oid {
    const DIRECTORY: u32 = 0o40_000;
    let mut body = Vec::new();
    // The order of whole paths is also git's order within a tree.
    while let Some(first) = files.first() {
        let rest = &first.path[depth..];
        let (mode, name, entry, taken) = match memchr::memchr(b'/', rest) {
            None => (first.mode, rest, first.id, 1),
            Some(slash) => {
                let inside = starting_with(files, &first.path[..=depth + slash], |file| &file.path);
                (
                    DIRECTORY,
                    &rest[..slash],
                    id(&files[inside.clone()], depth + slash + 1, is_sha256),
                    inside.end,
                )
            }
        };
        _ = write!(body, "{mode:o} ");
        [name, b"\0", entry.as_bytes()].into_iter().for_each(|part| body.extend(part));
        files = &files[taken..];
    }
    Oid::of("tree", &body, is_sha256)
}
