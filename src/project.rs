//! Where gate was called, and the gate that applies there.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::config::{self, Config, Stage};
use crate::git::{Base, Repo, split_nul};
use crate::isolation;
use crate::model::{Error, ErrorContext, Result, Secrets, text};
use crate::store::{Receipt, Store};
use crate::sys::env::Env;
use crate::sys::fs::read_text;
use crate::sys::process::Shell;

/// The place and the environment of a call. It may have no `gate.toml` and no repository.
#[derive(Debug, Clone)]
pub struct Site {
    /// Absolute, with no symbolic links.
    pub dir: PathBuf,
    pub env: Env,
    pub repo: Option<Repo>,
    /// From `--config`.
    pub named_config: Option<PathBuf>,
}

impl Site {
    pub fn new(dir: &Path, env: Env, named_config: Option<&Path>) -> Result<Self> {
        let dir = dir.canonicalize().context(|| format!("cannot enter {}", dir.display()));
        let dir = dir.map_err(|error| error.help("name a directory that exists with `-C`"))?;
        let named_config = named_config.map(|file| dir.join(file));
        Ok(Self { repo: Repo::discover(&dir, &env), dir, env, named_config })
    }

    pub fn repo(&self) -> Result<&Repo> {
        self.repo.as_ref().ok_or_else(|| not_a_repository(&self.dir))
    }

    /// The `gate.toml` that applies here, if there is one.
    pub fn config_file(&self) -> Option<PathBuf> {
        self.named_config
            .clone()
            .or_else(|| config::find(&self.dir, self.repo.as_ref().map(|repo| repo.top.as_path())))
    }

    /// The path of `gate.toml` from the top of the worktree, whether or not it is there.
    pub fn config_in_worktree(&self) -> Result<PathBuf> {
        let file = self.config_file().map(|file| text::normal(&file));
        let inside = file.as_deref().and_then(|file| file.strip_prefix(&self.repo.as_ref()?.top).ok());
        self.repo().map(|_| inside.unwrap_or(Path::new(config::FILE_NAME)).to_owned())
    }

    pub fn project(&self) -> Result<Project> {
        let missing = || {
            Error::new(format!("there is no {} in {} or above it", config::FILE_NAME, self.dir.display()))
                .help("run `gate init` to write one")
        };
        let file = self.config_file().ok_or_else(missing)?;
        let name = text::relative(&self.dir, &text::normal(&file)).display().to_string();
        let text = read_text(&file, config::MAX_BYTES).context(|| format!("cannot read {name}"));
        let text = text.map_err(|error| match file.exists() {
            true => error,
            false => error.help("name a file that exists with `--config`, or run `gate init` to write one"),
        })?;
        let root = file
            .parent()
            .unwrap_or(&self.dir)
            .canonicalize()
            .context(|| format!("cannot find the directory of {name}"))?;
        Ok(Project::new(root, Config::parse(&name, &text)?, self.env.clone()))
    }

    /// The store, for commands that need no valid `gate.toml`.
    pub fn store(&self) -> Store {
        let root = self
            .config_file()
            .and_then(|file| file.parent()?.canonicalize().ok())
            .unwrap_or_else(|| self.dir.clone());
        store_at(&root, Repo::discover(&root, &self.env).as_ref(), &self.env)
    }
}

/// A gate in its place.
#[derive(Debug)]
pub struct Project {
    /// The directory of `gate.toml`: absolute, with no symbolic links.
    pub root: PathBuf,
    pub config: Config,
    /// The caller's variables.
    pub env: Env,
    pub repo: Option<Repo>,
    pub store: Store,
    /// From `--base` or the config.
    pub named_base: Option<String>,
    /// Set by the pre-push hook, where the commits to judge are not those of the base to HEAD.
    pub pushed: Option<Pushed>,
    inherited: OnceLock<Env>,
    base: OnceLock<Result<Option<Base>>>,
    fork: OnceLock<Result<Option<String>>>,
    files: OnceLock<Result<Vec<PathBuf>>>,
}

/// A commit on its way to a remote.
#[derive(Debug, Clone)]
pub struct Pushed {
    pub tip: String,
    /// Arguments for `git rev-list` that name what the remote has, such as `--remotes=origin` or a commit.
    pub remote_has: Vec<String>,
}

impl Project {
    pub fn new(root: PathBuf, config: Config, env: Env) -> Self {
        let repo = Repo::discover(&root, &env);
        let store = store_at(&root, repo.as_ref(), &env);
        let named_base = config.base.clone();
        Self {
            root,
            config,
            env,
            repo,
            store,
            named_base,
            pushed: None,
            inherited: OnceLock::new(),
            base: OnceLock::new(),
            fork: OnceLock::new(),
            files: OnceLock::new(),
        }
    }

    pub fn repo(&self) -> Result<&Repo> {
        self.repo.as_ref().ok_or_else(|| not_a_repository(&self.root))
    }

    /// The top of the worktree, where `.github` is; outside git, the root.
    pub fn top(&self) -> &Path {
        self.repo.as_ref().map_or(&self.root, |repo| &repo.top)
    }

    /// The root, relative to [`Self::top`].
    pub fn root_in_worktree(&self) -> &Path {
        self.root.strip_prefix(self.top()).unwrap_or(Path::new(""))
    }

    /// See [`Config::id`].
    pub fn config_id(&self) -> String {
        self.config.id(self.root_in_worktree(), &self.env, || self.fork())
    }

    /// The receipt of this gate for the content with that tree id, unless it is too old.
    pub fn receipt(&self, content: &str) -> Option<Receipt> {
        self.store.receipt(content, &self.config_id(), self.config.max_age.0)
    }

