//! A commit in a directory of its own, which knows nothing of any worktree and leaves nothing behind.

mod gate;

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub use gate::Gate;

use crate::content::as_path;
use crate::git::Repo;
use crate::isolation;
use crate::model::{Error, ErrorContext, Result};
use crate::project::Project;
use crate::store::Store;
use crate::sys::env::Env;

const PREFIX: &str = "gate-checkout-";

/// Removed when dropped.
///
/// It is a linked worktree that the repository is never told of. So it has the repository's objects,
/// refs and settings, and a kill leaves nothing in `git worktree list`.
pub struct Checkout {
    pub repo: Repo,
    /// The caller's environment, less whatever points into a worktree.
    pub env: Env,
    /// The names of the variables that did.
    pub withheld: Vec<String>,
    /// The caller's store, so that logs outlive the checkout.
    pub store: Store,
    home: PathBuf,
    /// Names `home`, and is locked for as long as that is in use.
    marker: (PathBuf, Option<File>),
}

impl Checkout {
    /// Checks `commit` out, detached.
    pub fn new(origin: &Repo, env: &Env, commit: &str) -> Result<Self> {
        let mut worktrees = origin.worktrees();
        worktrees.push(origin.top.clone());
        let name = format!("{PREFIX}{}", crate::sys::token());
        let home = temporary_dir(env, &worktrees)?.join(&name);
        let store = Store { checkout: home.join("state"), ..Store::of(origin) };
        let marker = store.checkouts().join(name);
        let marker = (marker.clone(), mark(&marker, &home).ok());
        // Tools name packages and caches after the directory.
        let top = home.join("tree").join(origin.top.file_name().unwrap_or("project".as_ref()));
        let outside = isolation::outside(env, &worktrees);
        let withheld = isolation::withheld(env, &outside);
        let mut checkout = Self { repo: origin.clone(), env: outside, withheld, store, home, marker };
        checkout
            .link(&top, origin, commit)
            .context(|| format!("cannot make a checkout in {}", checkout.home.display()))?;
        checkout.repo =
            Repo::at(&top, &checkout.env).ok_or_else(|| Error::new("the fresh checkout has vanished"))?;
        let whole = [
            "core.sparseCheckout=false",
            "core.fsmonitor=false",
            "core.hooksPath=/dev/null",
            "core.splitIndex=false",
            "checkout.workers=0",
        ];
        checkout
            .repo
            .plumbing(["read-tree", "--reset", "-u", "--no-recurse-submodules", commit])
            .with(whole)
            .bytes()?;
        Ok(checkout)
    }

    fn link(&self, top: &Path, origin: &Repo, commit: &str) -> std::io::Result<()> {
        let git_dir = self.home.join("git");
        let line = |start: &str, path: &Path| [start.as_bytes(), path.as_os_str().as_bytes(), b"\n"].concat();
        fs::DirBuilder::new().mode(0o700).create(&self.home)?;
        [&git_dir, top].into_iter().try_for_each(fs::create_dir_all)?;
        fs::write(git_dir.join("commondir"), line("", &origin.common_dir))?;
        fs::write(git_dir.join("gitdir"), line("", &top.join(".git")))?;
        fs::write(git_dir.join("HEAD"), format!("{commit}\n"))?;
        fs::write(top.join(".git"), line("gitdir: ", &git_dir))?;
        if origin.common_dir.join("reftable").exists() {
            // There HEAD is a row of a table that only git can write.
            let repo = Repo::at(top, &self.env).ok_or(std::io::ErrorKind::NotFound)?;
            fs::create_dir(git_dir.join("reftable"))?;
            repo.git(["update-ref", "--no-deref", "HEAD", commit]).bytes().map_err(std::io::Error::other)?;
        }
        Ok(())
    }

    /// `gate` as it applies here.
    pub fn project(&self, gate: &Gate) -> Project {
        let mut project = gate.project(&self.repo.top, &self.env);
        project.store = self.store.clone();
        project
    }

    /// Removes the checkouts of runs that were killed.
    pub fn sweep(store: &Store) {
        for marker in
            fs::read_dir(store.checkouts()).into_iter().flatten().flatten().map(|entry| entry.path())
        {
            let is_abandoned =
                File::open(&marker).is_ok_and(|file| fs2::FileExt::try_lock_shared(&file).is_ok());
            let home = fs::read(&marker).unwrap_or_default();
            let is_a_checkout = marker.file_name().is_some_and(|name| {
                name.as_bytes().starts_with(PREFIX.as_bytes()) && as_path(&home).ends_with(name)
            });
            if is_abandoned && is_a_checkout && Repo::end_abandoned_work(&as_path(&home).join("git")).is_ok()
            {
                remove(as_path(&home), &marker);
            }
        }
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        remove(&self.home, &self.marker.0);
    }
}

fn mark(marker: &Path, home: &Path) -> std::io::Result<File> {
    marker.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = File::create_new(marker)?;
    fs2::FileExt::lock_exclusive(&file)?;
    std::io::Write::write_all(&mut file, home.as_os_str().as_bytes())?;
    Ok(file)
}

fn remove(home: &Path, marker: &Path) {
    if fs::remove_dir_all(home).is_err() {
        // Go's module cache, among others, makes its directories read-only.
        let unlock = |entry: &walkdir::DirEntry| {
            entry.file_type().is_dir()
                && fs::set_permissions(entry.path(), fs::Permissions::from_mode(0o700)).is_ok()
        };
        walkdir::WalkDir::new(home).into_iter().filter_entry(unlock).for_each(drop);
        _ = fs::remove_dir_all(home);
    }
    if !home.exists() {
        _ = fs::remove_file(marker);
    }
}

/// Tools look upwards for `node_modules` and settings, so it must be outside every worktree.
fn temporary_dir(env: &Env, worktrees: &[PathBuf]) -> Result<PathBuf> {
    let candidates = env.path("TMPDIR").into_iter().chain(["/tmp".into(), "/var/tmp".into()]);
    let mut candidates = candidates.filter_map(|dir| dir.canonicalize().ok());
    let outside = candidates.find(|dir| !worktrees.iter().any(|top| dir.starts_with(top)));
    outside.ok_or_else(|| {
        Error::new("there is no temporary directory outside the worktrees").help("set TMPDIR to one")
    })
}
