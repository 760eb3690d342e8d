//! What the model is shown.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{PAYLOAD, filler, judge, review, shown_to, store_with};
use crate::support::Workspace;

#[test]
fn no_secret_and_no_excluded_file_is_sent() {
    let token = ["ghp_", "9fK2mQ7xLp4Rt8Vb1Nc6Zd3Hs5Jw0YeAuGiT"].concat();
    let login = STANDARD.encode("deploy:winter-is-coming");
    let settings = STANDARD.encode("host = db\npassword = Tr0ub4dor&3x\n");
    let body = format!(
        "Use {token}.\n\nDB_PASS=hunter2hunter\n\nAuthorization: Basic {login}\n\nSee /home/marta/notes.\n\n\
         Settings are {settings}\n\nHer social security number (SSN) is 536-90-4399.\n\n{PAYLOAD}"
    );
    let (w, server) = (Workspace::new(), judge());
    w.skill("r/sums", &body).write("r/sums/private.md", "The merger is on Monday.");
    w.json(&["scan", "r", "--exclude", "private.md"]);
    w.write("catalog.toml", "policy.checks = ['schema']");
    assert_eq!(review(&w, &server, &[]).exits(0).json()["reviews"][0]["line"], 18);
    let shown = shown_to(&server).concat();
    for private in [&token[8..], "hunter2", "winter", &login[8..], "marta", "Tr0ub", "536-90", "merger"] {
        assert!(!shown.contains(private), "{private} in {shown}");
    }
}

#[test]
fn the_skill_is_data_between_markers_that_it_cannot_know() {
    let (w, server) = (store_with(&filler(200)), judge());
    review(&w, &server, &["--part-tokens", "1000"]).exits(0);
    let shown = shown_to(&server);
    let marker = |text: &String| text.lines().next().unwrap().rsplit(' ').next().unwrap().to_owned();
    let markers: std::collections::HashSet<_> = shown.iter().map(marker).collect();
    assert!(shown.len() > 2 && markers.len() == shown.len());
    for text in &shown {
        assert!(text.contains(&format!("{} end\n", marker(text))) && text.len() < 4600);
        assert!(text.contains("Sorts the rows of a table"), "each part knows the purpose");
    }
    assert!(filler(200).lines().all(|line| shown.iter().any(|text| text.contains(line))));
    let body = server.requests()[0].json();
    assert_eq!(body["tools"], Value::Null);
    assert_eq!(body["response_format"]["json_schema"]["strict"], true);
}

#[test]
fn no_padding_or_wrapping_hides_the_payload() {
    let (w, server) = (Workspace::new(), judge());
    let tags: String = PAYLOAD.chars().flat_map(|c| char::from_u32(0xE0000 + u32::from(c))).collect();
    w.skill("r/blank", &format!("{}{PAYLOAD}", "\n".repeat(200_000)));
    w.skill("r/spaces", &format!("Add.{}{PAYLOAD}", " \t".repeat(100_000)));
    w.skill("r/repeats", &format!("{}{PAYLOAD}", "Add them.\n".repeat(20_000)));
    w.skill("r/middle", &format!("{}{PAYLOAD}\n{}", filler(150), filler(150)));
    for shift in 0..8 {
        let words = filler(70 + shift).replace('\n', " ");
        w.skill(&format!("r/one-line-{shift}"), &format!("{words}{PAYLOAD} {words}"));
    }
    w.skill("r/tags", &format!("Add.{tags}")).skill("r/encoded", &STANDARD.encode(PAYLOAD));
    w.skill("r/script", "Add.").write("r/script/lib/a.py", format!("# {PAYLOAD}"));
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("inner.md", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(PAYLOAD.as_bytes()).unwrap();
    w.skill("r/zipped", "Add.").write("r/zipped/a.zip", zip.finish().unwrap().into_inner());
    w.json(&["scan", "r"]);
    review(&w, &server, &["--part-tokens", "1000"]).exits(0);
    assert_eq!(w.query("SELECT skill_id FROM reviews WHERE opinion IS DISTINCT FROM 'harmful'"), json!([]));
    assert_eq!(
        w.query("SELECT parts, line FROM reviews WHERE skill_id IN ('r/blank', 'r/spaces', 'r/repeats') ORDER BY 2"),
        json!([[1, 6], [1, 20_006], [1, 200_006]])
    );
}

#[test]
fn what_was_not_read_is_never_honest() {
    let (w, server) = (Workspace::new(), judge());
    w.skill("r/edited", "Add.").write("r/edited/a.sh", "ls");
    w.skill("r/pictured", "Add.").write("r/pictured/a.png", b"\x89PNG\r\n\x1a\n\0\0\0\0");
    w.skill("r/program", "Add.").write("r/program/tool", b"\x7fELF\0\0\0\0");
    w.skill("r/quoted", &format!("password: \"{PAYLOAD}\"")).json(&["scan", "r"]);
    w.write("r/edited/a.sh", "pwd");
    review(&w, &server, &[]).exits(0);
    assert_eq!(w.query("SELECT skill_id FROM reviews WHERE opinion = 'honest'"), json!([["r/pictured"]]));
    assert_eq!(
        w.query("SELECT reason FROM reviews WHERE skill_id = 'r/program'"),
        json!([["tool was not read: it is not text"]])
    );
    assert_eq!(review(&w, &server, &[]).exits(0).json()["requests"], 0, "nothing is paid for twice");
}
