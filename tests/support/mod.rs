//! Throw-away projects, each with its own HOME and lease, and the real `gate` binary to run in them.

mod ran;
mod running;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use ran::Ran;
pub use running::{Running, is_alive, is_stopped};
use tempfile::TempDir;

pub const GATE: &str = env!("CARGO_BIN_EXE_gate");

/// A directory to work in. Commands there see `$OUT`, a directory outside it for their side effects.
#[derive(Clone)]
pub struct Project {
    pub dir: PathBuf,
    /// Holds `home`, `lease`, `out`, `tmp` and the project's worktrees.
    pub sandbox: PathBuf,
    env: Vec<(String, String)>,
    _cleanup: Arc<TempDir>,
}

impl Project {
    /// A git repository on `main`, with no commits.
    pub fn empty() -> Self {
        let project = Self::without_git();
        project.sh("git init -q -b main --template=");
        project
    }

    /// A git repository with `gate.toml` committed.
    pub fn new(gate_toml: &str) -> Self {
        let project = Self::empty();
        project.write("gate.toml", gate_toml).commit("Add the gate");
        project
    }

    pub fn without_git() -> Self {
        let cleanup = Arc::new(tempfile::Builder::new().prefix("gate-test-").tempdir().unwrap());
        let sandbox = cleanup.path().canonicalize().unwrap();
        for dir in ["project", "home", "out", "tmp"] {
            fs::create_dir(sandbox.join(dir)).unwrap();
        }
        let identity = "[user]\nname = Test Author\nemail = author@example.com\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";
        fs::write(sandbox.join("home/.gitconfig"), identity).unwrap();
        Self { dir: sandbox.join("project"), sandbox, env: Vec::new(), _cleanup: cleanup }
    }

    /// The same project, with one more variable for its commands.
    #[must_use]
    pub fn env(&self, name: &str, value: impl Into<String>) -> Self {
        let mut project = self.clone();
        project.env.push((name.to_owned(), value.into()));
        project
    }

    /// The same project, with commands starting in `dir`.
    #[must_use]
    pub fn at(&self, dir: impl AsRef<Path>) -> Self {
        Self { dir: self.dir.join(dir), ..self.clone() }
    }

