//! The workflow scheduler for any language: it reads one JSON event on each line, and answers each with one line.
//! `benches/graph-race/README.md` has the protocol.
//!
//! In that protocol the other side keeps the queues, and starts tasks and transfers by itself. So this program replays
//! those starts to its coordinator, and answers with the changes to the coordinator's queues.

use std::error::Error;
use std::io::{self, BufRead, Write};

use loadplan::Budget;
use loadplan::dvfs::{File, Network, Node, Processor, Task, TaskGraph};
use loadplan::workflow::policy::{Adaptive, Stage};
use loadplan::workflow::{Action, Coordinator, Job};
use serde::{Deserialize, Serialize};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// The most that the default budget ever gives a job of up to 5,000 tasks. The default would give less to a job of
/// milliseconds, but in this protocol thinking takes no time.
const STEPS: u64 = 250_000_000;

#[derive(Deserialize)]
struct Message {
    time: f64,
    /// Each (processor, task, start).
    running: Vec<(usize, usize, f64)>,
    /// Each (file, node).
    arrived: Vec<(usize, usize)>,
    #[serde(flatten)]
    event: Event,
}

/// Unknown fields are refused, so that a misspelt one is not passed over.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase", deny_unknown_fields)]
enum Event {
    Start { graph: Graph },
    Done { task: usize, processor: usize, seconds: f64 },
    Lost { processor: usize, again: Vec<usize> },
    Wake {},
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Graph {
    estimates: Vec<Vec<f64>>,
    types: Vec<usize>,
    kinds: Vec<usize>,
    files: Vec<(usize, f64)>,
    inputs: Vec<Vec<usize>>,
    nodes: Vec<usize>,
    bandwidth: Vec<Vec<f64>>,
    shared_links: bool,
}

#[derive(Default, Serialize)]
struct Answer {
    /// Each (processor, task, priority). Without a processor, the task is only taken back.
    queue: Vec<(Option<usize>, usize, u64)>,
    overtake: bool,
    wake: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

struct Run {
    coordinator: Coordinator,
    /// The time of the latest call to the coordinator.
    now: f64,
    /// By processor: the other side's queue, and the task that it should start unless it has done so.
    queues: Vec<Vec<usize>>,
    highest_priority: u64,
}

fn main() -> io::Result<()> {
    let (mut run, mut output) = (None, io::stdout().lock());
    for line in io::stdin().lock().lines() {
        let answer = answer(&mut run, &line?)
            .unwrap_or_else(|error| Answer { error: Some(error.to_string()), ..Answer::default() });
        writeln!(output, "{}", serde_json::to_string(&answer)?)?;
        output.flush()?;
    }
    Ok(())
}

fn answer(run: &mut Option<Run>, line: &str) -> Outcome<Answer> {
    let Message { time, mut running, arrived, event } = serde_json::from_str(line)?;
    if let Event::Start { graph } = &event {
        let (coordinator, queues) =
            (Coordinator::new(graph.job()?)?, vec![Vec::new(); graph.nodes.len()]);
        *run = Some(Run { coordinator, now: time, queues, highest_priority: 0 });
    }
    let run = run.as_mut().ok_or("the first event must be `start`")?;
    if let Event::Done { task, processor, seconds } = event {
        running.push((processor, task, time - seconds));
    }
    run.replay_starts(time, &mut running)?;
    run.now = time;
    match event {
        Event::Done { task, processor, seconds } => {
            _ = run.coordinator.finish(time, task, processor, seconds)?;
        }
        Event::Start { .. } | Event::Lost { .. } | Event::Wake {} => {}
    }
    for (file, node) in arrived {
        run.coordinator.arrive(time, file, node)?;
    }
    if let Event::Lost { processor, mut again } = event {
        let mut reopened = run.coordinator.lose(time, processor)?;
        reopened.sort_unstable();
        again.sort_unstable();
        if again != reopened {
            return Err(
                format!("`again` is {again:?}, but the lost files call for {reopened:?}").into()
            );
        }
        run.queues[processor].clear();
    }
    while run.step()? {}
    Ok(run.answer(&running))
}

impl Run {
    /// Lets the coordinator start each task that the other side has started since the last event, at its true time.
    fn replay_starts(&mut self, time: f64, running: &mut [(usize, usize, f64)]) -> Outcome {
        running.sort_by(|a, b| a.2.total_cmp(&b.2));
        let flat = self.coordinator.state().flat().clone();
        for &(processor, task, start) in running.iter() {
            if task >= flat.tasks() || processor >= flat.processors() {
                return Err(format!("there is no task {task}, or no processor {processor}").into());
            }
            self.queues[processor].retain(|&other| other != task);
            if self.coordinator.state().stage(task) != Stage::Waiting {
                continue;
            }
            // The policy may be due at `time`, and must not be asked before it has heard of all starts.
            self.now = start.min(time.next_down()).max(self.now);
            for input in flat.inputs(task) {
                self.coordinator.arrive(self.now, input.file as usize, flat.node_of(processor))?;
            }
            while self.coordinator.state().stage(task) == Stage::Waiting && self.step()? {}
            if self.coordinator.state().stage(task) != Stage::Running(processor) {
                return Err(format!("task {task} was not next on processor {processor}").into());
            }
        }
        Ok(())
    }

