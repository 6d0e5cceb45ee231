//! The price of the sender's time during a run, and how much of that time the workers ask for.

/// The price is linear on this many pieces of the run. The moments between the pieces are its *knots*.
pub(super) const PIECES: usize = 20;

/// The mean price over a span of time is bounded from below by this many samples.
const SAMPLES: usize = 4;

/// What a unit of the sender's time costs, in load. The price never rises, and is 0 from the end of the run.
pub(super) struct PriceCurve {
    knots: Knots,
    prices: [f64; PIECES + 1],
}

/// A price, with the moment of the curve that sets it.
#[derive(Clone, Copy, Default)]
pub(super) struct Quote {
    pub price: f64,
    pub time: f64,
}

impl PriceCurve {
    /// The curve for a run from 0 to `end`, on which the price drops by `falls` across the pieces.
    pub fn new(falls: &[f64; PIECES], end: f64) -> Self {
        let mut prices = [0.0; PIECES + 1];
        for piece in (0..PIECES).rev() {
            prices[piece] = prices[piece + 1] + falls[piece];
        }
        Self { knots: Knots::new(end), prices }
    }

    pub fn end(&self) -> f64 {
        self.knots.time(PIECES)
    }

    pub fn price_at(&self, time: f64) -> f64 {
        let (piece, share) = self.knots.locate(time);
        self.prices[piece] * (1.0 - share) + self.prices[piece + 1] * share
    }

    /// The price of all the sender's time.
    pub fn price_of_run(&self) -> f64 {
        (0..=PIECES).map(|knot| self.prices[knot] * self.knots.time_around(knot)).sum()
    }

    /// Prices for `count` moments that lie `spacing` apart from `span` on. They never rise, and the straight line
    /// between two neighbours is nowhere above the curve's mean over the preceding `span`.
    pub fn mean_prices_below(&self, span: f64, spacing: f64, count: usize) -> Vec<Quote> {
        let mut means = vec![Quote::default(); count];
        // Each equal part of the span is sampled at its end, where its price is lowest.
        for part in 1..=SAMPLES {
            let quotes = self.prices_below(span * part as f64 / SAMPLES as f64, spacing, count);
            for (mean, quote) in means.iter_mut().zip(quotes) {
                mean.price += quote.price / SAMPLES as f64;
                mean.time += quote.time / SAMPLES as f64;
            }
        }
        means
    }

    /// Prices for `count` moments that lie `spacing` apart from `first` on. They never rise, and the straight line
    /// between two neighbours is nowhere above the curve.
    fn prices_below(&self, first: f64, spacing: f64, count: usize) -> Vec<Quote> {
        let times = (0..count).map(|point| first + point as f64 * spacing);
        let mut quotes =
            Vec::from_iter(times.map(|time| Quote { price: self.price_at(time), time }));
        // If the line between two quotes passes above the curve, it does so at a knot. Lower the earlier quote until
        // the line is no higher than that knot.
        for (knot, &price) in self.prices.iter().enumerate() {
            let time = self.knots.time(knot);
            let position = (time - first) / spacing;
            if position > 0.0 && position < (count - 1) as f64 {
                let (before, after) = (position as usize, quotes[position as usize + 1].price);
                let highest = after + (price - after).max(0.0) / (1.0 - position.fract());
                if highest < quotes[before].price {
                    quotes[before] = Quote { price: highest, time };
                }
            }
        }
        quotes
    }

    pub fn no_demand(&self) -> Demand {
        Demand { knots: self.knots, sending: [0.0; PIECES + 1] }
    }
}

/// The sender's time that the workers ask for around each knot.
pub(super) struct Demand {
    knots: Knots,
    sending: [f64; PIECES + 1],
}

impl Demand {
    /// Asks for `sending` of the sender's time, at the price of the moment `time`.
    pub fn add(&mut self, time: f64, sending: f64) {
        let (piece, share) = self.knots.locate(time);
        self.sending[piece] += sending * (1.0 - share);
        self.sending[piece + 1] += sending * share;
    }

    /// For each piece, the share of the sender's time that is asked for between the start of the run and that piece.
    pub fn shares_so_far(&self) -> impl Iterator<Item = f64> {
        let (mut asked, mut available) = (0.0, 0.0);
        (0..PIECES).map(move |knot| {
            asked += self.sending[knot];
            available += self.knots.time_around(knot);
            asked / available
        })
    }
}

/// The times of the knots. They lie closer at both ends of the run, where the best prices fall fastest.
#[derive(Clone, Copy)]
struct Knots([f64; PIECES + 1]);

impl Knots {
    fn new(end: f64) -> Self {
        let smooth_step = |share: f64| share * share * (3.0 - 2.0 * share);
        Self(std::array::from_fn(|knot| end * smooth_step(knot as f64 / PIECES as f64)))
    }

    fn time(&self, knot: usize) -> f64 {
        self.0[knot]
    }

    /// Half the length of the pieces on both sides of a knot.
    fn time_around(&self, knot: usize) -> f64 {
        0.5 * (self.time((knot + 1).min(PIECES)) - self.time(knot.saturating_sub(1)))
    }

    /// The piece in which `time` lies, and the share of that piece that has passed by then.
    fn locate(&self, time: f64) -> (usize, f64) {
        let piece = self.0[1..PIECES].partition_point(|&knot| knot <= time);
        let (from, to) = (self.time(piece), self.time(piece + 1));
        (piece, ((time - from) / (to - from)).clamp(0.0, 1.0))
    }
}
