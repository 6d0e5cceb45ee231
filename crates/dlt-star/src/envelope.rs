//! The best subset of stages in a fixed order, for a whole range of times at once.
//!
//! A *stage* is a worker, or an item of a half-product. With time t left, taking a stage gains gain(t) and leaves the
//! time next(t), and both functions are affine. So the value of each subset is a line in t. The best value from stage i
//! on is the upper envelope of those lines, F_i(t) = max(F_{i+1}(t), gain(t) + F_{i+1}(next(t))), which takes one
//! linear merge for each stage. Lines that add little are pruned, at a known loss.

use std::ops::RangeInclusive;

use loadplan_core::solver::Meter;

use crate::sequence::Node;

/// A loss of this share still counts as optimal, yet is large enough to prune lines that differ by rounding.
pub(crate) const EXACT_LOSS: f64 = 1e-10;

/// Keeps [`Envelope::flips`] within 800 MB. Only a search without a limit on work gets this far.
const MOST_FLIPS: usize = 100_000_000;

/// `slope * t - offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Line {
    pub slope: f64,
    pub offset: f64,
}

impl Line {
    pub const ZERO: Self = Self { slope: 0.0, offset: 0.0 };

    #[inline]
    pub fn at(self, time: f64) -> f64 {
        self.slope * time - self.offset
    }

