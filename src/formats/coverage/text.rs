//! What the formats share for reading lines and numbers.

use std::io::{BufRead, Read};

use super::{BUFFER_BYTES, Fault};

const MAX_LINE_BYTES: usize = 1 << 20;

/// Calls `read` with each line that is not blank, trimmed. Returns how many lines there were.
pub fn each_line(
    mut input: impl BufRead,
    mut read: impl FnMut(&[u8]) -> Result<(), String>,
) -> Result<usize, Fault> {
    let (mut block, mut number) = (Vec::new(), 0);
    // Lines are short, so they are cut from blocks of whole lines rather than copied one by one.
    while input.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut block)? > 0 {
        input.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut block)?;
        for line in block.split_inclusive(|&byte| byte == b'\n') {
            number += 1;
            let result = match line.trim_ascii() {
                _ if line.len() > MAX_LINE_BYTES => Err("a line is over the limit of 1 MiB".to_owned()),
                [] => Ok(()),
                content => read(content),
            };
            result.map_err(|message| Fault { line: Some(number), message })?;
        }
        block.clear();
    }
    Ok(number)
}

/// The parts before and after the first `separator`.
#[inline]
pub fn split_once(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = text.iter().position(|&byte| byte == separator)?;
    Some((&text[..at], &text[at + 1..]))
}

#[inline]
pub fn number(text: &[u8]) -> Result<u32, String> {
    let append =
        |number: u32, digit: &u8| number.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?);
    text.iter().try_fold(0, append).filter(|_| !text.is_empty()).ok_or_else(|| not_a_number(text))
}

/// Whether a count of executions is above zero. Tools write counts that overflowed, and some use exponents.
#[inline]
pub fn ran(count: &[u8]) -> Result<bool, String> {
    number(count).map(|count| count > 0).or_else(|error| {
        let count = str::from_utf8(count).ok().and_then(|count| count.parse::<f64>().ok());
        count.filter(|count| count.is_finite()).map(|count| count > 0.0).ok_or(error)
    })
}

#[cold]
fn not_a_number(text: &[u8]) -> String {
    format!("expected a number, found `{}`", String::from_utf8_lossy(&text[..text.len().min(40)]))
}
