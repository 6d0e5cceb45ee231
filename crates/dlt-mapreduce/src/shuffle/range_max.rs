use std::ops::Range;

/// The maximum of any `window` consecutive items in at most two look-ups, by van Herk's method.
///
/// The caller's `join` gives the larger of two items, so the items may be numbers or a linear program's variables.
pub(crate) struct RangeMax<T> {
    window: usize,
    from_block_start: Vec<T>,
    to_block_end: Vec<T>,
}

impl<T: Copy> RangeMax<T> {
    pub fn new(items: &[T], window: usize, mut join: impl FnMut(T, T) -> T) -> Self {
        let (mut from_block_start, mut to_block_end) = (items.to_vec(), items.to_vec());
        for index in (1..items.len()).filter(|index| index % window != 0) {
            from_block_start[index] = join(from_block_start[index - 1], items[index]);
        }
        for index in (1..items.len()).rev().filter(|index| index % window != 0) {
            to_block_end[index - 1] = join(to_block_end[index], items[index - 1]);
        }
        Self { window, from_block_start, to_block_end }
    }

    /// Up to two maxima that together cover `range`, which is a whole window, or a shorter range at an end of the
    /// items.
    pub fn cover(&self, range: Range<usize>) -> [Option<T>; 2] {
        if range.is_empty() {
            return [None, None];
        }
        let (first, last) = (range.start, range.end - 1);
        let (head, tail) = (self.to_block_end[first], self.from_block_start[last]);
        match (first % self.window == 0, first / self.window == last / self.window) {
            (true, _) => [Some(tail), None],
            (false, true) => [Some(head), None],
            (false, false) => [Some(head), Some(tail)],
        }
    }
}
