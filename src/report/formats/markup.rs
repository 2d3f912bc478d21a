//! Text from outside, placed in Markdown so that it stays text.
//!
//! Backslashes would not do: GitHub finds `@name`, `#12` and addresses after it has removed them.
//! Only code is left alone, so whatever is not a plain word becomes code.

use crate::report::terminal::inert;

const LONGEST_LINE: usize = 500;

/// A sentence. What it has between backticks stays code.
pub fn prose(text: &str) -> String {
    let text = shortened(text);
    let is_balanced = text.matches('`').count().is_multiple_of(2);
    let mut markdown = String::new();
    for (index, part) in text.split(|c| c == '`' && is_balanced).enumerate() {
        let part =
            if index % 2 == 1 { span(part) } else { part.split(' ').map(word).collect::<Vec<_>>().join(" ") };
        // Two spans that touched would read as one longer delimiter.
        if markdown.ends_with('`') && part.starts_with('`') {
            markdown.push(' ');
        }
        markdown.push_str(&part);
    }
    markdown
}

pub fn code(text: &str) -> String {
    span(&shortened(text))
}

/// Inline Markdown, fit for a table.
pub fn cell(markdown: &str) -> String {
    // Renderers disagree on a pipe after two backslashes.
    markdown.replace(r"\|", r"\ |").replace('|', r"\|")
}

/// `lines` must be inert already.
pub fn block(lines: &str) -> String {
    let fence = delimiter(lines, 3);
    format!("{fence}text\n{lines}\n{fence}")
}

fn word(word: &str) -> String {
    let opened = word.trim_start_matches('(');
    let core = opened.trim_end_matches(['.', ',', ';', ':', ')']);
    let is_number = core.trim_end_matches(['s', '%']).parse::<f64>().is_ok();
    if is_number || core.chars().all(|c| c.is_alphanumeric() || "-'%".contains(c)) {
        return word.to_owned();
    }
    format!("{}{}{}", &word[..word.len() - opened.len()], span(core), &opened[core.len()..])
}

fn span(text: &str) -> String {
    let ticks = delimiter(text, 1);
    let space = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

/// More backticks than `text` has in a row.
fn delimiter(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

fn shortened(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(LONGEST_LINE)];
    inert(start) + if start.len() < text.len() { "…" } else { "" }
}
