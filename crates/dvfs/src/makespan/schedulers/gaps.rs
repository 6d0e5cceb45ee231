//! A host's idle stretches. They form a treap (a search tree with random priorities) that is ordered by time, and each
//! node knows the longest gap below it. So the first gap that is long enough is found in logarithmic time.

#[derive(Clone, Copy, Default)]
struct Gap {
    start: f64,
    end: f64,
    longest: f64,
    children: [u32; 2],
}

#[derive(Clone)]
pub(crate) struct Gaps {
    /// Index 0 is not a gap, and stands for a missing child.
    nodes: Vec<Gap>,
    root: u32,
    /// When the last task ends or, without one, when the host is first free.
    pub free_from: f64,
    last_gap_end: f64,
    /// A shorter gap fits no task, and is forgotten.
    shortest_task: f64,
}

/// Where a task could run.
#[derive(Clone, Copy)]
pub(crate) struct Opening {
    pub start: f64,
    /// The gap that it is in, or 0 if it is after the last task.
    gap: u32,
}

impl Gaps {
    pub fn new(free_from: f64, shortest_task: f64) -> Self {
        let none = Gap { longest: f64::NEG_INFINITY, ..Gap::default() };
        Self { nodes: vec![none], root: 0, free_from, last_gap_end: -1.0, shortest_task }
    }

    #[inline]
    pub fn earliest(&self, ready: f64, seconds: f64) -> Opening {
        let may_fit = ready + seconds <= self.last_gap_end;
        (may_fit.then(|| self.first_fit(self.root, ready, seconds)).flatten())
            .unwrap_or(Opening { start: ready.max(self.free_from), gap: 0 })
    }

    fn first_fit(&self, node: u32, ready: f64, seconds: f64) -> Option<Opening> {
        let Gap { start, end, longest, children } = self.nodes[node as usize];
        if longest < seconds {
            return None;
        }
        if ready <= start
            && let Some(earlier) = self.first_fit(children[0], ready, seconds)
        {
            return Some(earlier);
        }
        match start.max(ready) {
            start if start + seconds <= end => Some(Opening { start, gap: node }),
            _ => self.first_fit(children[1], ready, seconds),
        }
    }

    pub fn book(&mut self, opening: Opening, seconds: f64) {
        let end = opening.start + seconds;
        if opening.gap == 0 {
            self.add(self.free_from, opening.start);
            self.free_from = end;
        } else {
            let gap_end = self.nodes[opening.gap as usize].end;
            self.shorten(self.root, opening);
            self.add(end, gap_end);
        }
    }

    fn shorten(&mut self, node: u32, opening: Opening) {
        if node == opening.gap {
            self.nodes[node as usize].end = opening.start;
        } else {
            self.shorten(self.nodes[node as usize].children[self.side(node, opening.gap)], opening);
        }
        self.refresh(node);
    }

    fn add(&mut self, start: f64, end: f64) {
        if end - start >= self.shortest_task {
            self.nodes.push(Gap { start, end, longest: end - start, children: [0; 2] });
            self.root = self.insert(self.root, self.nodes.len() as u32 - 1);
            self.last_gap_end = self.last_gap_end.max(end);
        }
    }

    /// Returns the subtree's new top.
    fn insert(&mut self, node: u32, new: u32) -> u32 {
        if node == 0 {
            return new;
        }
        let side = self.side(node, new);
        let child = self.insert(self.nodes[node as usize].children[side], new);
        let rises = priority(child) > priority(node);
        self.nodes[node as usize].children[side] = match rises {
            true => std::mem::replace(&mut self.nodes[child as usize].children[1 - side], node),
            false => child,
        };
        self.refresh(node);
        self.refresh(child);
        if rises { child } else { node }
    }

    /// The side of `node` on which `other` belongs.
    fn side(&self, node: u32, other: u32) -> usize {
        let key = |node: u32| (self.nodes[node as usize].start, node);
        usize::from(key(other) > key(node))
    }

    fn refresh(&mut self, node: u32) {
        let Gap { start, end, children, .. } = self.nodes[node as usize];
        let below = children.map(|child| self.nodes[child as usize].longest);
        self.nodes[node as usize].longest = (end - start).max(below[0]).max(below[1]);
    }
}

/// Scrambles the index, which keeps the tree shallow.
fn priority(node: u32) -> u64 {
    let mixed = u64::from(node).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93)
}
