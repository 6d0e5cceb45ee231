//! Which parameters count the machines, their cores and the input, where the user has not said.
//!
//! Each way to assign those roles to parameters predicts a power law. The one that is chosen has the least sum of two penalties, both
//! in natural logs of odds: for how far the runs are from its power law, and for how far it goes against the names.

use itertools::{Itertools, iproduct};
use nalgebra::{DMatrix, DVector};

use super::gaussian::Kernel;
use super::names::{Hint, is_elapsed_time};
use super::scaling::{EXPECTED_POWER, Roles, Scaling, has_few_runs};
use crate::Runs;
use crate::mean::mean;
use crate::predict::runs::Group;

/// The penalty for a role that a parameter's name does not suggest.
const UNSUGGESTED: f64 = 1.5;

/// The penalty for denying a parameter the role that its name suggests.
const OVERRULED: f64 = 4.0;

/// The penalty for the less likely of two readings that the names allow.
const SECOND_CHOICE: f64 = 1.25;

/// The degrees of freedom of Student's distribution for the errors. Its heavy tail keeps runs that fit no power law well from
/// overruling the names.
const DEGREES: f64 = 3.0;

/// The variance of a parameter's power around the expected one, and of the log of a run around the power law.
const POWER_VARIANCE: f64 = 0.09;
const RUN_VARIANCE: f64 = 0.02;

/// The most configurations and parameters that are looked at.
const MOST_CONFIGURATIONS: usize = 40;
const MOST_COLUMNS: usize = 8;

/// The likeliest roles for runs that measure time. `None` if no parameter seems to count machines or cores.
pub(crate) fn from_times(runs: &Runs) -> Option<Scaling> {
    (is_elapsed_time(runs.target()) && runs.is_positive()).then_some(())?;
    // With many runs the model uses no prior, so a role that the names do not suggest would gain nothing.
    let most_penalty = if has_few_runs(runs) { f64::INFINITY } else { SECOND_CHOICE };
    likeliest(runs, |group| group.mean().ln(), most_penalty)
}

/// The likeliest roles that the names allow, for clusters whose prices follow their cores.
pub(crate) fn from_prices(prices: &Runs) -> Option<Scaling> {
    likeliest(prices, |group| -group.mean().ln(), SECOND_CHOICE)
}

fn likeliest(runs: &Runs, log_time: fn(&Group) -> f64, most_penalty: f64) -> Option<Scaling> {
    let groups = sample(runs);
    let whiten = whitener(runs, groups)?;
    let log_times = whiten(groups.iter().map(log_time).collect());
    let numbers = runs
        .parameters
        .iter()
        .enumerate()
        .filter(|(_, parameter)| parameter.is_numeric() && parameter.lowest > 0.0);
    let hinted = numbers
        .map(|(index, parameter)| (index, parameter, Hint::of(&parameter.name)))
        .filter(|(_, parameter, hint)| hint.is_some() || parameter.varies())
        .sorted_by_key(|(_, _, hint)| (hint.is_none(), *hint));
    let columns = hinted.take(MOST_COLUMNS).map(|(index, parameter, hint)| Column {
        index,
        hint: hint.map(|hint| hint.0),
        varies: parameter.varies(),
        effect: EXPECTED_POWER
            * whiten(groups.iter().map(|group| group.point[index].ln()).collect()),
    });
    let columns = columns.collect_vec();

    let choices = || std::iter::once(None).chain(columns.iter().map(Some));
    let guesses = iproduct!(choices(), choices(), choices())
        .map(|(scale_out, cores, size)| Guess { scale_out, cores, size })
        .filter(Guess::is_possible);
    let scored = guesses.filter_map(|guess| {
        let penalty = guess.penalty_by_names(&columns, runs);
        (penalty <= most_penalty).then(|| (penalty + guess.misfit(&log_times), guess))
    });
    let Guess { scale_out, cores, size } = scored.min_by(|a, b| a.0.total_cmp(&b.0))?.1;

    let is_free = |column: &&Column| {
        ![scale_out, cores, size].iter().flatten().any(|used| used.index == column.index)
    };
    let memory = columns.iter().filter(is_free).find(|column| column.hint == Some(Hint::Memory));
    let memory = memory.filter(|_| scale_out.is_some_and(|column| !column.counts_cores()));
    let name = |column: Option<&Column>| Some(runs.parameters[column?.index].name.clone());
    Some(Scaling {
        scale_out: name(scale_out)?,
        cores: name(cores),
        memory: name(memory),
        size: name(size),
    })
}

