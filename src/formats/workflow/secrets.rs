//! The secrets that a job is given.

use super::expression::{ANY, references_in};
use super::{Job, Workflow};
use crate::formats::yaml::Node;

/// A use of a secret other than `GITHUB_TOKEN`, which every job has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Secret<'a> {
    /// `None` where it may be any: a computed name, the whole context, or `secrets: inherit`.
    pub name: Option<&'a str>,
}

impl Workflow {
    /// Those that `job` names anywhere, inherits, or gets through the workflow's `env`.
    pub fn secrets_of<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = Secret<'a>> {
        let inherited = job.secrets.computed.iter().map(|_| Secret { name: None });
        // A called workflow does not get its caller's `env`.
        let shared = self.env.values().filter(|_| job.uses.is_none());
        Secret::all_in(&job.node).chain(inherited).chain(shared.flat_map(Secret::all_in))
    }
}

impl<'a> Secret<'a> {
    /// Those named at or below `node`.
    fn all_in(node: &'a Node) -> impl Iterator<Item = Self> {
        references_in(node)
            .filter(|read| read[0].eq_ignore_ascii_case("secrets"))
            .map(|read| Self { name: read.get(1).copied().filter(|it| *it != ANY) })
            .filter(|secret| !secret.name.is_some_and(|name| name.eq_ignore_ascii_case("GITHUB_TOKEN")))
    }
}
