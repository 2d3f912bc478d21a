//! Follows a script's statements, working out which failures count.

use std::collections::HashMap;

use tree_sitter::Node;

use super::state::{Place, State};
use super::syntax::{fields, parts};
use super::{Command, Input, Mask, Output, Start, UNKNOWN, Unreadable};

const MAX_DEPTH: usize = 200;
const MAX_STEPS: usize = 200_000;
const MAX_PIPED: usize = 16;

pub type Read<T = ()> = Result<T, Unreadable>;

pub struct Reader<'t> {
    script: &'t str,
    pub start: &'t Start,
    pub state: State,
    pub functions: HashMap<&'t str, Node<'t>>,
    pub commands: Vec<Command>,
    /// The place in `commands` of the latest whose outcome is tested.
    pub last_test: Option<usize>,
    depth: usize,
    pub steps: usize,
}

impl<'t> Reader<'t> {
    pub fn read(script: &'t str, root: Node<'t>, start: &'t Start) -> Read<Vec<Command>> {
        let (state, functions) = (State::new(start), HashMap::new());
        let mut reader = Self {
            script,
            start,
            state,
            functions,
            commands: Vec::new(),
            last_test: None,
            depth: 0,
            steps: 0,
        };
        reader.statement(root, &Place::whole_script())?;
        Ok(reader.commands)
    }

    pub fn text(&self, node: Node<'_>) -> &'t str {
        self.between(node.start_byte(), node.end_byte())
    }

    pub fn between(&self, start: usize, end: usize) -> &'t str {
        self.script.get(start..end).unwrap_or_default()
    }

