//! Which task is next, given how the others ended.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;
use std::time::Duration;

use super::Plan;

pub struct Scheduler {
    plan: Rc<Plan>,
    /// `--keep-going`: a failure stops only the stages that name it in `needs`.
    keep_going: bool,
    ready: BinaryHeap<(bool, Duration, Reverse<usize>)>,
    stages: Vec<Node>,
    tasks: Vec<Node>,
    unfinished: Vec<usize>,
    allowed: Allowed,
}

#[derive(Clone, Default)]
struct Node {
    blockers: usize,
    followers: Vec<usize>,
    /// Something that it waits for, however indirectly, failed or was left out.
    unsound: bool,
    failed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Allowed {
    Everything,
    RestOfStage(usize),
    Nothing,
}

impl Scheduler {
    pub fn new(plan: Rc<Plan>, keep_going: bool) -> Self {
        let mut scheduler = Self {
            plan: Rc::clone(&plan),
            keep_going,
            ready: BinaryHeap::new(),
            stages: link(plan.stages.iter().map(|stage| &stage.waits_for)),
            tasks: link(plan.tasks.iter().map(|task| &task.after)),
            unfinished: plan.stages.iter().map(|stage| stage.tasks.len()).collect(),
            allowed: Allowed::Everything,
        };
        scheduler
            .open((0..plan.stages.len()).filter(|&stage| plan.stages[stage].waits_for.is_empty()).collect());
        scheduler
    }

    /// The most urgent task that may start.
    pub fn next(&mut self) -> Option<usize> {
        while let Some((.., Reverse(task))) = self.ready.pop() {
            if self.is_wanted(task) {
                return Some(task);
            }
        }
        None
    }

    /// Makes `task` ready, or takes back one from [`Self::next`] that could not start yet.
    pub fn offer(&mut self, task: usize) {
        self.ready.push(self.plan.tasks[task].urgency(task));
    }

    /// False once the task should be cancelled, or never started.
    pub fn is_wanted(&self, task: usize) -> bool {
        [Allowed::Everything, Allowed::RestOfStage(self.plan.tasks[task].stage)].contains(&self.allowed)
    }

    /// Whether all that `task` waits for was satisfied in this run, so that its pass may be kept.
    pub fn is_sound(&self, task: usize) -> bool {
        !self.tasks[task].unsound && !self.stages[self.plan.tasks[task].stage].unsound
    }

    pub fn halt(&mut self) {
        self.allowed = Allowed::Nothing;
    }

    pub fn finish(&mut self, task: usize, satisfied: bool) {
        let stage = self.plan.tasks[task].stage;
        if !satisfied && !self.plan.stages[stage].optional {
            self.stages[stage].failed = true;
            if self.allowed == Allowed::Everything && !self.keep_going {
                self.allowed = if self.plan.stages[stage].keep_going {
                    Allowed::RestOfStage(stage)
                } else {
                    Allowed::Nothing
                };
            }
        }
        self.tasks[task].failed = !satisfied;
        release(&mut self.tasks, task).into_iter().for_each(|follower| self.offer(follower));
        self.unfinished[stage] -= 1;
        if self.unfinished[stage] == 0 {
            let unblocked = release(&mut self.stages, stage);
            self.open(unblocked);
        }
    }

    fn open(&mut self, mut unblocked: Vec<usize>) {
        let plan = Rc::clone(&self.plan);
        while let Some(index) = unblocked.pop() {
            let stage = &plan.stages[index];
            self.stages[index].unsound |= stage.misses_a_stage;
            let is_pointless =
                stage.named_needs && stage.waits_for.iter().any(|&needed| self.stages[needed].failed);
            if is_pointless {
                self.stages[index].failed = true;
                unblocked.extend(release(&mut self.stages, index));
            } else {
                stage
                    .tasks
                    .clone()
                    .filter(|&task| plan.tasks[task].after.is_empty())
                    .for_each(|task| self.offer(task));
            }
        }
    }
}

fn link<'a>(waits: impl ExactSizeIterator<Item = &'a Vec<usize>>) -> Vec<Node> {
    let mut nodes = vec![Node::default(); waits.len()];
    for (follower, waits_for) in waits.enumerate() {
        nodes[follower].blockers = waits_for.len();
        waits_for.iter().for_each(|&leader| nodes[leader].followers.push(follower));
    }
    nodes
}

/// Tells the followers of `leader` that it has ended, and returns those that now wait for nothing.
fn release(nodes: &mut [Node], leader: usize) -> Vec<usize> {
    let unsound = nodes[leader].failed || nodes[leader].unsound;
    let mut followers = std::mem::take(&mut nodes[leader].followers);
    followers.retain(|&follower| {
        nodes[follower].unsound |= unsound;
        nodes[follower].blockers -= 1;
        nodes[follower].blockers == 0
    });
    followers
}
