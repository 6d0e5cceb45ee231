//! The first mappings to try: list schedulers on some of the processors, at full speed or below.

use itertools::{Itertools, iproduct};

use crate::Processor;
use crate::Scheduler::{self, Cpop, Heft, List, Lpt, Spt};

/// Each scheduler to try, with the (index, hertz) of the processors that it may use.
///
/// In a plan of least energy, a second is worth about the same joules on every processor. So each trial picks such a
/// price of time, and maps at the speeds that are cheapest at that price. The first trials use all processors, and
/// later ones use ever fewer of the most efficient or of the fastest.
pub(super) fn trials(processors: &[Processor]) -> Vec<(Scheduler, Vec<(usize, f64)>)> {
    let at_price = |price: f64, indices: &[usize]| {
        let hertz = |host: &Processor| {
            host.hull.point_at_price(price).map_or(host.full_speed_hertz(), |point| point.hertz)
        };
        indices.iter().map(|&index| (index, hertz(&processors[index]))).collect_vec()
    };
    let sorted_by = |key: fn(&Processor) -> f64| {
        let compare = |&a: &usize, &b: &usize| key(&processors[a]).total_cmp(&key(&processors[b]));
        (0..processors.len()).sorted_by(compare).collect_vec()
    };
    let efficient = sorted_by(|host| {
        let cheapest = host.hull.points().first();
        cheapest.map_or(0.0, |&point| host.hull.joules_per_cycle(point)) / host.work_per_cycle()
    });
    let fast = sorted_by(|host| -host.cycles_per_second());
    let highest = processors.iter().map(|host| host.hull.highest_price()).fold(0.0, f64::max);
    let prices = [f64::INFINITY, highest / 3.0, highest / 10.0, highest / 30.0, 0.0];
    let fewer = std::iter::successors(Some(processors.len()), |count| Some(count * 3 / 4));
    let counts = fewer.skip(1).take_while(|&count| count > 0);

    let on_all = prices.map(|price| (Heft, at_price(price, &efficient)));
    let at_full_speed =
        [List, Lpt, Spt, Heft, Cpop].map(|rule| (rule, at_price(f64::INFINITY, &fast)));
    let on_fewer = iproduct!(prices, counts, [&efficient, &fast])
        .map(|(price, count, order)| (Heft, at_price(price, &order[..count])));
    let mut distinct = Vec::new();
    for trial in on_all.into_iter().chain(at_full_speed).chain(on_fewer) {
        if !distinct.contains(&trial) {
            distinct.push(trial);
        }
    }
    distinct
}
