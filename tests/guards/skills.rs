use serde_json::json;

use super::{guarded, places, run};
use crate::support::Project;

const RULE: &str = "skills";
const SKILL: &str = ".claude/skills/ship-it/SKILL.md";
const EVALS: &str = ".claude/skills/ship-it/evals/evals.json";
const SOUND: &str =
    "---\nname: ship-it\ndescription: Ships it\ndisable-model-invocation: false\n---\n# Body: [\n";

fn evals(prompts: &[&str]) -> String {
    let positive = prompts.iter().map(|prompt| json!({ "prompt": prompt, "expect": "ship-it" }));
    json!(positive.chain([json!({ "prompt": "other", "expect": null })]).collect::<Vec<_>>()).to_string()
}

fn sound(options: &str) -> Project {
    guarded(RULE, options, &[(SKILL, SOUND), (EVALS, &evals(&["a", "b", "c", "d", "e"]))])
}

#[test]
fn a_sound_skill_passes_however_it_was_saved() {
    let project = sound("");
    run(&project).exits(0).says("1 skill");
    run(project.write(SKILL, format!("\u{feff}{}", SOUND.replace('\n', "\r\n")))).exits(0);
}

#[test]
fn faults_in_the_frontmatter_are_found_at_their_lines() {
    let (project, long) = (sound(""), format!("it\nwhen_to_use: {}\nd", "é".repeat(1530)));
    for (old, new, line, said) in [
        ("---\nname", "\n---\nname", 1, "no frontmatter"),
        ("---\n#", "#", 1, "no frontmatter"),
        ("ship-it", "ship", 2, "write `name: ship-it`"),
        ("Ships it", "''", 3, "no description"),
        ("Ships it", "Fixes issue #12", 3, "from the `#` on"),
        ("Ships it", "Use when: shipping", 3, "cannot read"),
        ("it\ndis", &format!("{long}is"), 3, "1538 characters"),
        ("false", "'false'", 4, "not a boolean"),
        ("disable-model-invocation: false\n", "", 1, "whether the model may invoke it"),
        ("false", "true\nuser-invocable: false", 4, "neither the model nor a person"),
    ] {
        let findings = run(project.write(SKILL, SOUND.replace(old, new))).exits(1).says(said).findings();
        assert!(findings.len() == 1 && findings[0].ends_with(&format!("{SKILL}:{line}")), "{findings:?}");
    }
}

#[test]
fn a_skill_for_the_model_needs_distinct_eval_cases() {
    let project = sound("");
    run(project.write(EVALS, evals(&["a b", " A  b", "c", "d", "e"])))
        .exits(1)
        .says("has 4 distinct positive");
    let foreign = evals(&["a", "b", "c", "d", "e"]).replace("null", "\"other\"");
    run(project.write(EVALS, foreign)).exits(1).says("and 0 negative").says("move it to that skill's evals");
    assert_eq!(run(project.write(EVALS, "[\n{]")).findings(), [format!("unreadable {EVALS}:2")]);
    run(project.write(SKILL, SOUND.replace("false", "true"))).exits(0);
}

#[test]
fn the_mode_the_evals_and_the_budget_can_be_set() {
    let bare = [(SKILL, "---\nname: ship-it\ndescription: Ships it\n---")];
    let options = |budget| {
        format!("with.skills = {{ invocation_mode = false, eval_cases = 0, listing_budget = {budget} }}")
    };
    run(&guarded(RULE, &options(15), &bare)).exits(0);
    assert_eq!(places(&guarded(RULE, &options(14), &bare), RULE), [".claude/skills"]);
}

#[test]
fn skills_behind_a_link_are_checked() {
    let project = sound("");
    project.sh("mv .claude/skills shared && ln -s ../shared .claude/skills");
    run(&project).exits(0).says("1 skill");
}

#[test]
fn a_directory_with_no_skill_file_is_a_finding() {
    run(sound("").write(".claude/skills/lost/README.md", "")).exits(1).says(".claude/skills/lost/SKILL.md");
}
