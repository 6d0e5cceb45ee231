//! Pipeline profiles and Linux's energy model.

use std::fs;
use std::path::{Path, PathBuf};

use loadplan_io::{parse_stages, read_energy_model};

const CLEAN: &str = "stage,instruction,frequency,time,energy\n\
    0,forward,1400,0.125,40\n0,forward,1000,0.25,30\n0,backward,1400,0.5,75\n1,forward,1400,1,2\n1,backward,1400,3,4\n";

#[test]
fn a_profile_reads_the_same_as_people_save_it() {
    let stages = parse_stages(CLEAN).unwrap();
    assert_eq!(stages[0].forward.options(), [(1e9, 0.25, 30.0), (1.4e9, 0.125, 40.0)]);
    assert_eq!(stages[1].backward.options(), [(1.4e9, 3.0, 4.0)]);
    let saved = "Run 7\r\n\r\nEnergy (mJ);Pass;Stage;Clock (GHz);Time in ms;Note\r\n4000;BWD;2;1,4;3000;\r\n\
        2000;Forward;2;1,4;1000;x\r\n75000;B;1;1,4;500;\r\n30000;F;1;1;250;\r\n40000;F;1;1,4;125;\r\n";
    assert_eq!(parse_stages(saved).unwrap(), stages);
}

#[test]
fn the_gpus_of_a_stage_give_one_profile() {
    let text = "rank,dp_rank,pp_rank,tp_rank,stage,instruction,frequency,time,energy\n\
        0,0,0,0,0,forward,1400,1,10\n0,0,0,0,0,backward,1400,2,20\n\
        1,1,0,0,0,forward,1400,1.5,12\n1,1,0,0,0,backward,1400,2,20\n\
        2,0,1,0,1,forward,1400,3,30\n2,0,1,0,1,backward,1400,4,40";
    let stages = parse_stages(text).unwrap();
    assert_eq!(stages.len(), 2);
    assert_eq!(stages[0].forward.options(), [(1.4e9, 1.5, 11.0)]);
    assert_eq!(stages[1].backward.options(), [(1.4e9, 4.0, 40.0)]);
}

#[test]
fn a_bad_profile_is_refused_with_its_cause() {
    for (good, bad, complaint) in [
        ("0.125", "NaN", "`time` is \"NaN\""),
        ("1,backward,1400,3,4\n", "", "stage 1 has no row for its backward pass"),
        ("\n1,", "\n2,", "stage 1 has no row"),
        ("1000", "1400", "an earlier row"),
        ("1000", "1000000", "unlikely in MHz"),
        ("0,backward", "0,update", "give `forward` or `backward`"),
        ("energy", "energy (MJ)", "`energy (MJ)` has no clear unit"),
        ("0.125,40", "0.012,0", "line 2: `energy` is \"0\"; give a finite energy above 0"),
    ] {
        let message = parse_stages(&CLEAN.replace(good, bad)).unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
}

/// Two little cores, a big one and a GPU, as Linux 6.9 shows them. A change without text removes its file.
fn energy_model(name: &str, changes: &[(&str, Option<&str>)]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("energy_model").join(name);
    let _ = fs::remove_dir_all(&folder);
    let files = [
        ("cpu0/cpus", "0-1"),
        ("cpu0/flags", "0x3"),
        ("cpu0/ps_500000/frequency", "500000"),
        ("cpu0/ps_500000/power", "40000"),
        ("cpu0/ps_500000/performance", "128"),
        ("cpu0/ps_1000000/frequency", "1000000"),
        ("cpu0/ps_1000000/power", "125000"),
        ("cpu0/ps_1000000/performance", "256"),
        ("cpu2/cpus", "2"),
        ("cpu2/flags", "0x1"),
        ("cpu2/ps_2000000/frequency", "2000000"),
        ("cpu2/ps_2000000/power", "900000"),
        ("cpu2/ps_2000000/performance", "1024"),
        ("gpu/flags", "0x0"),
    ];
    for (file, text) in files.map(|(file, text)| (file, Some(text))).iter().chain(changes) {
        let path = folder.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        text.map_or_else(|| fs::remove_file(&path), |text| fs::write(&path, format!("{text}\n")))
            .unwrap();
    }
    folder
}

#[test]
fn an_energy_model_gives_each_cpu_its_clock_table_and_work() {
    let cpus = read_energy_model(energy_model("plain", &[])).unwrap();
    let found = cpus.iter().map(|cpu| {
        (
            cpu.clock_domain().unwrap(),
            cpu.fastest().hertz(),
            cpu.fastest().watts(),
            cpu.work_per_cycle(),
        )
    });
    assert_eq!(
        Vec::from_iter(found),
        [("policy0", 1e9, 0.125, 0.5), ("policy0", 1e9, 0.125, 0.5), ("policy2", 2e9, 0.9, 1.0)]
    );
    for change in [("cpu2/units", Some("milliWatts")), ("cpu2/flags", None)] {
        assert_eq!(
            read_energy_model(energy_model("old", &[change])).unwrap()[2].fastest().watts(),
            900.0
        );
    }
}

#[test]
fn an_older_energy_model_needs_the_capacity_of_unlike_cores() {
    let mut changes =
        vec![("cpu0/ps_1000000/performance", None), ("cpu2/ps_2000000/performance", None)];
    let message = read_energy_model(energy_model("older", &changes)).unwrap_err().to_string();
    assert!(
        message.contains("copy /sys/devices/system/cpu/cpu0/cpu_capacity into it"),
        "{message}"
    );
    changes.extend([("cpu0/cpu_capacity", Some("128")), ("cpu2/cpu_capacity", Some("1024"))]);
    let cpus = read_energy_model(energy_model("older", &changes)).unwrap();
    assert_eq!(Vec::from_iter(cpus.iter().map(|cpu| cpu.work_per_cycle())), [0.25, 0.25, 1.0]);

    // Linux 5.19 has `flags` and milliwatts.
    let powers = ["cpu0/ps_500000/power", "cpu0/ps_1000000/power", "cpu2/ps_2000000/power"];
    changes.extend(powers.into_iter().zip(["40", "125", "900"].map(Some)));
    let message = read_energy_model(energy_model("older", &changes)).unwrap_err().to_string();
    assert!(message.contains("may be in either unit"), "{message}");
    changes.extend([("cpu0/units", Some("milliWatts")), ("cpu2/units", Some("milliWatts"))]);
    assert_eq!(
        read_energy_model(energy_model("older", &changes)).unwrap()[2].fastest().watts(),
        0.9
    );
}

#[test]
fn a_bad_energy_model_is_refused_with_its_file() {
    for (file, text, complaint) in [
        ("cpu2/cpus", Some("1-2"), "CPU 1 is listed twice"),
        ("cpu2/cpus", Some("0-99999999999"), "rising ranges"),
        ("cpu2/flags", Some("0x5"), "abstract scale"),
        ("cpu2/flags", Some("0"), "abstract scale"),
        ("cpu2/units", Some("bogoWatts"), "abstract scale"),
        ("cpu2/ps_2000000/power", Some(""), "give a whole number"),
        ("cpu2/ps_2000000/performance", None, "has no `performance`"),
    ] {
        let message =
            read_energy_model(energy_model("bad", &[(file, text)])).unwrap_err().to_string();
        assert!(message.contains(complaint) && message.contains("cpu2"), "{message}");
    }
    let one_domain = energy_model("bad", &[]).join("cpu0");
    assert!(
        read_energy_model(one_domain)
            .unwrap_err()
            .to_string()
            .contains("no folder in it has a file `cpus`")
    );
}
