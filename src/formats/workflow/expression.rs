//! Finding `${{ }}` in a value, and what such an expression reads.

use std::ops::Range;

use crate::formats::yaml::Node;

/// Stands in a [`Reference`] for `.*` and for an index that is computed.
pub const ANY: &str = "*";

/// A context and the properties taken from it, such as `["needs", "build", "outputs"]`.
/// GitHub ignores their letter case.
pub type Reference<'a> = Vec<&'a str>;

/// Each `${{ }}` of `text`: its place, braces included, and its trimmed body. One that is never
/// closed runs to the end.
pub fn embedded(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + text[from..].find("${{")?;
        let rest = &text[start + 3..];
        let mut in_string = false;
        let length = rest.as_bytes().windows(2).position(|pair| {
            in_string ^= pair[0] == b'\'';
            !in_string && pair == b"}}"
        });
        from = length.map_or(text.len(), |length| start + length + 5);
        Some((start..from, rest[..length.unwrap_or(rest.len())].trim()))
    })
}

pub fn is_computed(node: &Node) -> bool {
    node.text().contains("${{")
}

/// What the body of one expression reads. Functions are left out; `true` and its like are not.
pub fn references(body: &str) -> Vec<Reference<'_>> {
    let mut found = Vec::new();
    let mut rest = body;
    while let Some(first) = rest.chars().next() {
        rest = if let Some((_, after)) = string(rest) {
            after
        } else if let Some((_, after)) = rest.strip_prefix('.').and_then(name) {
            after
        } else if let Some((context, mut after)) = name(rest) {
            let mut reference = vec![context];
            while let Some((property, later)) = property(after) {
                reference.push(property);
                after = later;
            }
            let after = after.trim_start();
            reference.extend(after.starts_with('[').then_some(ANY));
            found.extend((!after.starts_with('(')).then_some(reference));
            after
        } else {
            &rest[first.len_utf8()..]
        };
    }
    found
}

/// What is read anywhere at or below `node`. An `if` is an expression even without braces.
pub fn references_in(node: &Node) -> impl Iterator<Item = Reference<'_>> {
    node.descendants().flat_map(|node| {
        let bare = node.get("if").filter(|it| !is_computed(it)).map(Node::text);
        embedded(node.text()).map(|(_, body)| body).chain(bare).flat_map(references)
    })
}

fn property(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    if let Some(rest) = text.strip_prefix('.').map(str::trim_start) {
        return name(rest).or_else(|| Some((ANY, rest.strip_prefix('*')?)));
    }
    let (key, rest) = string(text.strip_prefix('[')?.trim_start())?;
    Some((key, rest.trim_start().strip_prefix(']')?))
}

fn name(text: &str) -> Option<(&str, &str)> {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let length = text.bytes().take_while(is_part).count();
    (length > 0).then(|| text.split_at(length))
}

/// A doubled quote reads as two strings in a row, which hides the same text.
fn string(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix('\'')?.split_once('\'')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_in_a_string_do_not_close_an_expression() {
        let found: Vec<_> = embedded("a ${{ format('}}') }} ${{b}} ${{ é").collect();
        assert_eq!(found, [(2..21, "format('}}')"), (22..28, "b"), (29..35, "é")]);
    }

    #[test]
    fn references_follow_dots_and_indexes_but_not_strings() {
        let read = |body| references(body).iter().map(|it| it.join(".")).collect::<Vec<_>>().join(" ");
        assert_eq!(read("a.b-c['d'] == 'it''s secrets.X' && toJSON(e.*.f)"), "a.b-c.d e.*.f");
        assert_eq!(read("secrets[matrix.name].other || fromJSON(x).secrets"), "secrets.* matrix.name x");
    }
}
