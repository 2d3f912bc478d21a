//! The recipes of a justfile. Of its expressions, only names and plain strings are known.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::{Opened, Reach, Reached, Via, derived, logical_lines, start_from};
use crate::formats::shell::{Mask, Start, UNKNOWN};
use crate::model::text;

const NAMES: [&str; 3] = ["justfile", "Justfile", ".justfile"];
const MAX_RECIPES: usize = 500;

type Values = BTreeMap<String, String>;

#[derive(Default)]
struct Justfile {
    variables: Values,
    exported: Values,
    /// `set` lines and aliases, by their whole left side, such as `alias t`.
    settings: Values,
    recipes: Vec<Recipe>,
}

#[derive(Default)]
struct Recipe {
    name: String,
    attributes: String,
    /// As written, such as `*args` or `level=3`.
    parameters: Vec<String>,
    /// Each is a name and its arguments.
    dependencies: Vec<Vec<String>>,
    body: Vec<(usize, String)>,
}

impl Reach {
    pub(super) fn open_just(&mut self, outer: &mut Reached) -> Opened {
        let command = outer.command.clone();
        let in_dir = |dir| NAMES.iter().find_map(|name| self.file_named(dir, name));
        let Some(file) = self.ancestors(&command.dir).into_iter().find_map(in_dir) else { return Ok(()) };
        let justfile = Justfile::parse(&self.text(&file)?);
        outer.file = Some(file.clone());
        let default = Vec::from_iter(justfile.recipes.first().map(|recipe| recipe.name.clone()));
        let words = if command.arguments().is_empty() { &default } else { command.arguments() };
        let Some(recipe) = words.first().and_then(|name| justfile.recipe(name)) else { return Ok(()) };
        let is_variadic = recipe.parameters.last().is_some_and(|last| last.starts_with(['*', '+']));
        let (own, later) = words.split_at(if is_variadic {
            words.len()
        } else {
            words.len().min(recipe.parameters.len() + 1)
        });
        if later.is_empty() {
            outer.via = Via::Recipe;
            return self.run_recipe(outer, &justfile, &file, own, &mut HashSet::new());
        }
        for inner in [own, later]
            .into_iter()
            .filter_map(|words| derived(&command, [&command.words[..1], words].concat()))
        {
            self.launch(outer, inner);
        }
        Ok(())
    }

    fn run_recipe(
        &mut self,
        outer: &mut Reached,
        justfile: &Justfile,
        file: &Path,
        call: &[String],
        ran: &mut HashSet<Vec<String>>,
    ) -> Opened {
        let Some(recipe) =
            call.first().and_then(|name| justfile.recipe(name)).filter(|_| ran.len() < MAX_RECIPES)
        else {
            outer.via = Via::Partly;
            return Ok(());
        };
        if !ran.insert(call.to_vec()) {
            return Ok(());
        }
        let values = recipe.bind(&call[1..], &justfile.variables);
        for dependency in &recipe.dependencies {
            let arguments = dependency.iter().skip(1).map(|argument| evaluate(argument, &values));
            let call: Vec<_> = dependency.first().cloned().into_iter().chain(arguments).collect();
            self.run_recipe(outer, justfile, file, &call, ran)?;
        }
        let mut start = justfile.start(recipe, start_from(&outer.command), file);
        start.arguments = justfile.settings.contains_key("set positional-arguments").then(|| call.to_vec());
        let lines: Vec<_> =
            recipe.body.iter().map(|(number, line)| (*number, interpolate(line, &values))).collect();
        if let Some((number, first)) = lines.first().filter(|(_, line)| line.starts_with("#!")) {
            if !first.contains("sh") {
                outer.via = Via::Partly;
                return Ok(());
            }
            let script = lines.iter().map(|(_, line)| line.as_str()).collect::<Vec<_>>().join("\n");
            return self.enter(
                outer,
                &script,
                Start { errexit: false, pipefail: false, ..start },
                Some((file, *number)),
            );
        }
        let mask = outer.command.mask;
        for (number, line) in lines {
            let script = line.trim_start_matches(['@', '-']);
            outer.command.mask =
                mask.or(line[..line.len() - script.len()].contains('-').then_some(Mask::Ignored));
            let entered = self.enter(outer, script, start.clone(), Some((file, number)));
            outer.command.mask = mask;
            entered?;
        }
        Ok(())
    }
}

