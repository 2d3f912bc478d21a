//! Every TypeScript file is in a program that the gate type-checks. Only the compiler knows what a
//! program holds, so it is asked.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::{self, extension, name};
use super::{Scope, Verdict};
use crate::check::workflows::UNREADABLE;
use crate::check::{Task, parallel};
use crate::formats::shell::{Arguments, Command, UNKNOWN};
use crate::model::{Error, ErrorContext, Finding, Result, text};
use crate::sys::{self, process::Shell};
use crate::workspace::{Manifest, Unreadable};

const RULE: &str = "typecheck-coverage";
const COMPILERS: [&str; 4] = ["tsc", "tsgo", "vue-tsc", "tspc"];
const CONFIG: &str = "tsconfig.json";
const ADD_A_STAGE: &str = r#"add a stage with `run = "npx tsc --noEmit"`"#;
const VALUED: &str = "-p --project --outDir --rootDir --declarationDir --tsBuildInfoFile -m --module -t --target \
    --moduleResolution --lib --types --jsx";

/// What to ask the compiler, and the command of the gate whose compiler that is.
type Programs<'a> = BTreeMap<Vec<PathBuf>, &'a Command>;

pub fn check(scope: &Scope<'_>) -> Result<Verdict> {
    let (root, sources) =
        (scope.root(), scope.files.iter().filter(|file| is_source(file)).collect::<Vec<_>>());
    if sources.is_empty() {
        return Ok(Verdict::Absent("there is no TypeScript source"));
    }
    let (mut findings, mut programs) = (Vec::new(), Programs::new());
    for command in scope.gate_commands()?.filter(|it| it.is_enforced() && COMPILERS.contains(&it.program())) {
        findings.extend(add(command, &mut programs).err().map(|error| error.finding(UNREADABLE, root)));
    }
    if programs.is_empty()
        && findings.is_empty()
        && !scope.files.iter().any(|it| name(it).starts_with("tsconfig"))
    {
        return Ok(Verdict::Absent("there is no tsconfig.json"));
    }
    let mut checked = HashSet::new();
    for listing in list_all(scope, &programs) {
        match listing {
            Ok(files) => checked.extend(files),
            Err(finding) => findings.push(finding),
        }
    }
    let subject =
        format!("{} and {}", text::count(sources.len(), "file"), text::count(programs.len(), "program"));
    if !findings.is_empty() {
        // With a program unknown, nothing can be said of any file.
        return Ok(Verdict::checked(subject, findings));
    }
    let remedy = match programs.len() {
        0 => ADD_A_STAGE.to_owned(),
        _ => format!(
            "add it to the `include` of a tsconfig that the gate checks, or list it in `{RULE}.exclude`"
        ),
    };
    for file in sources {
        let Ok(path) = root.join(file).canonicalize() else { continue };
        let head = files::head(&path);
        let opt_out =
            head.lines().position(|line| line.trim_start_matches(['/', ' ']).starts_with("@ts-nocheck"));
        let finding = match opt_out {
            None if checked.contains(&path) => continue,
            _ if files::is_generated(&head) => continue,
            None => Finding::error(RULE, "no `tsc` program of the gate holds this file").remedy(&remedy),
            Some(at) => Finding::error(RULE, "`@ts-nocheck` turns off the type check of this file")
                .line(at + 1)
                .remedy(format!("remove it, or list the file in `{RULE}.exclude`")),
        };
        findings.push(finding.file(file));
    }
    let exclude = &scope.options.typecheck_coverage.exclude;
    Ok(Verdict::checked(subject, findings).excusing(scope, RULE, exclude)?.gathering(ADD_A_STAGE))
}

fn is_source(file: &Path) -> bool {
    matches!(extension(file), "ts" | "tsx" | "mts" | "cts") && !name(file).contains(".d.")
}