    /// Takes one action, and says whether there was one. Stops and empty files take no time on the other side.
    fn step(&mut self) -> Outcome<bool> {
        let action = self.coordinator.next_action(self.now)?;
        match action {
            Some(Action::Stop { task, processor }) => {
                self.coordinator.fail(self.now, task, processor, "stopped")?;
            }
            Some(Action::Fetch { file, to, .. })
                if self.coordinator.state().flat().bytes(file) == 0.0 =>
            {
                self.coordinator.arrive(self.now, file, to)?;
            }
            _ => {}
        }
        Ok(action.is_some())
    }

    /// Sends the front of each queue, as far as it has changed, with priorities above all earlier ones.
    fn answer(&mut self, running: &[(usize, usize, f64)]) -> Answer {
        let state = self.coordinator.state();
        let is_taken_back =
            |task: usize| state.stage(task) == Stage::Waiting && state.queued_on(task).is_none();
        let known = self.queues.iter().flatten().copied().chain(running.iter().map(|run| run.1));
        let mut changes =
            Vec::from_iter(known.filter(|&task| is_taken_back(task)).map(|task| (None, task, 0)));
        for (processor, old) in self.queues.iter_mut().enumerate() {
            let has_started =
                |&task: &usize| running.iter().any(|run| (run.0, run.1) == (processor, task));
            let starting =
                state.running_on(processor).map(|(task, _)| task).filter(|task| !has_started(task));
            let new = Vec::from_iter(starting.into_iter().chain(state.queue_of(processor)));
            old.retain(|&task| starting == Some(task) || state.queued_on(task) == Some(processor));
            let unchanged =
                old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
            for &task in new[..new.len() - unchanged].iter().rev() {
                self.highest_priority += 1;
                changes.push((Some(processor), task, self.highest_priority));
            }
            *old = new;
        }
        Answer {
            queue: changes,
            overtake: state.allows_overtaking(),
            wake: self.coordinator.wake_at(),
            error: None,
        }
    }
}

impl Graph {
    fn job(&self) -> Outcome<Job> {
        let (tasks, processors) = (self.estimates.len(), self.nodes.len());
        if [self.types.len(), self.inputs.len()] != [tasks; 2]
            || self
                .estimates
                .iter()
                .map(Vec::len)
                .chain([self.kinds.len()])
                .any(|count| count != processors)
        {
            return Err(format!(
                "the lists must all be for {tasks} tasks and {processors} processors"
            )
            .into());
        }
        // Processors of one kind that have other estimates become kinds of their own.
        let is_alike = |a: usize, b: usize| {
            self.kinds[a] == self.kinds[b] && self.estimates.iter().all(|row| row[a] == row[b])
        };
        let first_alike =
            Vec::from_iter((0..processors).map(|b| (0..b).find(|&a| is_alike(a, b)).unwrap_or(b)));
        let task = |(row, task_type): (&Vec<f64>, &usize)| {
            let firsts = (0..processors).filter(|&processor| first_alike[processor] == processor);
            Task::of_seconds_on(firsts.map(|first| (format!("kind {first}"), row[first])))
                .with_type(task_type.to_string())
        };
        let graph = TaskGraph::new(self.estimates.iter().zip(&self.types).map(task), [])?
            .with_files(self.files()?)?
            .with_network(self.network()?);
        let processors = Vec::from_iter(
            first_alike.iter().map(|first| Processor::of_kind(format!("kind {first}"))),
        );
        let policy = Adaptive::default().with_budget(Budget::default().with_work_limit(STEPS));
        Ok(Job::new(&graph, &processors).with_repeats().with_policy(policy))
    }

