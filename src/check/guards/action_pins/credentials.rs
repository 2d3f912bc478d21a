//! Which jobs hold a credential, or make something that such a job trusts.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::fmt;
use std::mem::discriminant;
use std::path::Path;

use super::super::ci::Ci;
use crate::check::workflows::File;
use crate::formats::workflow::expression::{ANY, references_in};
use crate::formats::workflow::{Job, Step, Uses, Workflow};
use crate::formats::yaml::Node;

const SCOPES: [&str; 3] = ["id-token", "packages", "contents"];
/// Parts of actions' names.
const UPLOADERS: [&str; 2] = ["upload-artifact", "upload-pages-artifact"];
const DOWNLOADERS: [&str; 2] = ["download-artifact", "deploy-pages"];

#[derive(Clone, Copy)]
pub enum Why<'a> {
    Permission(&'static str),
    Secret(Option<&'a str>),
    /// With the credentialed job that takes it.
    Artifact(&'a str),
    Outputs(&'a str),
}

impl fmt::Display for Why<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Permission(scope) => write!(f, "has `{scope}: write`"),
            Self::Secret(Some(name)) => write!(f, "uses the secret `{name}`"),
            Self::Secret(None) => f.write_str("is given secrets"),
            Self::Artifact(job) => {
                write!(f, "uploads an artifact that the credentialed job `{job}` can download")
            }
            Self::Outputs(job) => write!(f, "has outputs that the credentialed job `{job}` reads"),
        }
    }
}

/// In the files' order, each with its most direct reason.
pub fn credentialed(ci: &Ci) -> Vec<(&File<Workflow>, &Job, Why<'_>)> {
    let graph = Graph::new(ci);
    let mut pending: VecDeque<_> =
        (0..graph.jobs.len()).flat_map(|at| graph.held_by(at).map(move |why| (at, why))).collect();
    let (mut found, mut followed, mut searched) = (BTreeMap::new(), HashSet::new(), HashSet::new());
    while let Some((at, why)) = pending.pop_front() {
        // What a called workflow inherits depends on the kind of reason, so each kind is followed.
        if followed.insert((at, discriminant(&why))) {
            found.entry(at).or_insert(why);
            let id = &graph.jobs[at].1.id;
            pending.extend(graph.uploaders_for(at, &mut searched).map(|at| (at, Why::Artifact(id))));
            pending.extend(graph.outputs_read_by(at).map(|at| (at, Why::Outputs(id))));
            pending.extend(graph.called_by(at, why).into_iter().map(|at| (at, why)));
            if let Why::Permission(_) | Why::Secret(_) = why {
                pending.extend(graph.callers_of(at).map(|at| (at, why)));
            }
        }
    }
    found.into_iter().map(|(at, why)| (graph.jobs[at].0, graph.jobs[at].1, why)).collect()
}

/// Every job of every workflow, by number.
struct Graph<'a> {
    ci: &'a Ci,
    jobs: Vec<(&'a File<Workflow>, &'a Job)>,
    needs: Vec<Vec<usize>>,
    /// The local workflow that a job calls, and the jobs that call a workflow.
    called: HashMap<usize, &'a File<Workflow>>,
    callers: HashMap<&'a Path, Vec<usize>>,
}

impl<'a> Graph<'a> {
    fn new(ci: &'a Ci) -> Self {
        let jobs: Vec<_> = ci.jobs().collect();
        let numbered = || jobs.iter().copied().enumerate();
        let numbers: HashMap<_, _> =
            numbered().map(|(at, (file, job))| ((&file.path, job.id.to_lowercase()), at)).collect();
        let needs = jobs.iter().map(|(file, job)| {
            job.needs.iter().filter_map(|id| numbers.get(&(&file.path, id.to_lowercase())).copied()).collect()
        });
        let calls = numbered().filter_map(|(at, (_, job))| match Uses::of(job.uses.as_ref()?) {
            Uses::Local(path) => Some((at, ci.workflows.called(path)?)),
            _ => None,
        });
        let mut callers = HashMap::<_, Vec<_>>::new();
        let called = calls.inspect(|(at, file)| callers.entry(&*file.path).or_default().push(*at)).collect();
        Self { ci, needs: needs.collect(), called, callers, jobs }
    }

