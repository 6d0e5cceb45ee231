use std::collections::BTreeSet;

use dvfs::{Mapping, Scheduler, min_makespan};
use itertools::Itertools;
use loadplan_core::Budget;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::rule::{Event, Policy};
use crate::error::Error;
use crate::planning::fetching::queue_as_links_allow;
use crate::planning::plan::Plan;
use crate::planning::repair::repair;
use crate::planning::thinking::Thinking;
use crate::planning::window::{Assumptions, Window};
use crate::state::ledger::Stage;
use crate::state::view::State;
use crate::tuning::knob;

/// The default policy. It starts from a plan by [`min_makespan`], and repairs that plan after each event by local search
/// from the live state, with the learned times. On shared links it holds back transfers that would slow more urgent ones.
/// Where the job [allows repeats](crate::Job::with_repeats), it starts a task anew if that ends the run sooner.
#[derive(Clone, Debug, Default)]
pub struct Adaptive {
    thinking: Thinking,
    first_mapping: Option<Mapping>,
    planner: Option<Planner>,
}

impl Adaptive {
    /// Limits the thinking of the whole job.
    ///
    /// By default the policy thinks for about 2% of the job's expected time. That is at least 2,000 steps for each task,
    /// and at most 250 million steps or 50,000 for each task, whichever is more. A step takes about 4 ns. On any budget
    /// it makes a first plan, and keeps that plan valid after failures and losses.
    #[must_use]
    pub fn with_budget(mut self, budget: Budget) -> Self {
        self.thinking.budget = budget;
        self
    }

    /// Starts from this mapping, whose orders must fit the job's graph and processors.
    #[must_use]
    pub fn starting_from(self, mapping: &Mapping) -> Self {
        Self { first_mapping: Some(mapping.clone()), ..self }
    }

    fn first_plan(&mut self, state: &State) -> Result<Plan, Error> {
        let (flat, thinking) = (state.flat(), &mut self.thinking);
        let plan = match &self.first_mapping {
            Some(mapping) => Plan::of_mapping(state, mapping)?,
            None => Plan::rough(state),
        };
        thinking.expect_job(plan.tails.iter().copied().fold(0.0, f64::max), flat.tasks());
        let is_fresh = state.open_tasks() == flat.tasks();
        if self.first_mapping.is_some() || !is_fresh {
            return Ok(plan);
        }
        let steps = knob!("FIRST", 0.15) * thinking.left().min(2.5e8);
        let mapping = if (flat.tasks() as f64).powi(2) * flat.processors() as f64 <= steps {
            let budget = thinking.budget_of(steps);
            thinking
                .metered(steps, |meter| {
                    meter.spend(steps as usize);
                    min_makespan(flat.graph(), state.processors(), &budget)
                })??
                .into_plan()
        } else if flat.tasks() > Window::most_tasks(&plan) {
            Scheduler::Heft.map(flat.graph(), state.processors())?
        } else {
            return Ok(plan);
        };
        Plan::of_mapping(state, &mapping)
    }
}

impl Policy for Adaptive {
    fn decide(&mut self, events: &[Event], state: &mut State) -> Result<(), Error> {
        let planner = match self.planner.take() {
            Some(planner) => planner,
            None => Planner::new(self.first_plan(state)?),
        };
        self.planner.insert(planner).decide(events, state, &mut self.thinking)
    }

    fn expected_end(&self) -> Option<f64> {
        self.planner.as_ref().map(|planner| planner.expected_end)
    }

    fn steps(&self) -> u64 {
        self.thinking.spent
    }
}

#[derive(Clone, Debug)]
struct Planner {
    plan: Plan,
    rng: Xoshiro256PlusPlus,
    expected_end: f64,
    /// The least steps for each task of a window, as seen at the last repair.
    steps_per_task: f64,
    spent_on_all_tasks: f64,
    /// Far tasks that have an input which exists, on shared links.
    prefetchers: BTreeSet<usize>,
    /// When a running task will be overdue.
    alarm: f64,
}

