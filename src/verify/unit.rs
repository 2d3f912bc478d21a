//! From the entries of a units file to units that can start. Bad input shows here.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::base;
use super::file::{Entry, Land, Settings, UnitsFile, is_blank};
use crate::checkout::Checkout;
use crate::git::{Base, Repo};
use crate::model::{Error, Result};
use crate::project::Site;

pub struct Unit<'a> {
    pub id: &'a str,
    pub entry: &'a Entry,
    pub settings: &'a Settings,
    pub site: Site,
    pub repo: Repo,
    pub branch: Branch,
    /// As it was when the run began.
    pub base: Base,
    /// For its logs.
    pub dir: PathBuf,
}

pub struct Branch {
    /// Under `refs/heads/` or `refs/remotes/`.
    pub reference: String,
    /// Where the run found it. `None` if the author is to make it.
    pub tip: Option<String>,
    /// The remote and the name there, if it is to be pushed.
    pub destination: Option<(String, String)>,
}

impl<'a> Unit<'a> {
    /// `logs` is the run's own directory.
    pub fn all(site: &Site, file: &'a UnitsFile, logs: &Path) -> Result<Vec<Self>> {
        let (mut ids, mut branches) = (HashSet::new(), HashSet::new());
        let unit = |(index, entry)| {
            let unit = Self::new(site, file, entry, &logs.join(format!("{}-{}", index + 1, name(entry))));
            let unit = unit.map_err(|(key, error)| file.at(index, key, error))?;
            if !ids.insert(unit.id) {
                let error = Error::new(format!("duplicate unit id `{}`", unit.id));
                return Err(file.at(
                    index,
                    "id",
                    error.help("name each branch once, or give the units an `id` each"),
                ));
            }
            if !branches.insert((unit.repo.common_dir.clone(), unit.branch.reference.clone())) {
                let error = Error::new(format!("two units have the branch `{}`", unit.entry.branch));
                return Err(file.at(index, "branch", error.help("give each unit a branch of its own")));
            }
            Ok(unit)
        };
        file.settings.entries.iter().enumerate().map(unit).collect()
    }

    /// An error comes with the key that it is about.
    fn new(
        here: &Site,
        file: &'a UnitsFile,
        entry: &'a Entry,
        dir: &Path,
    ) -> Result<Self, (&'static str, Error)> {
        let (settings, id) = (&file.settings, entry.id());
        let empties = [
            ("branch", is_blank(&entry.branch)),
            ("id", is_blank(id)),
            ("owns", entry.owns.as_ref().is_some_and(|owns| owns.is_empty())),
            ("gates", entry.gates.iter().any(|command| is_blank(command))),
            ("setup", entry.setup.iter().flat_map(|setup| setup.iter()).any(|command| is_blank(command))),
        ];
        if let Some((key, _)) = empties.into_iter().find(|(_, is_empty)| *is_empty) {
            return Err((
                key,
                Error::new(format!("`{key}` is empty, or has an empty item")).help("fill it in"),
            ));
        }
        let site = match &entry.root {
            Some(root) => {
                Site::new(&file.dir.join(root), here.env.clone(), None).map_err(|error| ("root", error))?
            }
            None => here.clone(),
        };
        let repo = site.repo().map_err(|error| ("root", error))?.clone();
        let branch = Branch::find(&repo, entry, settings).map_err(|error| ("branch", error))?;
        let named = entry.base.as_deref().or(settings.base.as_deref());
        let base = base::find(&site, named, &settings.entries).map_err(|error| ("base", error))?;
        let unit = Self { id, entry, settings, site, repo, branch, base, dir: dir.to_owned() };
        super::gate::of(&unit, &unit.base).map_err(|error| ("base", error))?;
        unit.spares_base().map_err(|error| ("branch", error))?;
        Ok(unit)
    }

    /// Fails if an author or a repair would commit straight to the base, where nothing is judged.
    fn spares_base(&self) -> Result<()> {
        let is_written = self.settings.author.is_some() || !self.entry.findings.is_empty();
        if is_written && self.repo.full_name(&self.base.name)?.as_ref() == Some(&self.branch.reference) {
            let error = Error::new(format!("`{}` is the unit's own base", self.entry.branch));
            return Err(error.help("name another branch for the work, or another base"));
        }
        Ok(())
    }

    /// The id as it can stand in the name of a file or a ref.
    pub fn name(&self) -> String {
        name(self.entry)
    }

    /// The base as it is now.
    pub fn current_base(&self) -> Result<Base> {
        base::called(&self.repo, &self.base.name)
    }

    /// A fresh checkout whose runs leave the user's own last report and logs alone.
    pub fn check_out(&self, commit: &str) -> Result<Checkout> {
        let mut checkout = Checkout::new(&self.repo, &self.site.env, commit)?;
        checkout.store.local.clone_from(&self.dir);
        Ok(checkout)
    }
}

fn name(entry: &Entry) -> String {
    entry.id().chars().map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' }).take(60).collect()
}

impl Branch {
    fn find(repo: &Repo, entry: &Entry, settings: &Settings) -> Result<Self> {
        let name = entry.branch_name();
        if !repo.is_branch_name(name)? {
            let error = Error::new(format!("`{name}` cannot be the name of a branch"));
            return Err(error.help("name a branch as `git branch` or `git branch -r` lists it; for a commit, use `gate run --rev`"));
        }
        let (local, tracking) = (format!("refs/heads/{name}"), format!("refs/remotes/{name}"));
        let mut branch = Self { tip: repo.tip(&local)?, reference: local, destination: None };
        let mut destination = None;
        if branch.tip.is_none()
            && let Some(tip) = repo.tip(&tracking)?
        {
            (branch.reference, branch.tip, destination) = (tracking, Some(tip), name.split_once('/'));
        }
        if branch.tip.is_none() {
            let (missing, remote) =
                (Error::new(format!("there is no branch `{name}`")), format!("origin/{name}"));
            // An author that began it anew from the base would write something that cannot be pushed.
            if repo.tip(&format!("refs/remotes/{remote}"))?.is_some() {
                return Err(missing.help(format!("did you mean `{remote}`?")));
            }
            if settings.author.is_none() || entry.authored || !entry.findings.is_empty() {
                let missing = missing.help("`git branch --all` lists them");
                return Err(missing.suggest(name, repo.branches()?.iter().map(String::as_str)));
            }
        }
        if settings.land != Land::Local {
            let nowhere = || {
                Error::new(format!("there is no remote to push `{name}` to"))
                    .help("add one, or use `--land local`")
            };
            branch.destination = Some(match destination {
                Some((remote, name)) => (remote.to_owned(), name.to_owned()),
                None => (repo.push_remote(name)?.ok_or_else(nowhere)?, name.to_owned()),
            });
        }
        Ok(branch)
    }

    pub fn local_name(&self) -> Option<&str> {
        self.reference.strip_prefix("refs/heads/")
    }
}
