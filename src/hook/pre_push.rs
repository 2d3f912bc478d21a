//! Judging the commits that are being pushed, rather than whatever the worktree holds.

use std::path::Path;

use crate::checkout::{Checkout, Gate};
use crate::content::Content;
use crate::engine::{Mode, Options, Session};
use crate::git::{CommitFile, Repo};
use crate::model::{Error, NoVerdict, Observer, Report, Result};
use crate::project::{Project, Pushed, Site};
use crate::store::{Receipt, Store};

/// One line of what git gives the hook.
#[derive(Debug, Clone)]
pub struct Update {
    /// As it was typed, which may be an expression with spaces.
    pub name: String,
    /// `None` for a deletion.
    pub local: Option<String>,
    /// `None` for a new ref.
    pub remote: Option<String>,
}

pub fn parse(input: &str) -> Result<Vec<Update>> {
    let id = |id: &str| {
        crate::git::Oid::parse(id).map(|_| id.bytes().any(|digit| digit != b'0').then(|| id.to_owned()))
    };
    let update = |line: &str| {
        let [remote, _, local, name] = line.rsplitn(4, ' ').collect::<Vec<_>>().try_into().ok()?;
        Some(Update {
            name: name.strip_prefix("refs/heads/").unwrap_or(name).to_owned(),
            local: id(local)?,
            remote: id(remote)?,
        })
    };
    let unreadable = |line| {
        Error::new(format!("cannot read the hook's input `{line}`"))
            .help("pass git's own stdin on to `gate hook pre-push`")
    };
    input
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| update(line.trim_end()).ok_or_else(|| unreadable(line)))
        .collect()
}

/// `site` as it is in the terminal. With the entry that husky puts first on PATH, stages would find
/// programs that CI does not, and share no pass with `gate run`.
pub fn outside_husky(site: &Site) -> Site {
    let mut site = site.clone();
    if let Some(path) = site.env.text("PATH").and_then(|path| path.strip_prefix("node_modules/.bin:")) {
        site.env.set("PATH", path.to_owned());
    }
    site
}

/// What is to be done about one pushed ref.
pub enum Case {
    /// It passes unjudged, for this reason.
    Exempt(&'static str),
    Judged(Box<Trial>),
}

pub struct Trial {
    pub commit: CommitFile,
    pub receipt: Option<Receipt>,
    gate: Gate,
}

pub struct Push<'a> {
    pub site: &'a Site,
    /// The remote's name, or its URL if it has none.
    pub remote: Option<&'a str>,
    /// Of `gate.toml`, from the top of a worktree.
    pub path: &'a Path,
    pub updates: &'a [Update],
}

impl Push<'_> {
    pub fn case(&self, update: &Update) -> Result<Case> {
        let repo = self.site.repo()?;
        let Some(local) = &update.local else { return Ok(Case::Exempt("it is being deleted")) };
        let Some(commit) = repo.commit_file(local, self.path)? else {
            return Ok(Case::Exempt("it is not a commit"));
        };
        let tracked = self
            .remote
            .filter(|remote| !remote.contains([':', '*', '?', '[', '\\']))
            .map(|remote| format!("--remotes={remote}/*"));
        let known: Vec<_> =
            self.updates.iter().filter_map(|update| update.remote.clone()).chain(tracked.clone()).collect();
        if !known.is_empty() && repo.is_within(&commit.commit, &known)? {
            return Ok(Case::Exempt("the remote already has this commit"));
        }
        if commit.file.is_none() && is_unrelated(repo, &commit.commit)? {
            return Ok(Case::Exempt("it has no gate.toml and no history in common with the base"));
        }
        let mut gate = Gate::for_commit(repo, &commit, self.path)?;
        let mut remote_has: Vec<_> = update.remote.clone().into_iter().chain(tracked).collect();
        if self.remote != Some("origin") {
            // What a fork lacks of its upstream is not this branch's doing.
            let base = repo.base(gate.config.base.as_deref())?;
            remote_has.extend(base.filter(|base| base.name.contains('/')).map(|base| base.commit));
        }
        gate.pushed = Some(Pushed { tip: commit.commit.clone(), remote_has });
        let receipt = gate.receipt(repo, &self.site.env, &commit);
        Ok(Case::Judged(Box::new(Trial { commit, receipt, gate })))
    }
}

fn is_unrelated(repo: &Repo, commit: &str) -> Result<bool> {
    let base = repo.base(None)?.map_or_else(|| repo.commit("HEAD"), |base| Ok(Some(base.commit)))?;
    // A shallow clone cannot tell.
    Ok(!repo.is_shallow() && base.map(|base| repo.merge_base(&base, commit)).transpose()? == Some(None))
}

impl Trial {
    /// Runs what the receipt does not vouch for. `None` if that is nothing.
    pub fn run(&self, site: &Site, observer: &mut dyn Observer) -> Result<Option<Report>> {
        let repo = site.repo()?;
        let history: Vec<_> = self.gate.config.history_stages().collect();
        let mode = if self.receipt.is_some() { Mode::History } else { Mode::Worktree };
        if mode == Mode::History && history.is_empty() {
            return Ok(None);
        }
        // The built-in checks that read history are told which commit; anything else looks at HEAD.
        let reads_head = history
            .iter()
            .any(|stage| !stage.run.is_empty() || !stage.uses.is_some_and(|name| name.reads_history()));
        let needs_no_files = mode == Mode::History && !reads_head;
        let is_here = || {
            Ok::<_, Error>(
                self.is_content_of(repo)
                    && (!reads_head || repo.commit("HEAD")?.as_ref() == Some(&self.commit.commit)),
            )
        };
        let mut session = Session::new(&site.env, crate::lease::DEFAULT_WAIT, observer)?;
        let mut options = Options { mode, ..Options::default() };
        let project = || self.gate.project(&repo.top, &site.env);
        let doubt = (mode != Mode::History).then(|| self.doubt_about(&project())).flatten();
        if needs_no_files || doubt.is_none() && is_here()? {
            let report = session.run(|| Ok(project()), &options)?;
            let was_edited = report.content.as_ref().is_some_and(|content| *content != self.commit.tree);
            if !was_edited
                || matches!(
                    report.no_verdict,
                    Some(NoVerdict::Interrupted { .. } | NoVerdict::LeaseWaitRanOut { .. })
                )
            {
                return Ok(Some(report));
            }
        }
        let why = doubt.unwrap_or("the worktree differs from it");
        session.notice(&format!("the commit is judged in a fresh checkout, since {why}"));
        options.rerun_with = vec!["--rev".to_owned(), self.commit.commit[..12].to_owned()];
        let gate = self.gate.clone().with_base(repo, &self.commit.commit, None)?;
        session.run_in(&Checkout::new(repo, &site.env, &self.commit.commit)?, &gate, &options).map(Some)
    }

    /// Why a run in the worktree would prove too little, even on the commit's own content.
    fn doubt_about(&self, project: &Project) -> Option<&'static str> {
        if project.has_failed_afresh(&self.commit.tree) {
            return Some("it has failed in one before");
        }
        (!project.borrowed_packages().is_empty())
            .then_some("the worktree around this one may lend it packages")
    }

    /// A bare repository has no content, and one that cannot be read is no reason to refuse a commit.
    fn is_content_of(&self, repo: &Repo) -> bool {
        Content::read(repo, &Store::of(repo))
            .is_ok_and(|content| content.snapshot.tree.to_string() == self.commit.tree)
    }
}
