use loadplan::star::Timings;

use crate::{Expected, data_folder, files_in};

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn ping_pong_times_are_calibrated() {
    let folder = data_folder().join("timings");
    for file in files_in(&folder, &["csv"]) {
        let samples: Vec<(f64, f64)> =
            csv::Reader::from_path(&file).unwrap().deserialize().map(Result::unwrap).collect();
        let fit = Timings::default()
            .with_transfers(samples)
            .with_computations([(1.0, 1.0), (2.0, 2.0)])
            .calibrate()
            .unwrap();
        let (line, expected) = (fit.transfer().unwrap(), Expected::of(&folder, &file));
        let [least, plain_offset, plain_rate] =
            ["min_seconds", "ols_intercept_seconds", "ols_seconds_per_byte"]
                .map(|column| expected.0[column].parse::<f64>().unwrap());
        println!(
            "{:?}: {line}, at worst {:.2}; least time {least}, least squares {plain_offset} + {plain_rate}",
            file.file_name(),
            line.worst_error()
        );
        assert!((line.offset() - least).abs() < 0.5 * (plain_offset - least).abs());
        assert!((line.rate() / plain_rate - 1.0).abs() < 0.5);
    }
}