/// Returns a function that whitens errors. It takes one error in the log of the time for each group, and gives a vector
/// whose squared length says how unlikely those errors are. Errors that a somewhat different exponent of some parameter
/// would explain count for less.
fn whitener(runs: &Runs, groups: &[Group]) -> Option<impl Fn(Vec<f64>) -> DVector<f64>> {
    let roles = Roles::none(runs.parameters.clone());
    let inputs: Vec<_> = groups
        .iter()
        .map(|group| roles.encode(&group.point).map(|encoded| encoded.inputs))
        .try_collect()
        .ok()?;
    let kernel = Kernel {
        numeric: roles.numeric(),
        relevance: Vec::new(),
        smooth: 0.0,
        trend: POWER_VARIANCE,
        nugget: RUN_VARIANCE,
    };
    let covariance = DMatrix::from_fn(groups.len(), groups.len(), |row, column| {
        kernel.between(&inputs[row], &inputs[column]) + f64::from(row == column) * kernel.nugget
    });
    let triangle = covariance.cholesky()?.unpack();
    Some(move |values: Vec<f64>| {
        let centre = mean(values.iter().copied());
        triangle.solve_lower_triangular_unchecked(&DVector::from(values).add_scalar(-centre))
    })
}

/// A parameter whose values are numbers above 0.
struct Column {
    index: usize,
    hint: Option<Hint>,
    varies: bool,
    /// What the parameter would add to the log of each time if it were the size of the input, after whitening. As a
    /// count of machines or cores it would subtract as much.
    effect: DVector<f64>,
}

impl Column {
    fn counts_cores(&self) -> bool {
        self.hint.is_some_and(Hint::counts_cores)
    }
}

/// The roles of a [`Scaling`]. Without `scale_out`, the job is not expected to scale.
struct Guess<'a> {
    scale_out: Option<&'a Column>,
    cores: Option<&'a Column>,
    size: Option<&'a Column>,
}

