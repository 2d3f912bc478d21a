//! The built-in checks. Each is on only if the project passes it today.

use std::collections::BTreeSet;

use super::Place;
use crate::check::parity::Comparison;
use crate::check::parity::snippet::Snippet;
use crate::check::run_alone;
use crate::model::{Finding, Result, Status, text};
use crate::project::Project;

pub const PARITY: &str = "[[stage]]\nname = \"parity\"\nuses = \"parity\"\n";

/// Each with what it promises. The last goes after the project's commands.
const CHECKS: [(&str, &str); 5] = [
    ("install-fresh", "What is installed matches the lockfiles."),
    ("dco", "Every commit is signed off."),
    ("guards", "Workflows and manifests keep to safe practice."),
    ("parity", "The gate runs every check that CI runs."),
    ("changes", "Asks for a review of sensitive files, and of source changes without tests."),
];

#[derive(Default)]
pub struct Builtins {
    pub first: String,
    pub last: String,
    pub left_off: Vec<(&'static str, String)>,
}

/// `rest` is the rest of the gate.
pub fn try_out(place: &Place, rest: &str, parity: &Comparison) -> Result<Builtins> {
    let is_typescript = |end: &std::ffi::OsStr| ["ts", "tsx", "mts", "cts"].iter().any(|it| end == *it);
    let has_typescript =
        place.project(PARITY)?.files()?.iter().any(|file| file.extension().is_some_and(is_typescript));
    let table = |name: &str| {
        // That guard starts the project's compiler, so it cannot be tried here.
        let untried = Vec::from_iter(
            (name == "guards" && has_typescript).then_some("not tried yet: remove this line to turn it on"),
        );
        Snippet::stage(name).key("uses", &[name]).key("with.off.typecheck-coverage", &untried).0
    };
    let project = place.project(&(CHECKS.map(|(name, _)| table(name)).concat() + rest))?;
    let mut builtins = Builtins::default();
    for ((name, promise), stage) in CHECKS.into_iter().zip(&project.config.stages) {
        let objection = match name {
            "dco" if !signs_off(&project) => continue,
            "changes" => Some("it would flag this new file, so turn it on once that is merged".to_owned()),
            "parity" => match &parity.findings[..] {
                [only] if only.rule == "no-checks" => Some(only.message.clone()),
                findings => counted(findings),
            },
            _ => match run_alone(&project, stage) {
                Ok(outcome) if is_only_uninstalled(&outcome.findings) => {
                    counted(&outcome.findings).map(|why| why + "; install, and then turn it on")
                }
                Ok(outcome) => counted(&outcome.findings)
                    .or((outcome.status == Status::Failed).then(|| "it fails today".to_owned())),
                Err(error) => {
                    error.message.lines().next().map(|line| line.replace(&*place.root.to_string_lossy(), "."))
                }
            },
        };
        let section = if name == "changes" { &mut builtins.last } else { &mut builtins.first };
        *section += &match &objection {
            None => format!("\n# {promise}\n{}", table(name)),
            Some(why) => {
                format!("\n# {promise} Off: {why}.\n# {}\n", table(name).trim_end().replace('\n', "\n# "))
            }
        };
        builtins.left_off.extend(objection.map(|why| (name, why)));
    }
    Ok(builtins)
}

fn is_only_uninstalled(findings: &[Finding]) -> bool {
    matches!(findings, [only] if only.rule == "install-missing")
}

fn counted(findings: &[Finding]) -> Option<String> {
    let rules = Vec::from_iter(findings.iter().map(|finding| &finding.rule).collect::<BTreeSet<_>>());
    (!findings.is_empty())
        .then(|| format!("{} today ({})", text::count(findings.len(), "finding"), text::some_of(&rules)))
}

/// Whether nearly all of the latest commits have a sign-off. Those of bots, which always do, are left out.
fn signs_off(project: &Project) -> bool {
    let format = "--format=%an%x09%(trailers:key=Signed-off-by,separator=%x2C)";
    let log = project
        .repo()
        .and_then(|repo| repo.git(["log", "--no-merges", "--no-show-signature", "-30", format]).text())
        .unwrap_or_default();
    let commits: Vec<_> = log.lines().filter(|line| !line.contains("[bot]")).collect();
    let signed = commits
        .iter()
        .filter(|line| line.split_once('\t').is_some_and(|(_, trailers)| !trailers.is_empty()))
        .count();
    signed > 0 && signed * 5 >= commits.len() * 4
}