/// Adds the programs whose types `command` checks.
fn add<'a>(command: &'a Command, programs: &mut Programs<'a>) -> Result<(), Unreadable> {
    // The compiler takes `--noCheck false`, and any letter case.
    let is_idle = |(at, word): (usize, &String)| {
        let idle =
            ["--nocheck", "--listfilesonly", "--showconfig", "--clean", "--dry", "--version", "-v", "--init"];
        idle.contains(&&*word.to_lowercase()) && command.words.get(at + 1).is_none_or(|next| next != "false")
    };
    let mut arguments = Arguments::new(command.arguments(), VALUED);
    arguments.operands.retain(|word| !matches!(*word, "true" | "false"));
    let path = |word: &str| command.path(word);
    let named: Vec<_> =
        arguments.operands.iter().copied().chain(arguments.value("-p --project")).map(path).collect();
    let is_unknown = named.iter().chain([&command.dir]).any(|path| path.to_string_lossy().contains(UNKNOWN));
    if is_unknown || command.words.iter().enumerate().any(is_idle) {
        return Ok(());
    }
    let is_build = arguments.has("-b --build");
    if !is_build && !arguments.operands.is_empty() {
        programs.insert(named, command);
        return Ok(());
    }
    let nearest = command.dir.ancestors().map(|dir| dir.join(CONFIG)).find(|file| file.is_file());
    let mut pending = if named.is_empty() { vec![nearest.unwrap_or_else(|| path(CONFIG))] } else { named };
    let mut seen = BTreeSet::new();
    while let Some(project) = pending.pop() {
        let file = if project.is_dir() { project.join(CONFIG) } else { project };
        if !seen.insert(file.clone()) {
            continue;
        }
        let config = Manifest::<Value>::jsonc(file.clone())?;
        let config =
            config.ok_or_else(|| Unreadable::new(&file, "the gate checks it, and it does not exist"))?;
        // Without `--build`, the compiler takes a referenced project's types on trust.
        let references = config["references"].as_array().filter(|_| is_build).into_iter().flatten();
        pending
            .extend(references.filter_map(|it| Some(text::normal(&config.dir().join(it["path"].as_str()?)))));
        let is_only_references =
            config["files"].as_array().is_some_and(Vec::is_empty) && config.get("include").is_none();
        if !is_only_references && no_check(&config, &mut BTreeSet::new())? != Some(true) {
            programs.insert(vec!["-p".into(), file], command);
        }
    }
    Ok(())
}

/// `noCheck` as `config` sets or inherits it.
fn no_check(config: &Manifest<Value>, seen: &mut BTreeSet<PathBuf>) -> Result<Option<bool>, Unreadable> {
    let mut setting = config["compilerOptions"]["noCheck"].as_bool();
    let extended =
        config["extends"].as_array().map_or(std::slice::from_ref(&config["extends"]), Vec::as_slice);
    for target in extended.iter().rev().filter_map(Value::as_str) {
        let packages = config.dir().ancestors().map(|dir| dir.join("node_modules").join(target));
        let found = std::iter::once(config.dir().join(target))
            .chain(packages)
            .flat_map(|path| [path.with_added_extension("json"), path.join(CONFIG), path])
            .find(|file| file.is_file());
        if setting.is_none()
            && let Some(file) = found.map(|file| text::normal(&file)).filter(|file| seen.insert(file.clone()))
            && let Some(base) = Manifest::jsonc(file)?
        {
            setting = no_check(&base, seen)?;
        }
    }
    Ok(setting)
}

fn list_all(scope: &Scope<'_>, programs: &Programs<'_>) -> Vec<Result<Vec<PathBuf>, Finding>> {
    let (task, programs) = (scope.task, programs.iter().collect::<Vec<_>>());
    let listed = |(arguments, command): &(&Vec<PathBuf>, &&Command)| {
        list(task, command, arguments).map_err(|error| {
            Finding::error(RULE, format!("cannot list what `{}` checks: {}", command.typed, error.message))
                .file(task.project.relative(arguments.last().unwrap_or(&command.dir)))
                .remedy("install the project's packages, and see that the command works")
        })
    };
    parallel::map(&programs, task.project.config.jobs.map_or_else(sys::cpu_count, Into::into), listed)
}

fn list(task: &Task<'_>, command: &Command, arguments: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let (dir, compiler) = (&command.dir, command.program());
    let written = command.words[0].contains('/').then(|| dir.join(&command.words[0]));
    let installed = dir.ancestors().map(|dir| dir.join("node_modules/.bin").join(compiler));
    let launch: Vec<PathBuf> = match written.into_iter().chain(installed).find(|file| file.is_file()) {
        Some(file) => vec![file],
        None if dir.ancestors().any(|dir| dir.join(".pnp.cjs").is_file()) => {
            vec!["yarn".into(), compiler.into()]
        }
        None => vec![compiler.into()],
    };
    let mut call = Shell { dir: dir.clone(), ..task.shell.clone() }.program(&launch[0], &launch[1..])?;
    call.args(arguments).args(["--listFilesOnly", "--pretty", "false"]);
    let ran = task.crew.capture(call, None).context(|| format!("cannot run `{compiler}`"))?;
    let said = String::from_utf8_lossy(&ran.stdout);
    // The list is whole even where the compiler also complains, and the type check itself reports that.
    let own = said.lines().filter(|line| line.starts_with('/') && !line.ends_with(".d.ts"));
    let files: Vec<_> = own.filter_map(|line| Path::new(line).canonicalize().ok()).collect();
    if files.is_empty() && !ran.exit.is_success() {
        let stderr = String::from_utf8_lossy(&ran.stderr);
        let cause = said.lines().chain(stderr.lines()).find(|line| !line.trim().is_empty());
        return Err(Error::new(cause.unwrap_or("it failed and said nothing")));
    }
    Ok(files)
}
