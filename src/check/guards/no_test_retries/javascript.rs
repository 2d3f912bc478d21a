//! Retries in JavaScript. What a `retry` key means depends on the call or the object around it, so
//! this follows brackets, and no more of the grammar than that takes.

use std::collections::HashSet;

use super::tokens::{Token, tokens};

const TEST_FUNCTIONS: [&str; 9] =
    ["test", "it", "describe", "suite", "context", "specify", "before", "beforeEach", "bench"];
/// `test.each(…)` and its like take data, not options.
const TAKE_DATA: [&str; 4] = ["each", "for", "extend", "use"];

/// How far in from the top level a suite or a runner's settings may start.
const DEEPEST: usize = 32;

/// Where else than in a test's options a `retry` or `retries` key sets retries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Settings {
    Nowhere,
    Under(&'static str),
    Anywhere,
}

struct Bracket<'a> {
    opener: u8,
    /// The key or variable that an object is the value of, or the last name before a call.
    owner: &'a str,
    /// For a call, whether the chain that leads to it starts with a test function.
    is_test: bool,
    /// It starts an argument, and so is no function's body.
    is_argument: bool,
}

impl Bracket<'_> {
    fn takes_options(&self) -> bool {
        self.opener == b'(' && self.is_test && !TAKE_DATA.contains(&self.owner)
    }
}

/// The offset and the name of each setting or call in `source` that makes tests retry.
pub fn retries(source: &str, settings: Settings) -> Vec<(usize, &str)> {
    let (offsets, tokens): (Vec<_>, Vec<_>) = tokens(source).unzip();
    let (mut found, mut in_variables, mut given_to_tests) = (Vec::new(), Vec::new(), Vec::new());
    let (mut open, mut in_test_chain) = (Vec::<Bracket<'_>>::new(), false);
    let (extended, mut types) = (extended_tests(&tokens), 0..0);
    for (at, token) in tokens.iter().enumerate() {
        let (before, after) = (&tokens[..at], &tokens[at + 1..]);
        match *token {
            _ if types.contains(&at) => {}
            Token::Mark(b'<') if in_test_chain && let Some(length) = type_arguments(after) => {
                types = at..at + 1 + length;
            }
            Token::Mark(opener @ (b'(' | b'{' | b'[')) => {
                let is_test = std::mem::take(&mut in_test_chain) && opener == b'(';
                let is_argument = matches!(before, [.., Token::Mark(b'(' | b',')]);
                let owner = owner(if at == types.end { &tokens[..types.start] } else { before });
                open.push(Bracket { opener, owner, is_test, is_argument });
            }
            Token::Mark(b')' | b'}' | b']') => in_test_chain = open.pop().is_some_and(|it| it.is_test),
            Token::Mark(b'.') | Token::Other => {}
            Token::Mark(_) => in_test_chain = false,
            Token::Word(name) | Token::Text(name) => {
                let is_property =
                    matches!(before, [.., Token::Word(_) | Token::Mark(b')' | b']'), Token::Mark(b'.')]);
                if !is_property {
                    in_test_chain = *token == Token::Word(name)
                        && (TEST_FUNCTIONS.contains(&name) || extended.contains(name));
                }
                if is_argument(before, &open) {
                    given_to_tests.push(name);
                }
                let is_retry = match (name, after) {
                    (_, [Token::Mark(b'('), Token::Word("0") | Token::Mark(b')'), ..]) => false,
                    ("retryTimes", [Token::Mark(b'('), ..]) => is_property,
                    ("retries", [Token::Mark(b'('), ..]) => {
                        let is_own = matches!(before, [.., Token::Word("this"), _]);
                        is_property
                            && (in_test_chain || is_own && open.iter().take(DEEPEST).any(|it| it.is_test))
                    }
                    ("retry" | "retries", _) if is_set(before, after) => {
                        // A computed key has a bracket of its own.
                        let open = &open[..open
                            .len()
                            .saturating_sub(usize::from(before.ends_with(&[Token::Mark(b'[')])))];
                        in_variables.extend(open.last().map(|object| (object.owner, (offsets[at], name))));
                        is_setting(open, settings)
                    }
                    _ => false,
                };
                found.extend(is_retry.then_some((offsets[at], name)));
            }
        }
    }
    given_to_tests.sort_unstable();
    in_variables.retain(|(variable, _)| given_to_tests.binary_search(variable).is_ok());
    found.extend(in_variables.into_iter().map(|(_, setting)| setting));
    found
}

/// The names that are given to a test function with fixtures.
fn extended_tests<'a>(tokens: &[Token<'a>]) -> HashSet<&'a str> {
    let name = |window: &[Token<'a>]| match *window {
        [
            Token::Word(name),
            Token::Mark(b'='),
            Token::Word("test" | "it" | "base" | "baseTest"),
            Token::Mark(b'.'),
            Token::Word("extend"),
        ] => Some(name),
        _ => None,
    };
    tokens.windows(5).filter_map(name).collect()
}