    /// Does `work` one level further in, within the limits.
    pub fn nested<T>(&mut self, node: Node<'t>, work: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        if self.depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return Err(Unreadable::at(node, "the script nests or repeats too much to follow"));
        }
        let result = work(self);
        self.depth -= 1;
        result
    }

    pub fn statement(&mut self, node: Node<'t>, place: &Place) -> Read {
        if self.state.ended {
            return Ok(());
        }
        self.nested(node, |reader| match node.kind() {
            "compound_statement" if reader.text(node).starts_with("((") => Ok(()),
            "program" | "compound_statement" | "do_group" | "else_clause" => {
                reader.sequence(&parts(node), place)
            }
            "subshell" => reader.subshell(&parts(node), &place.subshell(place.counts(&reader.state))),
            "list" => match (&parts(node)[..], node.child(1)) {
                (&[left, right], Some(operator)) => reader.list(left, operator.kind(), right, place),
                _ => Err(Unreadable::at(node, "this list cannot be read")),
            },
            "pipeline" => reader.pipeline(&parts(node), place),
            "negated_command" => {
                reader.sequence(&parts(node), &place.tested(place.status_counts, place.mask).negated())
            }
            "redirected_statement" => reader.redirected(node, place),
            "if_statement" | "elif_clause" => reader.choice(node, place),
            "case_statement" => reader.case(node, place),
            "for_statement" => reader.for_each(node, place),
            "while_statement" | "c_style_for_statement" => reader.repeat(node, place),
            "function_definition" => {
                let name = node.child_by_field_name("name").map(|name| reader.text(name));
                reader.functions.extend(name.zip(node.child_by_field_name("body")));
                Ok(())
            }
            _ => reader.simple(node, &[], place),
        })
    }

    fn sequence(&mut self, statements: &[Node<'t>], place: &Place) -> Read {
        for (index, &statement) in statements.iter().enumerate() {
            let next = statements.get(index + 1);
            if self.is_backgrounded(statement) {
                self.apart(|reader| reader.statement(statement, &place.lost(Mask::Background)))?;
            } else if next.is_some_and(|next| matches!(self.text(*next), "exit" | "exit $?")) {
                self.statement(statement, &Place { status_counts: place.exit_counts, ..place.clone() })?;
            } else if next.is_some() {
                self.statement(statement, &place.followed())?;
            } else {
                self.statement(statement, place)?;
            }
        }
        Ok(())
    }

    fn after(&self, statement: Node<'_>) -> &'t str {
        self.between(statement.end_byte(), self.script.len()).trim_start_matches([' ', '\t'])
    }

    fn is_backgrounded(&self, statement: Node<'_>) -> bool {
        let after = self.after(statement);
        after.starts_with('&') && !after.starts_with("&&") && !after.starts_with("&>")
    }

    pub fn subshell(&mut self, statements: &[Node<'t>], place: &Place) -> Read {
        self.apart(|reader| reader.sequence(statements, place)).map(drop)
    }

    /// Does `work` on a copy of the state, and returns the copy.
    fn apart(&mut self, work: impl FnOnce(&mut Self) -> Read) -> Read<State> {
        let before = self.state.clone();
        work(self)?;
        Ok(std::mem::replace(&mut self.state, before))
    }

    /// Statements that may not run.
    fn branch(&mut self, statements: &[Node<'t>], place: &Place) -> Read {
        let place = Place { conditional: true, ..place.clone() };
        let after = self.apart(|reader| reader.sequence(statements, &place))?;
        self.state.join(&after);
        Ok(())
    }

    fn list(&mut self, left: Node<'t>, operator: &str, right: Node<'t>, place: &Place) -> Read {
        let acted_on = self.fails(&[right], place);
        let left_place = match operator {
            "&&" if acted_on => place.tested(true, Mask::Condition).negated(),
            "&&" => place.tested(place.status_counts, place.mask),
            _ if place.negated => place.tested(place.status_counts, place.mask),
            _ => {
                let first = self.text(right).split_whitespace().next().unwrap_or_default();
                let shrugs = matches!(first, "true" | ":" | "echo") || self.text(right) == "exit 0";
                place.tested(acted_on, if shrugs { Mask::Ignored } else { Mask::Condition })
            }
        };
        self.statement(left, &left_place)?;
        let is_certain = left_place.mask(&self.state).is_none()
            || left.kind() == "command" && self.text(left).starts_with("cd ");
        if operator == "&&" && is_certain {
            self.statement(right, place)
        } else {
            self.branch(&[right], place)
        }
    }

    /// Whether running `statements` ends in the script's failure.
    fn fails(&self, statements: &[Node<'t>], place: &Place) -> bool {
        let Some(&last) = statements.last() else { return false };
        match (last.kind(), &self.text(last).split_whitespace().collect::<Vec<_>>()[..]) {
            ("compound_statement" | "else_clause", _) => self.fails(&parts(last), place),
            ("subshell", _) | ("list", [.., "&&", "exit", _]) => {
                self.fails(&parts(last), &place.subshell(place.counts(&self.state)))
            }
            ("command", ["exit"] | ["exit", "$?"]) => place.exit_counts && statements.len() == 1,
            ("command", ["exit", code]) => place.exit_counts && code.parse::<u8>().is_ok_and(|code| code > 0),
            ("command", ["false"] | ["return", "1"]) => place.counts(&self.state),
            _ => false,
        }
    }

    fn pipeline(&mut self, stages: &[Node<'t>], place: &Place) -> Read {
        let first = self.commands.len();
        for (index, &stage) in stages.iter().enumerate() {
            let mut inner = self.pipe_stage(place, index + 1 == stages.len());
            if index > 0 {
                inner.input = self.piped_since(first);
            }
            if self.after(stage).starts_with("|&") {
                inner.errors = inner.output.clone();
            }
            self.apart(|reader| reader.statement(stage, &inner))?;
        }
        Ok(())
    }

    fn piped_since(&self, first: usize) -> Input {
        let sources =
            self.commands[first..].iter().take(MAX_PIPED).filter(|it| it.mask != Some(Mask::Substitution));
        let piped = |it: &Command| match it.errors {
            Output::Pipe | Output::Captured => format!("{} 2>&1", it.typed),
            _ => it.typed.clone(),
        };
        Input::Pipe(sources.map(piped).collect::<Vec<_>>().join(" | "))
    }

    fn pipe_stage(&self, place: &Place, is_last: bool) -> Place {
        let counted = place.subshell(place.counts(&self.state));
        match (is_last, self.state.pipefail, &place.output) {
            (true, ..) => counted,
            (false, true, Output::Captured) => counted,
            (false, true, _) => Place { output: Output::Pipe, ..counted },
            (false, false, Output::Captured) => place.lost(Mask::Pipe),
            (false, false, _) => Place { output: Output::Pipe, ..place.lost(Mask::Pipe) },
        }
    }

    /// The grammar puts what follows `<<EOF` on its line, and the words after `> file`, inside the redirection.
    fn redirected(&mut self, node: Node<'t>, place: &Place) -> Read {
        let body = node.child_by_field_name("body");
        let (mut inner, mut more_words, mut rest) = (place.clone(), Vec::new(), None);
        for redirect in parts(node).into_iter().filter(|part| Some(*part) != body) {
            more_words.extend(self.redirect(redirect, &mut inner)?);
            if let Some(pipe) = parts(redirect).into_iter().find(|part| part.kind() == "pipeline") {
                inner = self.pipe_stage(&inner, false);
                rest = Some(pipe);
            } else if let Some((body, right)) = body.zip(redirect.child_by_field_name("right")) {
                let operator = redirect.child_by_field_name("operator").map_or("||", |node| node.kind());
                return self.list(body, operator, right, &inner);
            }
        }
        let before = self.commands.len();
        match body.map(|body| (body, parts(body))) {
            // It also gives a whole list or pipe the redirection of its last command.
            Some((body, ends)) if body.kind() == "list" && ends.len() == 2 => {
                self.statement(body, &inner)?;
                let earlier = self.commands.len().saturating_sub(1).max(before);
                for command in &mut self.commands[before..earlier] {
                    if command.output == inner.output {
                        command.output = place.output.clone();
                    }
                    if command.errors == inner.errors {
                        command.errors = place.errors.clone();
                    }
                }
            }
            Some((body, _)) if body.kind() == "command" => self.simple(body, &more_words, &inner)?,
            Some((body, _)) => self.statement(body, &inner)?,
            None => {}
        }
        rest.map_or(Ok(()), |pipe| {
            self.statement(pipe, &Place { input: self.piped_since(before), ..place.clone() })
        })
    }

    fn choice(&mut self, node: Node<'t>, place: &Place) -> Read {
        let then = node.children(&mut node.walk()).find(|part| part.kind() == "then");
        let then = then.map_or(0, |then| then.start_byte());
        let (condition, rest): (Vec<_>, Vec<_>) =
            parts(node).into_iter().partition(|part| part.start_byte() < then);
        let (others, body): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|part| part.kind().ends_with("_clause"));
        let tested = if self.fails(&body, place) {
            place.tested(true, Mask::Condition).negated()
        } else {
            place.tested(others.len() == 1 && self.fails(&others, place), Mask::Condition)
        };
        self.sequence(&condition, &tested)?;
        let is_one_test = matches!(condition[..], [only] if only.kind() == "test_command");
        let holds = self.commands.last().filter(|_| is_one_test).and_then(outcome);
        // A branch that looks dead is still listed: a variable may have been set where it cannot be seen.
        let dead = place.lost(Mask::Condition);
        self.branch(&body, if holds == Some(false) { &dead } else { place })?;
        others
            .iter()
            .try_for_each(|other| self.branch(&[*other], if holds == Some(true) { &dead } else { place }))
    }

    fn case(&mut self, node: Node<'t>, place: &Place) -> Read {
        for part in parts(node) {
            if part.kind() == "case_item" {
                let patterns = fields(part, "value");
                let body: Vec<_> = parts(part).into_iter().filter(|part| !patterns.contains(part)).collect();
                self.branch(&body, place)?;
            } else {
                self.words(part, place)?;
            }
        }
        Ok(())
    }

    fn for_each(&mut self, node: Node<'t>, place: &Place) -> Read {
        let name = node.child_by_field_name("variable").map_or("", |name| self.text(name));
        let mut values = Vec::new();
        for value in fields(node, "value") {
            values.extend(self.words(value, place)?.iter().map(|word| word.replace('*', UNKNOWN)));
        }
        if fields(node, "value").is_empty() {
            values.push(UNKNOWN.to_owned());
        }
        let body = fields(node, "body");
        let skips =
            body.iter().any(|body| ["break", "continue"].iter().any(|word| self.text(*body).contains(word)));
        for (index, value) in values.iter().enumerate() {
            self.state.set(name, value.clone(), false);
            let is_last = index + 1 == values.len() && !value.contains(UNKNOWN);
            let place = if is_last { place.clone() } else { place.followed() };
            if skips { self.branch(&body, &place)? } else { self.sequence(&body, &place)? }
        }
        Ok(())
    }

    fn repeat(&mut self, node: Node<'t>, place: &Place) -> Read {
        if node.kind() == "while_statement" {
            let condition: Vec<_> = fields(node, "condition").into_iter().filter(Node::is_named).collect();
            self.sequence(&condition, &place.tested(false, Mask::Condition))?;
        }
        self.branch(&fields(node, "body"), &place.followed())
    }
}

/// Of a test that compares known texts.
fn outcome(test: &Command) -> Option<bool> {
    match test.arguments().iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ref words if words.iter().any(|word| word.contains(UNKNOWN) || word.contains('*')) => None,
        [operator @ ("-n" | "-z"), text] => Some(text.is_empty() == (operator == "-z")),
        [left, operator @ ("=" | "==" | "!="), right] => Some((left == right) == (operator != "!=")),
        _ => None,
    }
}
