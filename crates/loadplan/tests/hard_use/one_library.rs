use std::fmt::{Debug, Display};

use loadplan::*;

#[test]
fn problems_and_plans_cross_threads_and_print() -> Result<(), Error> {
    fn printed<T: Send + Sync + Clone + Debug + Display + 'static>(value: T) -> String {
        std::thread::spawn(move || value.to_string()).join().unwrap()
    }
    let (budget, workers) = (Budget::default(), memory::generate::data_centre(3, 1)?);
    let (machines, job) =
        (star::generate::data_centre(3, 1)?, mapreduce::generate::random_job(3, 1)?);
    let mapping = dvfs::Scheduler::Heft
        .map(&dvfs::generate::lu_graph(3, 1)?, &[dvfs::Processor::xscale()])?;
    let runs = perfmodel::generate::scaling_runs(1, 1)?;
    for text in [
        printed(star::min_makespan(&machines, 1e9, &budget)?),
        printed(memory::min_makespan(&workers, 1e9, &budget)?),
        printed(fleet::min_makespan(&fleet::Fleet::new(machines.clone())?, 1e9, &budget)?),
        printed(mapreduce::min_makespan(&job, &budget)?),
        printed(dvfs::min_energy(&mapping, 1.0, &budget)?),
        printed(perfmodel::fit(&runs)?),
        printed(machines[0].clone()),
        printed(workers[0].clone()),
        printed(mapping.graph().clone()),
        printed(mapping.processors()[0].clone()),
        printed(lab::Scaling::new(mapping.clone(), 1.0)?),
        printed(lab::OneRound::new(machines.clone(), 1e9)?),
        printed(mapping),
        printed(job),
        printed(runs),
    ] {
        assert!((10..200).contains(&text.len()) && !text.contains(['{', '\n']), "{text}");
    }
    Ok(())
}

#[test]
fn any_error_passes_through_one_type() {
    let plan = || -> Result<f64, Error> {
        let workers = io::WorkerTable::default().parse("compute_rate\n1")?;
        plot::LineChart::new().to_svg()?;
        Ok(star::min_makespan(&workers, -1.0, &Budget::default())?.objective())
    };
    let error: Box<dyn std::error::Error + Send + Sync> = plan().unwrap_err().into();
    assert!(error.to_string().starts_with("`load` is -1"), "{error}");
}
