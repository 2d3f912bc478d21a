//! What a unit is merged onto. No branch has a say in that.

use std::path::Path;

use super::file::Entry;
use crate::checkout::Gate;
use crate::config::FILE_NAME;
use crate::git::{Base, Repo};
use crate::model::{Error, Result};
use crate::project::Site;

/// The base that is `named`, or that of `gate.toml`, or the usual one.
pub fn find(site: &Site, named: Option<&str>, entries: &[Entry]) -> Result<Base> {
    let repo = site.repo()?;
    if let Some(name) = named {
        return called(repo, name);
    }
    // `gate run` passes over the current branch, but this is mostly called on the base itself.
    let found = repo.base(None)?.filter(|base| base.name != "master");
    let usual =
        found.or_else(|| ["main", "master"].into_iter().find_map(|name| repo.base(Some(name)).ok()?));
    let configured = match &usual {
        _ if site.config_file().is_some() && !is_on_one_of(repo, entries)? => Some(site.project()?.config),
        Some(usual) => gate_in(site, usual)?.map(|gate| gate.config),
        None => None,
    };
    let name = configured.and_then(|config| config.base).or(usual.map(|base| base.name));
    called(repo, &name.ok_or_else(no_base)?)
}

/// The base of that `name` as it is now.
pub fn called(repo: &Repo, name: &str) -> Result<Base> {
    // Git would silently take a stray tag `main`, or a local branch `origin/main`.
    if let [first, .., last] = &repo.refs_called(name)?[..] {
        let error = Error::new(format!("the base `{name}` is ambiguous: there are {first} and {last}"));
        return Err(error.help("delete one of them, or give `--base` the full name"));
    }
    repo.base(Some(name))?.ok_or_else(no_base)
}

/// Whether the worktree holds one of the branches that are being judged, or a copy of one.
fn is_on_one_of(repo: &Repo, entries: &[Entry]) -> Result<bool> {
    let here = repo.names_of_head()?;
    let names = entries.iter().map(Entry::branch_name);
    let mut names = names.flat_map(|name| [name, name.split_once('/').map_or(name, |(_remote, rest)| rest)]);
    Ok(names.any(|name| here.iter().any(|known| known == name)))
}

/// The `gate.toml` of `base` that is nearest to `site`. The worktree's files do not count: they may be a branch's.
pub fn gate_in(site: &Site, base: &Base) -> Result<Option<Gate>> {
    let repo = site.repo()?;
    for dir in site.dir.strip_prefix(&repo.top).unwrap_or(Path::new("")).ancestors() {
        let path = dir.join(FILE_NAME);
        let commit = repo.commit_file(&base.commit, &path)?.ok_or_else(no_base)?;
        if let Some(gate) = Gate::in_commit(&commit, &path)? {
            return Ok(Some(gate));
        }
    }
    Ok(None)
}

fn no_base() -> Error {
    Error::new("there is no base to merge onto").help("name one with `--base`")
}
