//! A job that can reach a credential runs only code that is pinned to a commit.

mod credentials;

use std::collections::BTreeSet;

use super::ci::Ci;
use super::{Scope, Verdict};
use crate::formats::workflow::Uses;
use crate::formats::yaml::Node;
use crate::model::{Finding, NameGlobs, Result, text};

const RULE: &str = "action-pins";

pub fn check(scope: &Scope<'_>) -> Result<Verdict> {
    let ci = scope.ci();
    if ci.workflows.is_empty() {
        return Ok(Verdict::NO_WORKFLOWS);
    }
    let jobs = credentials::credentialed(ci);
    let (mut findings, mut seen) = (Vec::new(), BTreeSet::new());
    for (file, job, why) in &jobs {
        let steps =
            ci.steps(file, job).into_iter().filter_map(|(file, step)| Some((file, step.uses.as_ref()?)));
        for (file, uses) in job.uses.iter().map(|uses| (&*file.shown, uses)).chain(steps) {
            if let Some((fault, remedy)) = fault(uses, ci, &scope.options.action_pins.allow)
                && seen.insert((file, uses.line, uses.text()))
            {
                let alias = uses.alias.map(|line| format!(", which has it by the alias on line {line},"));
                let job = format!("the job `{}`{}", job.id, alias.unwrap_or_default());
                let message = format!("`{}` {fault}, and {job} {why}", uses.text());
                findings.push(Finding::error(RULE, message).file(file).line(uses.line).remedy(remedy));
            }
        }
    }
    Ok(Verdict::checked(text::count(jobs.len(), "credentialed job"), findings).reading(ci))
}

/// What is wrong with one `uses`, and the remedy.
fn fault(uses: &Node, ci: &Ci, allow: &NameGlobs) -> Option<(&'static str, String)> {
    match Uses::of(uses) {
        Uses::Local(path) if ci.workflows.called(path).is_some() => None,
        Uses::Local(_) if allow.matches(uses.text()) => None,
        Uses::Local(dir) => match ci.action(dir).map(|action| action.content.node.at(&["runs", "image"])) {
            None => Some((
                "is not in this repository, or cannot be read",
                "commit it, or use it from its own repository at a commit".to_owned(),
            )),
            Some(image) => image_fault(image?.text().strip_prefix("docker://")?),
        },
        Uses::Docker(image) => image_fault(image),
        Uses::Remote { name, .. } if allow.matches(name) || allow.matches(name.to_lowercase()) => None,
        Uses::Remote { name, version } if !is_hex(version, 40) => {
            let repository = name.split('/').take(2).collect::<Vec<_>>().join("/");
            let path = text::quoted(&format!("repos/{repository}/commits/{version}"));
            let release = if is_release(version) { version } else { "vX.Y.Z" };
            let remedy = format!("write `{name}@SHA # {release}`, with SHA from: gh api {path} --jq .sha");
            Some(("is not pinned to a commit", remedy))
        }
        Uses::Remote { .. } => (!uses.comment().is_some_and(is_release)).then(|| {
            let remedy = "end the line with the commit's release, as exactly `# vX.Y.Z`";
            ("does not say which release it is", remedy.to_owned())
        }),
    }
}

fn image_fault(image: &str) -> Option<(&'static str, String)> {
    let is_pinned = image.split_once("@sha256:").is_some_and(|(_, digest)| is_hex(digest, 64));
    let inspect = format!("docker buildx imagetools inspect {}", text::quoted(image));
    let remedy = format!("write `docker://{image}@sha256:DIGEST`, with DIGEST from: {inspect}");
    (!is_pinned).then_some(("runs an image that is not pinned to a digest", remedy))
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_release(text: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    text.strip_prefix('v').is_some_and(|rest| rest.split('.').map(is_number).eq([true; 3]))
}
