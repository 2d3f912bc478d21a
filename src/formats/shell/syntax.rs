//! The syntax tree, and repairs for where its grammar parts from bash.

use std::collections::BTreeMap;
use std::ops::Range;

use tree_sitter::{Node, Parser, Tree};

use super::Unreadable;

const MAX_REPAIRS: usize = 8;

/// The tree, and the text that it describes, which has the lines of `script`.
pub fn parse(parser: &mut Parser, script: &str) -> Result<(String, Tree), Unreadable> {
    let failed = |message: &str| Unreadable { line: 1, message: message.to_owned() };
    if parser.language().is_none() {
        parser
            .set_language(&tree_sitter_bash::LANGUAGE.into())
            .map_err(|error| failed(&error.to_string()))?;
    }
    let mut script = format!("{script}\n");
    for _ in 0..MAX_REPAIRS {
        // What is unknown may stand wherever a name may. Both spellings take three bytes.
        let named = script.replace(|c| ('\u{e000}'..='\u{f8ff}').contains(&c), "x_x");
        let tree = parser.parse(&named, None).ok_or_else(|| failed("the shell parser stopped"))?;
        let repairs = repairs(&script, &tree);
        if repairs.is_empty() {
            let fault = first_fault(tree.root_node())
                .map(|node| Unreadable::at(node, "this is not valid shell, or not a form that gate knows"));
            return fault.map_or(Ok((script, tree)), Err);
        }
        let (mut repaired, mut done) = (String::new(), 0);
        for (offset, insertion) in repairs {
            repaired.extend([&script[done..offset], insertion]);
            done = offset;
        }
        script = repaired + &script[done..];
    }
    Err(failed("gate cannot tell where the commands of this script end"))
}

/// What to insert, and where, for the grammar to read the script as bash does.
fn repairs(script: &str, tree: &Tree) -> BTreeMap<usize, &'static str> {
    let (mut ends, mut braces) = (BTreeMap::new(), BTreeMap::new());
    if tree.root_node().has_error() {
        ends.extend(bare_loops(script).map(|offset| (offset, ";")));
    }
    let mut pending = Vec::from_iter(script.contains('|').then(|| tree.root_node()));
    while let Some(node) = pending.pop() {
        let inner = parts(node);
        if matches!(node.kind(), "command" | "file_redirect") {
            // After a pipe of three, the next line may be read as more arguments.
            let gaps = inner.windows(2).map(|pair| pair[0].end_byte()..pair[1].start_byte());
            let ends_line = |gap: &str| gap.replace("\\\n", "").contains('\n');
            ends.extend(
                gaps.filter(|gap| script.get(gap.clone()).is_some_and(ends_line)).map(|gap| (gap.start, ";")),
            );
        } else if let Some(pipe) = true_pipe(node).filter(|pipe| !script[pipe.clone()].contains("<<")) {
            braces.extend([(pipe.start, "{ "), (pipe.end, "; }")]);
            continue;
        }
        pending.extend(inner);
    }
    if ends.is_empty() && !tree.root_node().has_error() { braces } else { ends }
}

/// Where the name ends in each `for NAME do`, for which the grammar wants a `;`.
fn bare_loops(script: &str) -> impl Iterator<Item = usize> {
    script.match_indices("for ").filter_map(|(at, keyword)| {
        let rest = script[at + keyword.len()..].trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        rest.strip_prefix(" do")?.starts_with(char::is_whitespace).then_some(script.len() - rest.len())
    })
}

/// `|` binds more tightly than `&&` and `||`, but the grammar may put a list in a pipe. This is the pipe's real extent.
fn true_pipe(pipe: Node<'_>) -> Option<Range<usize>> {
    fn list_in(node: Node<'_>) -> Option<Node<'_>> {
        std::iter::successors(Some(node), |node| node.child_by_field_name("body"))
            .find(|node| node.kind() != "redirected_statement")
            .filter(|node| node.kind() == "list")
    }
    let stages = if pipe.kind() == "pipeline" { parts(pipe) } else { return None };
    if let Some(list) = stages.iter().skip(1).find_map(|stage| list_in(*stage)) {
        let leftmost =
            std::iter::successors(list.named_child(0), |node| list_in(*node)?.named_child(0)).last()?;
        return Some(pipe.start_byte()..leftmost.end_byte());
    }
    Some(parts(list_in(*stages.first()?)?).last()?.start_byte()..pipe.end_byte())
}

fn first_fault(root: Node<'_>) -> Option<Node<'_>> {
    let mut node = Some(root).filter(Node::has_error)?;
    while let Some(inner) = node.children(&mut node.walk()).find(Node::has_error) {
        node = inner;
    }
    Some(node)
}

/// A node's named children, less comments.
pub fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|part| part.kind() != "comment").collect()
}

pub fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}
