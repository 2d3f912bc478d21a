//! Ways to damage a text.

use std::ops::Range;

use fastrand::Rng;

const MAX_BYTES: usize = 64 << 10;

/// What parsers cut at, count with, or forget.
const TOKENS: &str = "\n \r\n \t \0 é \u{feff} \u{e000} 😀 İ \" ' ` \\ \\\n $ $$ ${ ${{ }} $( ( ) [ ] { } < > << & && \
    | || ; , : = := # @ % * ** ! - -- . .. / ~ &a *a 0 -1 4294967295 18446744073709551615 1e999 null";

/// What can be put around a value any number of times.
const NESTINGS: [(&str, &str); 17] = [
    ("(", ")"),
    ("( ", " )"),
    ("[", "]"),
    ("{ ", "; }"),
    ("{\"a\":", "}"),
    ("{a=", "}"),
    ("{a,", "}"),
    ("$(", ")"),
    ("${a:-", "}"),
    ("if a; then ", "; fi"),
    ("<a>", "</a>"),
    ("format('{0}{0}', ", ")"),
    ("!", ""),
    ("env ", ""),
    ("a && ", ""),
    ("a | ", ""),
    ("", ".a"),
];

/// One of `seeds`, with a few things wrong. Most have just one, so that the parser gets far.
pub fn one_of(seeds: &[&str], random: &mut Rng) -> Vec<u8> {
    let seed = |random: &mut Rng| random.choice(seeds).unwrap().as_bytes();
    let mut bytes = seed(random).to_vec();
    for _ in 0..random.choice([1, 1, 1, 2, 3, 8]).unwrap() {
        let part = part_of(&bytes, random);
        let old = &bytes[part.clone()];
        let token = random.choice(TOKENS.split(' ').collect::<Vec<_>>()).unwrap().as_bytes();
        let times = if random.u8(..16) == 0 { 1 << random.u8(..13) } else { 2 };
        let new = match random.u8(..8) {
            0 => Vec::new(),
            1 => vec![random.u8(..)],
            2 => token.to_vec(),
            3 => [token, old].concat(),
            4 => old.repeat(times),
            5 => {
                let (open, close) = random.choice(NESTINGS).unwrap();
                [open.repeat(times).as_bytes(), old, close.repeat(times).as_bytes()].concat()
            }
            _ => {
                let other = seed(random);
                other[part_of(other, random)].to_vec()
            }
        };
        bytes.splice(part, new);
        bytes.truncate(MAX_BYTES);
    }
    bytes
}

/// A few bytes, a word, a line, or all from some place on.
fn part_of(bytes: &[u8], random: &mut Rng) -> Range<usize> {
    let at = random.usize(..=bytes.len());
    let run = |is_in: fn(&u8) -> bool| {
        let before = bytes[..at].iter().rev().take_while(|byte| is_in(byte)).count();
        at - before..at + bytes[at..].iter().take_while(|byte| is_in(byte)).count()
    };
    match random.u8(..16) {
        0 => at..bytes.len(),
        1..4 => {
            let line = run(|byte| *byte != b'\n');
            line.start..bytes.len().min(line.end + 1)
        }
        4..10 => run(u8::is_ascii_alphanumeric),
        _ => at..bytes.len().min(at + random.usize(..6)),
    }
}
