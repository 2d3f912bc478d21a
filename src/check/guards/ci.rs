//! The workflows together with the local actions that they use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::check::workflows::{File, Workflows};
use crate::formats::workflow::{Action, Job, Step, Uses, Workflow, all_steps};
use crate::model::Finding;
use crate::project::Project;

pub struct Ci {
    pub workflows: Workflows,
    /// By the path in `uses`. `None` for one that is missing or unreadable.
    actions: BTreeMap<String, Option<File<Action>>>,
    /// The workflows and actions that could not be read.
    pub unreadable: Vec<Finding>,
}

impl Ci {
    pub fn load(project: &Project) -> Self {
        let workflows = Workflows::load(project.top(), &project.root);
        let (mut actions, mut unreadable) = (BTreeMap::new(), workflows.unreadable.clone());
        let jobs = workflows.files.iter().flat_map(|file| &file.content.jobs);
        let mut pending: Vec<_> = jobs.flat_map(|job| local_actions(&job.steps)).collect();
        while let Some(dir) = pending.pop() {
            actions.entry(dir).or_insert_with_key(|dir| {
                let action = workflows.action(dir).map_err(|finding| unreadable.push(finding)).ok()??;
                pending.extend(local_actions(action.content.steps.as_deref().unwrap_or_default()));
                Some(action)
            });
        }
        Self { workflows, actions, unreadable }
    }

    pub fn jobs(&self) -> impl Iterator<Item = (&File<Workflow>, &Job)> {
        self.workflows.files.iter().flat_map(|file| file.content.jobs.iter().map(move |job| (file, job)))
    }

    pub fn action(&self, dir: &str) -> Option<&File<Action>> {
        self.actions.get(dir)?.as_ref()
    }

    /// The local action that `step` uses.
    pub fn action_of(&self, step: &Step) -> Option<&File<Action>> {
        self.action(local_action(step)?)
    }

    /// The steps of `job` and, once each, of the local actions that it reaches, with their files.
    pub fn steps<'a>(&'a self, file: &'a File<Workflow>, job: &'a Job) -> Vec<(&'a Path, &'a Step)> {
        let mut steps: Vec<_> = all_steps(&job.steps).map(|step| (&*file.shown, step)).collect();
        let (mut entered, mut next) = (BTreeSet::new(), 0);
        while let Some((_, step)) = steps.get(next) {
            next += 1;
            if let Some(action) = self.action_of(step)
                && entered.insert(&action.path)
            {
                let inner = all_steps(action.content.steps.as_deref().unwrap_or_default());
                steps.extend(inner.map(|step| (&*action.shown, step)));
            }
        }
        steps
    }
}

fn local_actions(steps: &[Step]) -> impl Iterator<Item = String> {
    all_steps(steps).filter_map(local_action).map(str::to_owned)
}

fn local_action(step: &Step) -> Option<&str> {
    if let Uses::Local(dir) = Uses::of(step.uses.as_ref()?) { Some(dir) } else { None }
}
