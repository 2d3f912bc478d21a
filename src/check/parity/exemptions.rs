//! `[[parity.exempt]]`, and which of its entries are still needed.

use std::collections::HashSet;

use super::Row;
use super::ci::{Item, shown};
use crate::config::{Config, Key};
use crate::formats::shell::fits;
use crate::model::Finding;

pub struct Exemptions<'a> {
    config: &'a Config,
    /// Each exemption that matched, with the place of the `command` that did.
    used: HashSet<(usize, usize)>,
}

impl<'a> Exemptions<'a> {
    pub fn of(config: &'a Config) -> Self {
        Self { config, used: HashSet::new() }
    }

    /// The reason of the first exemption that matches the command, or else of those that match its lacking parts.
    pub fn reason_for(&mut self, row: &Row, item: &Item) -> Option<&'a str> {
        // With a wildcard, the variables in front of the command need not be written.
        let bare = item.command().map(|command| shown(&command.typed)).unwrap_or_default();
        let whole =
            self.matching(row, |it| fits(it, "*", &row.command) || it.ends_with('*') && fits(it, "*", &bare));
        let parts = row.lacking_parts.iter().map(|part| self.matching(row, |it| fits(it, "*", part)));
        // Every part is tried, so that its exemption is not taken for stale.
        let parts: Vec<_> = parts.collect();
        let of_every_part: Option<Vec<_>> = parts.into_iter().collect();
        whole.or_else(|| of_every_part?.pop())
    }

    fn matching(&mut self, row: &Row, matches: impl Fn(&String) -> bool) -> Option<&'a str> {
        let allows =
            |pattern: &Option<String>, text: &str| pattern.as_ref().is_none_or(|it| fits(it, "*", text));
        let mut reason = None;
        for (index, keys) in self.config.parity.exempt.iter().map(|exemption| &exemption.0).enumerate() {
            let is_in_workflow =
                allows(&keys.workflow, &row.workflow) || keys.workflow.as_ref() == Some(&row.file);
            if !(is_in_workflow && allows(&keys.job, &row.job) && allows(&keys.dir, &row.dir)) {
                continue;
            }
            let places =
                (0..keys.command.len().max(1)).filter(|place| keys.command.get(*place).is_none_or(&matches));
            for place in places {
                self.used.insert((index, place));
                reason.get_or_insert(keys.reason.as_str());
            }
        }
        reason
    }

    /// A finding for each exemption, or each command of one, that matched nothing.
    pub fn stale(&self) -> impl Iterator<Item = Finding> {
        let all = self.config.parity.exempt.iter().enumerate();
        let places = all
            .flat_map(|(index, it)| (0..it.0.command.len().max(1)).map(move |place| (index, place, &it.0)));
        places.filter(|(index, place, _)| !self.used.contains(&(*index, *place))).map(
            |(index, place, keys)| {
                let what = keys
                    .command
                    .get(place)
                    .or(keys.job.as_ref())
                    .or(keys.workflow.as_ref())
                    .or(keys.dir.as_ref());
                let message = format!(
                    "the exemption for `{}` matches nothing that CI runs",
                    what.map_or("", String::as_str)
                );
                Finding::error("stale-exemption", message)
                    .file(&self.config.source.name)
                    .line(self.config.source.line(&[
                        Key::Name("parity"),
                        Key::Name("exempt"),
                        Key::Index(index),
                    ]))
                    .remedy("remove it, or correct it from what `gate parity` prints")
            },
        )
    }
}
