//! Evaluating `${{ }}` as far as its values are known before the run.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::Path;

use super::expression::embedded;
use super::{Action, Input, Lookup, Variables};
use crate::formats::shell::{UNKNOWN, fits};
use crate::formats::yaml::Node;

const MAX_DEPTH: usize = 50;
/// A text that is built from copies of itself would outgrow memory, so past this it is unknown.
const LONGEST_TEXT: usize = 1 << 20;

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    /// A number is kept as it was written.
    Number(String),
    /// It may have unknown parts.
    Text(String),
    /// One of these texts, which may have unknown parts.
    OneOf(Vec<String>),
}

/// Gives the value of a reference such as `["matrix", "os"]`.
pub trait Contexts {
    fn get(&self, path: &[&str]) -> Value;

    /// `text` with its expressions put in.
    fn fill(&self, text: &str) -> String {
        let (mut filled, mut done) = (String::new(), 0);
        for (place, body) in embedded(text) {
            let value = if filled.len() > LONGEST_TEXT { Value::unknown() } else { self.evaluate(body) };
            filled.extend([&text[done..place.start], &value.text()]);
            done = place.end;
        }
        filled + &text[done..]
    }

    /// The names and values of `env`, with their expressions put in.
    fn fill_all(&self, env: &Variables) -> Vec<(String, String)> {
        env.entries.iter().map(|(name, value)| (name.clone(), self.fill(value.text()))).collect()
    }

    /// The inputs, by lower-case name, of something that is called `with` these values.
    fn inputs_for(&self, declared: &[Input], with: &Variables) -> BTreeMap<String, Value> {
        let defaults = declared.iter().filter_map(|input| Some((&input.name, input.default.as_ref()?)));
        let given = with.entries.iter().map(|(name, value)| (name, value));
        defaults.chain(given).map(|(name, value)| (name.to_lowercase(), self.value(value))).collect()
    }

    /// Those of an action are all text.
    fn action_inputs(&self, action: &Action, with: &Variables) -> BTreeMap<String, Value> {
        let inputs = self.inputs_for(&action.inputs, with).into_iter();
        inputs.map(|(name, value)| (name, Value::Text(value.text()))).collect()
    }

    /// A scalar's value, which keeps its type if it is one whole expression.
    fn value(&self, node: &Node) -> Value {
        match embedded(node.text().trim()).next() {
            Some((place, body)) if place.len() == node.text().trim().len() => self.evaluate(body),
            Some(_) => Value::Text(self.fill(node.text())),
            None => Value::of(node),
        }
    }

    /// Whether an `if` holds, if that is known.
    fn holds(&self, condition: Option<&Node>) -> Option<bool> {
        match condition {
            None => Some(true),
            Some(node) if node.text().contains("${{") => self.value(node).truth(),
            Some(node) => self.evaluate(node.text()).truth(),
        }
    }

    /// What cannot be read is unknown.
    fn evaluate(&self, body: &str) -> Value {
        let mut parser = Parser { rest: body, contexts: &|path| self.get(path), depth: 0 };
        parser.either().filter(|_| parser.rest.trim().is_empty()).unwrap_or_else(Value::unknown)
    }
}

impl Value {
    pub fn unknown() -> Self {
        Self::Text(UNKNOWN.to_owned())
    }

