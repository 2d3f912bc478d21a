//! The recipes that `make` runs for a target. Conditionals and functions are not evaluated: what they give is unknown.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Opened, Reach, Reached, Via, derived, start_from};
use crate::formats::shell::{Command, Mask, UNKNOWN, fits};
use crate::model::text;

const NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const QUIET_FLAGS: [&str; 8] =
    ["-s", "--silent", "--quiet", "-k", "--keep-going", "--no-print-directory", "-B", "-w"];
/// What may stand before the command on a recipe's line.
const PREFIXES: [char; 5] = ['@', '-', '+', ' ', '\t'];
const MAX_EXPANSIONS: usize = 10_000;

#[derive(Default)]
struct Makefile {
    variables: HashMap<String, String>,
    /// From the command line, which wins.
    fixed: HashSet<String>,
    exported: Vec<String>,
    rules: Vec<Rule>,
    files: Vec<PathBuf>,
}

struct Rule {
    targets: Vec<String>,
    prerequisites: Vec<String>,
    file: PathBuf,
    /// Each line's number and text, and whether it stands in a conditional.
    recipe: Vec<(usize, String, bool)>,
    conditional: bool,
}

impl Rule {
    /// The recipe as `.ONESHELL` runs it. Each line keeps its number, and only the first its prefix.
    fn as_one_script(&self) -> Option<(usize, String, bool)> {
        let ((first, mut script, mut conditional), rest) = (self.recipe.first()?.clone(), &self.recipe[1..]);
        for ((previous, ..), (number, line, is_conditional)) in self.recipe.iter().zip(rest) {
            script += &"\n".repeat(number.saturating_sub(*previous).max(1));
            script += line.trim_start_matches(PREFIXES);
            conditional |= is_conditional;
        }
        Some((first, script, conditional))
    }
}

