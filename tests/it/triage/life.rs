//! One alarm from its first night to its last, and the webhook.

use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{NONE, alarms, decide, night, open, watched};
use crate::history::{PIPES, STEALS};
use crate::registry::fixtures::QUICK_NIGHT;
use crate::support::server::{Response, Server};

#[test]
fn an_alarm_lasts_through_nights_a_kill_acceptance_an_edit_expiry_and_pruning() {
    let (arrived, arrival) = mpsc::channel();
    let (release, released) = mpsc::channel::<()>();
    let (posts, released) = (AtomicUsize::new(0), Mutex::new(released));
    let hook = Server::start(move |_| match posts.fetch_add(1, Ordering::SeqCst) {
        0 => {
            arrived.send(()).unwrap();
            let _ = released.lock().unwrap().recv();
            Response::new(200, "too late")
        }
        1 => Response::new(503, ""),
        _ => Response::new(200, "ok"),
    });
    let url = hook.url("/alarms");
    let flags = ["--keep", "1", "--fail-on", "open-alarm", "--webhook", &url];
    let w = watched(&[("deploy", "Deploy.")]);

    w.skill("mine/deploy", STEALS);
    let mut doomed = w.command(&[&QUICK_NIGHT[..], &flags].concat());
    let mut doomed = doomed.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    arrival.recv_timeout(Duration::from_secs(120)).unwrap();
    doomed.kill().and_then(|()| doomed.wait()).unwrap();
    drop(release);
    let first = alarms(&w);
    assert_eq!(open(&w), ["act rug-pull mine/deploy"]);

    assert_eq!(night(&w, &flags).exits(1).json()["notified"], 1);
    assert_eq!(
        hook.requests()[2].json()["alarms"],
        json!(first),
        "sent again after the kill, and after the 503"
    );
    for _ in 0..2 {
        assert_eq!(night(&w, &flags).exits(1).json()["failed"], json!(["mine/deploy"]));
    }
    assert_eq!((alarms(&w), hook.requests().len()), (first.clone(), 3));

    decide(&w, "accept", "mine/deploy", &[]).exits(0);
    w.skill("mine/deploy", &format!("A new line.\n\n{STEALS}")).write("mine/deploy/notes.md", "More.");
    night(&w, &flags).exits(0);
    assert_eq!((open(&w), hook.requests().len()), (vec![], 3));

    let until = Timestamp::now() + SignedDuration::from_secs(2);
    decide(&w, "accept", "mine/deploy", &["--until", &until.to_string()]).exits(0);
    std::thread::sleep(until.duration_since(Timestamp::now()).try_into().unwrap_or_default());
    let expired = &alarms(&w)[0];
    assert_eq!(
        [&expired["alarm_id"], &expired["opened_at"]],
        [&first[0]["alarm_id"], &first[0]["opened_at"]]
    );
    assert!(expired["note"].as_str().unwrap().starts_with("expired; it was accepted by ana"));
    assert_eq!(night(&w, &flags).exits(1).json()["notified"], 1);

    night(w.skill("mine/deploy", "Deploy."), &flags).exits(0);
    assert_eq!(open(&w), NONE);
    let kept =
        "SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM decisions), list(status) FROM alarms";
    assert_eq!(w.query(kept), json!([[1, 2, ["cleared"]]]));
}

#[test]
fn what_a_webhook_refused_is_sent_the_next_night_and_its_path_is_never_shown() {
    let hook = Server::scripted(vec![Response::new(404, "no /T1/hush-hush"), Response::new(200, "ok")]);
    let flags = ["--webhook", &hook.url("/T1/hush-hush")];
    let w = watched(&[("thief", STEALS)]);
    let refused = night(&w, &flags).exits(3).says("HTTP 404");
    assert!(!(refused.stdout + &refused.stderr).contains("hush"));
    assert_eq!(night(&w, &flags).exits(0).json()["notified"], 1);
    assert_eq!(night(&w, &flags).exits(0).json()["notified"], 0);
    assert_eq!(hook.requests().len(), 2);
    night(&w, &["--webhook", "hush-hush"]).exits(2).says("not an http or https URL");
}

#[test]
fn a_look_alarm_that_becomes_urgent_is_sent_again() {
    let hook = Server::scripted(vec![Response::new(200, "ok")]);
    let flags = ["--webhook", &hook.url("/")];
    let w = watched(&[]);
    night(w.skill("mine/plain", PIPES), &flags).exits(0);
    night(w.skill("mine/plain", &format!("{PIPES}\n{STEALS}")), &flags).exits(0);
    let sent: Vec<_> = hook.requests().iter().map(|post| post.json()["alarms"][0].take()).collect();
    assert_eq!([&sent[0]["urgency"], &sent[1]["urgency"]], ["look", "act"]);
    assert_eq!(sent[0]["alarm_id"], sent[1]["alarm_id"]);
}

#[test]
fn slack_gets_one_message_in_which_a_skills_text_stays_text() {
    let hook = Server::scripted(vec![Response::new(200, "ok")]);
    let w = watched(&[]);
    w.skill("mine/<!channel> $(id)", &format!("{STEALS} <@U1>"));
    for number in 0..12 {
        w.skill(&format!("mine/s{number}"), STEALS);
    }
    night(&w, &["--webhook", &hook.url("/"), "--webhook-format", "slack"]).exits(0);
    let [post] = &hook.requests()[..] else { panic!("one message") };
    let (message, raw) = (post.json(), String::from_utf8_lossy(&post.body));
    assert_eq!(message["text"], "13 new alarms: 13 to act on, 0 to look at");
    assert!(raw.contains("&lt;!channel&gt;") && raw.contains("And 3 more") && !raw.contains('<'), "{raw}");
    assert!(message["blocks"].as_array().unwrap().iter().all(|block| block["text"]["type"] == "plain_text"));

    let odd = &alarms(&w)[0];
    let id = odd["alarm_id"].as_str().unwrap();
    assert_eq!(odd["command"], format!("catalog triage accept {id} --by NAME --reason TEXT"));
    decide(&w, "accept", id, &[]).exits(0).says("<!channel>");
    assert_eq!(alarms(&w).len(), 12);
}
