use super::hostile;
use crate::support::Project;

const PASSING: &str = "stage = [{ name = 'a', run = 'true' }]";

#[test]
fn without_a_run_there_is_no_report() {
    Project::new(PASSING).gate("report").exits(2).says("no run has finished").says("gate run");
}

#[test]
fn the_json_report_is_what_the_run_printed() {
    let project = hostile();
    let ran = project.gate("run --json --keep-going").exits(1);
    assert_eq!(project.gate("report --format json").exits(0).json(), ran.json());
}

#[test]
fn the_text_has_a_timeline_in_which_stages_follow_each_other_and_the_cache_shows() {
    let project = Project::new(
        "stage = [
            { name = 'kept', run = 'sleep 0.01', cache = true },
            { name = 'first', run = 'sleep 0.1' },
            { name = 'second', run = 'sleep 0.1; echo why; false' },
        ]",
    );
    project.gate("run").exits(1);
    project.gate("run").exits(1);
    let ran = project.gate("report").exits(0).says("| why").says("saved by the cache");
    let ran = ran.says("-40  required stage failed (second)").says("FAIL").never_says("stale");
    let lanes: Vec<_> = ran.stdout.lines().skip_while(|line| *line != "Timeline").skip(1).collect();
    let bar = |lane: &str| -> Vec<_> { lane.chars().enumerate().filter(|(_, c)| *c == '█').collect() };
    assert!(bar(lanes[0]).is_empty() && lanes[0].contains("cached, saved"), "{}", ran.stdout);
    assert!(bar(lanes[1]).last().unwrap() <= bar(lanes[2]).first().unwrap(), "{}", ran.stdout);
}

#[test]
fn after_an_edit_every_format_says_that_the_run_is_stale() {
    let project = Project::new(PASSING);
    project.gate("run").exits(0);
    project.write("new", "x");
    for format in ["text", "markdown", "junit", "sarif"] {
        project.gate(&format!("report --format {format}")).exits(0).says("checked other content");
    }
    assert_eq!(project.gate("report --format json").json()["stale"], "content_differs");
    project.sh("rm new");
    project.gate("report").never_says("stale");
}

#[test]
fn the_file_that_a_report_is_written_to_does_not_make_it_stale() {
    let project = Project::new(PASSING);
    project.sh("gate run && gate report --format markdown >report.md");
    assert!(project.read("report.md").starts_with("## ✅ gate: PASS\n"), "{}", project.read("report.md"));
}

#[test]
fn outside_git_the_report_says_that_it_cannot_tell() {
    let project = Project::without_git();
    project.write("gate.toml", PASSING).gate("run").exits(0);
    project.gate("report").exits(0).says("cannot tell whether the files have changed");
}

#[test]
fn no_format_holds_a_control_character() {
    let project = hostile();
    project.gate("run --keep-going").exits(1);
    for format in ["text", "json", "markdown", "junit", "sarif"] {
        let report = project.gate(&format!("report --format {format}")).exits(0).stdout;
        assert_eq!(report.chars().find(|c| c.is_control() && !"\n\t".contains(*c)), None, "{format}");
    }
}

#[test]
fn markdown_fits_a_comment_however_much_was_found() {
    let project = super::on_a_branch("{ name = 'loud', each = 'p/*', run = 'seq 5000; false' },");
    (0..20).for_each(|n| _ = project.write(format!("p/{n}/f"), ""));
    (0..2000).for_each(|n| _ = project.write(format!("auth/{n}.txt"), ""));
    project.gate("run --keep-going").exits(1);
    let ran =
        project.gate("report --format markdown").says("more findings left out").says("more tasks left out");
    assert!(ran.stdout.len() < 65_536);
}

#[test]
fn json_keeps_control_characters_but_does_not_hand_them_to_the_terminal() {
    let project = Project::new("[[stage]]\nname = 'a'\nrun = 'cat $OUT/said; false'\n");
    project.write(project.sandbox.join("out/said"), "\u{9b}2J\u{202e}");
    let ran = project.gate("run --json").exits(1);
    assert!(!ran.stdout.contains(['\u{9b}', '\u{202e}']));
    assert_eq!(ran.json()["tasks"][0]["output_tail"], "\u{9b}2J\u{202e}");
}
