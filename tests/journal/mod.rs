//! The journal and `gate audit`.

use serde_json::Value;

use crate::boot::{booting, fails, passes};
use crate::support::Project;

const CURRENT: &str = ".git/gate/journal/current.jsonl";

fn after_runs(runs: usize) -> Project {
    let project = Project::new("[[stage]]\nname = 'a'\nrun = 'true'");
    (0..runs).for_each(|_| _ = project.gate("run").exits(0));
    project
}

/// Each entry's values for `keys`, from a chain that must be intact.
#[track_caller]
fn entries(project: &Project, keys: &[&str]) -> Vec<String> {
    let show = |entry: &Value| {
        let values =
            keys.iter().filter_map(|key| entry.get(key)).map(|value| value.to_string().replace('"', ""));
        values.collect::<Vec<_>>().join(" ")
    };
    project.gate("audit --json").exits(0).json()["entries"].as_array().unwrap().iter().map(show).collect()
}

/// Continues the chain as the manual describes it, with an event of some later release.
fn append_foreign(project: &Project, count: usize, padding: usize) {
    let mut text = project.read(CURRENT);
    for _ in 0..count {
        let last: Value = serde_json::from_str(text.lines().last().unwrap()).unwrap();
        let (seq, prev, note) = (last["seq"].as_u64().unwrap() + 1, &last["hash"], "x".repeat(padding));
        let body = format!(r#"{{"v":2,"seq":{seq},"event":"novel","note":"{note}\u001b[2J","prev":{prev}"#);
        text += &format!("{body},\"hash\":\"{}\"}}\n", blake3::hash(body.as_bytes()));
    }
    project.write(CURRENT, text);
}

#[test]
fn a_new_repository_has_an_empty_journal() {
    Project::empty().gate("audit").exits(0).says("The journal is empty");
}

#[test]
fn runs_bypasses_and_boot_steps_are_numbered_in_order() {
    let project = booting("setup = 'true'\nstart = 'node service.js'\nteardown = 'true'");
    passes(&project);
    let steps = ["setup", "start", "readiness", "verify", "teardown", "stop"];
    let steps =
        steps.iter().flat_map(|step| [format!("step_started {step}"), format!("step_ended {step} ok")]);
    let expected: Vec<_> =
        steps.chain(["run PASS".to_owned()]).zip(1..).map(|(it, seq)| format!("{seq} {it}")).collect();
    assert_eq!(entries(&project, &["seq", "event", "step", "outcome", "verdict"]), expected);
    project.env("SKIP_GATE_LEASE", "1").gate("run").exits(0);
    assert!(entries(&project, &["event"]).contains(&"lease_bypassed".to_owned()));
}

#[test]
fn concurrent_writers_keep_one_chain() {
    let project = after_runs(0).env("SKIP_GATE_LEASE", "1");
    let runs: Vec<_> = (0..12).map(|_| project.start("run")).collect();
    runs.into_iter().for_each(|run| _ = run.finish().exits(0));
    assert_eq!(entries(&project, &["seq"]), (1..=24).map(|seq| seq.to_string()).collect::<Vec<_>>());
}

#[test]
fn an_entry_that_is_changed_removed_added_or_moved_breaks_the_chain() {
    let project = after_runs(3);
    let original = project.read(CURRENT);
    let [a, b, c] = original.lines().collect::<Vec<_>>()[..] else { panic!("{original}") };
    let (changed_b, changed_c) = (b.replace("PASS", "FAIL"), c.replace("PASS", "FAIL"));
    for (lines, first_bad) in [
        (vec![a, &changed_b, c], 2),
        (vec![a, b, &changed_c], 3),
        (vec![a, c], 2),
        (vec![b, c], 1),
        (vec![a, c, b], 2),
        (vec![a, b, b, c], 3),
        (vec![a, b, c, "garbage"], 4),
    ] {
        project.write(CURRENT, lines.join("\n") + "\n");
        // A later run does not paper over it.
        project.gate("run").exits(0);
        project.gate("audit").exits(1).says(&format!("current.jsonl:{first_bad}: "));
    }
}

#[test]
fn a_line_torn_by_a_crash_is_not_tampering() {
    let project = after_runs(2);
    let original = project.read(CURRENT);
    for (text, whole) in [
        (&original[..original.len() - 40], 1),
        (original.trim_end(), 2),
        (&format!("{original}\0\0\0\0"), 2),
        (&original[..10], 0),
    ] {
        project.write(CURRENT, text);
        assert_eq!(entries(&project, &["seq"]).len(), whole);
        project.gate("run").exits(0);
        assert_eq!(entries(&project, &["seq"]).len(), whole + 1);
    }
}

#[test]
fn boot_refuses_a_broken_chain_until_it_is_repaired() {
    let project = booting("start = 'node service.js'");
    passes(&project);
    project.gate("audit --repair").exits(0).says("nothing to repair");
    project.write(CURRENT, project.read(CURRENT).replacen("start", "stork", 1));
    fails(&project, "audit_chain_tamper_detected").says("gate audit --repair");
    assert_eq!(project.out("pid").lines().count(), 1);

    let damaged = project.read(CURRENT);
    project.gate("audit --repair").exits(0).says("is kept in");
    assert_eq!(
        entries(&project, &["seq", "event"]),
        [format!("{} journal_repaired", damaged.lines().count() + 1)]
    );
    assert_eq!(project.read(format!("{}/current.jsonl", entries(&project, &["kept_in"])[0])), damaged);
    passes(&project);
}

#[test]
fn events_of_a_later_release_are_checked_shown_and_continued() {
    let project = after_runs(1);
    append_foreign(&project, 1, 0);
    project.gate("run").exits(0);
    assert_eq!(entries(&project, &["event"]), ["run", "novel", "run"]);
    project.gate("audit --color always").exits(0).says("novel").never_says("\x1b[2J");
}

#[test]
fn the_oldest_entries_are_dropped_and_the_chain_holds() {
    let project = after_runs(1);
    for _ in 0..3 {
        append_foreign(&project, 110, 10_000);
        project.gate("run").exits(0);
    }
    let kept = entries(&project, &["seq", "event"]);
    assert_eq!([&kept[0], &kept[kept.len() - 1]], ["224 journal_rotated", "337 run"]);
    project.sh("rm .git/gate/journal/older.jsonl");
    project.gate("audit").exits(1);
}

#[test]
fn a_stopped_writer_does_not_hold_up_a_run_for_ever() {
    let project = after_runs(1);
    let lock = std::fs::File::open(project.dir.join(".git/gate/journal/lock")).unwrap();
    lock.lock().unwrap();
    project.gate("run").exits(0);
    lock.unlock().unwrap();
    assert_eq!(entries(&project, &["event"]), ["run"]);
}
