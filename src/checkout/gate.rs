//! The gate that judges a commit, apart from any place where it runs.

use std::path::{Path, PathBuf};

use crate::config::{self, Config};
use crate::git::{Base, CommitFile, Repo};
use crate::model::{Error, ErrorContext, Result, text};
use crate::project::{Project, Pushed, Site};
use crate::store::{Receipt, Store};
use crate::sys::env::Env;
use crate::sys::fs::{decode, read_text};

#[derive(Debug, Clone)]
pub struct Gate {
    pub config: Config,
    /// The directory of `gate.toml`, from the top of a worktree.
    pub root: PathBuf,
    /// The base, where the caller has settled it. A fresh checkout is on no branch, so it would find another.
    pub base: Option<Option<Base>>,
    pub pushed: Option<Pushed>,
}

impl Gate {
    /// The gate at `path` in a commit, if that has the file.
    pub fn in_commit(commit: &CommitFile, path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = &commit.file else { return Ok(None) };
        let name = format!("{}:{}", &commit.commit[..12], path.display());
        if bytes.len() as u64 > config::MAX_BYTES {
            return Err(Error::new(format!("cannot read {name}: it is over the limit of 1 MiB")));
        }
        Self::new(&name, &decode(bytes).context(|| format!("cannot read {name}"))?, path).map(Some)
    }

    /// The commit's own gate at `path`, else the worktree's, else the base's.
    pub fn for_commit(repo: &Repo, commit: &CommitFile, path: &Path) -> Result<Self> {
        if let Some(gate) = Self::in_commit(commit, path)? {
            return Ok(gate);
        }
        let (name, on_disk) = (path.display().to_string(), repo.top.join(path));
        if on_disk.exists() {
            return Self::new(
                &name,
                &read_text(&on_disk, config::MAX_BYTES).context(|| format!("cannot read {name}"))?,
                path,
            );
        }
        let base = repo.base(None)?.map(|base| repo.commit_file(&base.commit, path)).transpose()?.flatten();
        base.map(|base| Self::in_commit(&base, path)).transpose()?.flatten().ok_or_else(|| {
            Error::new(format!("neither the commit, nor this worktree, nor the base has {name}"))
                .help("run `gate init` to write one, or `gate hook uninstall` to push without a gate")
        })
    }

    /// The commit that `rev` names at `site`, and the gate that judges it.
    pub fn for_rev(site: &Site, rev: &str) -> Result<(CommitFile, Self)> {
        let (repo, path) = (site.repo()?, site.config_in_worktree()?);
        let unknown = || {
            Error::new(format!("`{rev}` is not a commit in this repository"))
                .help("name a branch, a tag or a commit id")
        };
        let commit = repo.commit_file(rev, &path)?.ok_or_else(unknown)?;
        if site.named_config.is_none() {
            return Self::for_commit(repo, &commit, &path).map(|gate| (commit, gate));
        }
        let named = site.project()?;
        let root = named.root.strip_prefix(&repo.top).unwrap_or(Path::new("")).to_owned();
        Ok((commit, Self { config: named.config, root, base: None, pushed: None }))
    }

    fn new(name: &str, text: &str, path: &Path) -> Result<Self> {
        Ok(Self {
            config: Config::parse(name, text)?,
            root: path.parent().unwrap_or(Path::new("")).to_owned(),
            base: None,
            pushed: None,
        })
    }

    /// Settles the base of `commit` as `repo` sees it: the one that is `named`, or the config's, or the usual one.
    pub fn with_base(mut self, repo: &Repo, commit: &str, named: Option<&str>) -> Result<Self> {
        self.base = Some(repo.base_of(Some(commit), named.or(self.config.base.as_deref()))?);
        Ok(self)
    }

    /// This gate's receipt for `commit`, unless it is too old.
    pub fn receipt(&self, repo: &Repo, env: &Env, commit: &CommitFile) -> Option<Receipt> {
        let tip = Some(commit.commit.as_str());
        let fork = || repo.fork(repo.base_of(tip, self.config.base.as_deref())?.as_ref(), tip);
        Store::of(repo).receipt(&commit.tree, &self.config.id(&self.root, env, fork), self.config.max_age.0)
    }

    /// This gate in the worktree at `top`.
    pub fn project(&self, top: &Path, env: &Env) -> Project {
        let mut project = Project::new(text::normal(&top.join(&self.root)), self.config.clone(), env.clone());
        project.pushed.clone_from(&self.pushed);
        self.base.iter().for_each(|base| project.settle_base(base.clone()));
        project
    }
}
