//! Prints `name<TAB>value` for each measure of the areas or rows named on the command line, or for
//! all of them. Details go to standard error.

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
    for (name, measure) in measures {
        eprintln!("{name}");
        match measure() {
            Ok(value) => println!("{name}\t{value}"),
            Err(error) => {
                eprintln!("  failed: {error}");
                status = ExitCode::FAILURE;
            }
        }
    }
    status
}
