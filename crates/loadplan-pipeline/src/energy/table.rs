//! What one kind of pass takes at each frequency on its own GPU, with the GPU's slowdown and the loading.

use dvfs::Profile;
use itertools::Itertools;
use loadplan_core::solver::guard::SMALLEST;

use crate::{Cost, Error};

/// One way to run a pass.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    /// `None` for a pass without a profile.
    pub hertz: Option<f64>,
    pub seconds: f64,
    /// The joules above those of idling for as long.
    pub joules: f64,
}

/// One straight piece of the lower convex hull of a pass's energy against its time.
pub(super) struct Slope {
    pub quickest: f64,
    pub slowest: f64,
    /// The joules that each further second saves, and their logarithm.
    pub price: f64,
    pub log_price: f64,
}

pub(super) struct Table {
    pub profile: Profile,
    /// From the quickest on, each cheaper than the one before.
    choices: Vec<Choice>,
    /// From the quickest on, so that their prices fall.
    pub slopes: Vec<Slope>,
}

impl Table {
    pub fn new(cost: &Cost, loading: f64, slowdown: f64, idle_watts: f64) -> Result<Self, Error> {
        let instant = [(1.0, 0.0, 0.0)];
        let options = cost.profile().map_or(&instant[..], Profile::options).iter();
        let options = options.map(|&(hertz, seconds, joules)| {
            (hertz, loading + slowdown * seconds, idle_watts * loading + slowdown * joules)
        });
        let choice = |(hertz, seconds, joules): (f64, f64, f64)| Choice {
            hertz: cost.profile().map(|_| hertz),
            seconds,
            joules: joules - idle_watts * seconds,
        };
        let mut choices = options.clone().map(choice).collect_vec();
        choices.sort_by(|a, b| a.seconds.total_cmp(&b.seconds).then(a.joules.total_cmp(&b.joules)));
        choices.dedup_by(|slower, quicker| slower.joules >= quicker.joules);
        // A profile cannot hold 0, so a pass that takes nothing gets the least that a profile can hold.
        let options = options
            .map(|(hertz, seconds, joules)| (hertz, seconds.max(SMALLEST), joules.max(SMALLEST)));
        let profile = Profile::from_hertz_seconds_and_joules(options)?;
        Ok(Self { profile, slopes: slopes(&choices), choices })
    }

    /// The cheapest choice that takes at most `seconds`, or else the quickest.
    pub fn within(&self, seconds: f64) -> Choice {
        let in_time = self.choices.partition_point(|choice| choice.seconds <= seconds);
        self.choices[in_time.saturating_sub(1)]
    }

    pub fn cheapest(&self) -> Choice {
        self.within(f64::INFINITY)
    }

    /// The time of the quickest choice that is the best if each second costs `price` joules.
    pub fn seconds_at_price(&self, price: f64) -> f64 {
        let not_worth_it = self.slopes.iter().find(|slope| slope.price <= price);
        not_worth_it.map_or(self.cheapest().seconds, |slope| slope.quickest)
    }
}

fn slopes(choices: &[Choice]) -> Vec<Slope> {
    let price = |quicker: Choice, slower: Choice| {
        (quicker.joules - slower.joules) / (slower.seconds - quicker.seconds)
    };
    let mut hull = Vec::new();
    for &choice in choices {
        while let [.., before, last] = hull[..]
            && price(before, last) <= price(last, choice)
        {
            hull.pop();
        }
        hull.push(choice);
    }
    let slope = |(quicker, slower): (Choice, Choice)| {
        let price = price(quicker, slower);
        Slope { quickest: quicker.seconds, slowest: slower.seconds, price, log_price: price.ln() }
    };
    hull.into_iter().tuple_windows().map(slope).collect()
}

/// What it takes to fit some passes into a stretch of time, if they may mix frequencies.
#[derive(Default)]
pub(super) struct Hurry {
    /// The joules above those of every pass's cheapest choice.
    pub joules: f64,
    /// The joules that the last second to be saved costs.
    pub price: f64,
}

impl Hurry {
    /// Takes tables, each with a number of passes. It saves the cheapest seconds first, until the passes fit into `seconds`.
    pub fn to_fit(passes: &[(&Table, usize)], seconds: f64) -> Self {
        let unhurried =
            passes.iter().map(|&(table, count)| count as f64 * table.cheapest().seconds);
        let (mut excess, mut hurry) = (unhurried.sum::<f64>() - seconds, Self::default());
        let slopes = passes.iter().map(|&(table, count)| {
            table.slopes.iter().rev().map(move |slope| (slope, count as f64))
        });
        for (slope, count) in slopes.kmerge_by(|a, b| a.0.price < b.0.price) {
            if excess <= 0.0 {
                break;
            }
            let saved = excess.min(count * (slope.slowest - slope.quickest));
            hurry = Self { joules: hurry.joules + slope.price * saved, price: slope.price };
            excess -= saved;
        }
        hurry
    }
}
