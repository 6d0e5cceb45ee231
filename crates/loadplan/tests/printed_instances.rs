//! What the lab prints for an instance compiles, and is that instance.

use loadplan::lab::Problem;
use loadplan::*;

/// Checks that the code makes an instance which prints as that same code.
macro_rules! assert_prints_itself {
    ($($code:tt)*) => {
        let squeezed = |text: &str| text.replace(char::is_whitespace, "").replace(",]", "]");
        assert_eq!(squeezed(&($($code)*).to_rust()), squeezed(stringify!($($code)*)));
    };
}

#[test]
#[rustfmt::skip]
fn every_kind_of_instance_prints_as_its_own_code() -> Result<(), Box<dyn std::error::Error>> {
    assert_prints_itself!(lab::OneRound::new([
        star::Worker::builder().name("a\"b").startup(0.1).transfer_rate(1e-9).compute_rate(3.0).build()?,
    ], 1e20)?);
    assert_prints_itself!(lab::OneRoundByDeadline::new([
        star::Worker::builder().startup(0.0).transfer_rate(0.0).compute_rate(3.0).build()?,
    ], 2.0)?);
    assert_prints_itself!(lab::ManyRounds::new([
        memory::Worker::new(star::Worker::builder().startup(0.0).transfer_rate(1.0).compute_rate(3.0).build()?, 2.0)?,
        memory::Worker::unlimited(star::Worker::builder().startup(0.0).transfer_rate(1.0).compute_rate(3.0).build()?),
    ], 2.0)?);
    assert_prints_itself!(lab::MapReduce::new(mapreduce::Job::new(100.0,
        mapreduce::Mappers::unequal([1.0, 2.0]).with_startup(1.0).with_output_ratio(0.5), [
            mapreduce::Reducers::new(2, 1.0).with_startup(0.0).with_output_ratio(1.0).with_shares([0.25, 0.75]),
            mapreduce::Reducers::new(3, 1.0).with_startup(0.0).with_output_ratio(1.0).with_equal_shares(),
        ], mapreduce::Network::new(0.5).with_channels(2))?.with_storage(mapreduce::Storage::SingleFile)));
    assert_prints_itself!(lab::MapReduce::new(mapreduce::Job::new(100.0,
        mapreduce::Mappers::equal(2, 1.0).with_startup(1.0).with_output_ratio(0.5).with_common_startup(20.0), [
            mapreduce::Reducers::unequal([1.0, 3.0]).with_startup(0.0).with_output_ratio(1.0),
        ], mapreduce::Network::new(0.5))?.with_storage(mapreduce::Storage::Local)));
    assert_prints_itself!(lab::Energy::new(&dvfs::TaskGraph::new(
        [dvfs::Task::new(1.0).with_name("a"), dvfs::Task::new(0.0)],
        [dvfs::Edge::new(0, 1).with_delay_seconds(0.5).with_bytes(8.0)])?.with_bytes_per_second(4.0)?,
        &[dvfs::Processor::from_hertz_and_watts([(1.0, 2.0)])?.with_idle_watts(0.5)?], 9.0)?);
    assert_prints_itself!(lab::Makespan::new(&dvfs::TaskGraph::new(
        [dvfs::Task::of_seconds_on([("cpu", 2.0), ("gpu", 1.0)])], [])?.with_links([[f64::INFINITY, 2.0], [3.0, f64::INFINITY]])?,
        &[dvfs::Processor::of_kind("cpu"), dvfs::Processor::of_kind("gpu")])?);
    assert_prints_itself!(lab::Makespan::new(&dvfs::TaskGraph::new(
        [dvfs::Task::of_seconds(2.0).with_type("split"), dvfs::Task::of_seconds(0.3).with_earliest_start(4.0)],
        [dvfs::Edge::new(0, 1).with_bytes(6.0)])?.with_files([dvfs::File::new(0, [1]).with_bytes(6.0).with_name("part")])?
        .with_network(dvfs::Network::of_routes(
            [dvfs::Node::of_processors([0]).with_bytes_per_second_in(3.0).with_name("a"), dvfs::Node::of_processors([1])], [2.0],
            |from, to| [dvfs::Route::through([0]).with_bytes_per_second(f64::INFINITY).with_latency_seconds(0.1)]
                [[[0, 0], [0, 0]][from][to]].clone())?),
        &[dvfs::Processor::of_speed(2.0)?.with_free_from(1.5)?, dvfs::Processor::of_speed(0.5)?])?);
    assert_prints_itself!(lab::Scaling::new(dvfs::Mapping::new(&dvfs::TaskGraph::new([dvfs::Task::new(1.0)], [])?,
        &[dvfs::Processor::xscale(), dvfs::Processor::crusoe()], [vec![0], vec![]])?, 9.0)?);
    Ok(())
}
