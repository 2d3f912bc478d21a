//! The combinations of a matrix, as far as they are known before the run.

use super::Job;
use super::expression::is_computed;
use crate::formats::yaml::{Error, Node};

/// GitHub's own limit on the jobs of one matrix.
const MAX_LEGS: usize = 256;
/// Before `exclude` thins them out.
const MAX_COMBINATIONS: usize = 16 * MAX_LEGS;
const MAX_KEYS: usize = 100;

/// One job of a matrix.
#[derive(Debug, Clone, Default)]
pub struct Leg {
    /// An axis that is an expression has that expression as its one value.
    pub values: Vec<(String, Node)>,
    /// It stands for legs that are computed, so it may have any other value too.
    pub is_open: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Lookup<'a> {
    Known(&'a Node),
    /// Known only at run time.
    Unknown,
    /// GitHub reads it as empty.
    Absent,
}

impl Leg {
    /// One of which nothing is known.
    pub fn open() -> Self {
        Self { values: Vec::new(), is_open: true }
    }

    /// The value of `matrix.a.b`, for the `path` `["a", "b"]`.
    pub fn get(&self, path: &[&str]) -> Lookup<'_> {
        let Some((first, rest)) = path.split_first() else { return Lookup::Unknown };
        let Some(mut node) = self.value(first) else {
            return if self.is_open { Lookup::Unknown } else { Lookup::Absent };
        };
        for key in rest {
            match node.entries().iter().find(|(name, _)| name.text().eq_ignore_ascii_case(key)) {
                Some((_, value)) => node = value,
                None if is_computed(node) || *key == super::expression::ANY => return Lookup::Unknown,
                None => return Lookup::Absent,
            }
        }
        if is_computed(node) { Lookup::Unknown } else { Lookup::Known(node) }
    }

    fn value(&self, key: &str) -> Option<&Node> {
        self.values.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    }

    fn with<'a>(mut self, values: impl IntoIterator<Item = (&'a Node, &'a Node)>) -> Self {
        for (key, value) in values {
            self.values.retain(|(name, _)| !name.eq_ignore_ascii_case(key.text()));
            self.values.push((key.text().to_owned(), value.clone()));
        }
        self
    }
}

impl Job {
    /// The jobs that the matrix makes. With no matrix there is one, with no values.
    pub fn legs(&self) -> Result<Vec<Leg>, Error> {
        let Some(matrix) = &self.matrix else { return Ok(vec![Leg::default()]) };
        if !matrix.is_mapping() {
            return Ok(vec![Leg::open()]);
        }
        let is_wide = |node: &&Node| node.entries().len() > MAX_KEYS;
        if let Some(wide) = matrix.descendants().find(is_wide) {
            return Err(wide.error(format!("the matrix has more than the limit of {MAX_KEYS} keys")));
        }
        let mut originals = combinations(matrix)?;
        for rule in listed(matrix, "exclude") {
            let is_met =
                |leg: &Leg| pairs(rule).all(|(key, it)| leg.value(key.text()).is_some_and(|v| has(v, it)));
            originals.retain(|leg| !(rule.is_mapping() && is_met(leg)));
        }
        if originals.len() > MAX_LEGS {
            return Err(too_many(matrix));
        }
        let mut legs = originals.clone();
        for entry in listed(matrix, "include") {
            let mut is_new = true;
            for (original, leg) in originals.iter().zip(&mut legs).filter(|_| entry.is_mapping()) {
                if pairs(entry).all(|(key, it)| original.value(key.text()).is_none_or(|own| has(own, it))) {
                    let added = pairs(entry).filter(|(key, _)| original.value(key.text()).is_none());
                    *leg = std::mem::take(leg).with(added);
                    is_new = false;
                }
            }
            if is_new {
                legs.push(if entry.is_mapping() { Leg::default().with(pairs(entry)) } else { Leg::open() });
            }
        }
        match legs.len() {
            0 => Err(matrix.error("the matrix makes no job")),
            1..=MAX_LEGS => Ok(legs),
            _ => Err(too_many(matrix)),
        }
    }
}

