//! What a branch is compared with.

use super::Repo;
use crate::model::{Error, Result};
use crate::sys::fs::read_text;

const USUAL: [&str; 5] = [
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
];

#[derive(Debug, Clone)]
pub struct Base {
    /// As people would type it.
    pub name: String,
    pub commit: String,
}

impl Repo {
    /// The base that was `named`, or else the one that can be found. With none, the whole history is
    /// the branch.
    pub fn base(&self, named: Option<&str>) -> Result<Option<Base>> {
        self.base_of(None, named)
    }

    /// The same for `commit`. If that is not on the current branch, the branch may be its base.
    pub fn base_of(&self, commit: Option<&str>, named: Option<&str>) -> Result<Option<Base>> {
        if let Some(name) = named {
            return self.named_base(&[name.to_owned()]).map(Some);
        }
        let of_pull_request = self.pull_request_base();
        if !of_pull_request.is_empty() {
            return self.named_base(&of_pull_request).map(Some);
        }
        let listed =
            self.git(["for-each-ref", "--format=%(refname) %(objectname) %(HEAD)"]).args(USUAL).text()?;
        Ok(USUAL.iter().find_map(|usual| {
            let rest = listed.lines().find_map(|line| line.strip_prefix(usual)?.strip_prefix(' '))?;
            let name = usual.splitn(3, '/').last()?.to_owned();
            // The current branch is marked with a star.
            let tip = rest.trim_end_matches([' ', '*']).to_owned();
            let is_elsewhere =
                |commit| self.is_within(commit, std::slice::from_ref(&tip)).is_ok_and(|within| !within);
            (!rest.ends_with('*') || commit.is_some_and(is_elsewhere)).then_some(Base { name, commit: tip })
        }))
    }

    fn named_base(&self, spellings: &[String]) -> Result<Base> {
        for name in spellings {
            if let Some(commit) = self.commit(name)? {
                return Ok(Base { name: name.clone(), commit });
            }
        }
        let help = if self.is_shallow() {
            "this clone is shallow: run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`"
        } else {
            "fetch it, or name another with `--base` or the `base` key"
        };
        Err(Error::new(format!("the base `{}` is not a commit in this repository", spellings[0])).help(help))
    }

    /// The names by which the base of a GitHub pull request or merge group may be known here.
    fn pull_request_base(&self) -> Vec<String> {
        const MAX_EVENT_BYTES: u64 = 32 << 20;
        // A repository that a job makes for itself, as tests do, is not the pull request's.
        let workspace = self.env.path("GITHUB_WORKSPACE").map(|dir| dir.canonicalize().unwrap_or(dir));
        if workspace.is_some_and(|workspace| !self.common_dir.starts_with(workspace)) {
            return Vec::new();
        }
        let event =
            self.env.path("GITHUB_EVENT_PATH").and_then(|path| read_text(&path, MAX_EVENT_BYTES).ok());
        let event: serde_json::Value =
            event.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let commit = ["/pull_request/base/sha", "/merge_group/base_sha"]
            .iter()
            .find_map(|at| event.pointer(at)?.as_str());
        let branch = self
            .env
            .text("GITHUB_BASE_REF")
            .into_iter()
            .flat_map(|name| [format!("origin/{name}"), name.to_owned()]);
        commit.map(str::to_owned).into_iter().chain(branch).collect()
    }
}
