//! What a listing names is fetched by way of the operator's proxy and roots, but never as the operator.
//! Each case first shows that the same settings do reach a source that the operator named.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use super::fixtures::{Repository, Site, git_host, web_source};
use crate::support::server::{Request, Response, Server};
use crate::support::{Outcome, Workspace, project_file, python};

/// `me:hunter2`.
const LOGIN: &str = "Basic bWU6aHVudGVyMg==";

/// One repository, as the source `named` and as the only entry of the source `listed`.
struct Setting {
    work: Workspace,
    directory: Site,
}

impl Setting {
    fn new() -> Self {
        let (work, directory) = (Workspace::new(), Site::start());
        let repository = Repository::init(&work, "github/o/r");
        work.skill("github/o/r/a", "Sort.");
        repository.commit();
        directory.leaderboard(&[&[("o/r", "a", 1)]]);
        Self { work, directory }
    }

    fn script(&self, name: &str, text: &str) -> String {
        let path = self.work.write(name, format!("#!/bin/sh\n{text}\n")).path(name);
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
        path.display().to_string()
    }

    fn sync(&self, source: &str, github: &str, variables: &[(&str, &str)]) -> Outcome {
        let listed =
            web_source("listed", "skills.sh", &self.directory.server).replace("127.0.0.1", "localhost");
        let sync = format!("[sync]\nretries = 0\ngithub_url = '{github}'");
        self.work.write("catalog.toml", format!("[[sources]]\nname = 'named'\nurl = 'o/r'\n{listed}{sync}"));
        Outcome::of(self.work.command(&["sync", source]).envs(variables.iter().copied()))
    }
}

fn is_operator(request: &Request) -> bool {
    request.header("authorization") == Some(LOGIN)
        || request.header("cookie").is_some_and(|cookie| cookie.contains("hunter2"))
}

#[test]
fn no_credential_of_any_kind_goes_with_a_listed_repository() {
    let setting = Setting::new();
    let (work, answer) = (&setting.work, git_host(setting.work.path("github")));
    let host = Server::start(move |request| match is_operator(request) {
        true => answer(request),
        false => Response::new(401, "").header("WWW-Authenticate", "Basic realm=\"git\""),
    });
    let (url, place) = (host.url(""), |name: &str| work.path(name).display().to_string());
    let with_login = url.replace("://", "://me:hunter2@");
    let header = format!("Authorization: {LOGIN}");
    let extra_header = format!("[http]\nextraHeader = {header}\n");
    let helper = "helper = \"!f() { echo username=me; echo password=hunter2; }; f\"";
    let parameters = format!("'http.extraheader'='{header}'");
    let (elsewhere, cookies) = (place("elsewhere"), place("cookies"));
    work.write("elsewhere", &extra_header)
        .write("cookies", "127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\thunter2\n");
    work.write("xdg/git/config", &extra_header);
    let xdg = place("xdg");

    let files = [
        (".netrc", "machine 127.0.0.1 login me password hunter2\n".to_owned()),
        (".gitconfig", format!("[credential]\n{helper}\n")),
        (".gitconfig", format!("[credential \"{url}\"]\n{helper}\n")),
        (".gitconfig", format!("[url \"{with_login}\"]\ninsteadOf = {url}\n")),
        (".gitconfig", format!("[url \"{}\"]\ninsteadOf = {url}\n", place("github"))),
        (".gitconfig", format!("[http \"{url}\"]\nextraHeader = {header}\n")),
        (".gitconfig", format!("[http]\ncookieFile = {cookies}\n")),
        (".config/git/config", extra_header.clone()),
    ];
    let check = |case: &str, github: &str, variables: &[(&str, &str)]| {
        println!("{case}");
        setting.sync("named", github, variables).exits(0);
        let known = host.requests().len();
        setting.sync("listed", github, variables).exits(3).says("not public");
        let requests = host.requests().split_off(known);
        assert!(!requests.is_empty() && !requests.iter().any(is_operator));
    };
    for (name, text) in files {
        let path = format!("home/{name}");
        work.write(&path, &text);
        check(&text, &url, &[]);
        std::fs::remove_file(work.path(&path)).unwrap();
    }
    for variables in [
        &[
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "http.extraHeader"),
            ("GIT_CONFIG_VALUE_0", &header),
        ][..],
        &[("GIT_CONFIG_PARAMETERS", &parameters)],
        &[("GIT_CONFIG_GLOBAL", &elsewhere)],
        &[("GIT_CONFIG_SYSTEM", &elsewhere)],
        &[("XDG_CONFIG_HOME", &xdg)],
    ] {
        check(variables[0].0, &url, variables);
    }
    check("a login in github_url", &with_login, &[]);

    let askpass = setting.script("askpass", &format!("touch {}; echo hunter2", place("asked")));
    work.write("home/.gitconfig", format!("[core]\naskPass = {askpass}\n"));
    setting.sync("listed", &url, &[("GIT_ASKPASS", &askpass), ("SSH_ASKPASS", &askpass)]).exits(3);
    assert!(!work.path("asked").exists());
}

