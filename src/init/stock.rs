//! The stock stages in `stages/`, for a project whose workflows give none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use super::Place;
use super::stages::{self, Dirs, Entry, Stage};
use crate::check::parity::ci::{Ci, Item, Kind};
use crate::check::parity::known::embedded;
use crate::check::parity::snippet::Snippet;
use crate::model::Result;
use crate::reach::{Reach, Reached, Via};
use crate::sys::fs::read_text;
use crate::workspace::{npm, python};

/// The last is for a project that is none of the others.
static ECOSYSTEMS: LazyLock<[Ecosystem; 5]> = LazyLock::new(|| {
    [
        include_str!("../../stages/rust.toml"),
        include_str!("../../stages/go.toml"),
        include_str!("../../stages/node.toml"),
        include_str!("../../stages/python.toml"),
        include_str!("../../stages/targets.toml"),
    ]
    .map(embedded)
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ecosystem {
    name: String,
    /// Any of these marks a project. The first marks a package of a workspace.
    manifests: Vec<String>,
    /// For each program that runs pinned tools, the command that prints the toolchain's version.
    #[serde(default)]
    tools: BTreeMap<String, String>,
    coverage: Option<Coverage>,
    /// The first that applies is used.
    #[serde(default)]
    manager: Vec<Manager>,
    check: Vec<Check>,
    #[serde(default)]
    manual: Vec<Manual>,
}

/// Applies where one of `files` exists or a manifest has one of `mentions`; with neither, everywhere.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Signs {
    files: Vec<String>,
    mentions: Vec<String>,
}

#[derive(Deserialize)]
struct Manager {
    #[serde(flatten)]
    signs: Signs,
    setup: Option<String>,
    /// Stands for `{launch}`.
    launch: String,
}

#[derive(Deserialize)]
struct Check {
    #[serde(flatten)]
    signs: Signs,
    name: String,
    run: String,
    /// The first of these that the project has, and that is safe, stands for `{script}`.
    #[serde(default)]
    scripts: Vec<String>,
}

#[derive(Deserialize)]
struct Manual {
    name: String,
    description: String,
    run: String,
}

#[derive(Deserialize)]
struct Coverage {
    run: String,
    report: String,
}

pub fn found_in(dir: &Path) -> Vec<&'static Ecosystem> {
    let mut found: Vec<_> =
        ECOSYSTEMS.iter().filter(|it| it.manifests.iter().any(|name| dir.join(name).is_file())).collect();
    if found.len() > 1 {
        found.retain(|it| it.name != "targets");
    }
    found
}

pub fn tool_for(program: &str) -> Option<&'static str> {
    ECOSYSTEMS.iter().find_map(|it| it.tools.get(program)).map(String::as_str)
}

pub fn manifest_for(program: &str) -> Option<&'static str> {
    ECOSYSTEMS.iter().find(|it| it.tools.contains_key(program))?.manifests.first().map(String::as_str)
}

pub fn stages(place: &Place, reach: &mut Reach, is_local: bool) -> Result<Vec<Stage>> {
    let (found, mut all, mut manual) = (found_in(&place.root), Vec::new(), Vec::new());
    for ecosystem in &found {
        let members = ecosystem.members(&place.root)?;
        let base =
            if found.len() == 1 { "validate".to_owned() } else { format!("validate-{}", ecosystem.name) };
        let mut entries: Vec<_> = ecosystem
            .check
            .iter()
            .flat_map(|check| ecosystem.entries(check, &members, place, reach))
            .collect();
        let is_uniform = entries.windows(2).all(|pair| pair[0].dirs == pair[1].dirs);
        entries
            .iter_mut()
            .for_each(|it| it.name = if is_uniform { base.clone() } else { format!("{base}-{}", it.name) });
        all.extend(stages::grouped(stages::without_repeats(entries), is_local));
        let packages = if members.is_empty() { vec![place.root.clone()] } else { members };
        manual.extend(ecosystem.manual.iter().map(|Manual { name, description, run }| {
            let dirs = Dirs::of(&packages, &ecosystem.manifests[0], &place.root);
            let entry = Entry {
                name: name.clone(),
                run: run.clone(),
                dirs,
                env: BTreeMap::new(),
                reached: Vec::new(),
            };
            Stage { entries: vec![entry], is_local: false, manual: Some(description.clone()) }
        }));
    }
    Ok(all.into_iter().chain(manual).collect())
}

