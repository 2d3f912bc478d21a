//! Properties of the scheduler, over random gates that end in random orders.

use std::collections::BTreeSet;
use std::fmt::Write;

use proptest::prelude::{ProptestConfig, Strategy, any};
use proptest::test_runner::RngSeed;
use proptest::{collection, option, prop_assert, prop_assert_eq, proptest};

use super::*;

#[derive(Debug, Clone)]
struct Sketch {
    needs: Option<Vec<usize>>,
    optional: bool,
    keep_going: bool,
    /// For each package: what it depends on, and whether it fails.
    packages: Vec<(Vec<usize>, bool)>,
}

fn sketches(failure_rate: f64) -> impl Strategy<Value = Vec<Sketch>> {
    let picks = || collection::vec(0..100usize, 0..3);
    let packages = collection::vec((picks(), proptest::bool::weighted(failure_rate)), 1..6);
    let stage = (option::of(picks()), proptest::bool::weighted(0.2), any::<bool>(), packages);
    collection::vec(
        stage.prop_map(|(needs, optional, keep_going, packages)| Sketch {
            needs,
            optional,
            keep_going,
            packages,
        }),
        1..7,
    )
}

struct Gate {
    config: Config,
    plan: Plan,
    fails: Vec<bool>,
    /// For each task, those that the manual says must end before it starts.
    must_follow: Vec<BTreeSet<usize>>,
}

fn reachable(from: usize, edges: &[Vec<usize>]) -> BTreeSet<usize> {
    let (mut seen, mut pending) = (BTreeSet::new(), edges[from].clone());
    while let Some(next) = pending.pop() {
        if seen.insert(next) {
            pending.extend(&edges[next]);
        }
    }
    seen
}

fn gate(sketches: &[Sketch]) -> Gate {
    let mut text = String::new();
    for (index, Sketch { needs, optional, keep_going, .. }) in sketches.iter().enumerate() {
        writeln!(
            text,
            "[[stage]]\nname = 's{index}'\nrun = 'x'\noptional = {optional}\nkeep_going = {keep_going}"
        )
        .unwrap();
        if let Some(needs) = needs {
            let names: Vec<_> =
                needs.iter().filter_map(|pick| Some(format!("s{}", pick.checked_rem(index)?))).collect();
            writeln!(text, "needs = {names:?}").unwrap();
        }
    }
    let config = Config::parse("gate.toml", &text).unwrap();
    let selected = select(&config, &[]).unwrap();
    let (mut plan, mut fails, mut must_follow) = (Plan::default(), Vec::new(), Vec::new());
    for (stage, sketch) in selected.iter().zip(sketches) {
        let (first, size) = (plan.tasks.len(), sketch.packages.len());
        let edges: Vec<Vec<_>> =
            sketch.packages.iter().map(|(picks, _)| picks.iter().map(|pick| pick % size).collect()).collect();
        let waited: Vec<_> = match stage.needs {
            Some(_) => {
                config.needed_by(stage).flat_map(|needed| plan.stages[needed.index].tasks.clone()).collect()
            }
            None => (0..first).collect(),
        };
        for package in 0..size {
            let outside_circle = reachable(package, &edges)
                .into_iter()
                .filter(|&other| !reachable(other, &edges).contains(&package));
            must_follow
                .push(outside_circle.map(|other| first + other).chain(waited.iter().copied()).collect());
            fails.push(sketch.packages[package].1);
        }
        let tasks = after(size, &edges).into_iter().map(|after| TaskPlan { after, ..TaskPlan::default() });
        plan.push(&config, &selected[..=stage.index], tasks);
    }
    Gate { config, plan, fails, must_follow }
}

#[derive(Debug, PartialEq)]
enum Step {
    Start { task: usize, sound: bool },
    End(usize),
}

