//! Every source file is reached by a format check that the gate runs.

mod go;
mod javascript;
mod listing;
mod pre_commit;
mod python;
mod rust;
mod sweep;

use std::path::Path;

use self::sweep::{Call, Sweep, Swept};
use super::files::{self, extension, name};
use super::{Scope, Verdict};
use crate::check::workflows::UNREADABLE;
use crate::formats::shell::{Arguments, Command};
use crate::model::{Finding, Result, text};

const RULE: &str = "format-coverage";

#[derive(PartialEq, Eq)]
struct Language {
    name: &'static str,
    extensions: &'static [&'static str],
    /// How the project shows that it has a formatter: the start of a file's name, something in
    /// that file, and the command that then checks everything.
    signs: &'static [(&'static str, &'static str, &'static str)],
}

const LANGUAGES: [&Language; 4] = [&javascript::LANGUAGE, &python::LANGUAGE, &rust::LANGUAGE, &go::LANGUAGE];

pub fn check(scope: &Scope<'_>) -> Result<Verdict> {
    let sources = |language: &'static Language| {
        scope.files.iter().copied().filter(|file| language.extensions.contains(&extension(file)))
    };
    if LANGUAGES.iter().all(|language| sources(language).next().is_none()) {
        return Ok(Verdict::Absent("there is no JavaScript, TypeScript, Python, Rust or Go source"));
    }
    let (mut findings, mut checked, mut unformatted) = (Vec::new(), 0, Vec::new());
    let mut stages_to_add = Vec::new();
    let sweeps = sweeps(scope, &mut findings)?;
    for language in LANGUAGES {
        let sources: Vec<_> = sources(language).collect();
        let sweeps: Vec<_> = sweeps.iter().filter(|sweep| sweep.languages.contains(&language)).collect();
        if sources.is_empty() {
            continue;
        }
        let unrun = if sweeps.is_empty() { adopted(scope, language) } else { None };
        if sweeps.is_empty() && unrun.is_none() {
            unformatted.push(language.name);
            continue;
        }
        checked += sources.len();
        let missed = sources.iter().filter_map(|file| missed(scope.root(), file, &sweeps));
        let add_a_stage = unrun.map(|command| format!("add a stage with `run = {command:?}`"));
        findings.extend(missed.map(|it| Finding { remedy: add_a_stage.clone().or(it.remedy), ..it }));
        stages_to_add.extend(add_a_stage);
    }
    if checked == 0 && findings.is_empty() {
        return Ok(Verdict::Absent("the project has no formatter"));
    }
    let mut subject = text::count(checked, "source file");
    if !unformatted.is_empty() {
        subject += &format!(" (not {}, with no formatter)", unformatted.join(" or "));
    }
    let verdict =
        Verdict::checked(subject, findings).excusing(scope, RULE, &scope.options.format_coverage.exclude)?;
    Ok(stages_to_add.iter().fold(verdict, |verdict, remedy| verdict.gathering(remedy)))
}

fn sweeps(scope: &Scope<'_>, findings: &mut Vec<Finding>) -> Result<Vec<Sweep>> {
    let commands: Vec<_> = scope.gate_commands()?.collect();
    let last_comparison = commands.iter().rposition(|command| fails_on_any_change(command));
    let mut sweeps = Vec::new();
    for (at, command) in commands.iter().enumerate() {
        let (earlier, later) = (&commands[..at], &commands[at + 1..]);
        let is_compared = last_comparison.is_some_and(|comparison| at < comparison);
        match swept(&Call { scope, command, earlier, later, is_compared }) {
            Ok(found) => sweeps.extend(found),
            Err(error) => findings.push(error.finding(UNREADABLE, scope.root())),
        }
    }
    Ok(sweeps)
}

/// Not a comparison of the index, of two commits, or of some paths alone.
fn fails_on_any_change(command: &Command) -> bool {
    let mut arguments = Arguments::new(command.arguments(), "-C -c");
    command.is_enforced()
        && command.program() == "git"
        && arguments.subcommand(&["diff"]).is_some()
        && arguments.has("--exit-code --quiet")
        && !arguments.has("--cached --staged")
        && arguments.operands.iter().all(|operand| matches!(*operand, "HEAD" | "."))
}

fn swept(call: &Call<'_>) -> Swept {
    match call.command.program() {
        _ if call.arguments("").has("--version --help") => Ok(Vec::new()),
        // These say what is wrong on stdout, so what counts is what the script does with that.
        "gofmt" | "gofumpt" | "goimports" => go::gofmt(call),
        _ if !call.command.is_enforced() => Ok(Vec::new()),
        "prettier" => javascript::prettier(call),
        "oxfmt" => javascript::oxfmt(call),
        "biome" => javascript::biome(call),
        "dprint" => javascript::dprint(call),
        "deno" => javascript::deno(call),
        "ruff" => python::ruff(call),
        "black" => python::black(call),
        "cargo" => rust::cargo_fmt(call),
        "rustfmt" => rust::rustfmt(call),
        "go" => go::go_fmt(call),
        "golangci-lint" => go::golangci_lint(call),
        "pre-commit" | "prek" => pre_commit::hooks(call),
        _ => Ok(Vec::new()),
    }
}

/// The command that would check `language`, if the project has a formatter for it.
fn adopted(scope: &Scope<'_>, language: &Language) -> Option<&'static str> {
    scope.files.iter().filter(|file| !files::is_sample(file)).find_map(|file| {
        let holds = |text| files::source(&scope.root().join(file)).is_ok_and(|source| source.contains(text));
        let sign =
            language.signs.iter().find(|(start, text, _)| name(file).starts_with(start) && holds(*text));
        sign.map(|(.., command)| *command)
    })
}

fn missed(root: &Path, file: &Path, sweeps: &[&Sweep]) -> Option<Finding> {
    let path = root.join(file);
    let mut skipped = None;
    for sweep in sweeps.iter().filter(|sweep| sweep.is_given(&path)) {
        skipped = Some((&sweep.tool, sweep.skips(&path)?));
    }
    if !path.symlink_metadata().is_ok_and(|it| it.is_file()) || files::is_generated(&files::head(&path)) {
        return None;
    }
    let (message, remedy) = match skipped {
        Some((tool, cause)) => (format!("`{tool}` skips this file because of {cause}"), "stop skipping it"),
        None => ("no format check of the gate reaches this file".to_owned(), "add it to the check's paths"),
    };
    Some(Finding::error(RULE, message).file(file).remedy(format!("{remedy}, or list it in `{RULE}.exclude`")))
}
