//! What the links that several hosts share mean for a fleet, whose transfers run at once.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::delivery::Delivery;
use super::links::{LinkId, Links};

/// Bandwidths at which no link is overloaded, whichever hosts receive at once.
pub(super) struct Sharing {
    /// Of the narrowest link that all hosts share, if they can fill it.
    pub source: Option<f64>,
    /// For each delivery.
    pub bytes_per_second: Vec<f64>,
}

impl Sharing {
    /// A fleet has one source. Each other link that its hosts could overload is divided among them
    /// for good, in proportion to their flops.
    pub fn of(deliveries: &[Delivery], links: &Links<'_>, flop_per_byte: f64) -> Self {
        let mut rates =
            Vec::from_iter(deliveries.iter().map(|to| links.bytes_per_second(&to.path)));
        let mut users_by_link = BTreeMap::<LinkId, Vec<usize>>::new();
        for (user, delivery) in deliveries.iter().enumerate() {
            for &link in delivery.path.links.iter().filter(|&&link| links[link].is_shared) {
                users_by_link.entry(link).or_default().push(user);
            }
        }
        let with_capacity = |(link, users): (LinkId, _)| (links[link].bytes_per_second, users);
        let mut overloaded: Vec<(f64, Vec<usize>)> =
            users_by_link.into_iter().map(with_capacity).collect();
        overloaded.retain(|(capacity, users)| {
            users.iter().map(|&user| rates[user]).sum::<f64>() > *capacity
        });

        let receivers = Vec::from_iter((0..rates.len()).filter(|&user| rates[user].is_finite()));
        let common = overloaded.iter().filter(|(_, users)| *users == receivers);
        let source = common.map(|&(capacity, _)| capacity).reduce(f64::min);
        let source = source.filter(|source| suits_as_source(source * flop_per_byte, deliveries));
        overloaded.retain(|(capacity, _)| source.is_none_or(|source| *capacity < source));

        // The tightest link comes first, so that what its hosts cannot use elsewhere goes to others.
        let flops = |user: usize| deliveries[user].flops;
        let levels =
            overloaded.iter().map(|link| (bytes_per_flop(link.0, &link.1, &rates, flops), link));
        for (_, (capacity, users)) in levels.sorted_by(|a, b| a.0.total_cmp(&b.0)) {
            let level = bytes_per_flop(*capacity, users, &rates, flops);
            users.iter().for_each(|&user| rates[user] = rates[user].min(level * flops(user)));
        }
        Self { source, bytes_per_second: rates }
    }
}

/// Whether a link that can feed `fed_flops` loses less time as the source than divided for good.
/// A source also limits the sender's own chunk, which in truth crosses no link. Fixed shares keep
/// all hosts waiting until the last byte has come.
fn suits_as_source(fed_flops: f64, deliveries: &[Delivery]) -> bool {
    let flops = |is_sender: bool| -> f64 {
        let hosts = deliveries.iter().filter(|to| to.path.links.is_empty() == is_sender);
        hosts.map(|to| to.flops).sum()
    };
    let (lesser, greater) = (fed_flops.min(flops(false)), fed_flops.max(flops(false)));
    flops(true) / lesser <= lesser / greater
}

/// The level at which a link is full, if each user takes its flops times that level, but no more
/// than its rate. Infinite if the rates together fit.
fn bytes_per_flop(
    capacity: f64,
    users: &[usize],
    rates: &[f64],
    flops: impl Fn(usize) -> f64,
) -> f64 {
    let mut users = Vec::from_iter(users.iter().map(|&user| (rates[user], flops(user))));
    users.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
    // Summed from the end, since taking large flops off a total would lose the small ones.
    let mut flops_from = vec![0.0; users.len() + 1];
    (0..users.len())
        .rev()
        .for_each(|index| flops_from[index] = flops_from[index + 1] + users[index].1);
    let (mut left, mut level) = (capacity, 0.0_f64);
    for (&(rate, flops), unserved_flops) in users.iter().zip(flops_from) {
        level = level.max(left / unserved_flops);
        if level * flops < rate {
            return level;
        }
        left -= rate;
    }
    f64::INFINITY
}
