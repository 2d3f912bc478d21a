//! Prettier, oxfmt, Biome, dprint and Deno.

use std::path::Path;

use serde_json::Value;

use super::sweep::{Call, Filter, Sweep, Swept, globs, ignored, strings};
use super::{Language, python, rust};
use crate::workspace::Manifest;

pub const LANGUAGE: Language = Language {
    name: "JavaScript",
    extensions: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
    signs: &[
        (".prettierrc", "", "npx prettier --check ."),
        ("prettier.config.", "", "npx prettier --check ."),
        ("package.json", "\"prettier\":", "npx prettier --check ."),
        ("biome.json", "", "npx biome format ."),
        ("dprint.json", "", "npx dprint check"),
        (".oxfmtrc", "", "npx oxfmt --check"),
    ],
};

const PRETTIER_VALUED: &str = "--config --config-precedence --ignore-path --plugin --parser --log-level \
    --loglevel --cache-location --cache-strategy --end-of-line --print-width --tab-width --trailing-comma \
    --arrow-parens --prose-wrap --quote-props --stdin-filepath";

pub fn prettier(call: &Call<'_>) -> Swept {
    let arguments = call.arguments(PRETTIER_VALUED);
    let is_check = if arguments.has("--write -w") {
        call.is_compared
    } else {
        arguments.has("--check -c --list-different -l")
    };
    // With no path it reads stdin.
    if !is_check || arguments.operands.is_empty() || arguments.has("--require-pragma") {
        return Ok(Vec::new());
    }
    let sweep = call.sweep(&LANGUAGE, call.paths(&arguments.operands));
    with_ignore_files(call, sweep, &arguments.values("--ignore-path"))
}

pub fn oxfmt(call: &Call<'_>) -> Swept {
    let arguments = call.arguments("--config -c --ignore-path --threads");
    if !arguments.has("--check --list-different") && !call.is_compared {
        return Ok(Vec::new());
    }
    let mut sweep = call.sweep(&LANGUAGE, call.paths(&arguments.operands));
    if let Some(config) = call.config(arguments.value("--config -c"), &[".oxfmtrc.json", ".oxfmtrc.jsonc"])? {
        sweep = sweep
            .skipping(call.shown(&config.file), ignored(config.dir(), strings(&config, "/ignorePatterns")));
    }
    with_ignore_files(call, sweep, &arguments.values("--ignore-path"))
}

fn with_ignore_files(call: &Call<'_>, mut sweep: Sweep, named: &[&str]) -> Swept {
    for name in if named.is_empty() { &[".gitignore", ".prettierignore"] } else { named } {
        if let Some(file) = Manifest::read(call.path(name), |_| Ok(()))? {
            sweep = sweep.skipping(call.shown(&file.file), ignored(file.dir(), file.text.lines()));
        }
    }
    Ok(vec![sweep])
}

pub fn biome(call: &Call<'_>) -> Swept {
    let mut arguments = call.arguments("--config-path --reporter --max-diagnostics --diagnostic-level");
    if arguments.subcommand(&["check", "ci", "format"]).is_none()
        || arguments.has("--write --fix --apply --apply-unsafe") && !call.is_compared
        || arguments.has("--changed --staged")
        || arguments.value("--formatter-enabled") == Some("false")
    {
        return Ok(Vec::new());
    }
    let sweep = call.sweep(&LANGUAGE, call.paths(&arguments.operands));
    with_biome_config(call, sweep, arguments.value("--config-path"))
}

fn with_biome_config(call: &Call<'_>, mut sweep: Sweep, named: Option<&str>) -> Swept {
    let Some(config) = call.config(named, &["biome.json", "biome.jsonc"])? else { return Ok(vec![sweep]) };
    let (dir, cause) = (config.dir(), call.shown(&config.file));
    let is_off = |part: &Value| {
        let enabled = ["/javascript/formatter/enabled", "/formatter/enabled"].map(|at| part.pointer(at));
        enabled.into_iter().flatten().next() == Some(&Value::Bool(false))
    };
    if is_off(&config) {
        return Ok(Vec::new());
    }
    for part in [&config["files"], &config["formatter"]] {
        sweep = sweep.keeping(&cause, biome_selection(dir, part));
    }
    for part in config["overrides"].as_array().into_iter().flatten().filter(|part| is_off(part)) {
        sweep = sweep.skipping(&cause, biome_selection(dir, part));
    }
    Ok(vec![sweep])
}

