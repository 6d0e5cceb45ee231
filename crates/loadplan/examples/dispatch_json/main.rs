//! The dispatcher for any language: it reads one JSON event on each line, and answers each with one
//! line. `docs/dispatcher.md` has the protocol.

mod handover;
mod protocol;
mod run;
mod start;
#[cfg(test)]
mod tests;

use std::io::{self, BufRead, Write};

use loadplan::dispatch::Outcome;
use protocol::{Answer, Event, Line};
use run::Run;

fn main() -> io::Result<()> {
    let (mut run, mut output) = (None, io::stdout().lock());
    for line in io::stdin().lock().lines() {
        writeln!(output, "{}", serde_json::to_string(&answer(&mut run, &line?))?)?;
        output.flush()?;
    }
    Ok(())
}

fn answer(run: &mut Option<Run>, line: &str) -> Answer {
    let mut answer = Answer::default();
    answer.error = apply(run, line, &mut answer).err().map(|error| error.to_string());
    run.iter().for_each(|run| run.describe(&mut answer));
    answer
}

fn apply(run: &mut Option<Run>, line: &str, answer: &mut Answer) -> Outcome<()> {
    let Line { time, event } = serde_json::from_str(line)?;
    if let Event::Start(start) = &event {
        *run = Some(Run::new(start, time)?);
    }
    run.as_mut().ok_or("the first event must be `start`")?.handle(time, event, answer)
}