impl Reach {
    pub(super) fn open_make(&mut self, outer: &mut Reached) -> Opened {
        let command = outer.command.clone();
        let (mut dir, mut named, mut goals, mut settings) =
            (command.dir.clone(), None, Vec::new(), Vec::new());
        let mut words = command.arguments().iter().map(String::as_str).peekable();
        while let Some(word) = words.next() {
            match word {
                "-C" => dir = text::normal(&dir.join(words.next().unwrap_or_default())),
                "-f" => named = words.next(),
                "-j" => _ = words.next_if(|jobs| jobs.parse::<u32>().is_ok() || *jobs == UNKNOWN),
                _ if QUIET_FLAGS.contains(&word) || word.starts_with("-j") || word.starts_with("--jobs=") => {
                }
                _ if word.starts_with('-') => return Ok(()),
                _ if word.contains('=') => settings.push(word),
                _ => goals.push(word),
            }
        }
        let named_file = named.map(|file| vec!["-f", file]).unwrap_or_default();
        let plain = |goal: &[&str]| {
            [&["make"], &named_file[..], goal, &settings]
                .concat()
                .into_iter()
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let here = Command { dir: dir.clone(), ..command.clone() };
        if goals.len() > 1 || plain(&goals) != command.words {
            let each: Vec<_> =
                if goals.is_empty() { vec![plain(&[])] } else { goals.chunks(1).map(plain).collect() };
            each.into_iter()
                .filter_map(|words| derived(&here, words))
                .for_each(|inner| self.launch(outer, inner));
            return Ok(());
        }
        let Some(file) = named.iter().chain(&NAMES).find_map(|name| self.file_named(&dir, name)) else {
            return Ok(());
        };
        let mut makefile = Makefile::new(&here, &settings);
        self.read_makefile(&mut makefile, &file, &dir)?;
        outer.file = Some(file);
        let goal = goals.first().map(|goal| (*goal).to_owned()).or_else(|| makefile.default_goal());
        let Some(goal) = goal.filter(|goal| !makefile.rules_for(goal).is_empty()) else { return Ok(()) };
        outer.via = Via::Recipe;
        self.make(outer, &makefile, &goal, &mut HashSet::new(), command.conditional)
    }

    fn make(
        &mut self,
        outer: &mut Reached,
        makefile: &Makefile,
        target: &str,
        made: &mut HashSet<String>,
        conditional: bool,
    ) -> Opened {
        const MAX_TARGETS: usize = 500;
        if target.contains(UNKNOWN) || made.len() > MAX_TARGETS {
            // Something is made that cannot be seen, so the recipes are not the whole of it.
            outer.via = Via::Partly;
            return Ok(());
        }
        if !made.insert(target.to_owned()) {
            return Ok(());
        }
        let base = outer.command.clone();
        let may_be_up_to_date = !makefile.declares(".PHONY", target) && base.dir.join(target).exists();
        for (rule, stem) in makefile.rules_for(target) {
            let conditional = conditional || rule.conditional;
            let prerequisites: Vec<_> =
                rule.prerequisites.iter().map(|name| name.replace('%', stem)).collect();
            for name in &prerequisites {
                self.make(outer, makefile, name, made, conditional)?;
            }
            let first = prerequisites.first().map_or("", String::as_str);
            let automatic = [("@", target), ("*", stem), ("<", first), ("^", &prerequisites.join(" "))];
            let joined = makefile.declares(".ONESHELL", target).then(|| rule.as_one_script()).flatten();
            for (line, recipe, is_conditional) in
                joined.as_ref().map_or(&rule.recipe[..], std::slice::from_ref)
            {
                let recipe = makefile.expand(recipe, &automatic, &mut { MAX_EXPANSIONS }, 0);
                let script = recipe.trim_start_matches(PREFIXES);
                let is_ignored = recipe[..recipe.len() - script.len()].contains('-')
                    || makefile.declares(".IGNORE", target);
                outer.command.mask = base.mask.or(is_ignored.then_some(Mask::Ignored));
                outer.command.conditional = conditional || *is_conditional || may_be_up_to_date;
                let mut start = start_from(&base).with_options(&makefile.words("$(SHELL) $(.SHELLFLAGS)"));
                let exported = makefile
                    .exported
                    .iter()
                    .map(|name| (name.clone(), makefile.value(&format!("$({name})"))));
                Arc::make_mut(&mut start.env).extend(exported);
                let entered = self.enter(outer, script, start, Some((&rule.file, *line)));
                outer.command = base.clone();
                entered?;
            }
        }
        Ok(())
    }

    fn read_makefile(&mut self, makefile: &mut Makefile, file: &Path, dir: &Path) -> Opened {
        if makefile.files.iter().any(|read| read == file) {
            return Ok(());
        }
        let source = self.text(file)?;
        makefile.files.push(file.to_owned());
        let (mut conditionals, mut in_define) = (0_usize, false);
        for (number, line) in super::logical_lines(&source) {
            let code = line.split('#').next().unwrap_or_default().trim();
            let (first, rest) = code.split_once([' ', '\t']).unwrap_or((code, ""));
            match (first, makefile.rules.last_mut()) {
                ("endef", _) => in_define = false,
                _ if in_define => {}
                (_, Some(rule)) if line.starts_with('\t') && (conditionals == 0 || !is_setting(code)) => {
                    rule.recipe.push((number, line, conditionals > 0));
                }
                ("define", _) => {
                    in_define = true;
                    makefile.assign(rest.trim_end_matches([' ', '=', ':']), UNKNOWN, true);
                }
                ("ifeq" | "ifneq" | "ifdef" | "ifndef", _) => conditionals += 1,
                ("endif", _) => conditionals = conditionals.saturating_sub(1),
                ("else", _) => {}
                ("include" | "-include" | "sinclude", _) => {
                    for name in makefile.words(rest) {
                        if let Some(included) = self.file_named(dir, &name) {
                            self.read_makefile(makefile, &included, dir)?;
                        }
                    }
                }
                _ => makefile.statement(code, file, number, conditionals > 0),
            }
        }
        Ok(())
    }
}

/// `NAME = value` and its like. A shell would have no blank before the `=`.
fn is_setting(code: &str) -> bool {
    code.split_whitespace().nth(1).is_some_and(|operator| ["=", ":=", "?=", "+="].contains(&operator))
}

impl Makefile {
    fn new(command: &Command, settings: &[&str]) -> Self {
        let mut makefile =
            Self { variables: command.env.as_ref().clone().into_iter().collect(), ..Self::default() };
        let own = [
            ("MAKE", "make"),
            ("CURDIR", &command.dir.to_string_lossy()),
            ("SHELL", "sh"),
            (".SHELLFLAGS", "-c"),
        ];
        makefile.variables.extend(own.map(|(name, value)| (name.to_owned(), value.to_owned())));
        for (name, value) in settings.iter().filter_map(|setting| setting.split_once('=')) {
            makefile.assign(&format!("export {name}"), value, false);
            makefile.fixed.insert(name.to_owned());
        }
        makefile
    }

    fn statement(&mut self, code: &str, file: &Path, line: usize, conditional: bool) {
        let Some(at) = code.find([':', '=']) else {
            return self
                .exported
                .extend(code.strip_prefix("export ").map(|names| self.words(names)).unwrap_or_default());
        };
        match (&code[..at], code[at..].trim_start_matches(':')) {
            (name, rest) if rest.starts_with('=') => {
                let value = rest[1..].trim();
                let value = if code[at..].starts_with(':') {
                    self.value(value).replace('$', "$$")
                } else {
                    value.to_owned()
                };
                self.assign(name, &value, conditional);
            }
            (targets, rest) => {
                let (prerequisites, recipe) =
                    rest.split_once(';').map_or((rest, None), |(p, r)| (p, Some(r)));
                // A variable of one target has a different value elsewhere.
                if let Some((name, _)) = prerequisites.split_once('=') {
                    return self.assign(name.trim_end_matches(['?', '+']), UNKNOWN, true);
                }
                let recipe = Vec::from_iter(recipe.map(|recipe| (line, recipe.to_owned(), conditional)));
                let (targets, prerequisites) = (self.words(targets), self.words(prerequisites));
                self.rules.push(Rule { targets, prerequisites, file: file.to_owned(), recipe, conditional });
            }
        }
    }