impl Justfile {
    fn parse(source: &str) -> Self {
        let (mut justfile, mut attributes) = (Self::default(), String::new());
        for (number, line) in logical_lines(source) {
            if line.starts_with([' ', '\t']) {
                justfile
                    .recipes
                    .last_mut()
                    .into_iter()
                    .for_each(|recipe| recipe.body.push((number, line.trim().to_owned())));
            } else if line.starts_with('[') {
                attributes += &line;
            } else if line.starts_with('#') {
            } else if line.starts_with("set ") || line.starts_with("alias ") {
                let (left, value) = line.split_once(":=").unwrap_or((&line, ""));
                justfile.settings.insert(left.trim().to_owned(), value.trim().to_owned());
            } else if let Some((left, value)) = line.split_once(":=") {
                let name = left.split_whitespace().last().unwrap_or_default().to_owned();
                let value = evaluate(value, &justfile.variables);
                justfile.exported.extend(left.starts_with("export ").then(|| (name.clone(), value.clone())));
                justfile.variables.insert(name, value);
            } else if let Some((head, dependencies)) =
                line.split(" #").next().and_then(|line| line.rsplit_once(':'))
            {
                let mut head = head.trim_start_matches('@').split_whitespace().map(str::to_owned);
                // Between brackets is one call; outside them, each word is.
                let calls = dependencies.split(['(', ')']).enumerate().flat_map(|(index, part)| {
                    let words: Vec<_> =
                        part.split_whitespace().filter(|word| *word != "&&").map(str::to_owned).collect();
                    if index % 2 == 1 { vec![words] } else { words.chunks(1).map(<[_]>::to_vec).collect() }
                });
                justfile.recipes.push(Recipe {
                    name: head.next().unwrap_or_default(),
                    attributes: std::mem::take(&mut attributes),
                    parameters: head.collect(),
                    dependencies: calls.collect(),
                    body: Vec::new(),
                });
            }
        }
        justfile
    }

    fn recipe(&self, name: &str) -> Option<&Recipe> {
        let name = self.settings.get(&format!("alias {name}")).map_or(name, String::as_str);
        let is_for_here = |recipe: &Recipe| {
            ["unix", std::env::consts::OS].iter().any(|os| recipe.attributes.contains(os))
                || !["windows", "macos", "linux"].iter().any(|os| recipe.attributes.contains(os))
        };
        self.recipes.iter().rfind(|recipe| recipe.name == name && is_for_here(recipe))
    }

    fn start(&self, recipe: &Recipe, mut start: Start, file: &Path) -> Start {
        let own_dir = recipe
            .attributes
            .split_once("working-directory")
            .and_then(|(_, rest)| rest.split(['\'', '"']).nth(1));
        let shared_dir = self.settings.get("set working-directory").map(|dir| evaluate(dir, &Values::new()));
        if !recipe.attributes.contains("no-cd") {
            let dir = file.with_file_name("").join(shared_dir.unwrap_or_default());
            start.dir = text::normal(&dir.join(own_dir.unwrap_or_default()));
        }
        Arc::make_mut(&mut start.env).extend(self.exported.clone());
        let shell = self.settings.get("set shell").map_or("", String::as_str);
        start.with_options(&shell.split(['\'', '"']).skip(1).step_by(2).collect::<Vec<_>>())
    }
}

impl Recipe {
    fn bind(&self, arguments: &[String], variables: &Values) -> Values {
        let mut values = variables.clone();
        for (index, parameter) in self.parameters.iter().enumerate() {
            let (name, default) = parameter.split_once('=').unwrap_or((parameter, "''"));
            let value = match arguments.get(index..).filter(|given| !given.is_empty()) {
                Some(given) if name.starts_with(['*', '+']) => given.join(" "),
                Some(given) => given[0].clone(),
                None => evaluate(default, variables),
            };
            values.insert(name.trim_start_matches(['*', '+', '$']).to_owned(), value);
        }
        values
    }
}

fn evaluate(expression: &str, values: &Values) -> String {
    let expression = expression.trim();
    let quoted = ['"', '\''].into_iter().find_map(|quote| {
        expression.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.contains([quote, '\\']))
    });
    quoted.or(values.get(expression).map(String::as_str)).unwrap_or(UNKNOWN).to_owned()
}

fn interpolate(line: &str, values: &Values) -> String {
    let mut pieces = line.split("{{");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| match piece.split_once("}}") {
        Some((expression, rest)) => done + &evaluate(expression, values) + rest,
        None => done + UNKNOWN,
    })
}
