use super::*;
use crate::checks::Checker;
use crate::library::Guard;
use crate::model::Silent;
use crate::scan::Scanner;

fn staged_placement(writer: &Writer, text: &str) -> Intent {
    let staged = writer.stage("demo").unwrap();
    fs::create_dir(&staged).unwrap();
    fs::write(staged.join("SKILL.md"), text).unwrap();
    let locked = Some(Locked { key: "demo".into(), fields: serde_json::json!({ "revision": text }) });
    let placement = Placement { action: Action::Update, name: "demo", path: "demo", staged: &staged, locked };
    writer.intend_placement(placement).unwrap()
}

#[test]
fn a_change_stopped_after_any_step_is_whole_or_absent() {
    let checker = Checker::new(Default::default(), None).unwrap();
    let guard = Guard {
        scanner: &Scanner { checker, settings: Default::default() },
        rulings: &Default::default(),
        force: false,
    };
    for archiving in [false, true] {
        for steps in 0..=Writer::BEFORE.len() + Writer::AFTER.len() {
            let dir = tempfile::tempdir().unwrap();
            let library = Library::open(dir.path()).unwrap();
            let writer = library.writer(&Silent).unwrap();
            writer.commit(staged_placement(&writer, "old")).unwrap();
            let intent = match archiving {
                true => writer.intend_shift(Action::Archive, "demo", "demo", "demo", None).unwrap(),
                false => staged_placement(&writer, "new"),
            };
            for step in Writer::BEFORE.iter().chain(&Writer::AFTER).take(steps) {
                step(&writer, &intent).unwrap();
            }
            drop(writer);
            library.settle(&Silent).unwrap();

            let happened = steps >= Writer::BEFORE.len();
            let expected = if happened { (!archiving).then_some("new") } else { Some("old") };
            assert_eq!(fs::read_to_string(dir.path().join("demo/SKILL.md")).ok().as_deref(), expected);
            let locked = library.lock_file().unwrap().at("demo");
            assert_eq!(locked.as_ref().and_then(|locked| locked.text("revision")), expected);
            assert_eq!(library.history("demo").unwrap().events.len(), 1 + usize::from(happened));
            library.writer(&Silent).unwrap().rollback("demo", Some(1), guard).unwrap();
            assert_eq!(fs::read_to_string(dir.path().join("demo/SKILL.md")).unwrap(), "old");
        }
    }
}