    /// `left` is what stands before the `=`, such as `export NAME ?`.
    fn assign(&mut self, left: &str, value: &str, conditional: bool) {
        let name = left.trim_end_matches(['?', '+', '!', ':']).split_whitespace().last().unwrap_or_default();
        if left.trim_start().starts_with("export ") {
            self.exported.push(name.to_owned());
        }
        let value = match (left.chars().last(), self.variables.get(name)) {
            _ if self.fixed.contains(name) => return,
            (Some('?'), Some(_)) => return,
            (operator, _) if conditional || operator == Some('!') => UNKNOWN.to_owned(),
            (Some('+'), Some(old)) => format!("{old} {value}"),
            _ => value.to_owned(),
        };
        self.variables.insert(name.to_owned(), value);
    }

    fn value(&self, source: &str) -> String {
        self.expand(source, &[], &mut { MAX_EXPANSIONS }, 0)
    }

    fn words(&self, source: &str) -> Vec<String> {
        self.value(source).split_whitespace().map(str::to_owned).collect()
    }

    fn expand(
        &self,
        mut source: &str,
        automatic: &[(&str, &str)],
        budget: &mut usize,
        depth: usize,
    ) -> String {
        let mut expanded = String::new();
        while let Some((before, after)) = source.split_once('$') {
            let (name, rest) = reference(after);
            *budget = budget.saturating_sub(1);
            expanded += before;
            if name == "$" {
                expanded.push('$');
            } else if *budget == 0 || depth > 32 || expanded.len() > 1 << 16 || name.contains([' ', ':', ','])
            {
                expanded += UNKNOWN;
            } else if let Some((_, value)) = automatic.iter().find(|(own, _)| *own == name) {
                expanded += value;
            } else {
                let name = self.expand(name, automatic, budget, depth + 1);
                let unset = if name.contains(UNKNOWN)
                    || ["CC", "CXX", "RM", "HOME", "PATH", "PWD"].contains(&name.as_str())
                {
                    UNKNOWN
                } else {
                    ""
                };
                expanded += &self.expand(
                    self.variables.get(&name).map_or(unset, String::as_str),
                    automatic,
                    budget,
                    depth + 1,
                );
            }
            source = rest;
        }
        expanded + source
    }

    fn default_goal(&self) -> Option<String> {
        let mut targets = self.rules.iter().flat_map(|rule| &rule.targets);
        let first = targets.find(|target| !target.starts_with('.') && !target.contains('%'));
        self.words("$(.DEFAULT_GOAL)").pop().or_else(|| first.cloned())
    }

    /// The rules that make `target`, each with what its `%` stands for.
    fn rules_for<'a>(&self, target: &'a str) -> Vec<(&Rule, &'a str)> {
        let named = self.rules.iter().filter(|rule| rule.targets.iter().any(|name| name == target));
        let mut rules: Vec<_> = named.map(|rule| (rule, "")).collect();
        if rules.iter().all(|(rule, _)| rule.recipe.is_empty()) {
            let patterns =
                self.rules.iter().flat_map(|rule| rule.targets.iter().map(move |name| (rule, name)));
            let stems = patterns.filter(|(_, name)| *name != "%" && fits(name, "%", target)).filter_map(
                |(rule, name)| {
                    let (before, after) = name.split_once('%')?;
                    Some((rule, target.strip_prefix(before)?.strip_suffix(after)?))
                },
            );
            rules.extend(stems.min_by_key(|(_, stem)| stem.len()));
        }
        rules
    }

    /// Whether a special target such as `.PHONY` applies to `target`.
    fn declares(&self, special: &str, target: &str) -> bool {
        let applies = |names: &[String]| {
            names.is_empty() && special != ".PHONY" || names.iter().any(|name| name == target)
        };
        self.rules.iter().any(|rule| rule.targets == [special] && applies(&rule.prerequisites))
    }
}

/// The name in `(NAME)…`, `{NAME}…` or `N…`, and what follows it.
fn reference(text: &str) -> (&str, &str) {
    if !text.starts_with(['(', '{']) {
        return text.split_at(text.chars().next().map_or(0, char::len_utf8));
    }
    let mut open = 0;
    let close = text.find(|c| {
        open += i32::from(matches!(c, '(' | '{')) - i32::from(matches!(c, ')' | '}'));
        open == 0
    });
    close.map_or((" ", ""), |close| (&text[1..close], &text[close + 1..]))
}