    pub fn of(node: &Node) -> Self {
        match (node.as_bool(), node.as_number(), node.as_str()) {
            (Some(truth), ..) => Self::Bool(truth),
            (_, Some(_), Some(text)) => Self::Number(text.to_owned()),
            (.., Some(text)) => Self::Text(text.to_owned()),
            _ if node.is_null() => Self::Null,
            _ => Self::unknown(),
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Null => String::new(),
            Self::Bool(truth) => truth.to_string(),
            Self::Number(text) | Self::Text(text) => text.clone(),
            Self::OneOf(_) => UNKNOWN.to_owned(),
        }
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Text(_) | Self::OneOf(_) => self.known().map(|text| !text.is_empty()),
            _ => self.number().map(|number| number != 0.0),
        }
    }

    fn from_truth(truth: Option<bool>) -> Self {
        truth.map_or_else(Self::unknown, Self::Bool)
    }

    /// In lower case, as GitHub compares texts.
    fn known(&self) -> Option<String> {
        Some(self.text().to_lowercase()).filter(|text| !text.contains(UNKNOWN))
    }

    fn number(&self) -> Option<f64> {
        match self {
            Self::Bool(truth) => Some(f64::from(*truth)),
            _ => {
                self.known().map(|text| if text.is_empty() { 0.0 } else { text.parse().unwrap_or(f64::NAN) })
            }
        }
    }

    fn order(&self, other: &Self) -> Option<Option<Ordering>> {
        match (self, other) {
            (Self::Text(_), Self::Text(_)) => Some(Some(self.known()?.cmp(&other.known()?))),
            _ => Some(self.number()?.partial_cmp(&other.number()?)),
        }
    }

    fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::OneOf(texts), one) | (one, Self::OneOf(texts)) => {
                let one = one.known()?;
                texts.iter().all(|text| !fits(text, UNKNOWN, &one)).then_some(false)
            }
            _ => self.order(other).map(|order| order == Some(Ordering::Equal)),
        }
    }

    fn starts_with(&self, prefix: &str) -> Option<bool> {
        let Self::OneOf(texts) = self else { return self.known().map(|text| text.starts_with(prefix)) };
        let mut starts = texts.iter().filter_map(|text| text.split(UNKNOWN).next());
        starts.all(|start| !start.starts_with(prefix) && !prefix.starts_with(start)).then_some(false)
    }
}

impl From<Lookup<'_>> for Value {
    fn from(lookup: Lookup<'_>) -> Self {
        match lookup {
            Lookup::Known(node) => Self::of(node),
            Lookup::Unknown => Self::unknown(),
            Lookup::Absent => Self::Null,
        }
    }
}

impl From<&Path> for Value {
    fn from(path: &Path) -> Self {
        Self::Text(path.to_string_lossy().into_owned())
    }
}

struct Parser<'a> {
    rest: &'a str,
    contexts: &'a dyn Fn(&[&str]) -> Value,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn either(&mut self) -> Option<Value> {
        let mut left = self.both()?;
        while self.eat("||") {
            let right = self.both()?;
            left = left.truth().map_or_else(Value::unknown, |holds| if holds { left } else { right });
        }
        Some(left)
    }

    fn both(&mut self) -> Option<Value> {
        let mut left = self.comparison()?;
        while self.eat("&&") {
            let right = self.comparison()?;
            left = match (left.truth(), right.truth()) {
                (Some(false), _) => left,
                (Some(true), _) | (None, Some(false)) => right,
                (None, _) => Value::unknown(),
            };
        }
        Some(left)
    }

    fn comparison(&mut self) -> Option<Value> {
        let left = self.operand()?;
        let Some(operator) = ["==", "!=", "<=", ">=", "<", ">"].into_iter().find(|it| self.eat(it)) else {
            return Some(left);
        };
        let right = self.operand()?;
        Some(Value::from_truth(match operator {
            "==" | "!=" => left.equals(&right).map(|equal| equal == (operator == "==")),
            _ => left.order(&right).map(|order| match order {
                Some(Ordering::Less) => operator.starts_with('<'),
                Some(Ordering::Greater) => operator.starts_with('>'),
                Some(Ordering::Equal) => operator.ends_with('='),
                None => false,
            }),
        }))
    }

    fn operand(&mut self) -> Option<Value> {
        self.depth += 1;
        let value = if self.depth > MAX_DEPTH {
            None
        } else if self.eat("!") {
            Some(Value::from_truth(self.operand()?.truth().map(|holds| !holds)))
        } else if self.eat("(") {
            self.either().filter(|_| self.eat(")"))
        } else if self.eat("'") {
            self.string().map(Value::Text)
        } else {
            self.named()
        };
        self.depth -= 1;
        value
    }

    fn string(&mut self) -> Option<String> {
        let mut text = String::new();
        loop {
            let (part, rest) = self.rest.split_once('\'')?;
            text += part;
            self.rest = rest.strip_prefix('\'').unwrap_or(rest);
            if self.rest.len() == rest.len() {
                return Some(text);
            }
            text.push('\'');
        }
    }

    fn name(&mut self) -> Option<&'a str> {
        let rest = self.rest.trim_start();
        let end =
            rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_-*.".contains(c)).unwrap_or(rest.len());
        self.rest = &rest[end..];
        (end > 0).then_some(&rest[..end])
    }

    fn named(&mut self) -> Option<Value> {
        let name = self.name()?;
        let mut arguments = Vec::new();
        let is_call = self.eat("(");
        while is_call && !self.eat(")") {
            arguments.push(self.either()?);
            self.eat(",");
        }
        let mut path = name.to_owned();
        while self.rest.starts_with(['[', '.']) {
            path += &if self.eat("[") {
                format!(".{}", self.either().filter(|_| self.eat("]"))?.text())
            } else {
                self.name()?.to_owned()
            };
        }
        Some(match path.as_str() {
            _ if is_call => call(&path.to_lowercase(), &arguments).unwrap_or_else(Value::unknown),
            "true" | "false" => Value::Bool(path == "true"),
            "null" => Value::Null,
            _ if path.parse::<f64>().is_ok() => Value::Number(path),
            _ if path.contains(UNKNOWN) => Value::unknown(),
            _ => (self.contexts)(&path.split('.').collect::<Vec<_>>()),
        })
    }
}

