use std::cell::LazyCell;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt::{self, Display};

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::familiarity::ThresholdCache;
use super::series::IDLE_SHARE;
use crate::{Candidate, Distance, Error, Match, Trace};

/// Warping brings a flat trace or a ramp near to many jobs. So a query counts as unknown if its best match strays from
/// a straight line over this many times as far as the query does.
const ROUGHNESS_RATIO: f64 = 3.0;

/// A trace that strays from a straight line by less than this share of its peak is straight but for noise.
const STRAIGHT: f64 = 0.02;

/// The traces of known applications, one for each configuration and input size.
///
/// # Example
/// ```
/// # use perfmodel::{Database, Distance, Trace, UncertainSeries};
/// let trace = |cpu: &[f64]| UncertainSeries::from_runs(&[cpu]).map(Trace::new);
/// let mut known = Database::new();
/// known.insert("sort", trace(&[90.0, 90.0, 20.0, 20.0, 70.0])?)?;
/// known.insert("grep", trace(&[10.0, 95.0, 95.0, 95.0, 5.0])?)?;
/// let found = known.identify(&trace(&[5.0, 5.0, 60.0, 58.0, 61.0, 59.0, 60.0, 4.0])?, Distance::default())?;
/// assert_eq!(found.best().application(), "grep");
/// # Ok::<(), perfmodel::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Database {
    /// Each list is sorted by key, and not empty.
    applications: BTreeMap<String, Vec<Trace>>,
    familiarity: ThresholdCache,
}

impl Database {
    /// An empty database.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a trace.
    ///
    /// # Errors
    /// If a number of the trace is invalid, or the application already has a trace with this
    /// configuration and input size. To replace that, [`remove`](Self::remove) it first.
    pub fn insert(&mut self, application: impl Into<String>, trace: Trace) -> Result<(), Error> {
        let application = application.into();
        let about = |error: InputError| error.about(format_args!("application {application:?}"));
        trace.validate().map_err(about)?;
        let Err(position) = find(self.traces_of(&application), &trace) else {
            let remedy = "it has a trace of that input size already; join repeats with `UncertainSeries::from_runs`";
            return Err(
                about(InputError::new("configuration", trace.configuration(), remedy)).into()
            );
        };
        self.familiarity = ThresholdCache::default();
        self.applications.entry(application).or_default().insert(position, trace);
        Ok(())
    }

    /// Takes out an application's trace with the configuration and input size of `like`.
    pub fn remove(&mut self, application: &str, like: &Trace) -> Option<Trace> {
        let traces = self.applications.get_mut(application)?;
        let removed = traces.remove(find(traces, like).ok()?);
        if traces.is_empty() {
            self.applications.remove(application);
        }
        self.familiarity = ThresholdCache::default();
        Some(removed)
    }

