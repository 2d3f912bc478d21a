//! Each skill in `.claude/skills` loads, says who may invoke it, and can be measured. A broken
//! skill fails silently otherwise: the agent just never uses it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::{Scope, Verdict};
use crate::check::workflows::{UNREADABLE, unreadable};
use crate::config::checks::guards::Skills;
use crate::formats::yaml::{self, Node};
use crate::model::{Finding, Result, text};
use crate::sys::fs::read_text;
use crate::workspace::Manifest;

const RULE: &str = "skills";
const DIR: &str = ".claude/skills";
const MODE: &str = "disable-model-invocation";
/// Where Claude Code cuts a skill's entry in the listing.
const MAX_ENTRY: usize = 1536;
const MAX_BYTES: u64 = 8 << 20;

pub fn check(scope: &Scope<'_>) -> Result<Verdict> {
    let (root, options) = (scope.root(), &scope.options.skills);
    // It is often a link to the skills of other agents.
    let home = root.join(scope.task.dir).join(DIR);
    let home = scope.task.project.relative(&home.canonicalize().unwrap_or(home));
    let names = scope.files.iter().filter_map(|file| file.strip_prefix(&home).ok()?.iter().next());
    let mut dirs: BTreeSet<_> = names.map(|name| home.join(name)).collect();
    dirs.retain(|dir| root.join(dir).is_dir());
    if dirs.is_empty() {
        return Ok(Verdict::Absent("there are no skills in .claude/skills"));
    }
    let (mut findings, mut listed) = (Vec::new(), 0);
    for dir in &dirs {
        match Skill::read(root, dir) {
            Ok(skill) => {
                findings
                    .extend(skill.name().into_iter().chain(skill.description()).chain(skill.mode(options)));
                if skill.flag(MODE) != Some(true) {
                    listed += skill.name.chars().count() + skill.entry_length();
                    findings.extend(skill.evals(root, options.eval_cases));
                }
            }
            Err(finding) => findings.push(finding),
        }
    }
    let budget = options.listing_budget;
    if budget > 0 && listed > budget {
        let message = format!("the skills' listing is {listed} characters, over the budget of {budget}");
        let remedy =
            format!("shorten descriptions, set `{MODE}: true` on some, or raise `skills.listing_budget`");
        findings.push(Finding::error(RULE, message).file(home).remedy(remedy));
    }
    Ok(Verdict::checked(text::count(dirs.len(), "skill"), findings))
}

struct Skill {
    /// That of its directory.
    name: String,
    file: PathBuf,
    frontmatter: Node,
}

/// One of `evals/evals.json`.
#[derive(Deserialize)]
#[serde(expecting = "a case with `prompt` and `expect`")]
struct Case {
    prompt: String,
    #[serde(flatten)]
    rest: serde_json::Map<String, Value>,
}

impl Skill {
    fn read(root: &Path, dir: &Path) -> Result<Self, Finding> {
        let file = dir.join("SKILL.md");
        let text = read_text(&root.join(&file), MAX_BYTES).map_err(|error| {
            unreadable(&file, None, error).remedy(format!("write it, or move the directory out of {DIR}"))
        })?;
        let mut lines = text.lines();
        let is_fence = |line: &str| line.trim_end() == "---";
        let length = lines.next().filter(|it| is_fence(it)).and_then(|_| lines.position(is_fence));
        // The opening fence is also YAML's, so keeping it keeps the line numbers.
        let head = text.split_inclusive('\n').take(length.map_or(0, |lines| lines + 1)).collect::<String>();
        let frontmatter = yaml::parse(&head).map_err(|error| {
            unreadable(&file, Some(error.line), error.message).remedy("if a value holds `: `, quote it")
        })?;
        if !frontmatter.is_mapping() {
            let remedy = "start the file with `---`, then `name` and `description`, then `---` again";
            return Err(Finding::error(RULE, "the skill has no frontmatter")
                .file(file)
                .line(1)
                .remedy(remedy));
        }
        Ok(Self {
            name: dir.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            file,
            frontmatter,
        })
    }

    fn name(&self) -> Option<Finding> {
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9'));
        if !self.name.split('-').all(is_word) {
            let remedy = "name the directory and the skill in lower case, with hyphens";
            return Some(self.at("name", &format!("`{}` is not in kebab case", self.name)).remedy(remedy));
        }
        let finding = self.at("name", "`name` is not that of the skill's directory");
        (self.text("name") != self.name).then(|| finding.remedy(format!("write `name: {}`", self.name)))
    }

