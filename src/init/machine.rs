//! What this machine can run, told from its files alone.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Place;
use crate::check::parity::classify::checks_among;
use crate::check::parity::known::COMMANDS;
use crate::project::Project;
use crate::reach::{Reached, Via};
use crate::sys::fs::read_text;

const CARGOS_OWN: [&str; 14] = [
    "build", "check", "test", "doc", "run", "bench", "package", "publish", "update", "tree", "rustc",
    "rustdoc", "b", "t",
];

/// The programs that `commands` start by name and that are not on the PATH.
pub fn lacking<'a>(place: &Place, commands: impl Iterator<Item = &'a Reached>) -> BTreeSet<String> {
    let named = commands.filter(|it| checks_among(std::slice::from_ref(it)) == [true]).flat_map(|outer| {
        // What make runs must be on the PATH too. A package manager brings its own.
        let is_make = outer.via == Via::Recipe && outer.command.program() == "make";
        std::iter::once(outer).chain(
            outer.inner.iter().filter(move |it| is_make && checks_among(std::slice::from_ref(it)) == [true]),
        )
    });
    let programs =
        named.filter_map(|it| match (it.command.words[0].as_str(), it.launched().command.arguments()) {
            ("cargo", [subcommand, ..])
                if !subcommand.starts_with('-') && !CARGOS_OWN.contains(&subcommand.as_str()) =>
            {
                Some(format!("cargo-{subcommand}"))
            }
            (program, _) => (program.is_ascii() && !program.contains('/')).then(|| program.to_owned()),
        });
    let programs: BTreeSet<_> = programs.collect();
    programs.into_iter().filter(|program| place.env.which(program, &place.root).is_none()).collect()
}

/// The names of what `commands` are known to write and git does not ignore.
pub fn litter<'a>(project: &Project, commands: impl Iterator<Item = &'a Reached>) -> BTreeSet<&'static str> {
    let Ok(repo) = project.repo() else { return BTreeSet::new() };
    let written = commands.flat_map(Reached::all).flat_map(|Reached { command, .. }| {
        let names = COMMANDS.litter.iter().filter(|(_, writers)| writers.has(command));
        names.map(|(name, _)| (name.as_str(), command.dir.join(name)))
    });
    let is_ignored = |path: &PathBuf| repo.git(["check-ignore", &*path.to_string_lossy()]).text().is_ok();
    BTreeSet::from_iter(written)
        .into_iter()
        .filter(|(_, path)| !is_ignored(path))
        .map(|(name, _)| name)
        .collect()
}

/// Whether the checkout lacks what the set-up command `command` installs.
pub fn needs(place: &Place, command: &str) -> bool {
    let is_node = ["npm ", "pnpm ", "yarn", "bun "].iter().any(|manager| command.starts_with(manager));
    is_node && !["node_modules", ".pnp.cjs"].iter().any(|name| place.root.join(name).exists())
}

/// Whether a matrix value such as `python = "3.12"` or `rust = "stable"` is what this machine has.
pub fn has_version(place: &Place, axis: &str, version: &str) -> bool {
    version == "stable" || axis.starts_with("py") && has_python(place, version)
}

/// pyenv puts a shim on the PATH for every version that it has, but only those of the selected ones work.
fn has_python(place: &Place, version: &str) -> bool {
    let Some(program) = place.env.which(format!("python{version}"), &place.root) else { return false };
    let Some(shims) = program.parent().filter(|dir| dir.ends_with("shims")) else { return true };
    let files = [place.root.join(".python-version"), shims.with_file_name("version")];
    let selected = files.iter().find_map(|file| read_text(file, 4096).ok()).unwrap_or_default();
    selected.split_whitespace().any(|it| format!("{it}.").starts_with(&format!("{version}.")))
}

pub fn has_toolchain(place: &Place, name: &str) -> bool {
    let is_host =
        |rest: &str| rest.strip_prefix('-').is_some_and(|rest| rest.starts_with(std::env::consts::ARCH));
    toolchains(place)
        .any(|dir| dir.file_name().and_then(|it| it.to_str()?.strip_prefix(name)).is_some_and(is_host))
}

pub fn is_host(target: &str) -> bool {
    let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-gnu" };
    target == format!("{}-{system}", std::env::consts::ARCH)
}

fn toolchains(place: &Place) -> impl Iterator<Item = PathBuf> {
    let home = place.env.path("RUSTUP_HOME").or_else(|| Some(place.env.path("HOME")?.join(".rustup")));
    home.and_then(|home| home.join("toolchains").read_dir().ok())
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}
