//! Prints the tables named on the command line, or all.

use loadplan_benches::Outcome;
use loadplan_benches::tables::TABLES;

fn main() -> Outcome<()> {
    let names = Vec::from_iter(TABLES.iter().map(|table| table.0));
    let wanted = Vec::from_iter(std::env::args().skip(1));
    if let Some(unknown) = wanted.iter().find(|word| !names.contains(&word.as_str())) {
        return Err(format!("no table is called {unknown}; there are {}", names.join(", ")).into());
    }
    for (name, print) in TABLES {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("# {name}");
            print()?;
        }
    }
    Ok(())
}
