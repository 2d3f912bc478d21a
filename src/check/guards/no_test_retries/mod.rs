//! No test is retried, since a retry turns a test that fails some of the time into a green one.

mod commands;
mod javascript;
mod settings;
mod tokens;

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

pub use self::commands::RETRY_VARIABLES;
use self::javascript::Settings;
use self::settings::Found;
use super::files::{self, extension, name};
use super::scripts::{unparsed, unseen};
use super::{Scope, Verdict};
use crate::check::workflows::{UNREADABLE, unreadable};
use crate::formats::shell::{self, Command, Start};
use crate::model::{Finding, Result, text};
use crate::reach::{Reach, Reached};
use crate::workspace::npm::{self, PackageJson};

const RULE: &str = "no-test-retries";

pub fn check(scope: &Scope<'_>) -> Result<Verdict> {
    let mut search = Search {
        scope,
        findings: Vec::new(),
        files: 0,
        test_commands: BTreeSet::new(),
        variables: BTreeSet::new(),
    };
    search.files();
    search.package_scripts();
    search.stages()?;
    search.workflow_variables();
    search.workflows();
    let Search { mut findings, files, test_commands, .. } = search;
    if files == 0 && test_commands.is_empty() && findings.is_empty() {
        return Ok(Verdict::Absent("there are no tests that could be retried"));
    }
    findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    findings.dedup();
    let subject =
        format!("{} and {}", text::count(files, "file"), text::count(test_commands.len(), "test command"));
    Verdict::checked(subject, findings).reading(scope.ci()).excusing(
        scope,
        RULE,
        &scope.options.no_test_retries.exclude,
    )
}

struct Search<'a> {
    scope: &'a Scope<'a>,
    findings: Vec<Finding>,
    files: usize,
    test_commands: BTreeSet<String>,
    /// Those that were reported where a workflow sets them, and so are not at each command.
    variables: BTreeSet<&'a str>,
}

impl Search<'_> {
    fn files(&mut self) {
        for file in &self.scope.files {
            let Some(reader) = reader(file) else { continue };
            let source = match files::source(&self.scope.root().join(file)) {
                Ok(source) => source,
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => {
                    self.findings.push(unreadable(file, None, error));
                    continue;
                }
            };
            self.files += 1;
            let lower = source.to_ascii_lowercase();
            if ["retr", "rerun", "flaky"].iter().any(|word| lower.contains(word)) {
                let found = reader(name(file), &source).into_iter();
                self.findings.extend(found.map(|(line, what)| retry(&what).file(file).line(line)));
            }
        }
    }

    /// Every script counts, since people run those that the gate does not.
    fn package_scripts(&mut self) {
        let root = self.scope.root();
        let mut reach = Reach::new(self.scope.task.project.top());
        for file in self.scope.named(npm::MANIFEST) {
            let dir = text::normal(&root.join(file).join(".."));
            let package = match PackageJson::read(&dir) {
                Ok(Some(package)) => package,
                Err(error) if !files::is_sample(file) => {
                    self.findings.push(error.finding(UNREADABLE, root));
                    continue;
                }
                _ => continue,
            };
            let start = Start { dir, ..Start::default() };
            // Only a script with a flag or a variable is worth parsing.
            let suspects = package.scripts.iter().filter(|(_, script)| {
                ["--re", "--force-", "--flake", "_RETRIES"].iter().any(|start| script.contains(start))
            });
            for (key, script) in suspects {
                let here = |finding: Finding| finding.file(file).line(package.line(&["scripts", key]));
                match reach.script(script, &start) {
                    Ok(all) => all.iter().for_each(|reached| self.readable_commands(reached, here)),
                    Err(fault) => self.findings.push(here(unparsed(&fault.message))),
                }
            }
        }
    }

    fn stages(&mut self) -> Result<()> {
        let scope = self.scope;
        for (stage, commands) in scope.stages()? {
            for reached in commands {
                self.readable_commands(reached, |finding| scope.in_config(finding, stage, &["run"]));
            }
        }
        Ok(())
    }

    /// They reach a runner however it is started.
    fn workflow_variables(&mut self) {
        let ci = self.scope.ci();
        for (file, job) in ci.jobs() {
            let shared =
                [&file.content.env, &job.env].into_iter().chain(job.container.iter().map(|it| &it.env));
            let own = ci.steps(file, job).into_iter().map(|(file, step)| (file, &step.env));
            for (file, env) in shared.map(|env| (&*file.shown, env)).chain(own) {
                for (name, value) in &env.entries {
                    if commands::is_retry_variable(name, value.text()) {
                        self.variables.insert(name);
                        self.findings.push(retry(name).file(file).line(value.line));
                    }
                }
            }
        }
    }

    fn workflows(&mut self) {
        let (ci, scripts) = (self.scope.ci(), self.scope.scripts());
        self.findings.extend(scripts.unreadable.iter().cloned());
        for script in &scripts.all {
            let here = |finding: Finding| finding.file(&script.file).line(script.line);
            self.commands(&script.reached, here);
            if let Some(action) = &script.retried_by
                && script.reached.all().any(|reached| commands::is_test(&reached.command))
            {
                self.findings.push(here(retry(action)));
            }
        }
        for (file, job) in ci.jobs() {
            let wrapped = ci.steps(file, job).into_iter().filter_map(|(file, step)| {
                // wretry.action repeats another action, which it takes as an input.
                let (uses, inner) = (step.uses.as_ref()?, step.with.get("action")?);
                let is_test =
                    ["test", "cypress", "playwright"].iter().any(|word| inner.text().contains(word));
                (is_test && uses.text().to_lowercase().contains("retry")).then_some((file, uses))
            });
            self.findings.extend(wrapped.map(|(file, uses)| retry(uses.text()).file(file).line(uses.line)));
        }
    }

    /// As [`Self::commands`], and what cannot be read is a finding too.
    fn readable_commands(&mut self, outer: &Reached, here: impl Fn(Finding) -> Finding) {
        self.findings.extend(unseen(outer, self.scope.task.project, &here));
        self.commands(outer, here);
    }

    /// Looks at all that `outer` reaches. A flag is reported where it is written, and otherwise `here`.
    fn commands(&mut self, outer: &Reached, here: impl Fn(Finding) -> Finding) {
        for reached @ Reached { command, written_in, .. } in outer.all() {
            let is_test = commands::is_test(command);
            if is_test {
                self.test_commands.insert(shell::shown(&command.typed));
            }
            let Some(what) = cause(reached, is_test).filter(|what| !self.variables.contains(what)) else {
                continue;
            };
            let elsewhere = written_in
                .as_ref()
                .filter(|_| !outer.command.typed.contains(what) && variable(&outer.command).is_none());
            self.findings.push(match elsewhere {
                Some(file) => retry(what).file(self.scope.task.project.relative(file)).line(command.line),
                None => here(retry(what)),
            });
        }
    }
}

