//! Prints the name, value, target and verdict of each measure, separated by tabs, for the areas or
//! rows named on the command line or for all. Details go to standard error. A miss is an error.

use std::process::ExitCode;

fn main() -> ExitCode {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let selects = |word: &str, name: &str| name == word || name.split('.').next() == Some(word);
    let mut measures = loadplan_benches::measures();
    if let Some(unknown) = wanted.iter().find(|word| !measures.iter().any(|m| selects(word, m.0))) {
        let names: Vec<_> = measures.iter().map(|measure| measure.0).collect();
        eprintln!("no area or row is called {unknown:?}; the rows are {}", names.join(", "));
        return ExitCode::FAILURE;
    }
    measures.retain(|m| wanted.is_empty() || wanted.iter().any(|word| selects(word, m.0)));
    let mut status = ExitCode::SUCCESS;
    for (name, target, measure) in measures {
        eprintln!("{name}");
        match measure() {
            Ok(value) if target.is_met_by(value) => println!("{name}\t{value}\t{target}\tmet"),
            Ok(value) => {
                println!("{name}\t{value}\t{target}\tMISSED");
                status = ExitCode::FAILURE;
            }
            Err(error) => {
                eprintln!("  failed: {error}");
                status = ExitCode::FAILURE;
            }
        }
    }
    status
}
