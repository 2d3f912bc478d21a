//! Ruff and Black.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::super::files::name;
use super::Language;
use super::sweep::{Call, Sweep, Swept, ignored, searched, strings};
use crate::workspace::{Manifest, Unreadable};

pub const LANGUAGE: Language = Language {
    name: "Python",
    extensions: &["py", "pyi"],
    signs: &[
        ("pyproject.toml", "[tool.ruff.format]", "ruff format --check"),
        ("ruff.toml", "[format]", "ruff format --check"),
        (".ruff.toml", "[format]", "ruff format --check"),
        ("pyproject.toml", "[tool.black]", "black --check ."),
    ],
};

const RUFF_FILES: [&str; 3] = [".ruff.toml", "ruff.toml", "pyproject.toml"];
/// Those of each tool's default exclusions that may well hold a project's own source.
const RUFF_SKIPS: [&str; 5] = ["dist", "_build", "venv", ".venv", "site-packages"];
const BLACK_SKIPS: &str = r"/(build|dist|_build|venv|\.venv)/";

pub fn ruff(call: &Call<'_>) -> Swept {
    let mut arguments = call.arguments(
        "--config --exclude --extend-exclude --line-length --target-version --cache-dir --output-format",
    );
    if arguments.subcommand(&["format"]).is_none() || !arguments.has("--check --diff") && !call.is_compared {
        return Ok(Vec::new());
    }
    let excluded =
        arguments.values("--exclude --extend-exclude").into_iter().flat_map(|list| list.split(','));
    let sweep = call.sweep(&LANGUAGE, call.paths(&arguments.operands));
    let sweep = sweep.skipping("`--exclude`", ignored(call.dir(), excluded));
    with_ruff_config(call, sweep, arguments.value("--config").filter(|it| it.ends_with(".toml")))
}

/// Each file follows the configuration that is nearest to it.
fn with_ruff_config(call: &Call<'_>, mut sweep: Sweep, named: Option<&str>) -> Swept {
    let root = call.scope.root();
    let files: Vec<_> = match named {
        Some(file) => vec![call.path(file)],
        None => {
            let below = RUFF_FILES.iter().flat_map(|name| call.scope.named(name)).map(|file| root.join(file));
            below.chain(call.config_file(None, &RUFF_FILES)).collect()
        }
    };
    let mut configs: Vec<(PathBuf, PathBuf, Value)> = Vec::new();
    for file in files {
        let dir = if named.is_some() { call.dir() } else { file.parent().unwrap_or(root) }.to_owned();
        if configs.iter().all(|(other, ..)| *other != dir) {
            configs.extend(settings(&file, "ruff")?.map(|settings| (dir, file, settings)));
        }
    }
    if configs.is_empty() {
        sweep = sweep.skipping("its default `exclude`", ignored(call.dir(), RUFF_SKIPS));
    }
    for (dir, file, settings) in &configs {
        let mut patterns = if settings.get("exclude").is_some() {
            strings(settings, "/exclude")
        } else {
            RUFF_SKIPS.to_vec()
        };
        patterns.extend(["/extend-exclude", "/format/exclude"].iter().flat_map(|at| strings(settings, at)));
        let excluded = ignored(dir, patterns.into_iter().map(|pattern| pattern.trim_start_matches("./")));
        let included = settings.get("include").map(|_| {
            ignored(dir, [strings(settings, "/include"), strings(settings, "/extend-include")].concat())
        });
        // A project below follows its own configuration, unless the walk never gets there.
        let inner =
            configs.iter().map(|(inner, ..)| inner).filter(|inner| *inner != dir && inner.starts_with(dir));
        let apart: Vec<_> =
            inner.filter(|inner| !excluded(inner) || call.dir().starts_with(inner)).cloned().collect();
        let dir = dir.clone();
        let skips = move |file: &Path| {
            file.starts_with(&dir)
                && !apart.iter().any(|inner| file.starts_with(inner))
                && (excluded(file) || included.as_ref().is_some_and(|included| !included(file)))
        };
        sweep = sweep.skipping(call.shown(file), Box::new(skips));
    }
    Ok(vec![sweep])
}

pub fn black(call: &Call<'_>) -> Swept {
    let arguments = call.arguments(
        "--config --exclude --extend-exclude --force-exclude --include -l --line-length -t --target-version \
         -W --workers --required-version",
    );
    // `--diff` neither fails nor writes.
    let is_check = arguments.has("--check") || call.is_compared && !arguments.has("--diff");
    if !is_check || arguments.operands.is_empty() {
        return Ok(Vec::new());
    }
    let file = call.config_file(arguments.value("--config"), &["pyproject.toml"]);
    let file = file.unwrap_or_else(|| call.path("pyproject.toml"));
    let (dir, settings) =
        (file.parent().unwrap_or(call.dir()), settings(&file, "black")?.unwrap_or_default());
    let mut sweep = call.sweep(&LANGUAGE, call.paths(&arguments.operands));
    for key in ["include", "exclude", "extend-exclude", "force-exclude"] {
        let set = || settings.get(key).or_else(|| settings.get(key.replace('-', "_")))?.as_str();
        let pattern =
            arguments.value(&format!("--{key}")).or_else(set).or((key == "exclude").then_some(BLACK_SKIPS));
        let Some(pattern) = pattern.filter(|pattern| !pattern.is_empty()) else { continue };
        let verbose = if pattern.contains('\n') { "(?x)" } else { "" };
        let (cause, filter) =
            (format!("its `{key}`"), searched(dir, "/", &format!("{verbose}{pattern}"), &file)?);
        sweep = if key == "include" { sweep.keeping(cause, filter) } else { sweep.skipping(cause, filter) };
    }
    Ok(vec![sweep])
}

/// What `file` sets for `tool`: its table of a pyproject.toml, and otherwise all of it.
fn settings(file: &Path, tool: &str) -> Result<Option<Value>, Unreadable> {
    let Some(all) = Manifest::<Value>::toml(file.to_owned())? else { return Ok(None) };
    let own = all["tool"].get(tool).cloned();
    Ok(if name(file) == "pyproject.toml" { own } else { own.or(Some(all.value)) })
}