impl Planner {
    fn new(plan: Plan) -> Self {
        Self {
            expected_end: plan.tails.iter().copied().fold(0.0, f64::max),
            steps_per_task: 200.0 + 20.0 * plan.wiring.node_of.len() as f64,
            plan,
            rng: Xoshiro256PlusPlus::seed_from_u64(knob!("SEED", 1.0) as u64),
            spent_on_all_tasks: 0.0,
            prefetchers: BTreeSet::new(),
            alarm: f64::INFINITY,
        }
    }

    fn decide(
        &mut self,
        events: &[Event],
        state: &mut State,
        thinking: &mut Thinking,
    ) -> Result<(), Error> {
        let (tasks, processors, open) =
            (state.flat().tasks(), state.flat().processors(), state.open_tasks() as f64);
        let is_shared = state.flat().is_shared() && state.flat().nodes() > 1;
        thinking.expect_job(self.expected_end.max(state.now()), tasks);
        let is_start = events.contains(&Event::Started);
        let has_loss = events.iter().any(|event| matches!(event, Event::Lost { .. }));
        if has_loss {
            self.plan.mend(state);
        }
        let mut weight = 0.0;
        for event in events {
            match *event {
                Event::Failed { task, .. } => {
                    self.plan.place_again(state, task);
                    self.plan.queue(state, task)?;
                    weight += 1.0;
                }
                Event::Finished { task, .. } => {
                    weight += 1.0;
                    if is_shared {
                        let flat = state.flat();
                        let readers =
                            flat.outputs(task).iter().flat_map(|&file| flat.readers(file as usize));
                        self.prefetchers.extend(readers.map(|&reader| reader as usize).take(64));
                    }
                }
                Event::Started | Event::Lost { .. } => weight += knob!("BOOST", 8.0),
                Event::Woken if state.now() >= self.alarm => weight += knob!("ALARMW", 0.5),
                Event::Woken => {}
            }
        }
        thinking.earn((knob!("EARN", 1.2) * weight / (open + 5.0)).min(0.3));

        // All tasks.
        let drifts = self.plan.drifts(state);
        let (least, most) = drifts
            .iter()
            .fold((1.0_f64, 1.0_f64), |(least, most), &drift| (least.min(drift), most.max(drift)));
        let progress = 1.0 - open / tasks as f64;
        let allowed = knob!("WHOLE", 0.3) * thinking.total() * (0.25 + 0.75 * progress)
            - self.spent_on_all_tasks;
        let least_steps = 2.0 * self.steps_per_task * open;
        let steps = (knob!("WHOLEONE", 0.02) * thinking.total())
            .max(least_steps)
            .min(1e8_f64.max(least_steps));
        let is_due =
            most / least > knob!("DRIFT", 1.15) && self.plan.has_far_tasks() && allowed >= steps;
        let is_possible = state.open_tasks() <= Window::most_tasks(&self.plan);
        let mut is_all_new = is_start || has_loss;
        if is_possible && (is_start || ((is_due || has_loss) && thinking.left() > 2.0 * steps)) {
            let steps = if is_start || has_loss {
                (steps * knob!("WHOLESTART", 3.0)).min(0.3 * thinking.left())
            } else {
                steps
            };
            self.plan.advance(state, usize::MAX);
            self.repair_near(state, thinking, steps, knob!("WHOLELIST", 0.5))?;
            self.plan.mend(state);
            self.spent_on_all_tasks += steps;
            is_all_new = true;
        }

        // The near tasks.
        let credit = thinking.credit();
        let size = (knob!("SIZE", 1.0)
            * credit.cbrt()
            * if is_shared { knob!("SIZESHARED", 0.8) } else { 1.0 }) as usize;
        let least_size = (knob!("LEASTSIZE", 3.0) * processors as f64) as usize;
        let size = size.max(least_size).min(Window::most_tasks(&self.plan));
        let window_size = (size.max(self.plan.near().len()) as f64).min(open);
        let is_repaired = weight > 0.0 && credit >= self.steps_per_task * window_size;
        if is_repaired {
            self.plan.advance(state, size);
            self.repair_near(state, thinking, credit, knob!("LIST", 0.15))?;
            thinking.clear_credit();
        }
        state.allow_overtaking(weight > 0.0 && !is_repaired && knob!("OVERTAKE", 1.0) > 0.0);

        if is_shared {
            self.plan.advance(state, least_size);
            let plan = &self.plan;
            if is_all_new {
                for task in (0..tasks).filter(|&task| state.queued_on(task).is_some()).collect_vec()
                {
                    state.take_back(task)?;
                }
            }
            self.prefetchers
                .retain(|&task| plan.turn(task).is_none() && state.stage(task) == Stage::Waiting);
            let mut far = self
                .prefetchers
                .iter()
                .copied()
                .sorted_by(|&a, &b| plan.priority(b).total_cmp(&plan.priority(a)))
                .collect_vec();
            for task in far.drain(far.len().min(least_size)..) {
                self.prefetchers.remove(&task);
            }
            let steps = queue_as_links_allow(state, plan, &[plan.near(), &far].concat())?;
            thinking.spent += steps as u64;
        } else if is_all_new {
            self.plan.queue_all(state)?;
        } else if is_repaired {
            self.plan.near().iter().try_for_each(|&task| self.plan.queue(state, task))?;
        }
        self.alarm = next_alarm(state);
        state.wake_at(self.alarm);
        Ok(())
    }