    /// A new linked worktree, on a new branch of the same name.
    pub fn worktree(&self, name: &str) -> Self {
        self.sh(&format!("git worktree add -q -b {name} '{}/{name}'", self.sandbox.display()));
        self.at(self.sandbox.join(name))
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Writes an executable file.
    pub fn script(&self, path: impl AsRef<Path>, content: &str) -> &Self {
        // Written by another process: a fork of this one could hold it open, and it would be busy.
        let draft = self.dir.join(&path).with_added_extension("draft");
        self.write(&draft, content);
        fs::set_permissions(&draft, fs::Permissions::from_mode(0o755)).unwrap();
        assert!(
            Command::new("cp").arg("-p").arg(&draft).arg(self.dir.join(path)).status().unwrap().success()
        );
        fs::remove_file(draft).unwrap();
        self
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.dir.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
    }

    /// What commands wrote to `$OUT/name`; empty if nothing.
    pub fn out(&self, name: &str) -> String {
        fs::read_to_string(self.sandbox.join("out").join(name)).unwrap_or_default()
    }

    /// Waits until commands have written a whole line to `$OUT/name`, and returns the text, trimmed.
    pub fn await_out(&self, name: &str) -> String {
        until(&format!("$OUT/{name} is written"), || self.out(name).ends_with('\n'));
        self.out(name).trim().to_owned()
    }

    /// Lets go any command that is at [`pause`] for `name`.
    pub fn release(&self, name: &str) {
        fs::write(self.sandbox.join("out").join(name), "").unwrap();
    }

    /// Runs `script` with a terminal of its own, on which both streams end up.
    pub fn on_terminal(&self, script: &str) -> Ran {
        let host = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        let script = format!("stty cols 100 rows 30; {script}");
        Ran::of(self.command("python3").env("TERM", "xterm").args(["-c", host, "bash", "-c", &script]))
    }

    /// Commits everything, signed off.
    pub fn commit(&self, message: &str) -> &Self {
        self.env("MESSAGE", message).sh(r#"git add -A && git commit -q -s --allow-empty -m "$MESSAGE""#);
        self
    }

    /// Runs a script that must succeed, and returns its stdout, trimmed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.try_sh(script).exits(0).stdout.trim().to_owned()
    }

    pub fn try_sh(&self, script: &str) -> Ran {
        Ran::of(self.command("bash").args(["-eo", "pipefail", "-c", script]))
    }

    /// Runs gate to its end. `arguments` are split as a shell would.
    pub fn gate(&self, arguments: &str) -> Ran {
        Ran::of(self.command(GATE).args(shlex::split(arguments).unwrap()))
    }

    /// Starts gate and leaves it running.
    pub fn start(&self, arguments: &str) -> Running {
        Running::start(self.command(GATE).args(shlex::split(arguments).unwrap()), &self.sandbox)
    }

    /// `program`, cut off from the developer's own git, gate and CI settings, with `gate` on its PATH.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let foreign = [
            "GIT_",
            "GITHUB_",
            "GATE_",
            "SKIP_GATE",
            "XDG_",
            "CLAUDE",
            "CLICOLOR",
            "NO_COLOR",
            "CARGO_TARGET",
        ];
        for (name, _) in std::env::vars_os() {
            if name == "CI" || foreign.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        // Toolchains stay where the real HOME has them.
        for (name, usual) in [("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo"), ("PYENV_ROOT", ".pyenv")]
        {
            command.env(
                name,
                std::env::var_os(name).unwrap_or_else(|| std::env::home_dir().unwrap().join(usual).into()),
            );
        }
        for (name, dir) in [("HOME", "home"), ("GATE_LEASE_DIR", "lease"), ("OUT", "out"), ("TMPDIR", "tmp")]
        {
            command.env(name, self.sandbox.join(dir));
        }
        let path =
            format!("{}:{}", Path::new(GATE).parent().unwrap().display(), std::env::var("PATH").unwrap());
        command
            .env("PATH", path)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CEILING_DIRECTORIES", &self.sandbox);
        command
            .envs(self.env.iter().cloned())
            .env("PWD", &self.dir)
            .current_dir(&self.dir)
            .stdin(Stdio::null());
        command
    }
}

/// A command that lasts until [`Project::release`] is called for `name`, or the test is over.
pub fn pause(name: &str) -> String {
    format!("while [ -d $OUT ] && [ ! -e $OUT/{name} ]; do sleep 0.01; done")
}

/// One `[[stage]]` with a command, and any further `keys`.
pub fn stage(name: &str, run: &str, keys: &str) -> String {
    format!("[[stage]]\nname = '{name}'\nrun = '''{run} '''\n{keys}\n")
}

/// Waits for something that another process is about to do. The limit only turns a hang into a failure.
#[track_caller]
pub fn until(event: &str, mut happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !happened() {
        assert!(began.elapsed() < Duration::from_mins(2), "gave up waiting until {event}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A directory that `install` fills once and later test runs reuse, for tools from package registries.
/// `install` is a script, run there with the developer's own HOME and so their registry settings.
pub fn installed(name: &str, install: &str) -> PathBuf {
    let tools = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools");
    let (dir, done) = (tools.join(name), tools.join(format!("{name}.done")));
    fs::create_dir_all(&tools).unwrap();
    let lock = fs::File::create(tools.join(format!("{name}.lock"))).unwrap();
    lock.lock().unwrap();
    let stamp = format!("{}\n{install}", dir.display());
    if fs::read_to_string(&done).ok().as_ref() != Some(&stamp) {
        _ = fs::remove_dir_all(&dir);
        fs::create_dir(&dir).unwrap();
        Ran::of(Command::new("bash").args(["-eo", "pipefail", "-c", install]).current_dir(&dir)).exits(0);
        fs::write(done, stamp).unwrap();
    }
    dir
}