    /// Every trace with its application, sorted by application, configuration and input size.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Trace)> {
        self.applications
            .iter()
            .flat_map(|(name, traces)| traces.iter().map(move |trace| (name.as_str(), trace)))
    }

    /// Ranks the applications by their nearest trace (Rizvandi 2013, Figure 7-2).
    ///
    /// If every application has a trace with the query's configuration and input size, only those traces are compared,
    /// as in the thesis. Otherwise all traces are compared. Idle samples at either end, of up to a tenth of a trace's
    /// peak, do not count, except in the thesis's own distance. The job may be [unknown](Match::is_unknown).
    ///
    /// # Errors
    /// If the database is empty, a number of the query is invalid, and as [`Distance::between`].
    pub fn identify(&self, query: &Trace, distance: Distance) -> Result<Match, Error> {
        self.vote(std::slice::from_ref(query), distance)
    }

    /// Each query, from one configuration of the new job, votes for the application that
    /// [`identify`](Self::identify) finds (Figure 7-5).
    ///
    /// # Errors
    /// If there is no query, and as [`identify`](Self::identify).
    pub fn vote(&self, queries: &[Trace], distance: Distance) -> Result<Match, Error> {
        guard::count("queries.len()", queries.len(), 1..=usize::MAX)?;
        if self.applications.is_empty() {
            return Err(InputError::new("database", "empty", "insert at least one trace").into());
        }
        let ballots = self.nearest_of_each(queries, distance)?;
        let winners = ballots
            .iter()
            .filter_map(|ballot| ballot.iter().position_min_by(|a, b| a.0.total_cmp(&b.0)))
            .collect_vec();
        let candidate = |(index, application): (usize, &String)| {
            let found = || ballots.iter().map(|ballot| ballot[index]);
            Some(Candidate {
                application: application.clone(),
                votes: winners.iter().filter(|&&winner| winner == index).count(),
                distance: found().map(|nearest| nearest.0).sum::<f64>() / queries.len() as f64,
                nearest: found().min_by(|a, b| a.0.total_cmp(&b.0))?.1.clone(),
            })
        };
        let mut ranking = self.applications.keys().enumerate().filter_map(candidate).collect_vec();
        ranking.sort_by(|a, b| b.votes.cmp(&a.votes).then(a.distance.total_cmp(&b.distance)));
        let least_peak =
            self.iter().map(|(_, trace)| trace.series().peak()).fold(f64::MAX, f64::min);
        let best_roughness = ranking[0].nearest.series().roughness();
        let is_featureless = |query: &Trace| {
            (0.0..IDLE_SHARE * least_peak).contains(&query.series().peak())
                || ROUGHNESS_RATIO * query.series().roughness().max(STRAIGHT) < best_roughness
        };
        let is_unknown = queries.iter().all(is_featureless)
            || ranking[0].distance > self.familiarity.threshold(self.iter(), distance);
        Ok(Match { ranking, is_unknown })
    }

    /// The application's best known configuration: its trace with the fewest seconds, of those at
    /// the input size nearest to this one. Without a size, the traces of its largest input count.
    ///
    /// `None` if it has no trace whose seconds are set, or if the size is NaN.
    pub fn fastest(&self, application: &str, input_size: Option<f64>) -> Option<&Trace> {
        let rank = |trace: &Trace| {
            let size = trace.input_size().unwrap_or(0.0);
            let gap = input_size.map_or(0.0, |wanted| (size - wanted).abs());
            trace.seconds().filter(|_| !gap.is_nan()).map(|seconds| (gap, -size, seconds))
        };
        let timed =
            self.traces_of(application).iter().filter_map(|trace| Some((rank(trace)?, trace)));
        timed.min_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(Ordering::Equal)).map(|best| best.1)
    }

    fn traces_of(&self, application: &str) -> &[Trace] {
        self.applications.get(application).map_or(&[], Vec::as_slice)
    }

    /// For each query and each application: the nearest trace, with its distance.
    fn nearest_of_each(
        &self,
        queries: &[Trace],
        distance: Distance,
    ) -> Result<Vec<Vec<(f64, &Trace)>>, Error> {
        queries.iter().try_for_each(Trace::validate)?;
        let is_alike = |query| self.applications.values().all(|traces| find(traces, query).is_ok());
        let prepare = |query| (query, is_alike(query), distance.prepared_job(Trace::series(query)));
        let queries = queries.iter().map(prepare).collect_vec();
        let mut ballots: Vec<Vec<(f64, &Trace)>> = vec![Vec::new(); queries.len()];
        for (application, traces) in self.applications.values().enumerate() {
            for trace in traces {
                let known = LazyCell::new(|| distance.prepared_job(trace.series()));
                for ((query, is_alike, series), ballot) in queries.iter().zip(&mut ballots) {
                    if *is_alike && trace.key() != query.key() {
                        continue;
                    }
                    let found = (distance.between_prepared(series, &known)?, trace);
                    match ballot.get_mut(application) {
                        Some(nearest) if found.0 < nearest.0 => *nearest = found,
                        Some(_) => {}
                        None => ballot.push(found),
                    }
                }
            }
        }
        Ok(ballots)
    }
}

fn find(traces: &[Trace], like: &Trace) -> Result<usize, usize> {
    traces.binary_search_by(|trace| trace.key().partial_cmp(&like.key()).unwrap_or(Ordering::Less))
}

impl Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} traces of {} applications", self.iter().count(), self.applications.len())
    }
}