    fn description(&self) -> Option<Finding> {
        let is_cut = |node: &Node| node.plain().is_some() && node.comment().is_some();
        let cut = ["description", "when_to_use"]
            .into_iter()
            .find(|key| self.frontmatter.get(key).is_some_and(is_cut));
        let length = self.entry_length();
        if self.text("description").trim().is_empty() {
            let remedy = "say in `description` what it does and when to use it";
            Some(self.at("description", "the skill has no description").remedy(remedy))
        } else if let Some(key) = cut {
            Some(self.at(key, &format!("YAML drops all of `{key}` from the `#` on")).remedy("quote the text"))
        } else if length > MAX_ENTRY {
            let message =
                format!("the description is {length} characters, and the listing shows {MAX_ENTRY}");
            Some(self.at("description", &message).remedy("shorten `description` and `when_to_use`"))
        } else {
            None
        }
    }

    fn mode(&self, options: &Skills) -> Option<Finding> {
        let is_bad = |key: &&str| self.frontmatter.get(key).is_some() && self.flag(key).is_none();
        if let Some(key) = [MODE, "user-invocable"].into_iter().find(is_bad) {
            return Some(
                self.at(key, &format!("`{key}` is not a boolean"))
                    .remedy("write `true` or `false`, unquoted"),
            );
        }
        match (self.flag(MODE), self.flag("user-invocable")) {
            (None, _) if options.invocation_mode => Some(
                self.at(MODE, "the skill does not say whether the model may invoke it")
                    .remedy(format!("add `{MODE}: false`, or `true` if only a person may")),
            ),
            (Some(true), Some(false)) => Some(
                self.at(MODE, "neither the model nor a person can invoke the skill")
                    .remedy("remove `user-invocable: false`"),
            ),
            _ => None,
        }
    }

    fn evals(&self, root: &Path, wanted: usize) -> Vec<Finding> {
        if wanted == 0 {
            return Vec::new();
        }
        let (name, file) = (self.name.as_str(), self.file.with_file_name("evals/evals.json"));
        let cases = match Manifest::<Vec<Case>>::json(root.join(&file)) {
            Ok(cases) => cases.map(|cases| cases.value).unwrap_or_default(),
            Err(error) => return vec![error.finding(UNREADABLE, root)],
        };
        let prompts = |expected: Value| {
            let cases = cases.iter().filter(|case| case.rest.get("expect") == Some(&expected));
            let words = cases.map(|case| case.prompt.split_whitespace().map(str::to_lowercase).collect());
            words.filter(|words: &Vec<_>| !words.is_empty()).collect::<BTreeSet<_>>().len()
        };
        let (positive, negative) = (prompts(name.into()), prompts(Value::Null));
        let mut findings = Vec::new();
        if positive < wanted || negative == 0 {
            let message = format!(
                "`{name}` has {} and {negative} negative; it needs {wanted} and 1",
                text::count(positive, "distinct positive eval prompt")
            );
            let remedy = format!(
                r#"list cases such as {{"prompt": "…", "expect": "{name}"}} and {{"prompt": "…", "expect": null}}"#
            );
            findings.push(Finding::error(RULE, message).file(&file).remedy(remedy));
        }
        let foreign =
            cases.iter().filter_map(|case| case.rest.get("expect")).filter(|it| !it.is_null() && *it != name);
        findings.extend(foreign.map(|other| {
            Finding::error(RULE, format!("a case of `{name}` expects {other}"))
                .file(&file)
                .remedy("move it to that skill's evals")
        }));
        findings
    }

    fn entry_length(&self) -> usize {
        self.text("description").chars().count() + self.text("when_to_use").chars().count()
    }

    fn text(&self, key: &str) -> &str {
        self.frontmatter.get(key).map_or("", Node::text)
    }

    fn flag(&self, key: &str) -> Option<bool> {
        self.frontmatter.get(key)?.as_bool()
    }

    fn at(&self, key: &str, message: &str) -> Finding {
        Finding::error(RULE, message)
            .file(&self.file)
            .line(self.frontmatter.get(key).map_or(1, |node| node.line))
    }
}