/// The question is what a run that goes well would do, so nothing has failed.
fn call(name: &str, arguments: &[Value]) -> Option<Value> {
    Some(match (name, arguments) {
        ("success" | "always", []) => Value::Bool(true),
        ("failure" | "cancelled", []) => Value::Bool(false),
        ("contains", [whole, part]) => Value::Bool(whole.known()?.contains(&part.known()?)),
        ("startswith", [whole, start]) => Value::Bool(whole.starts_with(&start.known()?)?),
        ("endswith", [whole, end]) => Value::Bool(whole.known()?.ends_with(&end.known()?)),
        ("format", [template, values @ ..]) => {
            Value::Text(values.iter().enumerate().try_fold(template.text(), |text, (index, value)| {
                let (hole, value) = (format!("{{{index}}}"), value.text());
                let added = text.matches(&hole).count() * value.len();
                (text.len() + added <= LONGEST_TEXT).then(|| text.replace(&hole, &value))
            })?)
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::shell::shown;

    struct Sample;

    impl Contexts for Sample {
        fn get(&self, path: &[&str]) -> Value {
            match path {
                ["m", "os"] => Value::Text("Linux".into()),
                ["m", "go"] => Value::Number("22".into()),
                ["m", _] => Value::Null,
                ["ref"] => Value::OneOf(vec![format!("refs/heads/{UNKNOWN}")]),
                _ => Value::unknown(),
            }
        }
    }

    #[test]
    fn what_is_known_is_worked_out_and_the_rest_is_a_wildcard() {
        for (expression, value) in [
            ("m.os == 'linux' && m['go'] < 24 && '-x' || ''", "-x"),
            ("m.absent != '' || !startsWith(m.os, 'LIN')", "false"),
            ("m.absent || format('py{0}-it''s', m.go)", "py22-it's"),
            ("needs.a.outputs.b == 'true' && m.os == 'Windows'", "false"),
            ("needs.a.outputs.b == 'true' || m.os == 'Windows'", "*"),
            ("startsWith(ref, 'refs/tags/') || ref == 'refs/tags/v1' || failure()", "false"),
            ("ref == 'refs/heads/main'", "*"),
            ("fromJSON(m.os).a[0] == 1", "*"),
            ("m.os ==", "*"),
            (&"(".repeat(100_000), "*"),
            (&format!("{}'a'{} == 1", "format('{0}{0}{0}{0}', ".repeat(30), ")".repeat(30)), "*"),
        ] {
            assert_eq!(shown(&Sample.fill(&format!("${{{{ {expression} }}}}"))), value, "{expression}");
        }
    }
}
