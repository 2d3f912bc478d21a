//! Which items of a job feed which, and so cannot be taken out of their steps.

use std::ptr;

use super::ci::{Item, Step};
use super::feeding::{Channel, Feeder, fed, looks_for_edits};

pub struct Ties<'a> {
    items: &'a [Item],
    /// For each item, its feeders in other items, in their order.
    feeders: Vec<Vec<Feeder<'a>>>,
}

impl<'a> Ties<'a> {
    pub fn among(items: &'a [Item]) -> Self {
        let feeders_of = |index| {
            let feeders = fed(items, index).into_iter().flat_map(|it| it.feeders);
            let mut feeders: Vec<_> = feeders.filter(|it| it.index != index).collect();
            feeders.sort_by_key(|it| it.index);
            feeders
        };
        Self { items, feeders: (0..items.len()).map(feeders_of).collect() }
    }

    /// If the item at `index` is fed or feeds another: the steps that must be run whole for it to mean anything.
    pub fn entangled(&self, index: usize) -> Vec<&'a Step> {
        let is_its_own_output = |it: &Feeder<'_>| {
            it.index == index && it.reached.shell == 0 && !matches!(it.channel, Channel::Tree)
        };
        let reader = (index + 1..self.items.len()).find(|at| self.feeders[*at].iter().any(is_its_own_output));
        let last = reader.unwrap_or(index);
        let mut steps: Vec<_> = self.feeders[last].iter().map(|it| &*self.items[it.index].step).collect();
        steps.extend((!steps.is_empty()).then_some(&*self.items[last].step));
        steps.dedup_by(|a, b| ptr::eq(*a, *b));
        steps
    }

    /// Whether the item at `index` is a recipe that reads the files of other recipes, and of nothing else.
    pub fn is_fed_between_recipes(&self, index: usize) -> bool {
        let feeders = &self.feeders[index];
        self.items[index].reached.as_ref().is_some_and(|it| !it.inner.is_empty() && !looks_for_edits(it))
            && !feeders.is_empty()
            && feeders.iter().all(|it| it.reached.shell != 0)
    }
}