fn play(gate: &Gate, keep_going: bool, jobs: usize, seed: u64) -> Vec<Step> {
    let mut scheduler = Scheduler::new(gate.plan.clone().into(), keep_going);
    let (mut random, mut running, mut steps) = (fastrand::Rng::with_seed(seed), Vec::new(), Vec::new());
    loop {
        while let Some(task) = (running.len() < jobs).then(|| scheduler.next()).flatten() {
            steps.push(Step::Start { task, sound: scheduler.is_sound(task) });
            running.push(task);
        }
        if running.is_empty() {
            return steps;
        }
        let task = running.swap_remove(random.usize(..running.len()));
        scheduler.finish(task, !gate.fails[task]);
        steps.push(Step::End(task));
    }
}

fn started(steps: &[Step]) -> Vec<usize> {
    steps
        .iter()
        .filter_map(|step| if let Step::Start { task, .. } = step { Some(*task) } else { None })
        .collect()
}

impl Gate {
    fn is_fatal(&self, task: usize) -> bool {
        self.fails[task] && !self.config.stages[self.plan.tasks[task].stage].optional
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn with_no_failure_every_task_runs_once_after_all_it_waits_for(sketches in sketches(0.0), jobs in 1..5usize, seed: u64) {
        let gate = gate(&sketches);
        let steps = play(&gate, false, jobs, seed);
        let mut order = started(&steps);
        order.sort_unstable();
        prop_assert_eq!(order, (0..gate.plan.tasks.len()).collect::<Vec<_>>());
        for (now, step) in steps.iter().enumerate() {
            if let Step::Start { task, sound } = step {
                prop_assert!(sound);
                prop_assert!(gate.must_follow[*task].iter().all(|&other| steps[..now].contains(&Step::End(other))));
            }
        }
    }

    #[test]
    fn after_a_failure_only_the_rest_of_a_keep_going_stage_starts(sketches in sketches(0.2), jobs in 1..5usize, seed: u64) {
        let gate = gate(&sketches);
        let steps = play(&gate, false, jobs, seed);
        let failure = steps.iter().enumerate().find_map(|(now, step)| match step {
            Step::End(task) if gate.is_fatal(*task) => Some((now, &gate.plan.stages[gate.plan.tasks[*task].stage])),
            _ => None,
        });
        match failure {
            None => prop_assert_eq!(started(&steps).len(), gate.plan.tasks.len()),
            Some((now, stage)) if stage.keep_going => {
                prop_assert!(started(&steps[now..]).iter().all(|task| stage.tasks.contains(task)));
                prop_assert!(stage.tasks.clone().all(|task| steps.contains(&Step::End(task))));
            }
            Some((now, _)) => prop_assert!(started(&steps[now..]).is_empty()),
        }
    }

    #[test]
    fn keep_going_runs_past_failures_but_keeps_no_pass_behind_one(sketches in sketches(0.2), jobs in 1..5usize, seed: u64) {
        let gate = gate(&sketches);
        let steps = play(&gate, true, jobs, seed);
        for (task, plan) in gate.plan.tasks.iter().enumerate() {
            prop_assert!(gate.plan.stages[plan.stage].named_needs || steps.contains(&Step::End(task)));
            let is_behind_a_failure = gate.must_follow[task].iter().any(|&other| gate.is_fatal(other));
            let sound_start = Step::Start { task, sound: true };
            prop_assert!(!is_behind_a_failure || !steps.contains(&sound_start));
        }
    }
}

#[test]
fn last_times_failure_goes_first_and_then_the_longest() {
    let mut gate = gate(&[Sketch {
        needs: None,
        optional: false,
        keep_going: false,
        packages: vec![(vec![], false); 4],
    }]);
    for (task, seconds) in gate.plan.tasks.iter_mut().zip([2, 9, 1, 5]) {
        task.usual = Some(Duration::from_secs(seconds));
        task.failed_last_time = seconds == 1;
    }
    assert_eq!(started(&play(&gate, false, 1, 0)), [2, 1, 3, 0]);
}

#[test]
fn a_dependency_leads_through_a_package_that_has_no_task() {
    assert_eq!(after(2, &[vec![2], vec![], vec![1]]), [vec![1], vec![]]);
}