    fn files(&self) -> Outcome<Vec<File>> {
        let mut readers = vec![Vec::new(); self.files.len()];
        for (task, inputs) in self.inputs.iter().enumerate() {
            for &file in inputs {
                readers
                    .get_mut(file)
                    .ok_or(format!("task {task} reads the unknown file {file}"))?
                    .push(task);
            }
        }
        let file = |(&(writer, bytes), readers)| File::new(writer, readers).with_bytes(bytes);
        Ok(self.files.iter().zip(readers).map(file).collect())
    }

    fn network(&self) -> Outcome<Network> {
        let node = |node| {
            Node::of_processors(
                (0..self.nodes.len()).filter(|&processor| self.nodes[processor] == node),
            )
        };
        let network =
            Network::of_links((0..self.bandwidth.len()).map(node), self.bandwidth.clone())?;
        Ok(if self.shared_links { network } else { network.without_sharing() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Task 1 reads a file of task 0, and each is far quicker on a processor of its own.
    const START: &str = r#"{"event":"start","time":0,"running":[],"arrived":[],"graph":{"estimates":[[1,90],[90,1]],
        "types":[0,1],"kinds":[0,1],"files":[[0,4]],"inputs":[[],[0]],"nodes":[0,1],"bandwidth":[[0,2],[2,0]],
        "shared_links":false}}"#;

    fn queued(run: &mut Option<Run>, line: &str) -> Vec<(Option<usize>, usize)> {
        answer(run, line)
            .unwrap()
            .queue
            .iter()
            .map(|&(processor, task, _)| (processor, task))
            .collect()
    }

    #[test]
    fn only_changes_are_sent_and_a_lost_file_is_made_again() {
        let mut run = None;
        assert_eq!(queued(&mut run, START), [(Some(0), 0), (Some(1), 1)]);
        let done = r#"{"event":"done","time":1,"running":[],"arrived":[[0,0]],"task":0,"processor":0,"seconds":1}"#;
        assert_eq!(queued(&mut run, done), []);
        let lost =
            r#"{"event":"lost","time":2,"running":[],"arrived":[],"processor":0,"again":[0]}"#;
        assert_eq!(queued(&mut run, lost), [(Some(1), 0)]);
    }

    #[test]
    fn a_message_that_cannot_be_right_is_refused() {
        for (line, complaint) in [
            (START.replace("\"shared_links\"", "\"shared\""), "unknown field `shared`"),
            (START.replace("[[],[0]]", "[[],[5]]"), "unknown file 5"),
            (START.replace("[90,1]", "[90]"), "2 tasks and 2 processors"),
            (START.replace("\"running\":[]", "\"running\":[[0,7,0]]"), "no task 7"),
            (r#"{"event":"wake","time":0,"running":[],"arrived":[]}"#.into(), "must be `start`"),
        ] {
            let error = answer(&mut None, &line).err().unwrap().to_string();
            assert!(error.contains(complaint), "{error}");
        }
    }
}
