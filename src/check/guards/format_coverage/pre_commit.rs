//! Formatters that run as hooks of pre-commit or prek, which fail a hook that changes a file.

use super::super::files::extension;
use super::sweep::{Call, Filter, Swept, searched};
use super::swept;
use crate::formats::shell::Command;
use crate::formats::yaml::Node;
use crate::workspace::Manifest;

/// What the well-known hooks run. A hook of the project's own says so in its `entry`.
const HOOKS: [(&[&str], &str); 9] = [
    (&["prettier"], "prettier --write"),
    (&["biome-check", "biome-ci", "biome-format"], "biome format"),
    (&["oxfmt"], "oxfmt"),
    (&["dprint"], "dprint fmt"),
    (&["ruff-format"], "ruff format"),
    (&["black", "black-jupyter"], "black"),
    (&["fmt", "cargo-fmt", "rustfmt"], "cargo fmt --all"),
    (&["go-fmt", "go-fumpt", "go-imports", "gofmt", "gofumpt"], "gofmt -w"),
    (&["golangci-lint-full", "golangci-lint-fmt"], "golangci-lint run"),
];

pub fn hooks(call: &Call<'_>) -> Swept {
    let mut arguments = call.arguments("-c --config --hook-stage --color --skip");
    arguments.subcommand(&["run"]);
    let file = call.config_file(arguments.value("-c --config"), &[".pre-commit-config.yaml"]);
    let Some(file) = file.filter(|_| arguments.has("-a --all-files")) else { return Ok(Vec::new()) };
    let Some(config) = Manifest::yaml(file)? else {
        return Ok(Vec::new());
    };
    let mut skipped = arguments.values("--skip");
    skipped.extend(call.command.env.get("SKIP").into_iter().flat_map(|list| list.split(',')));
    let stage = arguments.value("--hook-stage").unwrap_or("commit");
    let is_run = |hook: &&Node| {
        let (id, stages) =
            (hook.get("id").map_or("", Node::text), hook.get("stages").or(config.get("default_stages")));
        (arguments.operands.is_empty() || arguments.operands.contains(&id))
            && !skipped.contains(&id)
            && stages.is_none_or(|stages| {
                stages.items().iter().any(|it| it.text().ends_with(stage.trim_start_matches("pre-")))
            })
    };
    let mut sweeps = Vec::new();
    for hook in list(&config, "repos").iter().flat_map(|repo| list(repo, "hooks")).filter(is_run) {
        let Some(words) = words(hook) else { continue };
        let command = Command { words, dir: config.dir().to_owned(), ..Command::default() };
        for mut sweep in swept(&Call { command: &command, is_compared: true, ..*call })? {
            for (owner, key) in
                [&config.value, hook].into_iter().flat_map(|it| [(it, "files"), (it, "exclude")])
            {
                let Some(pattern) = owner.get(key) else { continue };
                let cause = format!("`{key}` in {}", call.shown(&config.file));
                let filter = searched(config.dir(), "", pattern.text(), &config.file)?;
                sweep =
                    if key == "files" { sweep.keeping(cause, filter) } else { sweep.skipping(cause, filter) };
            }
            sweeps.push(sweep.keeping(format!("`types` in {}", call.shown(&config.file)), of_types(hook)));
        }
    }
    Ok(sweeps)
}

/// The formatter's command, without what launches it, and with `.` for the files that it is handed.
fn words(hook: &Node) -> Option<Vec<String>> {
    let id = hook.get("id")?.text();
    let known = || HOOKS.iter().find(|(ids, _)| ids.contains(&id)).map(|(_, command)| *command);
    let mut words = shlex::split(hook.get("entry").map(Node::text).or_else(known)?)?;
    let is_formatter =
        |word: &String| HOOKS.iter().any(|(_, command)| command.split(' ').next() == Some(word));
    words.drain(..words.iter().position(is_formatter)?);
    words.extend(list(hook, "args").iter().map(|argument| argument.text().to_owned()));
    if hook.get("pass_filenames").and_then(Node::as_bool) != Some(false) && words[0] != "golangci-lint" {
        words.push(".".to_owned());
    }
    Some(words)
}

/// The files that the hook's `types`, `types_or` and `exclude_types` let through.
fn of_types(hook: &Node) -> Filter {
    let hook = hook.clone();
    Box::new(move |file| {
        let language = match extension(file) {
            "js" | "mjs" | "cjs" => "javascript",
            "mts" | "cts" => "ts",
            "py" => "python",
            "rs" => "rust",
            other => other,
        };
        let has = |tag: &Node| [language, "file", "text"].contains(&tag.text());
        let [all, any, none] = ["types", "types_or", "exclude_types"].map(|key| list(&hook, key));
        all.iter().all(has) && (any.is_empty() || any.iter().any(has)) && !none.iter().any(has)
    })
}

fn list<'a>(owner: &'a Node, key: &str) -> &'a [Node] {
    owner.get(key).map_or(&[], Node::items)
}
