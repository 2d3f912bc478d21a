//! gofmt and its kin, alone and through golangci-lint.

use std::path::Path;

use super::Language;
use super::listing::is_tested;
use super::sweep::{Call, Filter, Swept, globs, searched};
use crate::formats::shell::Mask;
use crate::formats::yaml::Node;
use crate::workspace::Manifest;

pub const LANGUAGE: Language =
    Language { name: "Go", extensions: &["go"], signs: &[("go.mod", "", r#"test -z "$(gofmt -l .)""#)] };

const FORMATTERS: [&str; 4] = ["gofmt", "gofumpt", "goimports", "golines"];

pub fn gofmt(call: &Call<'_>) -> Swept {
    let (command, arguments) = (call.command, call.arguments("-r -local -lang -modpath"));
    // `-l` succeeds whatever it lists, as does `-d` before Go 1.26, so the list has to be tested.
    let is_read = command.mask != Some(Mask::Ignored) && is_tested(command, call.later);
    let is_check = arguments.has("-l -d") && is_read || arguments.has("-w") && call.is_compared;
    let is_check = is_check && !arguments.operands.is_empty();
    Ok(is_check.then(|| call.sweep(&LANGUAGE, call.paths(&arguments.operands))).into_iter().collect())
}

pub fn go_fmt(call: &Call<'_>) -> Swept {
    let mut arguments = call.arguments("");
    let is_check = arguments.subcommand(&["fmt"]).is_some() && call.is_compared;
    Ok(is_check.then(|| call.sweep(&LANGUAGE, packages(call, &arguments.operands))).into_iter().collect())
}

pub fn golangci_lint(call: &Call<'_>) -> Swept {
    let mut arguments =
        call.arguments("-c --config -E --enable --timeout --build-tags -j --concurrency --issues-exit-code");
    let subcommand = arguments.subcommand(&["run", "fmt"]);
    let is_check = match subcommand {
        Some("run") => !arguments.has("--fix") || call.is_compared,
        Some(_) => arguments.has("--diff -d") || call.is_compared,
        None => false,
    };
    if !is_check || arguments.value("--issues-exit-code") == Some("0") {
        return Ok(Vec::new());
    }
    let (operands, named, enabled) =
        (&arguments.operands[..], arguments.value("-c --config"), arguments.values("-E --enable"));
    let mut enabled: Vec<_> = enabled.iter().flat_map(|list| list.split(',')).collect();
    let mut sweep =
        call.sweep(&LANGUAGE, packages(call, if operands.is_empty() { &["./..."] } else { operands }));
    let file = call.config_file(named, &[".golangci.yml", ".golangci.yaml", ".golangci.json"]);
    let config = file.map(Manifest::yaml).transpose()?;
    if let Some(Some(config)) = &config {
        let exit_code =
            arguments.value("--issues-exit-code").or(config.at(&["run", "issues-exit-code"]).map(Node::text));
        if subcommand == Some("run") && exit_code == Some("0") {
            return Ok(Vec::new());
        }
        let list = |keys| config.at(keys).map_or(&[][..], Node::items).iter().map(Node::text);
        enabled.extend(list(&["formatters", "enable"]).chain(list(&["linters", "enable"])));
        enabled.extend(
            config.at(&["linters", "enable-all"]).and_then(Node::as_bool).filter(|all| *all).map(|_| "gofmt"),
        );
        for pattern in list(&["formatters", "exclusions", "paths"]).chain(list(&["issues", "exclude-dirs"])) {
            sweep =
                sweep.skipping(call.shown(&config.file), searched(config.dir(), "", pattern, &config.file)?);
        }
    }
    Ok(enabled.iter().any(|name| FORMATTERS.contains(name)).then_some(sweep).into_iter().collect())
}

/// The files of Go's package patterns, in which `...` stops at another module.
fn packages(call: &Call<'_>, patterns: &[&str]) -> Filter {
    let files = |pattern: &&str| {
        pattern.strip_suffix("...").map_or(format!("{pattern}/*.go"), |dir| format!("{dir}**"))
    };
    let patterns: Vec<_> = if patterns.is_empty() { &["."] } else { patterns }.iter().map(files).collect();
    let matches = globs(call.dir(), &patterns);
    let modules = call.scope.named("go.mod").filter_map(Path::parent).map(|dir| call.scope.root().join(dir));
    let others: Vec<_> = modules.filter(|module| !call.dir().starts_with(module)).collect();
    Box::new(move |file| matches(file) && !others.iter().any(|module| file.starts_with(module)))
}