    fn repair_near(
        &mut self,
        state: &mut State,
        thinking: &mut Thinking,
        steps: f64,
        list_share: f64,
    ) -> Result<(), Error> {
        let is_shared = state.flat().is_shared() && state.flat().nodes() > 1;
        let assumptions = Assumptions {
            shared_links: is_shared.then(|| state.bytes_left()),
            allows_restarts: state.allows_repeats(),
            lateness: knob!("LATE", 0.5) * state.noise(),
        };
        let (placements, seconds_left) = thinking.metered(f64::INFINITY, |meter| {
            let window = Window::new(state, &self.plan, &assumptions);
            meter.spend(window.steps + 60 * window.len());
            self.steps_per_task = 100.0 + 2.5 * window.steps as f64 / window.len() as f64;
            let steps = (steps as u64).saturating_sub(meter.spent());
            let (draft, seconds_left) = repair(&window, steps, list_share, &mut self.rng, meter);
            (window.placements(&draft), seconds_left)
        })?;
        if std::env::var("WF_TRACE").is_ok() {
            eprintln!(
                "{:.5} end {:.5} size {} steps {steps:.0} noise {:.2} list {list_share}",
                state.now(),
                state.now() + seconds_left,
                placements.len(),
                state.noise()
            );
        }
        self.expected_end = state.now() + seconds_left;
        self.plan.adopt(state, placements)
    }
}

/// The first time at which a task will have taken clearly longer than expected.
fn next_alarm(state: &State) -> f64 {
    let patience = 1.05 + knob!("PATIENCE", 1.5) * state.noise();
    let alarm_of = |processor: usize| {
        let (task, start) = state.running_on(processor).or_else(|| {
            let task = state.queue_of(processor).next().filter(|&task| state.is_ready(task))?;
            let (flat, node) = (state.flat(), state.flat().node_of(processor));
            let arrivals = flat.inputs(task).iter().filter_map(|input| {
                let file = input.file as usize;
                let source = state.source(file).filter(|_| !state.holds(file, node))?;
                let sent = state.transit(file, node).map_or(state.now(), |transit| transit.start);
                let end =
                    sent + flat.bytes(file) / flat.bytes_per_second(source, node) + input.delay;
                Some(end.max(state.now() + 0.3 * (state.now() - sent)))
            });
            Some((
                task,
                arrivals.fold(
                    state.now().max(flat.earliest_start(task)).max(flat.free_from(processor)),
                    f64::max,
                ),
            ))
        })?;
        let seconds = (patience * state.expected_seconds(task, processor))
            .max(knob!("GROWTH", 1.3) * (state.now() - start));
        Some(start + seconds).filter(|_| seconds > 0.0)
    };
    (0..state.flat().processors()).filter_map(alarm_of).fold(f64::INFINITY, f64::min)
}
