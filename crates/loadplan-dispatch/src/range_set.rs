use std::collections::BTreeMap;
use std::ops::Range;

/// A set of records, as ranges that are apart. Neighbouring ranges are joined.
#[derive(Default)]
pub(crate) struct RangeSet {
    ends: BTreeMap<u64, u64>,
    pub count: u64,
}

impl RangeSet {
    /// The range must not overlap the set.
    pub fn insert(&mut self, Range { mut start, mut end }: Range<u64>) {
        self.count += end - start;
        if let Some(earlier) = start.checked_sub(1).and_then(|before| self.around(before)) {
            start = earlier.start;
        }
        end = self.ends.remove(&end).unwrap_or(end);
        if start < end {
            self.ends.insert(start, end);
        }
    }

    /// Adds a range that may overlap the set.
    pub fn cover(&mut self, range: Range<u64>) {
        let known =
            self.starting_at(range.start).take_while(|part| part.start < range.end).collect();
        without(range, known).into_iter().for_each(|part| self.insert(part));
    }

    /// The range must lie within the set.
    pub fn remove(&mut self, range: &Range<u64>) {
        let Some(Range { start, end }) = self.around(range.start) else { return };
        self.count -= range.end - range.start;
        self.ends.remove(&start);
        let remnants = [(start, range.start), (range.end, end)];
        self.ends.extend(remnants.into_iter().filter(|(start, end)| start < end));
    }

    pub fn around(&self, record: u64) -> Option<Range<u64>> {
        let (&start, &end) = self.ends.range(..=record).next_back()?;
        (record < end).then_some(start..end)
    }

    /// The ranges of the set, without the records before `first`.
    pub fn starting_at(&self, first: u64) -> impl Iterator<Item = Range<u64>> + '_ {
        let from = self.around(first).map_or(first, |around| around.start);
        self.ends.range(from..).map(move |(&start, &end)| start.max(first)..end)
    }
}

/// The parts of `range` that are in none of `covered`.
pub(crate) fn without(range: Range<u64>, mut covered: Vec<Range<u64>>) -> Vec<Range<u64>> {
    covered.sort_by_key(|part| part.start);
    let (mut rest, mut next) = (Vec::new(), range.start);
    for part in covered.into_iter().chain(std::iter::once(range.end..range.end)) {
        rest.extend(Some(next..part.start.min(range.end)).filter(|gap| !gap.is_empty()));
        next = next.max(part.end);
    }
    rest
}
