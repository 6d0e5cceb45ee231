//! The `mapreduce.*` rows.

use loadplan::Budget;
use loadplan::lp::{Program, Variable};
use loadplan::mapreduce::generate::{reference_chain, reference_system};
use loadplan::mapreduce::{
    Job, Mappers, Network, Reducers, check, keys, min_makespan, published, whole_transfers,
};

use crate::timing::{median, median_seconds, seconds};
use crate::{Measure, Outcome, Target, ensure, ensure_close, highs};

pub(crate) const MEASURES: &[Measure] = &[
    ("mapreduce.reference_end", Target::AtMost(169_000.0), reference_end),
    ("mapreduce.highs_speedup", Target::AtLeast(100.0), highs_speedup),
    ("mapreduce.growth", Target::AtMost(20.0), growth),
    ("mapreduce.keys_gap", Target::AtMost(0.005), keys_gap),
    ("mapreduce.whole_gap", Target::AtMost(0.02), whole_gap),
];

fn reference_end() -> Outcome<f64> {
    let job = reference_system(10)?;
    let best = min_makespan(&job, &Budget::default())?;
    ensure_close(best.objective(), check(&job, best.plan())?)?;
    let rate = job.network().transfer_rate();
    let shuffle = best.plan().transfers().filter(|transfer| transfer.layer() == 0);
    Ok(shuffle.map(|transfer| transfer.start() + transfer.bytes() * rate).fold(0.0, f64::max))
}

fn highs_speedup() -> Outcome<f64> {
    let ratio = |rate: f64, next_shares: &[f64]| -> Outcome<f64> {
        let job = reference_chain(30, Network::new(rate).with_channels(10))?;
        let (program, unit) = printed_program(&job, next_shares);
        let peer = highs::solve(&program.to_lp()?, 600.0)?;
        let (ours, time) = median_seconds(|| published::reducer_layer(&job, 1, next_shares));
        ensure_close(ours?.end(), peer.objective * unit)?;
        eprintln!("  C = {rate:e}: HiGHS {:.3} s, ours {:.3} ms", peer.seconds, time * 1e3);
        Ok(peer.seconds / time)
    };
    let ratios = [1e-8, 1e-7, 1e-6, 1e-5, 1e-4].map(|rate| ratio(rate, &[1.0 / 30.0; 30]));
    let ratios = ratios.into_iter().collect::<Outcome<_>>()?;
    let uneven = ratio(1e-5, &skewed_shares(30))?;
    eprintln!("  the last has shares that fall as 1/k, and a ratio of {uneven:.1}");
    Ok(median(ratios))
}

/// Shares in proportion to 1, 1/2, 1/3 and so on.
pub fn skewed_shares(count: usize) -> Vec<f64> {
    let weights = (1..=count).map(|k| 1.0 / k as f64);
    let total: f64 = weights.clone().sum();
    weights.map(|weight| weight / total).collect()
}

/// Program (5.1) to (5.9) for layer 1, and its unit of time. Unscaled, HiGHS gets it wrong.
fn printed_program(job: &Job, next_shares: &[f64]) -> (Program, f64) {
    let (layer, volumes) = (&job.reducers()[0], job.volumes());
    let (count, load) = (layer.count(), volumes[1]);
    let sorting = |bytes: f64| layer.rate() * bytes * bytes.log2();
    let work = volumes[2] * job.network().transfer_rate();
    let unit = sorting(load / count as f64) + work;
    let channels = job.network().channels().unwrap_or(count) as f64;

    let mut program = Program::minimize();
    let times: Vec<_> =
        (0..=count).map(|i| program.variable(f64::from(i == count), 0.0..)).collect();
    let mut variables =
        |count: usize| (0..count).map(|_| program.variable(0.0, 0.0..)).collect::<Vec<_>>();
    let shares = variables(count);
    let sent: Vec<Vec<_>> = (0..count)
        .map(|interval| (0..=interval).map(|_| variables(next_shares.len())).collect())
        .collect();

    program.equal(shares.iter().map(|&share| (share, 1.0)), 1.0);
    for size in (0..load.log2().ceil() as i32).map(|power| 2_f64.powi(power)) {
        let slope = (sorting(2.0 * size) - sorting(size)) / size;
        let offset = layer.startup() + sorting(size) - slope * size;
        for (&share, &time) in shares.iter().zip(&times) {
            program.at_most([(share, slope * load / unit), (time, -1.0)], -offset / unit);
        }
    }
    for (interval, senders) in sent.iter().enumerate() {
        let mut fits = |amounts: Vec<Variable>, at_once: f64| {
            let length = [(times[interval], at_once), (times[interval + 1], -at_once)];
            program.at_most(amounts.into_iter().map(|amount| (amount, 1.0)).chain(length), 0.0);
        };
        (0..next_shares.len())
            .for_each(|k| fits(senders.iter().map(|amounts| amounts[k]).collect(), 1.0));
        senders.iter().for_each(|amounts| fits(amounts.clone(), 1.0));
        fits(senders.concat(), channels);
    }
    for (sender, &share) in shares.iter().enumerate() {
        for (receiver, next) in next_shares.iter().enumerate() {
            let amounts = sent[sender..].iter().map(|senders| (senders[sender][receiver], 1.0));
            program.equal(amounts.chain([(share, -next * work / unit)]), 0.0);
        }
    }
    (program, unit)
}

