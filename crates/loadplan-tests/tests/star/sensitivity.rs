use dlt_star::{Noise, Schedule, Worker, sensitivity};

#[test]
fn one_worker_spreads_as_its_rate_does() {
    let (workers, schedule) =
        ([Worker::builder().compute_rate(2.0).build().unwrap()], Schedule::new([(0, 5.0)]));
    let spread = |noise| sensitivity(&workers, &schedule, &noise);
    let wide = spread(Noise::new(0.2).with_trials(20_000)).unwrap();
    for (found, expected) in [
        (wide.mean(), 0.02),
        (wide.quantile(0.5).unwrap(), 0.0),
        (wide.quantile(0.95).unwrap(), 0.2 * 1.645),
    ] {
        assert!((found / 10.0 - f64::exp(expected)).abs() < 0.01, "{wide}");
    }
    assert_eq!(spread(Noise::new(0.0)).unwrap().makespans(), [10.0; 200]);
    assert_ne!(spread(Noise::new(0.1)).unwrap(), spread(Noise::new(0.1).with_seed(2)).unwrap());
    assert!(spread(Noise::new(10.0)).unwrap_err().to_string().contains("0.1 for 10%"));
}
