use loadplan::perfmodel::{Configuration, Database, Deadline, Model, Search, TrialResult};

use crate::mapreduce::from_postcard;
use crate::{assert_refused, open};

const SAMPLE: &str = include_str!("perfmodel_v1.json");

#[test]
fn version_1_opens_and_predicts_as_it_did() {
    let query = Configuration::new().with("nodes", 5).with("type", "a");
    for (key, printed) in [
        ("process", "29.69 (90% within 26.73 to 32.97)"),
        ("ernest", "27.25 (90% within 22.02 to 32.49)"),
        ("polynomial", "20.75 (90% within 0 to 54.32)"),
    ] {
        assert_eq!(open::<Model>(SAMPLE, key).predict(&query).unwrap().to_string(), printed);
    }
    let database: Database = open(SAMPLE, "database");
    let trace = database.fastest("sort", None).unwrap();
    assert_eq!(
        (trace.configuration(), trace.input_size(), trace.seconds()),
        (&query, Some(8.0), Some(2.0))
    );
    assert_eq!(
        (trace.series().means(), trace.series().deviations()),
        (&[80.0, 20.0][..], &[1.0, 0.5][..])
    );
}

#[test]
fn stored_values_are_validated() {
    for (good, bad, complaint) in [
        ("\"version\":1", "\"version\":3", "`version` is 3"),
        ("\"trend\":", "\"trend\":-", "`kernel` is at odds with the runs"),
        ("\"spread\":", "\"spread\":-", "`held_out` is at odds with the runs"),
    ] {
        assert_refused::<Model>(&SAMPLE.replace(good, bad), "process", complaint);
    }
    assert_refused::<Database>(
        &SAMPLE.replace("0.5]]", "-0.5]]"),
        "database",
        "`deviations[1]` is -0.5",
    );
}

#[test]
fn version_2_keeps_the_roles_and_the_extrapolation() {
    let model: Model = open(include_str!("perfmodel_v2.json"), "scaling");
    let on = Configuration::new().with("nodes", 16);
    assert_eq!(
        model.cheapest([on], Deadline::new(1e3), |_, _| 1.0).unwrap().prediction().to_string(),
        "60.86 (90% within 45.01 to 82.27), outside the trained range of nodes"
    );
    assert_eq!(
        postcard::from_bytes::<Model>(&postcard::to_stdvec(&model).unwrap()).unwrap(),
        model
    );
}

#[test]
fn a_stored_search_goes_on_where_it_was() -> Result<(), loadplan::Error> {
    let sample = include_str!("search_v1.json");
    let mut search = Search::new(
        (1..=5).map(|nodes| (Configuration::new().with("nodes", nodes), f64::from(nodes))),
    )?;
    search = search.with_deadline(90.0)?.with_seed(7);
    for (index, result) in [
        (4, TrialResult::Completed(50.0)),
        (0, TrialResult::Stopped(90.0)),
        (1, TrialResult::Failed),
    ] {
        search.tell(index, result)?;
    }
    assert_eq!(open::<Search>(sample, "search"), search);
    assert_refused::<Search>(&sample.replace("[4,", "[5,"), "search", "`index` is 5");
    Ok(())
}

#[test]
fn stored_categories_stay_apart_in_any_spelling() {
    let model: Model = open(&SAMPLE.replace("\"b\"", "\"A\""), "ernest");
    assert_eq!(model.runs().configurations().len(), 7);
}

#[test]
fn released_postcard_holds_what_the_json_does() {
    let bytes = include_str!("perfmodel_postcard.json");
    for key in ["process", "ernest", "polynomial"] {
        assert_eq!(from_postcard::<Model>(bytes, key), open(SAMPLE, key));
    }
    assert_eq!(from_postcard::<Database>(bytes, "database"), open(SAMPLE, "database"));
    assert_eq!(
        from_postcard::<Model>(bytes, "scaling"),
        open(include_str!("perfmodel_v2.json"), "scaling")
    );
    assert_eq!(
        from_postcard::<Search>(bytes, "search"),
        open(include_str!("search_v1.json"), "search")
    );
}

#[test]
fn version_2_keeps_unfinished_runs_and_a_borrowed_first_trial() {
    let sample = include_str!("runs_and_search_v2.json");
    let (model, search): (Model, Search) = (open(sample, "model"), open(sample, "search"));
    let prediction = model.predict(&Configuration::new().with("nodes", 5)).unwrap();
    assert_eq!(prediction.to_string(), "431.3 (90% within 232.7 to 799.5)");
    let unfinished = Vec::from_iter(model.runs().results().skip(3).map(|run| run.1));
    assert_eq!(
        unfinished,
        [TrialResult::Stopped(900.0), TrialResult::Stopped(1.0), TrialResult::Failed]
    );
    assert_eq!(search.ask().unwrap().index(), 2);
    assert_eq!(from_postcard::<Model>(sample, "model in postcard"), model);
    assert_eq!(from_postcard::<Search>(sample, "search in postcard"), search);
    assert_refused::<Search>(
        &sample.replace("\"borrowed\":2", "\"borrowed\":5"),
        "search",
        "`borrowed` is 5",
    );
}