    /// The time at which `steeper` overtakes this line.
    #[inline]
    pub fn meets(self, steeper: Self) -> f64 {
        (steeper.offset - self.offset) / (steeper.slope - self.slope)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Stage {
    pub gain: Line,
    /// The time that is left after the stage, which is never more than before it.
    pub next: Line,
}

impl Stage {
    /// The value of taking this stage and then following `rest`.
    #[inline]
    pub fn then(&self, rest: Line) -> Line {
        Line {
            slope: self.gain.slope + rest.slope * self.next.slope,
            offset: self.gain.offset + rest.slope * self.next.offset + rest.offset,
        }
    }
}

impl From<&Node> for Stage {
    fn from(node: &Node) -> Self {
        let line = |slope| Line { slope, offset: slope * node.startup };
        Self { gain: line(node.speed), next: line(node.computing_share()) }
    }
}

/// What is wanted of an envelope.
pub(crate) struct Request {
    /// The starting times of interest.
    pub times: RangeInclusive<f64>,
    /// Below this time, taking a stage gains nothing.
    pub least_time: f64,
    /// Once the envelope reaches this value, later times are of no interest.
    pub enough: f64,
    /// The share of the highest value of interest that may be lost to pruning.
    pub loss: f64,
}

pub(crate) struct Envelope {
    /// The lines by rising slope. Each is the highest somewhere in the times of interest.
    lines: Vec<MarkedLine>,
    /// The latest time of interest.
    pub top: f64,
    /// No subset is further than this above the envelope, at any time of interest.
    pub error: f64,
    /// For each stage from the last to the first, the times at which the best decision flips between skipping and
    /// taking the stage. Before the first flip, the stage is skipped. The flips take far less memory than a link from
    /// each line to its parent.
    flips: Vec<f64>,
    /// The index in `flips` at which each stage's flips end, after a leading 0.
    flips_end: Vec<usize>,
}

#[derive(Clone, Copy)]
struct MarkedLine {
    line: Line,
    /// Whether the line's subset includes the stage that was merged last.
    taken: bool,
}

impl Envelope {
    /// Builds the envelope, or gives `None` if the meter stops first or it grows too large.
    pub fn build(stages: &[Stage], request: &Request, meter: &mut Meter) -> Option<Self> {
        let mut envelope = Self {
            lines: vec![MarkedLine { line: Line::ZERO, taken: false }],
            top: *request.times.end(),
            error: 0.0,
            flips: Vec::new(),
            flips_end: vec![0],
        };
        // The least time that can be left before each stage. Lines that are highest only below it can be dropped.
        let floors = stages.iter().scan(*request.times.start(), |floor, stage| {
            let next = stage.next.at(*floor).max(request.least_time).min(*floor);
            Some(std::mem::replace(floor, next))
        });
        let floors: Vec<f64> = floors.collect();
        let mut spare = Vec::new();
        let mut prune_at = 16;
        for (done, (stage, &floor)) in stages.iter().zip(&floors).rev().enumerate() {
            if !meter.spend(2 * envelope.lines.len() + 8) || envelope.flips.len() > MOST_FLIPS {
                return None;
            }
            merge(&envelope.lines, stage, &mut spare);
            std::mem::swap(&mut envelope.lines, &mut spare);
            envelope.narrow(floor, request.enough);
            // Each stored flip counts as many steps, so that the limit on work limits the memory too.
            meter.spend(16 * envelope.record_flips());
            if envelope.lines.len() >= prune_at {
                // Each stage earns an equal part of the allowed loss, as a share of the value so far, which
                // can only grow. Unused parts carry over, so that a few coarse prunings are enough.
                let earned = request.loss * (done + 1) as f64 / stages.len() as f64;
                let allowed = earned * envelope.at_top().min(request.enough) - envelope.error;
                envelope.error += prune(&mut envelope.lines, allowed.max(0.0));
                prune_at = envelope.lines.len() * 5 / 4 + 16;
            }
        }
        Some(envelope)
    }

    pub fn lines(&self) -> impl Iterator<Item = Line> {
        self.lines.iter().map(|marked| marked.line)
    }

    pub fn at_top(&self) -> f64 {
        self.lines.last().map_or(0.0, |last| last.line.at(self.top))
    }

    /// The stages to take with `time` left. Together they are worth at least the envelope's value at `time`.
    pub fn choose(&self, stages: &[Stage], mut time: f64) -> impl Iterator<Item = usize> {
        let flips_of_stages = self.flips_end.windows(2).rev();
        stages.iter().zip(flips_of_stages).enumerate().filter_map(move |(index, (stage, ends))| {
            let flips = &self.flips[ends[0]..ends[1]];
            let taken = flips.iter().filter(|&&flip| flip <= time).count() % 2 == 1;
            (taken && stage.gain.at(time) > 0.0).then(|| {
                time = stage.next.at(time);
                index
            })
        })
    }

    /// Drops the lines that are highest only outside the times of interest.
    fn narrow(&mut self, floor: f64, enough: f64) {
        while let [.., before, last] = self.lines[..] {
            self.top = self.top.min((enough + last.line.offset) / last.line.slope);
            if before.line.meets(last.line) <= self.top {
                break;
            }
            self.lines.pop();
        }
        if let [only] = self.lines[..] {
            self.top = self.top.min((enough + only.line.offset) / only.line.slope);
        }
        let overtaken =
            |pair: &&[MarkedLine]| pair[0].line.meets(pair[1].line) <= floor.min(self.top);
        let count = self.lines.windows(2).take_while(overtaken).count();
        self.lines.drain(..count);
    }

    fn record_flips(&mut self) -> usize {
        let before = self.flips.len();
        if self.lines[0].taken {
            self.flips.push(f64::NEG_INFINITY);
        }
        let changes = self.lines.windows(2).filter(|pair| pair[0].taken != pair[1].taken);
        self.flips.extend(changes.map(|pair| pair[0].line.meets(pair[1].line)));
        self.flips_end.push(self.flips.len());
        self.flips.len() - before
    }
}

/// The upper envelope of `lines` and of each of them with `stage` in front.
fn merge(lines: &[MarkedLine], stage: &Stage, hull: &mut Vec<MarkedLine>) {
    hull.clear();
    hull.reserve(2 * lines.len());
    let mut skipped = lines.iter().map(|marked| marked.line).peekable();
    for taken in lines.iter().map(|marked| stage.then(marked.line)) {
        // On a tie the stage is taken, so that equal workers make no needless flips.
        while let Some(line) = skipped.next_if(|line| line.slope <= taken.slope) {
            push(hull, MarkedLine { line, taken: false });
        }
        push(hull, MarkedLine { line: taken, taken: true });
    }
    skipped.for_each(|line| push(hull, MarkedLine { line, taken: false }));
}

#[inline(always)]
fn push(hull: &mut Vec<MarkedLine>, new: MarkedLine) {
    if let Some(last) = hull.last()
        && last.line.slope >= new.line.slope
    {
        if last.line.offset < new.line.offset {
            return;
        }
        hull.pop();
    }
    while let [.., first, middle] = hull[..]
        && !rises_above(first.line, middle.line, new.line)
    {
        hull.pop();
    }
    hull.push(new);
}

/// Whether `middle` is above the other two anywhere, for lines by rising slope.
#[inline(always)]
pub(crate) fn rises_above(first: Line, middle: Line, last: Line) -> bool {
    (middle.slope - first.slope) * (last.offset - middle.offset)
        > (middle.offset - first.offset) * (last.slope - middle.slope)
}

/// Drops lines so that the envelope sinks by at most `allowed`, and returns how far it sank.
///
/// A convex function that rises by R keeps O(√(R / allowed)) lines.
fn prune(lines: &mut Vec<MarkedLine>, allowed: f64) -> f64 {
    let (mut kept, mut highest) = (0, 1);
    let (mut sunk, mut pending) = (0.0_f64, 0.0);
    for next in 2..lines.len() {
        // If all lines between `kept` and `next` are dropped, the loss is greatest where those two lines meet.
        let anchor = lines[kept].line;
        let time = anchor.meets(lines[next].line);
        let lead = |index: usize| {
            let line = lines[index].line;
            (line.slope - anchor.slope) * time - (line.offset - anchor.offset)
        };
        while highest + 1 < next && lead(highest + 1) >= lead(highest) {
            highest += 1;
        }
        let loss = lead(highest);
        if loss <= allowed {
            pending = loss;
        } else {
            sunk = sunk.max(std::mem::take(&mut pending));
            kept += 1;
            lines[kept] = lines[next - 1];
            highest = next;
        }
    }
    let last = lines.len() - 1;
    lines.drain(kept + 1..last);
    sunk.max(pending)
}
