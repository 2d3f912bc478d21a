//! The ledger: a Markdown list of what must be true before the work is done.

use std::io::ErrorKind;
use std::path::Path;

use crate::model::{ErrorContext, Result};
use crate::sys::fs::read_text;

const MAX_BYTES: u64 = 1 << 20;

/// The unchecked items that are in scope. A missing ledger has none.
pub fn open_items(file: &Path) -> Result<Vec<String>> {
    match read_text(file, MAX_BYTES) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        text => Ok(open_in(&text.context(|| format!("cannot read {}", file.display()))?)),
    }
}

fn open_in(text: &str) -> Vec<String> {
    let is_out_of_scope = |text: &str| text.to_lowercase().replace(['-', '_'], " ").contains("out of scope");
    let (mut items, mut in_code) = (Vec::new(), false);
    // The level of the heading that put its section out of scope.
    let mut excluded_at = None;
    for line in text.split(['\n', '\r']).map(str::trim) {
        let title = line.trim_start_matches('#');
        let level = if title.starts_with([' ', '\t']) { line.len() - title.len() } else { 0 };
        if line.starts_with("```") || line.starts_with("~~~") {
            in_code = !in_code;
        } else if in_code {
        } else if level > 0 && excluded_at.is_none_or(|outer| level <= outer) {
            excluded_at = is_out_of_scope(line).then_some(level);
        } else if let Some(item) = unchecked(line).filter(|_| excluded_at.is_none()) {
            items.extend((!is_out_of_scope(item)).then(|| item.to_owned()));
        }
    }
    items
}

fn unchecked(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(['>', ' ']).trim_start_matches(|c: char| c.is_ascii_digit());
    Some(line.strip_prefix(['-', '*', '+', '.', ')'])?.trim_start().strip_prefix("[ ]")?.trim())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_unchecked_items_in_scope_are_open() {
        let ledger = "#12 is out of scope\n- [ ] a\n- [x] no\n  * [ ] b\n12. [ ] c\n- [ ] no (Out-of-scope: later)\n```\n- [ ] no\n```\n\
            ## Out of scope\n- [ ] no\n### More\n- [ ] no\n## Next\n- [ ] d\nsee [ ] no";
        assert_eq!(super::open_in(ledger), ["a", "b", "c", "d"]);
    }
}