impl Guess<'_> {
    fn is_possible(&self) -> bool {
        let used = [self.scale_out, self.cores, self.size].into_iter().flatten();
        used.map(|column| column.index).all_unique()
            && (self.scale_out.is_some() || self.cores.is_none())
    }

    /// The negative log likelihood of the whitened errors under Student's distribution, up to a constant.
    fn misfit(&self, log_times: &DVector<f64>) -> f64 {
        let mut errors = log_times.clone();
        self.scale_out.iter().chain(&self.cores).for_each(|column| errors += &column.effect);
        self.size.iter().for_each(|column| errors -= &column.effect);
        0.5 * (DEGREES + (errors.len() - 1) as f64) * (errors.norm_squared() / DEGREES).ln_1p()
    }

    fn penalty_by_names(&self, columns: &[Column], runs: &Runs) -> f64 {
        let first_with = |hint| {
            columns.iter().filter(|column| column.hint == hint).min_by_key(|column| !column.varies)
        };
        let as_named = |column: &Column| match first_with(column.hint) {
            Some(first) if first.index != column.index && first.varies => SECOND_CHOICE,
            _ => 0.0,
        };
        let machines = first_with(Some(Hint::Machines))
            .filter(|machines| self.size.is_none_or(|size| size.index != machines.index));
        // `nodes` may count a graph's nodes, and `size` may be a cluster's size. So the runs may overrule a name that
        // suggests machines or input, but may give no other hinted name a different role.
        let as_scale_out = self.scale_out.map_or(0.0, |column| match column.hint {
            Some(Hint::Machines) => as_named(column),
            _ if column.counts_cores() => {
                machines.map_or(0.0, |machines| as_total(column, machines, runs))
            }
            None => UNSUGGESTED,
            Some(Hint::Input) => OVERRULED,
            Some(_) => f64::INFINITY,
        });
        let as_cores =
            self.cores.zip(self.scale_out).map_or(0.0, |(column, machines)| match column.hint {
                _ if column.counts_cores() => {
                    as_named(column) + as_per_machine(column, machines, runs)
                }
                None => UNSUGGESTED,
                Some(Hint::Machines) => OVERRULED,
                Some(_) => f64::INFINITY,
            });
        let as_size = self.size.map_or(0.0, |column| match column.hint {
            Some(Hint::Input) => as_named(column),
            None => UNSUGGESTED,
            Some(Hint::Machines) => OVERRULED,
            Some(_) => f64::INFINITY,
        });
        as_scale_out + as_cores + as_size + self.penalty_for_unused(columns)
    }

    /// The penalty for roles that a name suggests and the guess leaves out. A constant parameter must keep its role,
    /// since the runs can say nothing against that role.
    fn penalty_for_unused(&self, columns: &[Column]) -> f64 {
        let penalty = |is_suggested: fn(&Column) -> bool, used: &[Option<&Column>]| {
            let mut suggested = columns.iter().filter(|column| is_suggested(column)).peekable();
            if suggested.peek().is_none()
                || used.iter().flatten().any(|column| is_suggested(column))
            {
                0.0
            } else if suggested.any(|column| column.varies) {
                OVERRULED
            } else {
                f64::INFINITY
            }
        };
        // If the scale-out is the total of cores, the number of machines needs no role.
        let machines = match self.scale_out.is_some_and(Column::counts_cores) {
            true => 0.0,
            false => {
                penalty(|column| column.hint == Some(Hint::Machines), &[self.scale_out, self.size])
            }
        };
        machines
            + penalty(Column::counts_cores, &[self.scale_out, self.cores])
            + penalty(|column| column.hint == Some(Hint::Input), &[self.scale_out, self.size])
    }
}

/// The penalty for reading `cores` as those of all machines.
fn as_total(cores: &Column, machines: &Column, runs: &Runs) -> f64 {
    let has_one_each =
        sample(runs).iter().all(|group| group.point[cores.index] >= group.point[machines.index]);
    if cores.hint == Some(Hint::CoresInAll) || looks_like_total(cores, machines, runs) {
        0.0
    } else if has_one_each && machines.varies {
        OVERRULED
    } else {
        f64::INFINITY
    }
}

/// The penalty for reading `cores` as those of each machine.
fn as_per_machine(cores: &Column, machines: &Column, runs: &Runs) -> f64 {
    if cores.hint == Some(Hint::CoresInAll) {
        return OVERRULED;
    }
    // Cores that are always a multiple of the machines are probably a total. Powers of two are often multiples of each other
    // by chance, so only the odd factors of the machines count as evidence.
    let counts = sample(runs).iter().map(|group| (group.point[machines.index] as u64).max(1));
    let odd_factors = counts.map(|count| count >> count.trailing_zeros()).unique();
    let luck: f64 = odd_factors.map(|factor| (factor as f64).ln()).sum();
    if looks_like_total(cores, machines, runs) { SECOND_CHOICE + luck } else { 0.0 }
}

fn looks_like_total(cores: &Column, machines: &Column, runs: &Runs) -> bool {
    let is_multiple = |group: &Group| group.point[cores.index] % group.point[machines.index] == 0.0;
    cores.hint == Some(Hint::Cores) && cores.varies && sample(runs).iter().all(is_multiple)
}

fn sample(runs: &Runs) -> &[Group] {
    &runs.groups[..runs.groups.len().min(MOST_CONFIGURATIONS)]
}
