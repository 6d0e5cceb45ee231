//! Checkpoints in JSON and in postcard.

use loadplan_workflow::{Checkpoint, Coordinator, Job};

use crate::support::{graph_of, of_speeds};

/// Written by version 1 of the format. Never edit them.
const JSON: &str = r#"{"version":1,"tasks":3,"graph_hash":700372467,"done":[{"task":0,"measured":[1,0.75]}],"nodes":[0,1,2],"lost_nodes":[2]}"#;
const POSTCARD: &[u8] =
    &[1, 3, 243, 171, 251, 205, 2, 1, 0, 1, 1, 0, 0, 0, 0, 0, 0, 232, 63, 3, 0, 1, 2, 1, 2];

fn job() -> Job {
    Job::new(&graph_of(&[1.0; 3], &[(0, 1), (1, 2)]), &of_speeds(&[1.0, 2.0, 1.0]))
}

fn checkpoint() -> Checkpoint {
    let mut coordinator = Coordinator::new(job()).unwrap();
    coordinator.next_action(0.0).unwrap();
    coordinator.finish(0.75, 0, 1, 0.75).unwrap();
    coordinator.lose(1.0, 2).unwrap();
    coordinator.checkpoint()
}

#[test]
fn a_stored_checkpoint_opens_and_resumes() {
    assert_eq!(serde_json::to_string(&checkpoint()).unwrap(), JSON);
    assert_eq!(postcard::to_stdvec(&checkpoint()).unwrap(), POSTCARD);
    for stored in
        [serde_json::from_str(JSON).unwrap(), postcard::from_bytes::<Checkpoint>(POSTCARD).unwrap()]
    {
        assert_eq!(stored, checkpoint());
        assert_eq!(Coordinator::new(job().resuming(&stored)).unwrap().progress().done(), 1);
    }
}

#[test]
fn an_edited_checkpoint_is_refused() {
    for (old, new, complaint) in [
        (r#""version":1"#, r#""version":2"#, "update loadplan"),
        (r#""task":0"#, r#""task":3"#, "below 3"),
        ("[1,0.75]", "[3,0.75]", "3 processors"),
        ("0.75", "-0.75", "seconds"),
    ] {
        let error = serde_json::from_str::<Checkpoint>(&JSON.replace(old, new)).unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
    }
}
