//! Runs of items with extreme settings, damaged journals and many items.

use std::fs;
use std::path::Path;

#[cfg(feature = "tokio")]
use loadplan::dispatch::Tasks;
use loadplan::dispatch::{Error, Items, Outcome, Threads};
use proptest::prelude::*;
use proptest::sample::{Index, select};

fn echo(items: Vec<u64>) -> Outcome<Vec<u64>> {
    Ok(items)
}

#[cfg(feature = "tokio")]
fn block_on<T>(run: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(run)
}

proptest! {
    #![proptest_config(crate::cases(100))]

    #[test]
    fn extreme_settings_give_every_result_or_are_refused(
        workers in select(&[0, 1, 2, 50][..]),
        count in select(&[0, 1, 300_u64][..]),
        [window, largest, preferred] in prop::array::uniform3(select(&[0, 1, 7, u64::MAX][..])),
        patience in select(&[0.0, 1e-300, 1e300, f64::INFINITY, f64::NAN][..]),
    ) {
        let items = || Items::of(0..count).with_job(|job| {
            let job = job.with_window(window).with_patience(patience);
            job.with_largest_batches(vec![largest; workers]).with_preferred_batches(vec![preferred; workers])
        });
        let runs = [
            Threads::of_batches(vec![echo; workers]).map(items()),
            Threads::of_batches(vec![echo; workers]).detached().map(items()),
            #[cfg(feature = "tokio")]
            block_on(Tasks::of_batches(vec![async |items| echo(items); workers]).map(items())),
        ];
        for run in runs {
            match run {
                Ok((results, _)) => prop_assert!(results.into_iter().eq(0..count)),
                Err(error) => prop_assert!(matches!(error, Error::Input(_)), "{error}"),
            }
        }
    }

    #[test]
    fn workers_that_join_and_leave_at_any_moment_lose_no_item(
        changes in prop::collection::btree_map(0..200_u64, any::<Index>(), 0..10),
        window in select(&[1, 7, 100][..]),
    ) {
        let mut threads = Threads::of_batches([echo; 2]);
        let (workers, mut present, mut results) = (threads.workers(), vec![0, 1], Vec::new());
        let sink = |index, item| {
            if let Some(leaver) = changes.get(&index) {
                present.push(workers.add(echo));
                workers.remove(present.swap_remove(leaver.index(present.len())))?;
            }
            results.push(item);
            Ok(())
        };
        threads.try_for_each(Items::of(0..200).with_job(|job| job.with_window(window)), sink)?;
        prop_assert!(results.into_iter().eq(0..200));
    }

    #[test]
    fn a_damaged_journal_or_output_is_refused_or_gives_the_right_file(
        is_journal: bool,
        place: Index,
        damage in prop::collection::vec(any::<u8>(), 0..3),
        length in 0..200_usize,
    ) {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let (journal, output) = (folder.join("damaged.journal"), folder.join("damaged.txt"));
        let run = |stop: u64| {
            let items = Items::of(0..50).with_journal(&journal);
            Threads::of_batches([echo]).write_to(&output, items, |out, item| {
                if item == stop { Err(std::io::Error::other("stop")) } else { writeln!(out, "{item}") }
            })
        };
        _ = fs::remove_file(&journal);
        run(30).unwrap_err();
        let damaged = if is_journal { &journal } else { &output };
        let mut bytes = fs::read(damaged)?;
        let start = place.index(bytes.len());
        bytes.splice(start..bytes.len().min(start + length), damage);
        fs::write(damaged, bytes)?;
        match run(50) {
            Ok(_) => prop_assert_eq!(fs::read_to_string(&output)?, String::from_iter((0..50).map(|item| format!("{item}\n")))),
            Err(error) => prop_assert!(matches!(error, Error::Journal { .. }), "{error}"),
        }
    }
}

#[test]
#[ignore = "takes many minutes without optimisation"]
fn a_billion_items() -> Outcome<()> {
    let mut expected = 0..;
    let check =
        |_, item| if expected.next() == Some(item) { Ok(()) } else { Err("out of order".into()) };
    let report = Threads::of_batches([echo; 4]).try_for_each(0..1_000_000_000, check)?;
    assert_eq!(report.records_done(), 1_000_000_000);
    Ok(())
}

#[cfg(feature = "tokio")]
#[test]
#[ignore = "takes seconds"]
fn ten_million_items_through_a_thousand_services_into_a_file() -> Outcome<()> {
    const COUNT: u64 = 10_000_000;
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (journal, output) = (folder.join("large.journal"), folder.join("large.bin"));
    _ = fs::remove_file(&journal);
    let service = async |items| {
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        echo(items)
    };
    let items = Items::of(0..COUNT).with_journal(&journal);
    let runner = Tasks::of_batches(vec![service; 1_000]);
    block_on(runner.write_to(&output, items, |out, item| out.write_all(&[item as u8])))?;
    assert!(fs::read(&output)?.into_iter().eq((0..COUNT).map(|item| item as u8)));
    Ok(())
}
