//! Finding the tests inside a Rust source file.

use std::ops::RangeInclusive;

/// The lines of each item that has `#[cfg(test)]`, `#[test]` or an attribute like them.
pub fn find(source: &str) -> Vec<RangeInclusive<u32>> {
    let mut found = Vec::new();
    let (mut rest, mut line, mut depth) = (source, 1, 0);
    // The first line of the test item that is being read, and the depth of brackets outside it.
    let mut open = None;
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        match token {
            "#" if after.starts_with("![cfg(test)]") && depth == 0 => return vec![1..=u32::MAX],
            "#" if open.is_none() && marks_a_test(after) => open = Some((line, depth)),
            "{" | "(" | "[" => depth += 1,
            "}" | ")" | "]" => depth -= 1,
            _ => {}
        }
        if let Some((first, outside)) = open
            && (depth < outside || depth == outside && matches!(token, "}" | ";"))
        {
            found.push(first..=line);
            open = None;
        }
        line += token.matches('\n').count() as u32;
        rest = after;
    }
    found
}

fn marks_a_test(after_hash: &str) -> bool {
    let Some(attribute) = after_hash.strip_prefix('[') else { return false };
    let name = attribute.split(|c: char| !is_in_name(c) && c != ':').next().unwrap_or_default();
    matches!(name.rsplit(':').next(), Some("test" | "rstest" | "test_case"))
        || ["cfg(test)", "cfg(all(test,"].iter().any(|start| attribute.starts_with(start))
}

/// Comments and literals are single tokens, so that the brackets in them do not count.
fn token_length(text: &str) -> usize {
    let through =
        |from: usize, end: &str| text[from..].find(end).map_or(text.len(), |at| from + at + end.len());
    let mut chars = text.chars();
    match (chars.next(), chars.next(), chars.next()) {
        (Some('/'), Some('/'), _) => through(2, "\n"),
        (Some('/'), Some('*'), _) => through(2, "*/"),
        (Some('\''), Some('\\'), Some(escaped)) => through(2 + escaped.len_utf8(), "'"),
        (Some('\''), Some(only), Some('\'')) => 2 + only.len_utf8(),
        (Some('"'), ..) => {
            let mut escaped = false;
            let closes = |byte| {
                let closes = !escaped && byte == b'"';
                escaped = !escaped && byte == b'\\';
                closes
            };
            text.bytes().skip(1).position(closes).map_or(text.len(), |at| at + 2)
        }
        (Some(first), ..) if is_in_name(first) => {
            let (name, after) = text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()));
            let (hashes, body) = after.split_at(after.find(|c| c != '#').unwrap_or(0));
            let is_raw_string = matches!(name, "r" | "br" | "cr") && body.starts_with('"');
            if is_raw_string {
                through(name.len() + hashes.len() + 1, &format!("\"{hashes}"))
            } else {
                name.len()
            }
        }
        (first, ..) => first.map_or(0, char::len_utf8),
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_item_ends_at_its_own_bracket() {
        let source = r###"fn a<'x>(_: &'x str) {}
#[cfg(test)]
mod tests {
    const A: (&str, char, char) = ("\\\"}", '}', '\''); // }
    const B: &str = r#"" }"#; /* } */
}
fn b() {}
#[cfg(test)]
use a::b;
#[tokio::test(flavor = "x")]
async fn c(_: [u8; 1]) {
}
#[cfg(not(test))]
fn d() { "#[test]"; }
// #[test]
fn e() {}
"###;
        assert_eq!(find(source), [2..=6, 8..=9, 10..=12]);
    }

    #[test]
    fn unfinished_source_is_read_to_its_end() {
        for source in ["\"é", "r#\"", "/*", "'\\", "'\\é", "#[", "}}#[test]", "r##"] {
            assert_eq!(find(source), []);
        }
    }
}