/// The flag or the variable with which a command retries, or has a later one do so.
fn cause(Reached { command, inner, .. }: &Reached, is_test: bool) -> Option<&str> {
    let own = || commands::flag(command, inner.is_empty()).or_else(|| variable(command));
    // As in `docker run -e` or `echo … >> $GITHUB_ENV`.
    let mut settings = command.words.iter().filter_map(|word| word.split_once('='));
    let passed_on = settings.find(|(name, value)| commands::is_retry_variable(name, value));
    is_test.then(own).flatten().or(passed_on.map(|(name, _)| name))
}

fn variable(command: &Command) -> Option<&str> {
    command
        .env
        .iter()
        .find(|(name, value)| commands::is_retry_variable(name, value))
        .map(|(name, _)| name.as_str())
}

fn retry(what: &str) -> Finding {
    Finding::error(RULE, format!("`{what}` lets a failing test try again"))
        .remedy("remove it, and fix the flaky test")
}

/// What finds retries in `file`, given its name and text.
fn reader(file: &Path) -> Option<fn(&str, &str) -> Found> {
    let is_requirements = || file.iter().any(|part| part.to_string_lossy().contains("requirements"));
    Some(match (name(file), extension(file)) {
        (
            "pyproject.toml" | "uv.lock" | "pytest.ini" | ".pytest.ini" | "pytest.toml" | "setup.cfg"
            | "tox.ini",
            _,
        ) => |_, text| settings::in_python_settings(text),
        (_, "txt" | "in") if is_requirements() => |_, text| settings::in_python_settings(text),
        ("nextest.toml" | ".mocharc.yml" | ".mocharc.yaml", _) => {
            |_, text| settings::in_runner_settings(text)
        }
        ("package.json" | ".mocharc.json" | ".mocharc.jsonc", _)
        | (_, "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts") => in_javascript,
        (_, "py") => |_, text| settings::in_python(text),
        _ => return None,
    })
}

fn in_javascript(name: &str, source: &str) -> Found {
    let is_config = |tool: &str| name.starts_with(tool) && name.contains("config");
    let settings = if name == npm::MANIFEST {
        Settings::Under("mocha")
    } else if name.starts_with(".mocharc")
        || ["playwright", "cypress"].into_iter().any(is_config)
        || source.contains("@playwright/test") && source.contains("defineConfig")
    {
        Settings::Anywhere
    } else if name.starts_with("vitest.") || is_config("vite") || source.contains("vitest/config") {
        Settings::Under("test")
    } else {
        Settings::Nowhere
    };
    let mut found = javascript::retries(source, settings);
    found.sort_unstable();
    let lines = found.into_iter().scan((0, 1), |(counted, line), (offset, name)| {
        *line += text::line_at(&source[*counted..], offset - *counted) - 1;
        *counted = offset;
        Some((*line, name.to_owned()))
    });
    lines.collect()
}
