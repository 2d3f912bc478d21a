//! From the parser's events to a tree, in one pass.

use std::collections::{HashMap, HashSet};

use granit_parser::{Event, Parser, ScalarKind, ScalarStyle, Span};

use super::{Error, Node, Scalar, Style, Value};

const MAX_BYTES: usize = 256 << 20;
/// Collections within collections, with aliases expanded.
const MAX_DEPTH: usize = 128;
/// What all the aliases of a text may add to it, with each value counted as its text and [`NODE_BYTES`].
const MAX_ALIASED_BYTES: usize = 16 << 20;
const NODE_BYTES: usize = 64;

/// The one document of `text`, which is null if there is none.
pub fn parse(text: &str) -> Result<Node, Error> {
    let mut documents = documents(text)?.into_iter().filter(|document| !document.is_null());
    match (documents.next(), documents.next()) {
        (_, Some(second)) => Err(second.error("a second YAML document starts here; only one is allowed")),
        (Some(only), None) => Ok(only),
        (None, None) => {
            let null = Scalar { text: "".into(), style: Style::Plain, comment: None };
            Ok(Node { line: 1, alias: None, value: Value::Scalar(null) })
        }
    }
}

/// Every document of `text`.
pub fn documents(text: &str) -> Result<Vec<Node>, Error> {
    if text.len() > MAX_BYTES {
        return Err(Error::new(1, format!("it is over the limit of {} MiB", MAX_BYTES >> 20)));
    }
    let mut builder = Builder::default();
    for step in Parser::new_from_str_with_options(text, granit_parser::options! { emit_comments: false }) {
        let (event, span) = step.map_err(|error| Error::new(error.marker().line(), error.info()))?;
        let line = span.start.line();
        match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                builder.add(scalar(&value, style, span, text), anchor_id);
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                builder.open(line, anchor_id)?;
            }
            Event::SequenceEnd { .. } => builder.close(|items| Ok(Value::Sequence(items.collect())))?,
            Event::MappingEnd { .. } => builder.close(mapping)?,
            Event::Alias { anchor_id, .. } => builder.alias(line, anchor_id)?,
            _ => {}
        }
    }
    Ok(builder.finished)
}

#[derive(Default)]
struct Builder {
    /// Whole documents, and then the children so far of each open collection.
    finished: Vec<Node>,
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    aliased_bytes: usize,
}

struct Open {
    line: usize,
    anchor: usize,
    first_child: usize,
}

type Children<'a> = std::vec::Drain<'a, Node>;

impl Builder {
    fn add(&mut self, node: Node, anchor: usize) {
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        self.finished.push(node);
    }

    fn open(&mut self, line: usize, anchor: usize) -> Result<(), Error> {
        self.open.push(Open { line, anchor, first_child: self.finished.len() });
        check_depth(self.open.len(), line)
    }

