pub(crate) const SEED: u64 = 1;
pub(crate) const MOST_WINDOW_NUMBERS: usize = 20_000_000;
pub(crate) const ORDER_SEARCH_STAGES: [f64; 5] = [0.03, 0.2, 0.35, 0.42, 0.88];
pub(crate) const MOST_LIST_SCHEDULES: usize = 400;
pub(crate) const BISECTIONS: u64 = 6;
pub(crate) fn order_steps(passes: usize) -> u64 {
    ((30_000 * passes as u64).clamp(200_000_000, 1_500_000_000) as f64 * knob("B", 1.0)) as u64
}
pub(crate) fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

pub(crate) const PRICE_BISECTIONS: usize = 40;
pub(crate) const ENERGY_SEARCH_STAGES: [f64; 4] = [0.03, 0.15, 0.7, 0.8];
pub(crate) const MOST_PASSES_FOR_EVERY_ORDER: usize = 18;
pub(crate) const CURVE_POINTS_IN_A_SHARE: u64 = 3;
pub(crate) const CURVE_DEADLINES: [f64; 9] = [0.0, 0.025, 0.06, 0.12, 0.2, 0.32, 0.48, 0.7, 1.0];
pub(crate) const SHARES_IN_A_ROUND: u64 = 5;
pub(crate) const SCALINGS_IN_A_SHARE: u64 = 2;
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heat {
    pub temperature: f64,
    pub smoothing: f64,
}
pub(crate) const HEATS: [Heat; 3] = [
    Heat { temperature: 1.8, smoothing: 2.0 },
    Heat { temperature: 0.6, smoothing: 1.0 },
    Heat { temperature: 0.2, smoothing: 2.0 },
];
pub(crate) const CUT_SEARCH_STAGES: [f64; 2] = [0.25, 0.5];
pub(crate) const CUTS_WITH_A_FULL_SEARCH: u64 = 4;
pub(crate) const BALANCINGS_PER_SEARCH: u64 = 10;
pub(crate) const LIST_SCHEDULES_IN_A_SAMPLE: u64 = 16;