/// How many of the tokens after a `<` are the rest of a call's type arguments, if it opens any.
fn type_arguments(after: &[Token<'_>]) -> Option<usize> {
    const LONGEST: usize = 100;
    let end = after.windows(2).take(LONGEST).position(|it| it == [Token::Mark(b'>'), Token::Mark(b'(')])?;
    after[..end].iter().all(|token| !matches!(token, Token::Mark(b'(' | b')'))).then_some(end + 1)
}

fn owner<'a>(before: &[Token<'a>]) -> &'a str {
    match before {
        [.., Token::Word(name), Token::Mark(b':'), Token::Word(_), Token::Mark(b'=')]
        | [.., Token::Word(name) | Token::Text(name), Token::Mark(b':' | b'=')]
        | [.., Token::Word(name)] => name,
        _ => "",
    }
}

/// Whether the next word is a later argument of a test, or is spread into one.
fn is_argument(before: &[Token<'_>], open: &[Bracket<'_>]) -> bool {
    match (before, open) {
        ([.., Token::Mark(b',')], [.., call]) => call.takes_options(),
        ([.., Token::Mark(b'.'), Token::Mark(b'.')], [.., call, _]) => call.takes_options(),
        _ => false,
    }
}

/// Whether the word between these is a key whose value is not plainly zero.
fn is_set(before: &[Token<'_>], after: &[Token<'_>]) -> bool {
    let value = match (before, after) {
        ([.., Token::Mark(b'{' | b',')], [Token::Mark(b',' | b'}'), ..]) => return true,
        ([.., Token::Mark(b'{' | b',')], [Token::Mark(b':'), value @ ..])
        | (
            [.., Token::Mark(b'{' | b','), Token::Mark(b'[')],
            [Token::Mark(b']'), Token::Mark(b':'), value @ ..],
        ) => value,
        _ => return false,
    };
    !matches!(value, [Token::Word("0" | "false" | "undefined"), Token::Mark(b',' | b'}'), ..])
}

fn is_setting(open: &[Bracket<'_>], settings: Settings) -> bool {
    let [outer @ .., Bracket { opener: b'{', is_argument, .. }] = open else { return false };
    *is_argument && outer.last().is_some_and(Bracket::takes_options)
        || match settings {
            Settings::Nowhere => false,
            Settings::Under(key) => open.iter().take(DEEPEST).any(|bracket| bracket.owner == key),
            Settings::Anywhere => true,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retry_given_to_a_test_is_found() {
        for source in [
            "it('a', { retry: 2 }, () => {})",
            "test.concurrent('a', async () => { await x(/[)'/]/, `${`)`}`) }, { timeout: 1, 'retry': n })",
            "describe.each([[1]])('a', { ['retry']: 1 }, f)",
            "it.each`a`('a', { retry }, f)",
            "test.describe.configure({ retries: process.env.CI ? 2 : 0 })",
            "const shaky: Options = { retry: 3 }\nit('a', shaky, f)",
            "const shaky = { retry: 3 }\nit('a', { ...shaky }, f)",
            "test<Context>('a', { retry: 1 }, f)",
            "test.each<[number, Set<A>]>([])('a', { retry: 1 }, f)",
            "const own = base.extend<A>({ retry: 1 })\nown('a', { retry: 1 }, f)",
            "jest.retryTimes(3)",
            "describe('a', function () { this.retries(2) })",
            "it('a', f).retries(2)",
            "const a = <p>it's</p>\nit('a', { retry: 1 }, f)",
        ] {
            assert_eq!(retries(source, Settings::Nowhere).len(), 1, "{source}");
        }
    }

    #[test]
    fn any_other_retry_is_left_alone() {
        for source in [
            "fetch(url, { retry: 3 })",
            "for (let it = 0; it < n; it++) { all(() => ({ retry: 1 })) }",
            "it('a', () => { const client = new Client({ retry: 3 }); get({ retries: 1 }) })",
            "it('a', () => { const { retry } = f() })",
            "it('a', () => { retry: for (;;) {} })",
            "it('a', { retry: 0, maxRetry: 2 }, f)",
            "test.each([{ retry: 1 }])('a', f); test.use({ retry: 1 })",
            "// it('a', { retry: 1 })\n/* jest.retryTimes(1) */ 'jest.retryTimes(1)'",
            "pattern.test({ retry: 1 }); jest.retryTimes(0)",
            "class A { f() { this.retries(2) } }",
        ] {
            assert_eq!(retries(source, Settings::Nowhere), [], "{source}");
        }
    }

    #[test]
    fn a_shared_config_counts_only_the_runners_part() {
        let source = "export default { server: { retry: 1 }, test: { retry: 2 } }";
        assert_eq!(retries(source, Settings::Under("test")), [(47, "retry")]);
        assert_eq!(retries(source, Settings::Anywhere).len(), 2);
    }
}