    fn close(&mut self, collect: fn(Children<'_>) -> Result<Value, Error>) -> Result<(), Error> {
        if let Some(Open { line, anchor, first_child }) = self.open.pop() {
            let value = collect(self.finished.drain(first_child..))?;
            self.add(Node { line, alias: None, value }, anchor);
        }
        Ok(())
    }

    fn alias(&mut self, line: usize, anchor: usize) -> Result<(), Error> {
        let target = self.anchors.get(&anchor).cloned();
        let target =
            target.ok_or_else(|| Error::new(line, "this alias is inside the value that it names"))?;
        let copy = self.copy(&target, line, self.open.len())?;
        self.finished.push(copy);
        Ok(())
    }

    fn copy(&mut self, node: &Node, alias: usize, depth: usize) -> Result<Node, Error> {
        check_depth(depth, alias)?;
        self.aliased_bytes += NODE_BYTES + node.text().len();
        if self.aliased_bytes > MAX_ALIASED_BYTES {
            let limit = MAX_ALIASED_BYTES >> 20;
            return Err(Error::new(alias, format!("aliases expand to more than the limit of {limit} MiB")));
        }
        let mut copy = |child| self.copy(child, alias, depth + 1);
        let value = match &node.value {
            Value::Scalar(scalar) => Value::Scalar(scalar.clone()),
            Value::Sequence(items) => Value::Sequence(items.iter().map(copy).collect::<Result<_, _>>()?),
            Value::Mapping(entries) => {
                let copies = entries.iter().map(|(key, value)| Ok((copy(key)?, copy(value)?)));
                Value::Mapping(copies.collect::<Result<_, _>>()?)
            }
        };
        Ok(Node { line: node.line, alias: Some(alias), value })
    }
}

fn check_depth(depth: usize, line: usize) -> Result<(), Error> {
    if depth > MAX_DEPTH {
        return Err(Error::new(line, format!("values nest deeper than the limit of {MAX_DEPTH} levels")));
    }
    Ok(())
}

fn scalar(text: &str, style: ScalarStyle, span: Span, source: &str) -> Node {
    let style = match style.kind() {
        ScalarKind::Plain => Style::Plain,
        ScalarKind::Literal => Style::Literal,
        ScalarKind::Folded => Style::Folded,
        _ => Style::Quoted,
    };
    let (line, comment) = if matches!(style, Style::Literal | Style::Folded) {
        // A block's span leaves out the blank lines that its text starts with.
        let blank = text.bytes().position(|byte| byte != b'\n').unwrap_or(0);
        (span.start.line().saturating_sub(blank), None)
    } else {
        (span.start.line(), span.end.byte_offset().and_then(|end| comment_at(source.get(end..)?)))
    };
    let scalar = Scalar { text: text.into(), style, comment: comment.map(Into::into) };
    Node { line, alias: None, value: Value::Scalar(scalar) }
}

fn comment_at(rest: &str) -> Option<&str> {
    rest.trim_start_matches([' ', '\t', ',', ']', '}']).strip_prefix('#')?.lines().next().map(str::trim)
}

fn mapping(mut children: Children<'_>) -> Result<Value, Error> {
    if let Some(key) = repeated_key(children.as_slice()) {
        return Err(key.error(format!("the key `{}` appears twice", key.text())));
    }
    Ok(Value::Mapping(std::iter::from_fn(|| children.next().zip(children.next())).collect()))
}

fn repeated_key(children: &[Node]) -> Option<&Node> {
    /// Up to here, comparing every pair costs less than hashing.
    const FEW: usize = 16;
    let keys = || children.iter().step_by(2).filter_map(|key| Some((key, &*key.scalar()?.text)));
    let repeated = if children.len() <= FEW {
        let mut numbered = keys().enumerate();
        numbered.find(|(at, (_, name))| keys().take(*at).any(|(_, earlier)| earlier == *name))?.1
    } else {
        let mut seen = HashSet::with_capacity(children.len() / 2);
        keys().find(|(_, name)| !seen.insert(*name))?
    };
    Some(repeated.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> String {
        parse(text).unwrap_err().to_string()
    }

    #[test]
    fn scalars_keep_their_text_type_line_and_comment() {
        let top = parse("on: 1.10 # é\nb: 'true' #  v1 \nc: true\nd:\ne: { f: x } # flow\n").unwrap();
        let [on, b, c] = ["on", "b", "c"].map(|key| top.get(key).unwrap());
        assert_eq!((on.text(), on.as_number(), on.comment()), ("1.10", Some(1.1), Some("é")));
        assert_eq!((b.line, b.as_bool(), b.comment()), (2, None, Some("v1")));
        assert_eq!((c.as_bool(), c.comment()), (Some(true), None));
        assert!(top.get("d").is_none());
        assert_eq!(top.at(&["e", "f"]).unwrap().comment(), Some("flow"));
    }

    #[test]
    fn a_block_starts_where_its_text_does() {
        let top = parse("a: |\n  one\n  two\nb: |\n\n  late\nc: >\n  folded\n  text\n").unwrap();
        let [a, b, c] = ["a", "b", "c"].map(|key| top.get(key).unwrap());
        assert_eq!((a.line, a.line_of(1)), (2, 3));
        assert_eq!((b.text(), b.line_of(1)), ("\nlate\n", 6));
        assert_eq!((c.text(), c.line_of(1)), ("folded text\n", 8));
    }

    #[test]
    fn everything_below_an_alias_knows_it() {
        let top = parse("a: &x\n  b: [c]\nd: *x\n").unwrap();
        let item = |key| &top.at(&[key, "b"]).unwrap().items()[0];
        assert_eq!((item("a").line, item("a").alias), (2, None));
        assert_eq!((item("d").line, item("d").alias), (2, Some(3)));
    }

    #[test]
    fn several_documents_are_read_only_where_they_are_wanted() {
        assert_eq!(documents("a: 1\n---\nb: 2\n").unwrap().len(), 2);
        assert!(refusal("a: 1\n---\nb: 2\n").starts_with("line 3: a second YAML document"));
        assert!(parse("# nothing\n").unwrap().is_null());
    }

    #[test]
    fn bad_text_is_refused_at_its_line() {
        assert!(refusal("a: 1\nb: c: d\n").starts_with("line 2:"));
        assert!(refusal("a: 1\nb: *missing\n").starts_with("line 2:"));
        assert!(refusal("a: &x [*x]\n").contains("inside the value"));
        assert_eq!(refusal("a: 1\nb: 2\n'a': 3\n"), "line 3: the key `a` appears twice");
        let many: String = (0..50).map(|n| format!("k{}: 1\n", n % 49)).collect();
        assert_eq!(refusal(&many), "line 50: the key `k0` appears twice");
    }

    #[test]
    fn alias_bombs_and_deep_nesting_are_refused() {
        let level = |n: usize, times| format!("k{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(times));
        let tower = |top, times| (1..top).fold("k0: &a0 x\n".to_owned(), |text, n| text + &level(n, times));
        assert!(refusal(&tower(30, 9)).contains("aliases expand"));
        assert!(refusal(&tower(200, 1)).contains("nest deeper"));
        assert!(refusal(&"- ".repeat(200)).contains("nest deeper"));
        assert!(parse(&"[".repeat(100_000)).is_err());
    }
}
