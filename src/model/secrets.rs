//! Keeping the values of secret variables out of reports.

use std::ffi::OsStr;

use super::Outcome;

/// A variable is secret if one of the words in its name ends in one of these.
const WORDS: &str = "TOKEN SECRET SECRETS PASSWORD PASSWORDS PASSWD PASSPHRASE PASS CREDENTIAL CREDENTIALS CREDS KEY \
    KEYS AUTH AUTHORIZATION BEARER JWT COOKIE DSN WEBHOOK";
/// A shorter value, such as "true", would be found everywhere.
const SHORTEST: usize = 6;

/// Longest first, so that a secret inside another leaves no rest.
#[derive(Debug, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn among<'a>(variables: impl Iterator<Item = (&'a OsStr, &'a OsStr)>) -> Self {
        let mut secrets = Vec::new();
        for (name, value) in
            variables.map(|(name, value)| (name.to_string_lossy().to_uppercase(), value.to_string_lossy()))
        {
            let is_secret_word =
                |word: &str| word != "BYPASS" && WORDS.split(' ').any(|secret| word.ends_with(secret));
            let is_path = value.starts_with('/') && std::path::Path::new(&*value).exists();
            if (name.split(|c: char| !c.is_ascii_alphabetic()).any(is_secret_word)
                || name.ends_with("_PAT")
                || name.ends_with("_PWD"))
                && !is_path
            {
                secrets.extend(value.lines().map(|line| line.trim().to_owned()));
                // A header's token is also printed without its scheme.
                let token = ["Bearer ", "Basic "].iter().find_map(|scheme| value.strip_prefix(scheme));
                secrets.extend(token.map(|token| token.trim().to_owned()));
            }
            secrets.extend(password_in_url(&value).map(str::to_owned));
        }
        secrets.retain(|secret| secret.len() >= SHORTEST);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(secrets)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn mask(&self, text: &mut String) {
        // Colour inside a secret, as from `grep --color`, hides it only until a report drops the colour.
        if !self.0.is_empty() && text.contains('\x1b') {
            let plain = anstream::adapter::strip_str(text).to_string();
            if self.0.iter().any(|secret| plain.contains(secret)) {
                *text = plain;
            }
        }
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, "***");
            }
        }
    }

    /// The last `bytes` of `text`, masked before it is cut so that no part of a secret is left.
    pub fn masked_tail(&self, mut text: String, bytes: usize) -> String {
        self.mask(&mut text);
        let start = text.ceil_char_boundary(text.len().saturating_sub(bytes));
        let line = text[start..].trim_end().find('\n').filter(|_| start > 0).map_or(0, |end| end + 1);
        text.split_off(start + line)
    }

    pub fn mask_outcome(&self, outcome: &mut Outcome) {
        let findings = outcome
            .findings
            .iter_mut()
            .flat_map(|finding| finding.remedy.iter_mut().chain([&mut finding.message]));
        findings.chain(&mut outcome.summary).chain(&mut outcome.notes).for_each(|text| self.mask(text));
        self.mask_json(&mut outcome.data);
    }

    fn mask_json(&self, value: &mut serde_json::Value) {
        match value {
            serde_json::Value::String(text) => self.mask(text),
            serde_json::Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            serde_json::Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_json(field)),
            _ => {}
        }
    }
}

/// What follows the user's name, or a name so long that it must be a token.
fn password_in_url(value: &str) -> Option<&str> {
    const SHORTEST_TOKEN: usize = 20;
    let authority = value.split_once("://")?.1.split('/').next()?;
    let user = authority.rsplit_once('@')?.0;
    user.split_once(':').map(|(_, password)| password).or((user.len() >= SHORTEST_TOKEN).then_some(user))
}
