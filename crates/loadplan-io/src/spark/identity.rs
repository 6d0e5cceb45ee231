//! Tells whether two logs are of the same job.
//!
//! An application's name is no guide: many are called `Spark shell`, and others carry a date. So a job
//! is known by the operators and columns of its queries, and by the calls that started its stages.
//! Whatever Spark chooses by the size of the input or of the cluster is left out.

use std::collections::BTreeSet;

use itertools::Itertools;
use loadplan_core::solver::list_briefly;

use super::events::{Rdd, StageInfo};
use super::tuning::SHARED_WORDS_OF_ONE_JOB;
use crate::error::excerpt;

/// The most words that are kept of each kind.
const MAX_WORDS: usize = 10_000;

/// Operators with one of these in their names come and go with the way in which a query is run.
const INCIDENTAL_OPERATORS: [&str; 9] = [
    "Exchange",
    "Adaptive",
    "Shuffle",
    "QueryStage",
    "Subquery",
    "Columnar",
    "Project",
    "Reused",
    "ConvertTo",
];

/// Stages that Spark starts on threads of its own, or for Python, name these in place of the user's code.
const INTERNAL_CALLERS: [&str; 5] = ["Future", "ThreadPool", "Accessor", "<unknown>", "runId"];

type Words = BTreeSet<String>;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Identity {
    /// The name that the user gave to the job.
    pub given_name: Option<String>,
    calls: Words,
    /// The operators and columns of the queries.
    queries: Words,
    /// The operators of each stage. They stand in for `queries` in Spark 1 and in jobs of RDDs.
    stages: Words,
}

impl Identity {
    /// Takes a query's physical plan, as Spark prints it.
    pub fn add_plan(&mut self, description: &str) {
        let plan = description.rsplit("== Physical Plan ==").next().unwrap_or_default();
        let ends_word = |character: char| !character.is_alphanumeric() && character != '_';
        // The tree of operators comes first, and an empty line ends it.
        let tree = plan.trim_start().lines().take_while(|line| !line.is_empty());
        let is_name = |word: &&str| word.starts_with(char::is_alphabetic);
        let operators = tree.filter_map(|line| line.split(ends_word).find(is_name));
        let has_join = plan.contains("Join");
        // A join of large tables sorts them, where one of small tables does not.
        for operator in
            operators.filter(|&name| is_essential(name) && !(has_join && name == "Sort"))
        {
            add(&mut self.queries, if operator.contains("Join") { "Join" } else { operator });
        }
        // A column is written as its name, `#` and a number.
        for (before, _) in plan.split('#').tuple_windows() {
            add(&mut self.queries, before.rsplit(ends_word).next().unwrap_or_default());
        }
    }

    pub fn add_stage(&mut self, stage: &StageInfo) {
        // A stage has a name such as `count at /jobs/Words.scala:12`.
        if !INTERNAL_CALLERS.iter().any(|caller| stage.name.contains(caller))
            && let Some((call, place)) = stage.name.split_once(" at ")
        {
            let file = place.rsplit(['/', '\\']).next().unwrap_or_default();
            add(
                &mut self.calls,
                &format!("{call} at {}", file.split(':').next().unwrap_or_default()),
            );
        }
        let operators =
            stage.rdds.iter().filter_map(Rdd::operator).filter(|name| is_essential(name));
        add(&mut self.stages, &operators.sorted_unstable().dedup().join(" + "));
    }

    fn words(&self) -> BTreeSet<&String> {
        self.calls
            .union(if self.queries.is_empty() { &self.stages } else { &self.queries })
            .collect()
    }

    /// Says how the two jobs differ, if they do. The names of their applications count only if
    /// nothing else is known of them.
    pub fn difference(
        &self,
        application: &str,
        other: &Self,
        other_application: &str,
    ) -> Option<String> {
        let by_name = |name: &str, other: &str| {
            format!("one is called {:?} and the other {:?}", excerpt(name), excerpt(other))
        };
        if let (Some(name), Some(other)) = (&self.given_name, &other.given_name) {
            return (name != other).then(|| by_name(name, other));
        }
        let (words, other_words) = (self.words(), other.words());
        let all = words.union(&other_words).count();
        if all == 0 {
            let differs = without_digits(application) != without_digits(other_application);
            return differs.then(|| by_name(application, other_application));
        }
        let unshared = words.symmetric_difference(&other_words);
        let unshared = unshared.map(|word| format!("`{word}`")).collect_vec();
        (((all - unshared.len()) as f64) < SHARED_WORDS_OF_ONE_JOB * all as f64)
            .then(|| format!("only one of them has {}", list_briefly(&unshared)))
    }
}

fn is_essential(operator: &str) -> bool {
    !INCIDENTAL_OPERATORS.iter().any(|part| operator.contains(part))
}

fn add(words: &mut Words, word: &str) {
    let word = without_digits(word);
    if !word.is_empty() && words.len() < MAX_WORDS {
        words.insert(word);
    }
}

/// Digits are mostly dates and counters, which change from run to run.
fn without_digits(text: &str) -> String {
    excerpt(text).replace(|character: char| character.is_ascii_digit(), "")
}