    /// See [`Store::has_failed_afresh`].
    pub fn has_failed_afresh(&self, content: &str) -> bool {
        self.store.has_failed_afresh(content, &self.config_id(), self.config.max_age.0)
    }

    /// The secrets among the variables that any stage gets.
    pub fn secrets(&self) -> Secrets {
        let declared = self
            .config
            .stages
            .iter()
            .map(|stage| &stage.env)
            .chain([&self.config.env])
            .flat_map(|env| &env.0);
        Secrets::among(self.env.iter().chain(declared.map(|(name, value)| (name.as_ref(), value.as_ref()))))
    }

    /// Sets the base, instead of finding it here.
    pub fn settle_base(&mut self, base: Option<Base>) {
        self.base = OnceLock::from(Ok(base));
    }

    /// The absolute `path` as findings name it: relative to the root.
    pub fn relative(&self, path: &Path) -> PathBuf {
        text::relative(&self.root, &text::normal(path))
    }

    /// The same as text, for a `path` that may be relative to the top of the worktree.
    pub fn name(&self, path: &Path) -> String {
        self.relative(&self.top().join(path)).display().to_string()
    }

    /// What the branch is compared with. With none, the whole history is the branch.
    pub fn base(&self) -> Result<Option<&Base>> {
        let base = self.base.get_or_init(|| self.repo()?.base(self.named_base.as_deref()));
        base.as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    /// The commit at which the branch left its base. It is asked once, so that a check, its key and the
    /// receipt speak of the same one.
    pub fn fork(&self) -> Result<Option<String>> {
        let tip = self.pushed.as_ref().map(|pushed| pushed.tip.as_str());
        self.fork.get_or_init(|| self.repo()?.fork(self.base()?, tip)).clone()
    }

    /// The files at or below the root that git does not ignore, relative to the root, in path order.
    /// A tracked file that was deleted may be among them.
    pub fn files(&self) -> Result<&[PathBuf]> {
        self.files.get_or_init(|| list_files(&self.root, self.repo.as_ref())).as_deref().map_err(Clone::clone)
    }

    /// The caller's variables as stages get them.
    fn inherited(&self) -> &Env {
        let Some(repo) = &self.repo else { return &self.env };
        self.inherited.get_or_init(|| isolation::within(&self.env, repo, |name| self.config.ignores(name)))
    }

    /// The names of the caller's variables that stages do not get as they are.
    pub fn withheld(&self) -> Vec<String> {
        isolation::withheld(&self.env, self.inherited())
    }

    /// See [`isolation::borrowed_packages`].
    pub fn borrowed_packages(&self) -> Vec<PathBuf> {
        self.repo.iter().flat_map(isolation::borrowed_packages).collect()
    }

    /// How commands start in `dir`, which is relative to the root: those of `stage`, or of `setup`.
    pub fn shell(&self, stage: Option<&Stage>, dir: &Path) -> Shell {
        let mut env = self.inherited().clone();
        // Test runners are stricter under it. Cargo would only stop building incrementally.
        let is_cargo = |run: &[String]| !run.is_empty() && run.iter().all(|script| is_cargo_alone(script));
        if env.get("CI").is_none() && stage.is_some_and(|stage| !is_cargo(&stage.run)) {
            env.set("CI", "true");
        }
        env.extend(&self.config.env.0);
        env.set("GATE_ROOT", &self.root);
        if let Some(stage) = stage {
            env.extend(&stage.env.0);
            env.set("GATE_STAGE", &stage.name);
        }
        Shell {
            custom: self.config.shell.as_ref().map(|shell| shell.to_vec()),
            dir: text::normal(&self.root.join(dir)),
            env,
        }
    }
}

/// Not `cargo run` or an alias such as `cargo xtask`, which may start any other tool.
fn is_cargo_alone(script: &str) -> bool {
    const OWN: [&str; 9] = ["bench", "build", "check", "clippy", "doc", "fmt", "llvm-cov", "nextest", "test"];
    let mut words = script.split_whitespace().filter(|word| !word.starts_with('+'));
    words.next() == Some("cargo")
        && words.next().is_some_and(|subcommand| OWN.contains(&subcommand))
        && !script.trim().contains(['&', ';', '|', '\n'])
}

/// As [`Project::files`], for any directory.
pub fn list_files(root: &Path, repo: Option<&Repo>) -> Result<Vec<PathBuf>> {
    use std::os::unix::ffi::OsStrExt;
    let mut files: Vec<PathBuf> = if let Some(repo) = repo {
        let listing = repo
            .git([Path::new("-C"), root])
            .args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
            .bytes()?;
        // A name that ends in a slash is another repository.
        split_nul(&listing)
            .filter(|name| !name.ends_with(b"/"))
            .map(|name| std::ffi::OsStr::from_bytes(name).into())
            .collect()
    } else {
        let is_installed = |entry: &ignore::DirEntry| {
            ["node_modules", ".venv", ".git"].iter().any(|name| entry.file_name() == *name)
        };
        let walk = ignore::WalkBuilder::new(root)
            .hidden(false)
            .require_git(false)
            .filter_entry(move |entry| !is_installed(entry))
            .build();
        let entries =
            walk.collect::<Result<Vec<_>, _>>().context(|| format!("cannot list {}", root.display()))?;
        let files = entries.iter().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
        files.map(|entry| text::relative(root, entry.path())).collect()
    };
    files.sort();
    files.dedup();
    Ok(files)
}

fn store_at(root: &Path, repo: Option<&Repo>, env: &Env) -> Store {
    repo.map_or_else(|| Store::outside_git(root, env), Store::of)
}

fn not_a_repository(dir: &Path) -> Error {
    Error::new(format!("{} is not in a git repository", dir.display())).help("run `git init` there first")
}
