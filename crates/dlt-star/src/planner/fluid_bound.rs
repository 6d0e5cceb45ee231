//! A bound that takes one pass over the workers, and is tight when many of them are used.
//!
//! Put a price a(q) on the sender's time at the moment when the time q is left, where a rises with q. A worker that
//! computes for q is sent its chunk just before that moment, so it pays at least a(q) for each unit of sending time.
//! Hence no plan does more load than the price of all the time, plus, for each worker, the most by which its chunk can
//! exceed its payment. The prices along the best sequence give nearly the lowest such bound.

use super::search::Search;
use crate::sequence::{Node, Profile};

/// About how many straight pieces the curve of prices has.
const PIECES: usize = 48;

pub(super) fn prove(search: &mut Search, nodes: &[Node]) {
    if search.meter.afford(2 * PIECES * nodes.len()) {
        let time = search.time();
        search.prove(time, ceiling(nodes, time, &Profile::of(search.best(), time)));
    }
}

/// The price is `price + rise * d` when `from + d` is left, for d up to `width`.
struct Piece {
    from: f64,
    width: f64,
    price: f64,
    rise: f64,
}

fn ceiling(nodes: &[Node], time: f64, profile: &Profile) -> f64 {
    let pieces = price_curve(time, profile);
    let area = |&Piece { width, price, rise, .. }: &Piece| width * (price + 0.5 * rise * width);
    let all_time: f64 = pieces.iter().map(area).sum();
    let gains = nodes.chunk_by(Node::is_like).map(|kind| {
        let node = &kind[0];
        let longest = node.left_after(time);
        let reachable = pieces.iter().take_while(|piece| piece.from < longest);
        let best = reachable.map(|piece| best_gain(node, piece, longest)).fold(0.0, f64::max);
        kind.len() as f64 * best / node.compute
    });
    all_time + gains.sum::<f64>()
}

/// The maximum within the piece of q − a(q)·(S·A + C·q), a concave parabola in q. Divided by A, that is the chunk q/A
/// less the price of sending it.
#[inline]
fn best_gain(node: &Node, piece: &Piece, longest: f64) -> f64 {
    let sending = node.overhead() + node.transfer * piece.from;
    let slope = 1.0 - piece.price * node.transfer - piece.rise * sending;
    let bend = piece.rise * node.transfer;
    let width = piece.width.min(longest - piece.from);
    // `max` also turns the NaN of 0 / 0 into 0.
    let offset = (0.5 * slope / bend).max(0.0).min(width);
    piece.from - piece.price * sending + offset * (slope - bend * offset)
}

/// A rising, piecewise linear curve through some of the profile's points, from 0 to `time`.
fn price_curve(time: f64, profile: &Profile) -> Vec<Piece> {
    let (top_price, last) = (profile.slope[0], profile.left.len() - 1);
    let step = 2.0 / PIECES as f64;
    let mut pieces = Vec::new();
    let (mut from, mut price) = (0.0, 0.0);
    for position in (0..=last).rev() {
        let (to, next_price) = (profile.left[position], profile.slope[position].max(price));
        let moved = (to - from) / time + (next_price - price) / top_price;
        if to > from && (moved >= step || position == 0 || position == last) {
            let width = to - from;
            pieces.push(Piece { from, width, price, rise: (next_price - price) / width });
            (from, price) = (to, next_price);
        }
    }
    pieces
}
