//! Pieces of `gate.toml`, to paste or to write.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use toml_edit::{Key, Value};

use crate::formats::shell::{UNKNOWN, Variables, fits};
use crate::model::text;

const WIDTH: usize = 100;
/// Variables that suit a runner, or only change how output looks.
const RUNNERS_OWN: &str = "GITHUB_* RUNNER_* CI PATH *COLOR* COLUMNS TERM RUST_BACKTRACE CARGO_INCREMENTAL CARGO_NET_* CARGO_TERM_* \
    CARGO_PROFILE_* CARGO_REGISTRIES_* RUSTUP_* RUSTC_WRAPPER SCCACHE_* PIP_* UV_PYTHON* UV_SYSTEM_PYTHON UV_NO_SYNC CC CXX GOPROXY *_OUTPUT_FORMAT *_VERSION MSRV *TOKEN*";

/// A table of `gate.toml`, a key a line.
pub struct Snippet(pub String);

impl Snippet {
    pub fn stage(name: &str) -> Self {
        Self("[[stage]]\n".to_owned()).key("name", &[name])
    }

    pub fn exemption(workflow: &str, job: &str) -> Self {
        Self("[[parity.exempt]]\n".to_owned()).key("workflow", &[workflow]).key("job", &[job])
    }

    /// One value is written as a string, and none not at all.
    #[must_use]
    pub fn key(self, key: &str, values: &[impl AsRef<str>]) -> Self {
        let values: Vec<_> = values.iter().map(|value| Value::from(value.as_ref()).to_string()).collect();
        let in_line = values.join(", ");
        match &values[..] {
            [] => self,
            [one] => self.raw(key, one),
            _ if in_line.len() + key.len() < WIDTH && !in_line.contains('\n') => {
                self.raw(key, &format!("[{in_line}]"))
            }
            _ => self.raw(key, &format!("[\n  {},\n]", values.join(",\n  "))),
        }
    }

    #[must_use]
    pub fn env<'a>(self, variables: impl IntoIterator<Item = (&'a String, &'a String)>) -> Self {
        variables
            .into_iter()
            .fold(self, |table, (name, value)| table.key(&format!("env.{}", Key::new(name)), &[value]))
    }

    /// `value` is TOML already.
    #[must_use]
    pub fn raw(mut self, key: &str, value: &str) -> Self {
        _ = writeln!(self.0, "{key} = {value}");
        self
    }
}

/// A name for a stage that stands for `job`, and is not taken.
pub fn stage_name(job: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let name = job.replace(|c: char| !c.is_alphanumeric() && !"_-.".contains(c), "-");
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    [name.clone()].into_iter().chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

/// The variables of CI's that a stage should set for `run`.
pub fn carried(env: &Variables, run: &str, top: &Path) -> BTreeMap<String, String> {
    let is_carried = |(name, value): &(&String, &String)| {
        let is_runners =
            RUNNERS_OWN.split(' ').any(|pattern| fits(pattern, "*", name)) && !run.contains(name.as_str());
        let is_placed = value.contains(UNKNOWN) || value.contains(&*top.to_string_lossy());
        !is_runners && !is_placed && !run.contains(&format!("{name}="))
    };
    env.iter().filter(is_carried).map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// `script` without the paths of this worktree, which no stage may hold.
pub fn portable(script: &str, root: &Path, top: &Path) -> String {
    let workspace = top.to_string_lossy();
    let script = &script.replace("${GITHUB_WORKSPACE}", &workspace).replace("$GITHUB_WORKSPACE", &workspace);
    let roots: Vec<_> = text::mentions(script.as_bytes(), root).collect();
    let (mut portable, mut copied) = (String::new(), 0);
    for mention in text::mentions(script.as_bytes(), top) {
        let of_root = roots.iter().find(|it| it.start == mention.start);
        portable += &script[copied.min(mention.start)..mention.start];
        let path = if of_root.is_some() { "$GATE_ROOT" } else { "$(git rev-parse --show-toplevel)" };
        portable +=
            &if ends_in_single_quotes(&portable) { format!(r#"'"{path}"'"#) } else { path.to_owned() };
        copied = of_root.unwrap_or(&mention).end;
    }
    portable + &script[copied..]
}

fn ends_in_single_quotes(script: &str) -> bool {
    shlex::split(script).is_none() && shlex::split(&format!("{script}'")).is_some()
}
