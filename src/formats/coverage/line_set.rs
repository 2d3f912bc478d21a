//! Sets of line numbers, kept as ranges.

use std::ops::Range;

/// Ranges in order, none empty and no two touching.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LineSet(Vec<Range<u32>>);

impl LineSet {
    pub fn len(&self) -> u64 {
        self.0.iter().map(|range| u64::from(range.end - range.start)).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn first(&self) -> Option<u32> {
        self.0.first().map(|range| range.start)
    }

    pub fn union(&self, other: &Self) -> Self {
        self.0.iter().chain(&other.0).cloned().collect()
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.without(&self.without(other))
    }

    pub fn without(&self, other: &Self) -> Self {
        let (mut kept, mut holes) = (Vec::with_capacity(self.0.len()), other.0.as_slice());
        for range in &self.0 {
            let mut start = range.start;
            holes = &holes[holes.iter().take_while(|hole| hole.end <= start).count()..];
            for hole in holes.iter().take_while(|hole| hole.start < range.end) {
                kept.extend((start < hole.start).then_some(start..hole.start));
                start = hole.end;
            }
            kept.extend((start < range.end).then_some(start..range.end));
        }
        Self(kept)
    }

    /// Each range as people write it: "3-5", "9".
    pub fn spelled(&self) -> impl ExactSizeIterator<Item = String> {
        self.0.iter().map(|range| match range.end - 1 {
            last if last == range.start => last.to_string(),
            last => format!("{}-{last}", range.start),
        })
    }
}

impl FromIterator<Range<u32>> for LineSet {
    fn from_iter<I: IntoIterator<Item = Range<u32>>>(ranges: I) -> Self {
        let mut ranges = Vec::from_iter(ranges);
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        ranges.shrink_to_fit();
        Self(ranges)
    }
}

impl FromIterator<u32> for LineSet {
    fn from_iter<I: IntoIterator<Item = u32>>(lines: I) -> Self {
        lines.into_iter().map(one_line).collect()
    }
}

impl From<LineSet> for Vec<Range<u32>> {
    fn from(set: LineSet) -> Self {
        set.0
    }
}

#[inline]
pub fn one_line(line: u32) -> Range<u32> {
    line..line.saturating_add(1)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn random_sets_behave_like_sets_of_numbers() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut draw = || (0..random.usize(..30)).map(|_| random.u32(..40)).collect::<BTreeSet<_>>();
            let (a, b) = (draw(), draw());
            let (x, y): (LineSet, LineSet) = (a.iter().copied().collect(), b.iter().copied().collect());
            assert_eq!(x.len(), a.len() as u64);
            assert_eq!(x.union(&y), a.union(&b).copied().collect());
            assert_eq!(x.intersection(&y), a.intersection(&b).copied().collect());
            assert_eq!(x.without(&y), a.difference(&b).copied().collect());
        }
    }
}