#[test]
fn a_listed_repository_is_never_fetched_over_ssh() {
    let setting = Setting::new();
    let mark = setting.work.path("ran");
    setting.script("bin/ssh", &format!("touch {}; exit 1", mark.display()));
    let path = format!("{}:{}", setting.work.path("bin").display(), std::env::var("PATH").unwrap());
    let has_run_ssh = |source| {
        setting.sync(source, "ssh://git@git.example.invalid", &[("PATH", &path)]).exits(3);
        mark.exists()
    };
    assert_eq!([has_run_ssh("listed"), has_run_ssh("named")], [false, true]);
}

#[test]
fn the_operators_proxy_is_used() {
    let setting = Setting::new();
    let closed = Server::start(|_| Response::new(403, ""));
    let (url, answer) = (closed.url(""), git_host(setting.work.path("github")));
    let prefix = url.clone();
    let proxy = Server::start(move |request| {
        let mut request = request.clone();
        request.path = request.path.replace(&prefix, "");
        answer(&request)
    });
    setting.sync("listed", &url, &[]).exits(3).says("403");
    let address = proxy.url("");
    for source in ["named", "listed"] {
        for section in ["http".to_owned(), format!("http \"{url}\"")] {
            setting.work.write("home/.gitconfig", format!("[{section}]\nproxy = {address}\n"));
            setting.sync(source, &url, &[]).exits(0);
        }
        // Only the listing, which is asked for by the name `localhost`, goes past the proxy.
        setting.work.write("home/.gitconfig", "");
        setting.sync(source, &url, &[("http_proxy", &address), ("no_proxy", "localhost")]).exits(0);
    }
    assert_eq!(closed.requests().len(), 1);
}

#[test]
fn the_operators_roots_are_believed_but_their_certificate_is_not_shown() {
    let setting = Setting::new();
    let (work, host) = (&setting.work, Server::start(git_host(setting.work.path("github"))));
    let make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
                -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    Outcome::of(Command::new("openssl").args(make.split(' ')).current_dir(work.path("home"))).exits(0);
    let mut front = python();
    front.arg(project_file("tests/it/registry/tls_front.py")).arg(host.url("").rsplit(':').next().unwrap());
    front.current_dir(work.path("home")).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut front = front.spawn().unwrap();
    let ports = BufReader::new(front.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let urls: Vec<_> = ports.split(' ').map(|port| format!("https://127.0.0.1:{port}")).collect();
    let [cert, key] = ["home/cert.pem", "home/key.pem"].map(|name| work.path(name).display().to_string());

    for (source, with_certificate) in [("named", 0), ("listed", 3)] {
        work.write("home/.gitconfig", "");
        setting.sync(source, &urls[0], &[]).exits(3).says("certificate");
        let variables = [("GIT_SSL_CAINFO", &*cert), ("GIT_SSL_CERT", &cert), ("GIT_SSL_KEY", &key)];
        setting.sync(source, &urls[0], &variables).exits(0);
        setting.sync(source, &urls[1], &variables).exits(with_certificate);
        work.write(
            "home/.gitconfig",
            "[http]\nsslCAInfo = ~/cert.pem\nsslCert = ~/cert.pem\nsslKey = ~/key.pem\n",
        );
        setting.sync(source, &urls[0], &[]).exits(0);
        setting.sync(source, &urls[1], &[]).exits(with_certificate);
    }
    // It ends when its input does.
    front.wait().unwrap();
}