fn combinations(matrix: &Node) -> Result<Vec<Leg>, Error> {
    let mut axes = pairs(matrix).filter(|(key, _)| !matches!(key.text(), "include" | "exclude")).peekable();
    let mut legs: Vec<_> = axes.peek().map(|_| Leg::default()).into_iter().collect();
    for (key, axis) in axes {
        let values = axis.one_or_many();
        if legs.len() * values.len() > MAX_COMBINATIONS {
            return Err(too_many(matrix));
        }
        legs = legs.iter().flat_map(|leg| values.iter().map(|it| leg.clone().with([(key, it)]))).collect();
    }
    Ok(legs)
}

fn too_many(matrix: &Node) -> Error {
    matrix.error(format!("the matrix makes more than GitHub's limit of {MAX_LEGS} jobs"))
}

fn listed<'a>(matrix: &'a Node, key: &str) -> &'a [Node] {
    matrix.get(key).map_or(&[], Node::one_or_many)
}

fn pairs(mapping: &Node) -> impl Iterator<Item = (&Node, &Node)> {
    mapping.entries().iter().map(|(key, value)| (key, value))
}

/// Whether `value` has all that `part` asks for.
fn has(value: &Node, part: &Node) -> bool {
    value.as_str() == part.as_str()
        && value.items().len() == part.items().len()
        && value.items().iter().zip(part.items()).all(|(value, part)| has(value, part))
        && pairs(part).all(|(key, part)| value.get(key.text()).is_some_and(|value| has(value, part)))
}

#[cfg(test)]
mod tests {
    use super::super::Workflow;
    use super::*;

    /// Each leg's values of `a`, `b` and `c.d`.
    fn legs(matrix: &str) -> Result<String, Error> {
        let text = format!("on: push\njobs:\n j:\n  steps: [run: x]\n  strategy:\n   matrix: {matrix}");
        let show = |leg: &Leg| {
            [&["a"][..], &["b"], &["c", "d"]]
                .map(|path| match leg.get(path) {
                    Lookup::Known(node) => node.text(),
                    Lookup::Unknown => "?",
                    Lookup::Absent => "-",
                })
                .concat()
        };
        Ok(Workflow::parse(&text)?.jobs[0].legs()?.iter().map(show).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn exclude_removes_partial_matches() {
        assert_eq!(legs("{a: [1, 2], b: [x, y], exclude: [{a: 2, b: x}]}").unwrap(), "1x- 1y- 2y-");
        assert_eq!(legs("{c: [{d: 1, e: 0}, {d: 2}], exclude: [c: {d: 1}]}").unwrap(), "--2");
    }

    #[test]
    fn include_extends_what_it_would_not_overwrite_and_else_adds_a_leg() {
        let matrix = "{a: [1, 2], include: [b: x, {a: 2, b: y}, a: 3, {a: 3, b: z}]}";
        assert_eq!(legs(matrix).unwrap(), "1x- 2y- 3-- 3z-");
        assert_eq!(legs("{include: [a: 1, b: 2]}").unwrap(), "1-- -2-");
    }

    #[test]
    fn what_is_computed_is_unknown() {
        assert_eq!(legs("${{ fromJSON(x) }}").unwrap(), "???");
        assert_eq!(legs("{a: [1], c: '${{ x }}', exclude: '${{ y }}'}").unwrap(), "1-?");
        assert_eq!(legs("{a: [1], include: '${{ x }}'}").unwrap(), "1-- ???");
    }

    #[test]
    fn a_huge_matrix_is_refused_before_it_is_built() {
        let axes: String = (0..40).map(|n| format!("k{n}: [1, 2, 3], ")).collect();
        assert!(legs(&format!("{{{axes}}}")).unwrap_err().message.contains("limit of 256"));
    }
}
