//! Power tables.

use dvfs::Processor;
use loadplan_io::{Columns, ErrorKind, parse_processor, read_processor};

fn processor(points: &[(f64, f64)]) -> Processor {
    Processor::from_hertz_and_watts(points.iter().copied()).unwrap()
}

#[test]
fn units_become_hertz_and_watts() {
    for (header, hertz, watts) in [
        ("megahertz,milliwatts", 2e6, 0.005),
        ("MEGAHERTZ,MILLIWATTS", 2e6, 0.005),
        ("Frequency (kHz),Power (mW)", 2e3, 0.005),
        ("freq_ghz,watts", 2e9, 5.0),
        ("cpu_freq_mhz,avg_power_mw", 2e6, 0.005),
        ("Clock speed in MHZ,Power [µW]", 2e6, 5e-6),
        ("f (Hz),P (kW)", 2.0, 5e3),
        ("mHz,W", 2e6, 5.0),
    ] {
        let found = parse_processor(&format!("{header}\n2,5"));
        assert_eq!(found, Ok(processor(&[(hertz, watts)])), "{header}");
    }
}

#[test]
fn rows_come_in_any_order_and_0_hertz_is_idling() {
    let expected = processor(&[(1e9, 1.5), (2e9, 6.0)]).with_idle_watts(0.25).unwrap();
    for text in [
        "GHz,W,IdlePowerW\n1,1.5,0.25\n2,6,0.25",
        "clock,power,idle,TDP (W)\n1 GHz,1.5 W,250 mW,9\n2000 MHz,6 W,250 mW,9",
        "GHz,W\n2,6\n0,0.25\n1,1.5\n2.0,6",
        "Power, measured\r\n\r\nwatts;GHz\r\n0,25;-0\r\n1,5;1\r\n6;2\r\n",
        "CPU,GHz,Score/MHz,Power (W),Current (mA)\n4,1,3,1.5,9\n4,2,3,6,9\n,0,0,0.25,1",
    ] {
        assert_eq!(parse_processor(text).as_ref(), Ok(&expected), "{text}");
    }
}

#[test]
fn faults_name_their_line() {
    for (text, line, words) in [
        ("frequency,watts\n1,2", 1, "Columns::with(\"frequency\", \"frequency (MHz)\")"),
        ("frequency,power\n1,2", 1, "`frequency` has no clear unit"),
        ("MHz,power\n1,2", 1, "`power` has no clear unit"),
        ("MHz,POWER (MW)\n1,2", 1, "`POWER (MW)` has no clear unit"),
        ("MHz,Power (mA)\n1,2", 1, "needs the supply's volts"),
        ("MHz,milliamps\n1,2", 1, "`milliamps` is a current"),
        ("MHz,volts\n1,2", 1, "no column gives the power"),
        ("MHz,mW,W\n1,2,3", 1, "`mW` and `W` both give the power"),
        ("MHz,W,idle0,idle1\n1,2,1,1", 1, "`idle0` may give the idle power (and so may `idle1`)"),
        ("MHz,W,idle (W)\n1,2,1\n2,3,1.5", 3, "has 1 W as the idle power too"),
        ("MHz,W\n", 1, "no frequency above 0"),
        ("MHz,W\n0,1", 1, "no frequency above 0"),
        ("MHz,W\n0,1\n1,0\n2,0", 1, "`W` is 0 at every frequency"),
        ("MHz,W\n1,2\n3,4\n1,5", 4, "`W` is \"5\"; the table has 2 W at the same frequency"),
        ("MHz,W\n0,2\n3,4\n0,1", 4, "as the idle power"),
        ("CPU,MHz,W\n1,300,2\n4,400,3", 3, "the table holds several CPUs"),
        ("MHz,W\n1,-2", 2, "`W` is \"-2\"; give a finite number of 0 or more"),
        ("GHz,mW\n1,1e-300", 2, "`mW` is \"1e-300\""),
        ("GHz,W\n1e300,2", 2, "`GHz` is \"1e300\""),
        ("MHz,W\n1,2\n3", 3, "the row \"3\" has 1"),
        (",MHz,W\n,1,2\nAverage,1,2", 3, "a row of totals"),
    ] {
        let error = parse_processor(text).expect_err(text);
        assert!(error.line() == Some(line) && error.to_string().contains(words), "{text}: {error}");
    }
}

#[test]
fn the_idle_row_does_not_count_toward_the_limit() {
    let table = |last| (0..=last).fold("Hz,W".into(), |text, row| format!("{text}\n{row},1"));
    let [full, too_long]: [String; 2] = [1000, 1001].map(table);
    assert_eq!(parse_processor(&full).unwrap().points().len(), 1000);
    assert_eq!(parse_processor(&too_long).unwrap_err().kind(), ErrorKind::TooLarge);
}

#[test]
fn a_file_names_its_processor() {
    let path = format!("{}/big-core.csv", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, "Hz,W\n2,5").unwrap();
    assert_eq!(read_processor(path), Ok(processor(&[(2.0, 5.0)]).with_name("big-core")));
}

#[test]
fn a_second_column_of_power_is_never_dropped() {
    for name in [
        "static power (mW)",
        "Leakage",
        "leakage_mw",
        "dramPowerW",
        "uncore watts",
        "P_static",
        "Pdyn [W]",
        "package (W)",
        "GPU pwr",
        "baseline",
        "standby mode (mW)",
        "max static power (mW)",
        "dynamic (mW/MHz)",
    ] {
        let text = format!("freq_khz,{name},active power (mW)\n600000,125,250\n1200000,250,500");
        let error = parse_processor(&text).expect_err(name).to_string();
        assert!(error.contains(&format!("the column `{name}` may give")), "{error}");
    }
}

#[test]
fn the_user_can_choose_a_core_and_add_up_its_powers() {
    let text = "CPU,kHz,dynamic,static (mW),idle0,idle1\n0,1,1,1,1,0\n4,500,250,125,125,0\n4,900,500,250,125,0";
    let columns = Columns::default().with("dynamic", "power (mW)").only_rows("cpu", "4");
    let message = columns.parse_processor(text).unwrap_err().to_string();
    assert!(message.contains("`static (mW)` may give"), "{message}");
    let columns = columns.with("static (mW)", "extra_power").with("idle0", "idle (mW)");
    let expected = processor(&[(5e5, 0.375), (9e5, 0.75)]).with_idle_watts(0.125).unwrap();
    assert_eq!(columns.parse_processor(text), Ok(expected));
}

#[test]
fn columns_that_add_no_power_are_passed_over() {
    for header in [
        "Hz,W,power_std,Power state",
        "Hz,W,mW/MHz,Score per watt",
        "Hz,W,min power (W),power limit (W)",
        "Hz,total power (W),static power (W),dynamic (W)",
        "Hz,W,Energy (J),state",
        "Hz,W,TDP (W),voltage (mV)",
    ] {
        assert_eq!(
            parse_processor(&format!("{header}\n2,5,1,4")),
            Ok(processor(&[(2.0, 5.0)])),
            "{header}"
        );
    }
}
