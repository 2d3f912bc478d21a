//! A tool's arguments, as flags and operands.

#[derive(Default)]
pub struct Arguments<'a> {
    flags: Vec<(&'a str, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    /// `valued` lists, with spaces between, the flags that take the next word.
    pub fn new(words: &'a [String], valued: &str) -> Self {
        let (mut all, mut words) = (Self::default(), words.iter().map(String::as_str));
        while let Some(word) = words.next() {
            match word.split_once('=') {
                _ if !word.starts_with('-') => all.operands.push(word),
                Some((flag, value)) => all.flags.push((flag, Some(value))),
                None if valued.split(' ').any(|flag| flag == word) => all.flags.push((word, words.next())),
                None => all.flags.push((word, None)),
            }
        }
        all
    }

    /// Whether any of `names`, which have spaces between, is given and not turned off.
    pub fn has(&self, names: &str) -> bool {
        self.named(names).any(|value| value != Some("false"))
    }

    pub fn values(&self, names: &str) -> Vec<&'a str> {
        self.named(names).flatten().collect()
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).pop()
    }

    /// Takes off the first operand if it is one of `names`.
    pub fn subcommand(&mut self, names: &[&str]) -> Option<&'a str> {
        names.contains(self.operands.first()?).then(|| self.operands.remove(0))
    }

    fn named(&self, names: &str) -> impl Iterator<Item = Option<&'a str>> {
        self.flags
            .iter()
            .filter(|(flag, _)| names.split(' ').any(|name| name == *flag))
            .map(|(_, value)| *value)
    }
}
