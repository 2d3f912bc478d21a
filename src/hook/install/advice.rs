//! The lines that call gate from a file that is somebody else's.

use std::path::{Path, PathBuf};

use super::{CALL, gates_called_by, read};

pub struct Advice {
    pub manager: &'static str,
    pub file: PathBuf,
    /// Finishes the sentence "Add this … FILE".
    pub place: &'static str,
    pub lines: String,
    pub must_be_executable: bool,
    /// What the file must hold for every push to be judged.
    pub(super) marks: &'static [&'static str],
}

impl Advice {
    pub(super) fn script(manager: &'static str, file: PathBuf, call: &str) -> Self {
        let (place, lines) = if read(&file).trim().is_empty() {
            ("to", format!("#!/bin/sh\n{call} \"$@\""))
        } else {
            // git writes the refs once. Read by Git LFS first, gate would judge nothing; by gate first,
            // LFS would upload nothing.
            let lines = format!(
                r#"refs=$(cat)
printf '%s' "$refs" | {{ {call} "$@"; }} || exit $?
[ -z "$refs" ] || exec <<REFS # for the commands below
$refs
REFS"#
            );
            ("before the first command of", lines)
        };
        Self { manager, file, place, lines, must_be_executable: true, marks: &[CALL] }
    }

    /// lefthook skips a command when it sees no pushed files, and it looks only at the current branch.
    /// A command that names files of its own always runs.
    pub(super) fn lefthook(top: &Path, file: PathBuf, call: &str) -> Self {
        let name = file.strip_prefix(top).unwrap_or(&file).display();
        let is_yaml = file.extension().is_some_and(|end| end == "yml" || end == "yaml");
        let lines = format!(
            "pre-push:
  commands:
    gate:
      run: |
        {call} '{{1}}' # naming {{files}} keeps lefthook from skipping this
      files: echo {name}
      use_stdin: true"
        );
        let place = if is_yaml { "to" } else { "in that file's own syntax to" };
        let marks = &[CALL, "{files}", "use_stdin"];
        Self { manager: "lefthook", file, place, lines, must_be_executable: false, marks }
    }

    /// Whether the file calls gate at all.
    pub fn is_begun(&self) -> bool {
        self.holds(CALL)
    }

    /// Whether the file has every push judged by the gate at `path`.
    pub fn is_followed(&self, path: &Path) -> bool {
        self.marks.iter().all(|mark| self.holds(mark)) && gates_called_by(&self.file).contains(path)
    }

    fn holds(&self, mark: &str) -> bool {
        read(&self.file).lines().any(|line| line.contains(mark) && !line.trim_start().starts_with('#'))
    }
}

/// The file that lefthook reads, or would.
pub(super) fn lefthook_config(top: &Path) -> PathBuf {
    let stems = ["lefthook", ".lefthook", ".config/lefthook"];
    let files = ["yml", "yaml", "toml", "json", "jsonc"]
        .map(|end| stems.map(|stem| top.join(format!("{stem}.{end}"))));
    files.into_iter().flatten().find(|file| file.exists()).unwrap_or_else(|| top.join("lefthook.yml"))
}
