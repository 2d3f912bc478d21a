//! From the text of a word to the arguments that it becomes.

use std::path::Path;

use tree_sitter::Node;

use super::flow::{Read, Reader};
use super::state::Place;
use super::syntax::{fields, parts};
use super::{Input, Mask, Output, UNKNOWN};
use crate::model::text;

/// Marks where an unquoted expansion splits.
const BREAK: &str = "\0";
/// Marks a word that was quoted, and so stays even if it is empty.
const KEPT: &str = "\u{1}";
/// A variable that doubles in a loop would outgrow memory.
const LONGEST_VALUE: usize = 1 << 16;

impl<'t> Reader<'t> {
    pub(super) fn words(&mut self, node: Node<'t>, place: &Place) -> Read<Vec<String>> {
        if matches!(self.text(node), r#""$@""# | r#""${@}""#)
            && let Some(arguments) = &self.state.arguments
        {
            return Ok(arguments.iter().skip(1).cloned().collect());
        }
        let expanded = self.expand(node, false, &place.lost(Mask::Substitution))?;
        Ok(expanded.split(BREAK).filter(|word| !word.is_empty()).map(|word| word.replace(KEPT, "")).collect())
    }

    /// A word that is not split. Commands inside it stand at `place`.
    pub(super) fn value(&mut self, node: Node<'t>, place: &Place) -> Read<String> {
        let value = self.expand(node, true, place)?.replace(KEPT, "");
        Ok(if value.len() > LONGEST_VALUE { UNKNOWN.to_owned() } else { value })
    }

    /// Applies a redirection to `place`, and returns the command's words that stand inside it.
    pub(super) fn redirect(&mut self, node: Node<'t>, place: &mut Place) -> Read<Vec<Node<'t>>> {
        let lost = place.lost(Mask::Substitution);
        let mut targets = fields(node, "destination");
        if node.kind() != "file_redirect" {
            for part in parts(node) {
                if part.kind() == "heredoc_body" {
                    self.substitutions(part, &lost)?;
                    place.input = Input::Text(self.text(part).to_owned());
                } else if node.kind() == "herestring_redirect" {
                    place.input = Input::Text(self.value(part, &lost)?);
                } else if part.kind() == "file_redirect" {
                    self.redirect(part, place)?;
                }
            }
            return Ok(fields(node, "argument"));
        }
        if targets.is_empty() {
            return Ok(targets);
        }
        let first = targets.remove(0);
        let target = self.value(first, &lost)?;
        match self.between(node.start_byte(), first.start_byte()).trim() {
            "<" => place.input = Input::File(target),
            ">" | ">>" | "1>" | ">|" => place.output = Output::File(target),
            "2>" | "2>>" => place.errors = Output::File(target),
            "&>" | "&>>" => {
                (place.output, place.errors) = (Output::File(target.clone()), Output::File(target))
            }
            "2>&" if target == "1" => place.errors = place.output.clone(),
            _ => {}
        }
        Ok(targets)
    }

    fn expand(&mut self, node: Node<'t>, quoted: bool, place: &Place) -> Read<String> {
        let source = self.text(node);
        let split = |value: String| if quoted { value } else { value.replace([' ', '\t', '\n'], BREAK) };
        self.nested(node, |reader| match node.kind() {
            "raw_string" | "ansi_c_string" => {
                let inside = source.split_once('\'').and_then(|(_, rest)| rest.strip_suffix('\''));
                Ok(format!("{KEPT}{}", inside.unwrap_or_default()))
            }
            "string" => reader.joined(node, true, place).map(|inside| format!("{KEPT}{inside}")),
            "concatenation" | "command_name" | "translated_string" => reader.joined(node, quoted, place),
            "simple_expansion" | "expansion" => reader.variable(node, place).map(split),
            "command_substitution" | "process_substitution" => reader.substitute(node, place).map(split),
            "arithmetic_expansion" | "array" => {
                reader.substitutions(node, place).map(|()| UNKNOWN.to_owned())
            }
            _ => Ok(unescape(source, |_| true)),
        })
    }

    /// The parts of `node` expanded, with the text between them.
    fn joined(&mut self, node: Node<'t>, quoted: bool, place: &Place) -> Read<String> {
        let is_string = node.kind() == "string";
        let literal = |text: &str| unescape(text, |c| !is_string || "$`\"\\".contains(c));
        let (mut joined, mut done) = (String::new(), node.start_byte() + usize::from(is_string));
        for part in parts(node).into_iter().filter(|part| part.kind() != "string_content") {
            // Inside quotes, the grammar counts the blanks before an expansion as part of it.
            let start = part.end_byte() - self.text(part).trim_start().len();
            joined += &literal(self.between(done, start));
            joined += &self.expand(part, quoted, place)?;
            done = part.end_byte();
        }
        Ok(joined + &literal(self.between(done, node.end_byte() - usize::from(is_string))))
    }

    fn variable(&mut self, node: Node<'t>, place: &Place) -> Read<String> {
        self.substitutions(node, place)?;
        let inside = self.text(node).trim_start().trim_start_matches(['$', '{']).trim_end_matches('}');
        let value = match inside.split_once(":-") {
            Some((name, default)) => self.state.get(name).filter(|value| !value.is_empty()).or_else(|| {
                let is_plain = name.chars().all(|c| c.is_alphanumeric() || c == '_');
                (is_plain && !default.contains(['$', '`', '"', '\''])).then(|| default.to_owned())
            }),
            None => self.state.get(inside),
        };
        Ok(value.filter(|value| value.len() <= LONGEST_VALUE).unwrap_or_else(|| UNKNOWN.to_owned()))
    }

    /// Reads the commands of `$(…)`. What it prints is known for the usual ways of finding a directory.
    fn substitute(&mut self, node: Node<'t>, place: &Place) -> Read<String> {
        let statements: Vec<_> =
            parts(node).into_iter().filter(|part| part.kind() != "file_redirect").collect();
        let before = self.commands.len();
        let inner =
            Place { tested: true, input: Input::Inherited, output: Output::Captured, ..place.clone() };
        self.subshell(&statements, &inner)?;
        let last = self.commands[before..].last().filter(|last| last.input == Input::Inherited);
        let printed =
            last.and_then(|last| match last.words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["pwd"] | ["pwd", "-P"] => Some(last.dir.clone()),
                ["dirname", path] | ["dirname", "--", path] if !path.contains(UNKNOWN) => {
                    Path::new(path).parent().map(Path::to_path_buf)
                }
                ["git", "rev-parse", "--show-toplevel"] => self.start.top.clone(),
                _ => None,
            });
        Ok(printed.map_or_else(|| UNKNOWN.to_owned(), |dir| text::dir_name(&dir)))
    }

    /// Reads the commands substituted anywhere below `node`.
    pub(super) fn substitutions(&mut self, node: Node<'t>, place: &Place) -> Read {
        parts(node).into_iter().try_for_each(|part| match part.kind() {
            "command_substitution" | "process_substitution" => self.substitute(part, place).map(drop),
            _ => self.nested(part, |reader| reader.substitutions(part, place)),
        })
    }
}

fn unescape(text: &str, is_escapable: impl Fn(char) -> bool) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match if c == '\\' { chars.next() } else { None } {
            None => plain.push(c),
            Some('\n') => {}
            Some(next) if is_escapable(next) => plain.push(next),
            Some(next) => plain.extend([c, next]),
        }
    }
    plain
}
