//! Programs that stay the same while what they launch changes, and how to see behind each.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::sys::process::Shell;

/// Version managers that put shims on PATH and answer `MANAGER which PROGRAM`.
const SHIM_MANAGERS: [&str; 8] = ["asdf", "goenv", "jenv", "mise", "nodenv", "plenv", "pyenv", "rbenv"];
/// Files by which a directory chooses its toolchain.
const VERSION_FILES: [&str; 11] = [
    "rust-toolchain",
    "rust-toolchain.toml",
    ".go-version",
    ".java-version",
    ".node-version",
    ".nvmrc",
    ".python-version",
    ".ruby-version",
    ".tool-versions",
    ".mise.toml",
    "mise.toml",
];
const NODE_LAUNCHERS: [&str; 6] = ["corepack", "npm", "npx", "pnpm", "pnpx", "yarn"];
/// What each package manager writes to say what it installed.
const NODE_INSTALLS: [&str; 4] =
    [".package-lock.json", ".pnpm/lock.yaml", ".yarn-integrity", ".yarn-state.yml"];

#[derive(Default)]
pub struct Behind {
    /// Further programs that it runs.
    pub programs: Vec<String>,
    pub questions: Vec<Question>,
    /// Files whose content decides what it does.
    pub files: Vec<PathBuf>,
}

/// A read-only command whose output tells which toolchain is selected.
pub struct Question {
    pub arguments: Vec<String>,
    pub dir: PathBuf,
}

impl Question {
    /// Whether the answer is the program that a shim stands for.
    pub fn is_about_a_shim(&self) -> bool {
        self.arguments[1] == "which"
    }
}

/// Whether `word` may run commands that are written in a manifest, a Makefile or a script.
pub fn runs_scripts(word: &str) -> bool {
    NODE_LAUNCHERS.contains(&word)
        || ["bun", "just", "make"].contains(&word)
        || word.contains('/')
        || word.ends_with(".sh")
}

/// The launcher of which the program at `path` is only another name.
pub fn proxy(path: &Path) -> Option<&'static str> {
    let inode = |path: &Path| path.metadata().map(|file| file.ino()).ok();
    let mut launchers = ["rustup", "volta-shim"].into_iter().filter(|launcher| !path.ends_with(launcher));
    launchers.find(|launcher| {
        inode(&path.with_file_name(launcher)).is_some_and(|other| Some(other) == inode(path))
    })
}

/// What lies behind the program that was typed as `typed` and found at `path`, among `words`.
pub fn behind(
    typed: &str,
    path: &Path,
    proxy: Option<&str>,
    words: &BTreeSet<String>,
    shell: &Shell,
    top: &Path,
) -> Behind {
    let name = typed.rsplit('/').next().unwrap_or(typed);
    let within = || shell.dir.ancestors().take_while(|dir| dir.starts_with(top));
    let mut behind = Behind::default();
    // Packages that choose nothing of their own share one answer.
    let mut ask = |arguments: &[&str], chosen_by: &[&str]| {
        let dir = within()
            .find(|dir| VERSION_FILES.iter().chain(chosen_by).any(|file| dir.join(file).exists()))
            .unwrap_or(top);
        if shell.env.which(arguments[0], dir).is_some() {
            behind.questions.push(Question {
                arguments: arguments.iter().map(|&word| word.to_owned()).collect(),
                dir: dir.to_owned(),
            });
        }
    };
    let bin = path.parent().unwrap_or(path);
    if proxy == Some("rustup") {
        let rustup = bin.join("rustup").to_string_lossy().into_owned();
        ask(&[&rustup, "which", name], &[]);
        for toolchain in words.iter().filter_map(|word| word.strip_prefix('+')) {
            ask(&[&rustup, "which", "--toolchain", toolchain, name], &[]);
        }
    } else if proxy == Some("volta-shim") {
        ask(&["volta", "which", name], &["package.json"]);
    } else if bin.ends_with("shims") {
        let home = bin.parent().unwrap_or(bin);
        let is_named =
            |manager: &&&str| home.file_name().is_some_and(|home| home.to_string_lossy().contains(**manager));
        for manager in SHIM_MANAGERS.iter().filter(is_named) {
            let own = home.join("bin").join(manager);
            ask(&[if own.exists() { own.to_str().unwrap_or(manager) } else { manager }, "which", name], &[]);
        }
    }
    match name {
        "rustc" => ask(&[typed, "-vV"], &[]),
        "go" => ask(&[typed, "env", "GOVERSION", "GOFLAGS"], &["go.mod"]),
        "uv" | "uvx" => ask(&["uv", "python", "find", "--offline"], &["pyproject.toml"]),
        "cargo" => {
            behind.programs.extend(["rustc".to_owned(), "cc".to_owned()]);
            behind
                .programs
                .extend(words.iter().filter(|word| !word.contains('/')).map(|word| format!("cargo-{word}")));
            let home = shell.env.path("CARGO_HOME").or_else(|| Some(shell.env.path("HOME")?.join(".cargo")));
            behind.files.extend(home.map(|home| home.join("config.toml")));
        }
        _ if NODE_LAUNCHERS.contains(&name) => behind.programs.push("node".to_owned()),
        "node" => {
            let installs = within().map(|dir| dir.join("node_modules")).filter(|modules| modules.is_dir());
            behind.files.extend(
                installs
                    .flat_map(|modules| NODE_INSTALLS.map(|file| modules.join(file)))
                    .filter(|file| file.exists()),
            );
        }
        "pdm" | "pipenv" | "poetry" => {
            let interpreter = within().map(|dir| dir.join(".venv/bin/python")).find(|python| python.exists());
            behind.programs.extend(interpreter.map(|python| python.to_string_lossy().into_owned()));
        }
        _ => {}
    }
    behind
}

pub fn is_python(program: &Path) -> bool {
    program.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python"))
}