/// Biome 2 has `includes`, in which the last match decides, first for a directory and then for its files.
/// Biome 1 has `include` and `ignore`, whose patterns match at any depth.
fn biome_selection(dir: &Path, part: &Value) -> Filter {
    let anywhere = |pointer| {
        let patterns =
            strings(part, pointer).into_iter().map(|it| format!("**/{}", it.trim_start_matches("./")));
        Some(patterns.collect::<Vec<_>>()).filter(|all| !all.is_empty()).map(|all| globs(dir, &all))
    };
    let (include, ignore) = (anywhere("/include"), anywhere("/ignore"));
    let rule = |pattern: &str| (!pattern.starts_with('!'), globs(dir, &[pattern.trim_start_matches('!')]));
    let includes: Vec<_> = strings(part, "/includes").into_iter().map(rule).collect();
    Box::new(move |file| {
        let decides =
            |path: &Path| includes.iter().rfind(|(_, matches)| matches(path)).map(|(keeps, _)| *keeps);
        include.as_ref().is_none_or(|include| include(file))
            && !ignore.as_ref().is_some_and(|ignore| ignore(file))
            && decides(file).unwrap_or(includes.is_empty())
            && file.parent().and_then(decides) != Some(false)
    })
}

pub fn dprint(call: &Call<'_>) -> Swept {
    let mut arguments = call.arguments("--config -c --log-level -L --excludes");
    let names = ["dprint.json", "dprint.jsonc", ".dprint.json", ".dprint.jsonc"];
    let verb = arguments.subcommand(&["check", "fmt"]).filter(|verb| *verb == "check" || call.is_compared);
    let (Some(_), Some(config)) = (verb, call.config(arguments.value("--config -c"), &names)?) else {
        return Ok(Vec::new());
    };
    let (dir, cause) = (config.dir(), call.shown(&config.file));
    let mut sweep = call.sweep(&LANGUAGE, call.paths(&arguments.operands));
    let plugins = format!("{} {}", config["plugins"], config["exec"]);
    let languages = [
        // A configuration that it extends may bring the plugin.
        (&LANGUAGE, config.get("extends").is_some(), &["typescript", "biome", "prettier", "oxc"][..]),
        (&python::LANGUAGE, false, &["ruff", "black"]),
        (&rust::LANGUAGE, false, &["rustfmt"]),
    ];
    let known = languages
        .iter()
        .filter(|(_, assumed, names)| *assumed || names.iter().any(|it| plugins.contains(it)));
    sweep.languages = known.map(|(language, ..)| *language).collect();
    if config.get("includes").is_some() {
        sweep = sweep.keeping(&cause, ignored(dir, strings(&config, "/includes")));
    }
    let sweep = sweep.skipping(cause, ignored(dir, strings(&config, "/excludes")));
    Ok(vec![sweep.skipping("`--excludes`", ignored(call.dir(), arguments.values("--excludes")))])
}

pub fn deno(call: &Call<'_>) -> Swept {
    let mut arguments = call.arguments("--config -c --ext");
    if arguments.subcommand(&["fmt"]).is_none() || !arguments.has("--check") && !call.is_compared {
        return Ok(Vec::new());
    }
    let ignore: Vec<_> = arguments.values("--ignore").iter().flat_map(|list| list.split(',')).collect();
    let mut sweep = call
        .sweep(&LANGUAGE, call.paths(&arguments.operands))
        .skipping("`--ignore`", globs(call.dir(), &ignore));
    if let Some(config) = call.config(arguments.value("--config -c"), &["deno.json", "deno.jsonc"])? {
        let (dir, cause) = (config.dir(), call.shown(&config.file));
        if config.pointer("/fmt/include").is_some() {
            sweep = sweep.keeping(&cause, globs(dir, &strings(&config, "/fmt/include")));
        }
        sweep = sweep.skipping(
            cause,
            globs(dir, &[strings(&config, "/exclude"), strings(&config, "/fmt/exclude")].concat()),
        );
    }
    Ok(vec![sweep])
}