/// For each package manager in use, CI's own command for installing, or else the usual one.
pub fn setup(ci: &Ci, place: &Place) -> Vec<String> {
    let items = ci.legs.iter().flat_map(|leg| &leg.items).filter(|item| item.kind == Kind::Setup);
    let commands: Vec<_> = items.filter_map(Item::command).filter(|it| it.dir == place.root).collect();
    let setup = |ecosystem: &Ecosystem| {
        let usual = || ecosystem.manager.iter().filter_map(|manager| manager.setup.as_deref());
        let installs = |words: &[String]| {
            let is_local_flag = |word: &String| {
                word.starts_with("--")
                    && word.is_ascii()
                    && !["--global", "--upgrade"].contains(&word.as_str())
            };
            usual().any(|it| it.split(' ').take(2).eq(words.iter().take(2)))
                && words.iter().skip(2).all(is_local_flag)
        };
        let in_ci =
            commands.iter().find(|command| installs(&command.words)).map(|command| command.words.join(" "));
        in_ci.or_else(|| ecosystem.manager(&place.root)?.setup.clone())
    };
    found_in(&place.root).into_iter().filter_map(setup).collect()
}

/// Floors are for the project to choose, so this stage is only shown.
pub fn coverage_hint(place: &Place) -> String {
    let hint = found_in(&place.root).into_iter().find_map(|ecosystem| {
        let Coverage { run, report } = ecosystem.coverage.as_ref()?;
        let table = Snippet::stage("coverage")
            .key("run", &[ecosystem.command(run, &place.root)])
            .key("uses", &["coverage"]);
        let table = table.raw("with", &format!("{{ report = {report:?}, lines = 80 }}")).0;
        Some(format!(
            "\n# A floor for each file's coverage. For a server, see also `smoke` and `boot`.\n# {}\n",
            table.trim_end().replace('\n', "\n# ")
        ))
    });
    hint.unwrap_or_default()
}

impl Ecosystem {
    fn members(&self, root: &Path) -> Result<Vec<PathBuf>> {
        Ok(match self.name.as_str() {
            "node" => npm::members(root)?,
            "python" => python::members(root)?,
            _ => Vec::new(),
        })
    }

    fn shows(&self, signs: &Signs, dir: &Path) -> bool {
        let mut texts = self.manifests.iter().filter_map(|name| read_text(&dir.join(name), 1 << 20).ok());
        signs.files.is_empty() && signs.mentions.is_empty()
            || signs.files.iter().any(|name| dir.join(name).exists())
            || texts.any(|text| signs.mentions.iter().any(|mention| text.contains(mention)))
    }

    fn manager(&self, root: &Path) -> Option<&Manager> {
        self.manager.iter().find(|manager| self.shows(&manager.signs, root))
    }

    fn command(&self, template: &str, root: &Path) -> String {
        template.replace("{launch}", self.manager(root).map_or("", |manager| &manager.launch))
    }

    /// An entry for each form that `check` takes among the root and its members.
    fn entries(&self, check: &Check, members: &[PathBuf], place: &Place, reach: &mut Reach) -> Vec<Entry> {
        let template = self.command(&check.run, &place.root);
        let scripts = check.scripts.iter().map(|script| template.replace("{script}", script));
        let forms: Vec<_> = if check.scripts.is_empty() { vec![template.clone()] } else { scripts.collect() };
        let entry = |run: &String, dirs: &[PathBuf], reach: &mut Reach| {
            let (name, each) = (check.name.clone(), Dirs::of(dirs, &self.manifests[0], &place.root));
            Entry { name, run: run.clone(), dirs: each, env: BTreeMap::new(), reached: Vec::new() }
                .followed(dirs, place, reach)
                .ok()
        };
        let mut by_form: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for dir in std::iter::once(&place.root).chain(members).filter(|dir| self.shows(&check.signs, dir)) {
            let is_usable = |it: Entry| {
                check.scripts.is_empty() || it.reached.iter().all(|outer| is_own_script(outer, dir, members))
            };
            let form =
                forms.iter().find(|run| entry(run, std::slice::from_ref(dir), reach).is_some_and(is_usable));
            form.into_iter().for_each(|form| by_form.entry(form).or_default().push(dir.clone()));
        }
        by_form.into_iter().filter_map(|(run, dirs)| entry(run, &dirs, reach)).collect()
    }
}

/// Whether `dir` has this script, and it does more than hand over to the members or say that there are no tests.
fn is_own_script(script: &Reached, dir: &Path, members: &[PathBuf]) -> bool {
    let mut ends = script.all().filter(|it| it.inner.is_empty()).map(|it| &it.command);
    script.via != Via::Nothing
        && script.file.as_ref().is_some_and(|file| file.parent() == Some(dir))
        && !script.all().any(|it| it.command.typed.contains("no test specified"))
        && ends.any(|end| end.dir == dir || !members.contains(&end.dir))
}