    fn held_by(&self, at: usize) -> impl Iterator<Item = Why<'a>> + use<'a> {
        let (File { content: workflow, .. }, job) = self.jobs[at];
        let permissions = job.permissions.as_ref().or(workflow.permissions.as_ref());
        let scope = permissions.and_then(|granted| SCOPES.into_iter().find(|scope| granted.can_write(scope)));
        let secret = workflow.secrets_of(job).next().map(|secret| Why::Secret(secret.name));
        scope.map(Why::Permission).into_iter().chain(secret)
    }

    /// The jobs before `at` that upload, if it downloads, leaving out those `searched` already.
    fn uploaders_for(&self, at: usize, searched: &mut HashSet<usize>) -> impl Iterator<Item = usize> {
        let downloads = |step: &Step| {
            is_one_of(step, &DOWNLOADERS) || step.run.iter().any(|run| run.text().contains("gh run download"))
        };
        let mut pending = if self.may(at, downloads) { self.needs[at].clone() } else { Vec::new() };
        std::iter::from_fn(move || {
            let next = std::iter::from_fn(|| pending.pop()).find(|at| searched.insert(*at))?;
            pending.extend(&self.needs[next]);
            Some(next)
        })
        .filter(|at| self.uploads(*at))
    }

    fn outputs_read_by(&self, at: usize) -> impl Iterator<Item = usize> {
        let read = outputs_read(&self.jobs[at].1.node, "needs");
        self.needs[at].iter().copied().filter(move |needed| self.has_outputs_among(*needed, &read))
    }

    /// The jobs that call the workflow of `at`, and so hand it what it holds itself, even if they
    /// say nothing: an environment's secrets, or the repository's default permissions.
    fn callers_of(&self, at: usize) -> impl Iterator<Item = usize> {
        self.callers.get(&*self.jobs[at].0.path).into_iter().flatten().copied()
    }

    /// The jobs that share the reason `why` with `at`, in the workflow that it calls.
    fn called_by(&self, at: usize, why: Why<'_>) -> Vec<usize> {
        let Some(called) = self.called.get(&at) else {
            return Vec::new();
        };
        let outputs = called.content.node.at(&["on", "workflow_call", "outputs"]);
        let passed_on = outputs.map(|outputs| outputs_read(outputs, "jobs")).unwrap_or_default();
        let shares = |inner: &usize| match why {
            Why::Artifact(_) => self.uploads(*inner),
            Why::Outputs(_) => self.has_outputs_among(*inner, &passed_on),
            Why::Secret(_) => false,
            Why::Permission(_) => {
                called.content.permissions.is_none() && self.jobs[*inner].1.permissions.is_none()
            }
        };
        let first = self.jobs.partition_point(|(file, _)| file.path < called.path);
        (first..first + called.content.jobs.len()).filter(shares).collect()
    }

    fn has_outputs_among(&self, at: usize, read: &[&str]) -> bool {
        let job = self.jobs[at].1;
        (job.uses.is_some() || job.outputs.values().next().is_some())
            && read.iter().any(|id| *id == ANY || id.eq_ignore_ascii_case(&job.id))
    }

    fn uploads(&self, at: usize) -> bool {
        self.may(at, |step| is_one_of(step, &UPLOADERS))
    }

    /// A job that calls a workflow may do anything.
    fn may(&self, at: usize, does: impl Fn(&Step) -> bool) -> bool {
        let (file, job) = self.jobs[at];
        job.uses.is_some() || self.ci.steps(file, job).iter().any(|(_, step)| does(step))
    }
}

/// The ids of the jobs in `context` whose outputs are read below `node`.
fn outputs_read<'a>(node: &'a Node, context: &str) -> Vec<&'a str> {
    references_in(node)
        .filter(|read| read[0].eq_ignore_ascii_case(context))
        .filter(|read| !read.get(2).is_some_and(|property| property.eq_ignore_ascii_case("result")))
        .map(|read| read.get(1).copied().unwrap_or(ANY))
        .collect()
}

fn is_one_of(step: &Step, actions: &[&str]) -> bool {
    let name = step.uses.as_ref().map(|uses| uses.text().to_lowercase()).unwrap_or_default();
    actions.iter().any(|action| name.contains(action))
}
