//! What reports say of one source file, and how several accounts of it merge.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Range;

use super::LineSet;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Lines,
    Branches,
    Functions,
    Statements,
}

impl Measure {
    pub const ALL: [Self; 4] = [Self::Lines, Self::Branches, Self::Functions, Self::Statements];

    pub fn name(self) -> &'static str {
        ["lines", "branches", "functions", "statements"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub covered: u64,
    pub total: u64,
}

impl Tally {
    /// Counts that do not say what they counted cannot be added up. This is the least that both imply.
    fn at_least(self, other: Self) -> Self {
        Self { covered: self.covered.max(other.covered), total: self.total.max(other.total) }
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |sum, next| Self {
            covered: sum.covered.saturating_add(next.covered),
            total: sum.total.saturating_add(next.total),
        })
    }
}

/// A branch, function or statement, or several that a report counts together.
#[derive(Debug, Clone, Copy)]
struct Point {
    measure: Measure,
    /// 0 where the report does not say.
    line: u32,
    id: u64,
    covered: u32,
    total: u32,
}

/// One file's records as they are read. Repeats are folded away as it grows.
#[derive(Debug, Default)]
pub struct Records {
    hit: Vec<Range<u32>>,
    missed: Vec<Range<u32>>,
    points: Vec<Point>,
    /// The measures that `points` has any of.
    has_points: [bool; 4],
    /// How many records were left when repeats were last folded.
    folded: usize,
    /// Totals that come without records.
    stated: [Tally; 4],
    /// How many of the lines that ran are no statements, and so do not count.
    pub(super) uncounted_lines: u64,
    /// The format counts only statements, and its tools show them as lines.
    pub(super) lines_are_statements: bool,
}

impl Records {
    #[inline]
    pub(super) fn lines(&mut self, lines: Range<u32>, hit: bool) {
        let ranges = if hit { &mut self.hit } else { &mut self.missed };
        match ranges.last_mut() {
            Some(last) if last.end == lines.start => last.end = last.end.max(lines.end),
            _ => {
                ranges.push(lines);
                self.fold_if_doubled();
            }
        }
    }

    /// `id` tells it from the others on its line.
    pub(super) fn point(&mut self, measure: Measure, line: u32, id: impl Hash, hit: bool) {
        self.points(measure, line, id, hit.into(), 1);
    }

    pub(super) fn points(&mut self, measure: Measure, line: u32, id: impl Hash, covered: u32, total: u32) {
        let id = BuildHasherDefault::<DefaultHasher>::new().hash_one(id);
        self.has_points[measure as usize] |= total > 0;
        self.points.push(Point { measure, line, id, covered, total });
        self.fold_if_doubled();
    }

    pub(super) fn state(&mut self, measure: Measure, covered: u64, total: u64) -> Result<(), String> {
        if covered > total {
            return Err(format!("{covered} of {total} {} are said to be covered", measure.name()));
        }
        self.stated[measure as usize] = self.stated[measure as usize].at_least(Tally { covered, total });
        Ok(())
    }

    pub fn merge(&mut self, other: Self) {
        if self.len() == 0 && self.stated == [Tally::default(); 4] {
            *self = other;
            return;
        }
        self.has_points = std::array::from_fn(|index| self.has_points[index] || other.has_points[index]);
        self.folded = self.folded.max(other.folded);
        self.hit.extend(other.hit);
        self.missed.extend(other.missed);
        self.points.extend(other.points);
        self.stated = std::array::from_fn(|index| self.stated[index].at_least(other.stated[index]));
        self.uncounted_lines = self.uncounted_lines.max(other.uncounted_lines);
        self.lines_are_statements |= other.lines_are_statements;
        self.fold_if_doubled();
    }

    pub(super) fn has(&self, measure: Measure) -> bool {
        let has_lines = !self.hit.is_empty() || !self.missed.is_empty();
        let is_lines =
            measure == Measure::Lines || measure == Measure::Statements && self.lines_are_statements;
        is_lines && has_lines || self.stated[measure as usize].total > 0 || self.has_points[measure as usize]
    }

    pub fn finish(mut self) -> Coverage {
        self.fold_points();
        let hit: LineSet = self.hit.into_iter().collect();
        let missed = self.missed.into_iter().collect::<LineSet>().without(&hit);
        let of = |measure| self.points.iter().filter(move |point| point.measure == measure);
        let mut tallies = Measure::ALL.map(|measure| {
            of(measure)
                .map(|point| Tally { covered: point.covered.into(), total: point.total.into() })
                .sum::<Tally>()
        });
        let covered = hit.len().saturating_sub(self.uncounted_lines);
        let [lines, .., statements] = &mut tallies;
        *lines = Tally { covered, total: covered + missed.len() };
        if self.lines_are_statements {
            *lines = if statements.total > 0 { *statements } else { *lines };
            *statements = *lines;
        }
        let gaps = |measure| {
            of(measure)
                .filter(|point| point.covered < point.total && point.line > 0)
                .map(|point| point.line)
                .collect()
        };
        Coverage {
            tallies: std::array::from_fn(|index| tallies[index].at_least(self.stated[index])),
            gaps: [missed, gaps(Measure::Branches), gaps(Measure::Functions), gaps(Measure::Statements)],
            hit,
        }
    }

    fn len(&self) -> usize {
        self.hit.len() + self.missed.len() + self.points.len()
    }

    fn fold_if_doubled(&mut self) {
        const WORTH_FOLDING: usize = 256;
        if self.len() > 2 * self.folded + WORTH_FOLDING {
            self.fold();
        }
    }

    fn fold(&mut self) {
        for ranges in [&mut self.hit, &mut self.missed] {
            *ranges = std::mem::take(ranges).into_iter().collect::<LineSet>().into();
        }
        self.fold_points();
        self.folded = self.len();
    }

    fn fold_points(&mut self) {
        let key = |point: &Point| (point.measure, point.line, point.id);
        self.points.sort_by_key(key);
        self.points.dedup_by(|next, kept| {
            let is_repeat = key(next) == key(kept);
            if is_repeat {
                (kept.covered, kept.total) = (kept.covered.max(next.covered), kept.total.max(next.total));
            }
            is_repeat
        });
    }
}

/// One file's coverage, once all its records are in.
#[derive(Debug)]
pub struct Coverage {
    tallies: [Tally; 4],
    gaps: [LineSet; 4],
    /// The lines that ran.
    pub hit: LineSet,
}

impl Coverage {
    pub fn tally(&self, measure: Measure) -> Tally {
        self.tallies[measure as usize]
    }

    /// The lines where something of this measure is not covered, as far as the reports say.
    pub fn gaps(&self, measure: Measure) -> &LineSet {
        &self.gaps[measure as usize]
    }

    /// Whether it has lines, but the reports give only their number.
    pub fn is_summary(&self) -> bool {
        self.tally(Measure::Lines).total > 0 && self.hit.is_empty() && self.gaps(Measure::Lines).is_empty()
    }
}
