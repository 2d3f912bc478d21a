//! Simple commands, and what those that the shell runs itself do to its state.

use std::sync::Arc;

use tree_sitter::Node;

use super::flow::{Read, Reader};
use super::state::{Place, set_options};
use super::syntax::parts;
use super::{Command, Mask, UNKNOWN, Unreadable, Variables};
use crate::model::text;

impl<'t> Reader<'t> {
    /// A statement with no statements in it. `more_words` follow a redirection.
    pub(super) fn simple(&mut self, node: Node<'t>, more_words: &[Node<'t>], place: &Place) -> Read {
        match node.kind() {
            "command" => self.command(node, more_words, place),
            "variable_assignment" => self.assign(node, false, &place.subshell(place.counts(&self.state))),
            "variable_assignments" => {
                parts(node).into_iter().try_for_each(|part| self.simple(part, &[], place))
            }
            "declaration_command" | "unset_command" => self.declare(node, place),
            "test_command" => {
                let mut words = vec!["test".to_owned()];
                self.operands(node, place, &mut words)?;
                self.record(node, words, one_line(self.text(node)), self.state.exported.clone(), place);
                Ok(())
            }
            _ => Err(Unreadable::at(node, "this is not a kind of statement that gate knows")),
        }
    }

    fn command(&mut self, node: Node<'t>, more_words: &[Node<'t>], place: &Place) -> Read {
        let (mut words, mut typed, mut place) = (Vec::new(), Vec::new(), place.clone());
        let mut env = self.state.exported.clone();
        let own = node.children(&mut node.walk()).filter(|part| part.kind() != "comment").collect::<Vec<_>>();
        for part in own.into_iter().chain(more_words.iter().copied()) {
            let source = self.text(part);
            match part.kind() {
                "variable_assignment" => {
                    let (name, value) = self.assignment(part, &place.lost(Mask::Substitution))?;
                    Arc::make_mut(&mut env).insert(name.to_owned(), value);
                    typed.push(one_line(source));
                }
                "file_redirect" | "herestring_redirect" => _ = self.redirect(part, &mut place)?,
                "subshell" => self.statement(part, &place)?,
                _ => {
                    let expanded = self.words(part, &place)?;
                    let is_known = !expanded.iter().any(|word| word.contains(UNKNOWN));
                    if is_known && source.contains('$') && !source.contains("$(") && !source.contains('\'') {
                        typed.extend(expanded.iter().map(|word| text::quoted(word)));
                    } else {
                        typed.push(one_line(source));
                    }
                    words.extend(expanded);
                }
            }
        }
        let Some(program) = words.first() else { return Ok(()) };
        // While it runs, the name means the program again, which also ends any recursion.
        if let Some((name, body)) = self.functions.remove_entry(program.as_str()) {
            self.call(body, words, &place)?;
            self.functions.insert(name, body);
            return Ok(());
        }
        self.record(node, words.clone(), typed.join(" "), env, &place);
        self.obey(&words.iter().map(String::as_str).collect::<Vec<_>>());
        Ok(())
    }

    fn record(&mut self, node: Node<'_>, words: Vec<String>, typed: String, env: Variables, place: &Place) {
        let conditional = place.conditional || self.state.may_have_ended;
        let test = self.last_test.filter(|_| conditional).map(|at| self.commands[at].typed.clone());
        if place.tested {
            self.last_test = Some(self.commands.len());
        }
        self.commands.push(Command {
            words,
            typed,
            env,
            line: node.start_position().row + 1,
            dir: self.state.dir.clone(),
            mask: place.mask(&self.state),
            conditional,
            condition: test.unwrap_or_default(),
            input: place.input.clone(),
            output: place.output.clone(),
            errors: place.errors.clone(),
        });
    }

    fn call(&mut self, body: Node<'t>, mut words: Vec<String>, place: &Place) -> Read {
        words[0] = self.state.get("0").unwrap_or_else(|| UNKNOWN.to_owned());
        let (outer, may_have_ended) = (self.state.arguments.replace(words), self.state.may_have_ended);
        self.statement(body, &Place { status_counts: place.counts(&self.state), ..place.clone() })?;
        self.state.arguments = outer;
        if !self.text(body).contains("exit") {
            self.state.may_have_ended = may_have_ended;
        }
        if self.text(body).contains("return") {
            self.state.ended = false;
        }
        Ok(())
    }

    fn obey(&mut self, words: &[&str]) {
        let state = &mut self.state;
        match words {
            ["cd", "-"] | ["popd", ..] => state.dir = state.earlier_dirs.pop().unwrap_or(UNKNOWN.into()),
            ["cd"] => state.dir = UNKNOWN.into(),
            ["cd" | "pushd", .., to] => {
                let dir =
                    if to.starts_with('~') { UNKNOWN.into() } else { text::normal(&state.dir.join(to)) };
                state.earlier_dirs.push(std::mem::replace(&mut state.dir, dir));
            }
            ["set", "--", ..] | ["shift", ..] => state.arguments = None,
            ["set", options @ ..] => set_options(options, &mut state.errexit, &mut state.pipefail),
            ["read", names @ ..] => names.iter().for_each(|name| state.set(name, UNKNOWN.to_owned(), false)),
            ["trap", action, ..] => state.trapped |= action.contains("exit 0"),
            ["exit" | "return", code @ ..] => {
                state.ended = true;
                state.may_have_ended |=
                    code.first().is_none_or(|code| !code.parse::<u8>().is_ok_and(|c| c > 0));
            }
            ["exec", _, ..] => (state.ended, state.may_have_ended) = (true, true),
            _ => {}
        }
    }

    fn assignment(&mut self, node: Node<'t>, place: &Place) -> Read<(&'t str, String)> {
        let name = node.child_by_field_name("name").map_or("", |name| self.text(name));
        let value = node.child_by_field_name("value").map(|value| self.value(value, place)).transpose()?;
        // Each command keeps the variables that it saw, so a change may copy them all.
        self.steps += self.state.exported.len();
        let appends = self.text(node).get(name.len()..).is_some_and(|rest| rest.starts_with('+'));
        let before = if appends { self.state.get(name).unwrap_or(UNKNOWN.to_owned()) } else { String::new() };
        Ok((name, before + &value.unwrap_or_default()))
    }

    fn assign(&mut self, node: Node<'t>, export: bool, place: &Place) -> Read {
        let (name, value) = self.assignment(node, place)?;
        self.state.set(name, value, export);
        Ok(())
    }

    /// `export`, `local`, `unset` and the like.
    fn declare(&mut self, node: Node<'t>, place: &Place) -> Read {
        let keyword = node.child(0).map_or("", |keyword| self.text(keyword));
        let lost = place.lost(Mask::Substitution);
        for part in parts(node) {
            let name = self.text(part);
            match (part.kind(), keyword, self.state.get(name)) {
                ("variable_assignment", ..) => self.assign(part, keyword == "export", &lost)?,
                ("variable_name", "unset", _) => self.state.set(name, String::new(), false),
                ("variable_name", "export", Some(value)) => self.state.set(name, value, true),
                _ => _ = self.value(part, &lost)?,
            }
        }
        self.record(
            node,
            vec![keyword.to_owned()],
            one_line(self.text(node)),
            self.state.exported.clone(),
            place,
        );
        Ok(())
    }

    /// The words between the brackets of a test.
    fn operands(&mut self, node: Node<'t>, place: &Place, words: &mut Vec<String>) -> Read {
        for part in node.children(&mut node.walk()) {
            match part.kind() {
                "[" | "]" | "[[" | "]]" => {}
                "binary_expression" | "unary_expression" | "parenthesized_expression" => {
                    self.nested(part, |reader| reader.operands(part, place, words))?;
                }
                _ => words.push(self.value(part, &place.lost(Mask::Substitution))?),
            }
        }
        Ok(())
    }
}

fn one_line(source: &str) -> String {
    source.trim_start().replace("\\\n", "")
}
