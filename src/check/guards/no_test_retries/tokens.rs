//! JavaScript as words, strings and marks, without its comments.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    /// A name, a keyword or a number.
    Word(&'a str),
    /// What is between a string's quotes.
    Text(&'a str),
    Mark(u8),
    /// A template or a regular expression.
    Other,
}

/// Each token with its offset.
pub fn tokens(source: &str) -> impl Iterator<Item = (usize, Token<'_>)> {
    let (mut at, mut previous) = (0, Token::Mark(b';'));
    std::iter::from_fn(move || {
        loop {
            let rest = source[at..].trim_ascii_start();
            let start = source.len() - rest.len();
            let (length, token) = first(rest, previous)?;
            at = start + length;
            if let Some(token) = token {
                previous = token;
                return Some((start, token));
            }
        }
    })
}

/// The length of the token or comment that `text` starts with.
fn first<'a>(text: &'a str, previous: Token<'_>) -> Option<(usize, Option<Token<'a>>)> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 128..);
    let bytes = text.as_bytes();
    let (length, token) = match *bytes {
        [] => return None,
        [b'/', b'/', ..] => return Some((text.find('\n').unwrap_or(text.len()), None)),
        [b'/', b'*', ..] => return Some((text[2..].find("*/").map_or(text.len(), |end| end + 4), None)),
        [b'\\', b'"' | b'\'', ..] => (2, Token::Other),
        [b'`', ..] => (template_length(bytes), Token::Other),
        [b'"' | b'\'', ..] if let Some(length) = literal_length(bytes) => {
            (length, Token::Text(&text[1..length - 1]))
        }
        [b'/', ..]
            if starts_a_value(previous)
                && let Some(length) = literal_length(bytes) =>
        {
            (length, Token::Other)
        }
        [mark, ..] if !is_in_word(&mark) => (1, Token::Mark(mark)),
        _ => {
            let length = bytes.iter().take_while(|byte| is_in_word(byte)).count();
            (length, Token::Word(&text[..length]))
        }
    };
    Some((length, Some(token)))
}

/// Whether a `/` after `previous` opens a regular expression, rather than dividing or closing a tag.
fn starts_a_value(previous: Token<'_>) -> bool {
    match previous {
        Token::Mark(mark) => !b")]}<".contains(&mark),
        other => other == Token::Word("return"),
    }
}

/// A string or regular expression ends on its own line. A quote that does not is prose in JSX.
fn literal_length(bytes: &[u8]) -> Option<usize> {
    /// Keeps a huge line of stray openers from being searched once for each.
    const LONGEST_PATTERN: usize = 512;
    let (quote, mut at, mut in_class) = (bytes[0], 1, false);
    loop {
        match *bytes.get(at)? {
            b'\n' => return None,
            _ if quote == b'/' && at > LONGEST_PATTERN => return None,
            b'\\' => at += 1,
            bracket @ (b'[' | b']') if quote == b'/' => in_class = bracket == b'[',
            byte if byte == quote && !in_class => return Some(at + 1),
            _ => {}
        }
        at += 1;
    }
}

fn template_length(bytes: &[u8]) -> usize {
    let (mut open, mut at) = (vec![b'`'], 1);
    while let (Some(&inside), Some(&byte)) = (open.last(), bytes.get(at)) {
        match (inside, byte) {
            (_, b'\\') => at += 1,
            (b'`', b'`') | (b'{', b'}') => _ = open.pop(),
            (b'`', b'$') if bytes.get(at + 1) == Some(&b'{') => {
                open.push(b'{');
                at += 1;
            }
            (b'{', b'{' | b'`') => open.push(byte),
            _ => {}
        }
        at += 1;
    }
    at.min(bytes.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{ProptestConfig, proptest};
    use proptest::test_runner::RngSeed;

    use super::super::javascript::{Settings, retries};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn broken_source_is_read_to_its_end(source in r#"([\]\[(){}/*\\'"`$é,:. \n]|retry|it){0,40}"#) {
            for (offset, _) in retries(&source, Settings::Anywhere) {
                assert!(source[offset..].contains("retry"));
            }
        }
    }
}
