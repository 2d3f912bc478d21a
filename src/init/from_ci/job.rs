//! What one leg of a job has around its checks that this machine may lack.

use std::path::Path;

use crate::check::parity::ci::{Item, Leg};
use crate::check::parity::known;
use crate::check::parity::ties::Ties;
use crate::init::{Place, hazards, machine};
use crate::reach::Reached;

pub struct Job<'a> {
    pub leg: &'a Leg,
    pub ties: Ties<'a>,
    /// The values of the matrix that are versions of a language.
    versions: Vec<&'a str>,
    /// How unlike this machine it is.
    pub distance: usize,
    /// The nightly Rust toolchain that it installs, if it installs no other.
    pub nightly: Option<String>,
    /// It publishes or deploys.
    pub ships: bool,
    /// It works on files that another job made.
    pub downloads: bool,
    /// It fetches other repositories.
    pub clones: bool,
    /// It checks out one commit over another.
    pub switches: bool,
    /// It edits the checkout before its checks.
    pub edits: bool,
}

impl<'a> Job<'a> {
    pub fn of(leg: &'a Leg, place: &Place) -> Self {
        let actions = || leg.items.iter().filter_map(|item| item.step.action.as_ref());
        let commands = || {
            leg.items
                .iter()
                .filter_map(|item| item.reached.as_deref())
                .flat_map(Reached::all)
                .map(|it| &it.command)
        };
        let checkouts =
            || actions().filter(|it| it.name == "actions/checkout" && !it.inputs.contains_key("path"));
        let versions: Vec<_> = leg.matrix.iter().filter(|(axis, value)| is_version(axis, value)).collect();
        let toolchains: Vec<_> = leg.items.iter().filter_map(toolchain).collect();
        let nightly = toolchains
            .last()
            .filter(|_| toolchains.iter().all(|it| it.starts_with("nightly")))
            .map(|it| (*it).to_owned());
        let foreign =
            versions.iter().filter(|(axis, value)| !machine::has_version(place, axis, value)).count();
        Self {
            leg,
            ties: Ties::among(&leg.items),
            versions: versions.iter().map(|(_, value)| value.as_str()).collect(),
            distance: foreign + 10 * usize::from(nightly.is_some() || leg.is_tolerated),
            nightly,
            ships: leg.has_environment
                || actions().any(|action| known::action_publishes(&action.name))
                || commands().any(hazards::ships),
            downloads: actions().any(|action| action.name.ends_with("download-artifact")),
            switches: checkouts().any(|it| it.inputs.contains_key("ref")) && checkouts().nth(1).is_some(),
            edits: commands().any(|it| known::COMMANDS.rewrites.has(it)),
            clones: actions().any(|action| action.inputs.contains_key("repository"))
                || commands().any(|it| {
                    it.program() == "git" && it.words.iter().any(|word| word == "clone" || word == "init")
                }),
        }
    }

    /// Whether it makes `dir`, or one above it.
    pub fn makes(&self, dir: &Path) -> bool {
        let commands = self.leg.items.iter().filter_map(Item::command);
        let mut made = commands
            .filter(|it| it.program() == "mkdir")
            .flat_map(|it| it.arguments().iter().map(|name| it.dir.join(name)));
        made.any(|made| dir.starts_with(made))
    }

    /// What `text` has in common with the same command for other versions.
    pub fn without_versions(&self, text: &str) -> String {
        let spellings = self
            .versions
            .iter()
            .flat_map(|it| [(*it).to_owned(), it.replace('-', ""), it.replace(['.', '-'], "")]);
        spellings.fold(text.to_owned(), |text, version| text.replace(&version, "")).replace("py", "")
    }
}

fn is_version(axis: &str, value: &str) -> bool {
    let is_language = ["py", "node", "rust", "toolchain", "go", "ruby", "java", "php", "version", "msrv"]
        .iter()
        .any(|it| axis.starts_with(it));
    is_language
        && (value.contains(|c: char| c.is_ascii_digit()) || ["stable", "beta", "nightly"].contains(&value))
}

/// The Rust toolchain that a step selects.
fn toolchain(item: &Item) -> Option<&str> {
    if let Some(action) = item.step.action.as_ref().filter(|action| action.name.contains("toolchain")) {
        let name = action.inputs.get("toolchain").unwrap_or(&action.version);
        return Some(if name == "miri" { "nightly" } else { name });
    }
    match &item.command()?.words[..] {
        [rustup, verb, .., name] if rustup == "rustup" && (verb == "default" || verb == "override") => {
            Some(name)
        }
        _ => None,
    }
}