/// The reference system with 10 channels, and this many mappers. The load grows with them, so
/// that all are used.
pub fn reference_with_mappers(count: usize) -> Outcome<Job> {
    let job = reference_system(10)?;
    let rate = job.mappers().rates().next().ok_or("no mappers")?;
    let mappers = Mappers::equal(count, rate).with_startup(1.0).with_output_ratio(0.1);
    Ok(Job::new(1e12 * count as f64, mappers, job.reducers().to_vec(), *job.network())?)
}

fn growth() -> Outcome<f64> {
    let time = |mappers| -> Outcome<f64> {
        let job = reference_with_mappers(mappers)?;
        let (best, time) = median_seconds(|| min_makespan(&job, &Budget::default()));
        let best = best?;
        let (replayed, replay_time) = seconds(|| check(&job, best.plan()));
        ensure_close(best.objective(), replayed?)?;
        eprintln!("  {:.3} ms, and {replay_time:.2} s to check: {best}", time * 1e3);
        Ok(time)
    };
    Ok(time(10_000)? / time(1_000)?)
}

/// Keys whose weights fall as a power of their rank.
pub fn zipf_keys(count: u32, exponent: f64) -> Result<keys::Histogram, loadplan::Error> {
    Ok(keys::Histogram::new(
        (1..=count).map(|rank| (format!("key{rank}"), f64::from(rank).powf(-exponent))),
    )?)
}

fn keys_gap() -> Outcome<f64> {
    let speeds = Vec::from_iter((0..50).map(|reducer| 1.0 + 3.0 * f64::from(reducer) / 49.0));
    let mut worst = 0.0_f64;
    for exponent in [0.5, 0.8, 1.1] {
        let all = zipf_keys(100_000, exponent)?;
        let (best, time) =
            median_seconds(|| keys::by_hash(&all, &speeds, 1_000, &Budget::default()));
        let best = best?;
        ensure_close(keys::check(&all, &speeds, best.plan())?, best.objective())?;
        eprintln!("  exponent {exponent}, {:.0} ms: {best}", 1e3 * time);
        worst = worst.max(best.gap());
    }
    Ok(worst)
}

/// Reducing takes no time, since it would only dilute the shuffle's gap.
fn whole_gap() -> Outcome<f64> {
    let mut worst = 0.0_f64;
    for mapper_rate in [1e-8, 1e-7, 1e-6] {
        for shares in [vec![1.0; 200], skewed_shares(200)] {
            let (mappers, reducers) =
                (Mappers::equal(1_000, mapper_rate), Reducers::new(200, 0.0).with_shares(shares));
            let job = Job::new(1e12, mappers, [reducers], Network::new(1e-8).with_channels(100))?;
            let (best, time) = seconds(|| whole_transfers::min_makespan(&job, &Budget::default()));
            let best = best?;
            ensure_close(check(&job, best.plan())?, best.objective())?;
            let mut pairs = std::collections::HashSet::new();
            let is_whole = best
                .plan()
                .transfers()
                .all(|transfer| pairs.insert((transfer.sender(), transfer.receiver())));
            ensure(is_whole, || "a pair has two transfers".into())?;
            eprintln!("  {time:.2} s, {} transfers: {best}", pairs.len());
            worst = worst.max(best.gap());
        }
    }
    Ok(worst)
}
