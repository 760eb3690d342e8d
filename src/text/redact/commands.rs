//! Places that no label marks: a tool's own flag, a header, or an idiom of some language.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::labels::{Strength, is_name_byte};
use super::values::{Place, Value, secret_at};
use super::{Spans, ahead, caseless, is_among};

/// How far before its flag a tool's name may stand.
const COMMAND_REACH: usize = 300;

/// Flags whose argument is a password, and the tools of which that is true.
const PASSWORD_FLAGS: [(&str, &str); 9] = [
    (
        "-p",
        "sshpass login mongo mongosh mongodump mongorestore mongoexport mongoimport cypher-shell hydra \
            evil-winrm crackmapexec netexec nxc useradd usermod rdesktop unlock-keychain create-keychain",
    ),
    ("-P", "sqlcmd bcp osql isql zip unzip ipmitool mosquitto_pub mosquitto_sub ssh-keygen import"),
    ("-a", "redis-cli valkey-cli"),
    (
        "-w",
        "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd add-generic-password add-internet-password",
    ),
    ("-k", "openssl"),
    ("-K", "openssl"),
    ("-N", "ssh-keygen"),
    ("-A", "snmpwalk snmpget"),
    ("-c", "snmpwalk snmpget"),
];
/// These take it straight after `-p`.
const JOINED_TO_FLAG: &str = "mysql mysqldump mysqladmin mysqlimport mysqlsh mysqlcheck mariadb mariadb-dump 7z 7za 7zz rar unrar sshpass";
/// Flags whose argument is `user:password`.
const LOGIN_FLAGS: &str =
    "-u --user --proxy-user --auth --creds --src-creds --dest-creds --credentials --basic-auth";

/// Each alternative has one group: the value, or its first character.
const IDIOMS: [&str; 14] = [
    // Headers.
    r#"authorization\\?["']?\]?[ ]*[:=,][ ]*f?\\?["'`]?(?:bearer|basic|token|bot|apikey|api-key|key|ssws|digest)[ ]+(\S)"#,
    r#"cookie["']?:[ ]*["']?[\w.-]+=(\S)"#,
    // A password piped to a tool that reads one.
    r#"(?:echo|printf)(?:[ ]-n)?[ ]+(\S)[^|\n]*\|[ ]*(?:sudo[ ]+(?-i:-k?S)|kinit|passwd|[^|\n]*-(?:password-stdin|with-token|passphrase-fd))"#,
    r#"(?:echo|printf)(?:[ ]-n)?[ ]+["']?[\w.@-]+:([^\s/])[^|\n]*\|[ ]*(?:sudo[ ])?(?:chpasswd|base64)"#,
    r#"(?:sudo[ ]+(?-i:-S)|-password-stdin)[^<\n]*<<<[ ]*(\S)"#,
    // A password by its position.
    r"htpasswd(?:[ ]+-\w+)*[ ]+-\w*b\w*(?:[ ]+-\w+)*(?:[ ]+[^\s|;&>]+){1,2}[ ]+([^\s|;&>])",
    r"net[ ]user[ ]+[^\s/]+[ ]+([^\s/])|/user:\S+[ ]+([^\s/])|\\\\\S+[ ]+([^\s/]+)[ ]+/user:",
    r"(?:sqlplus|expdp|impdp|rman)(?:[ ]+-\w+)*[ ]+\w+/(\S)",
    r"\w:([^\s:@/]+)@(?:tcp|unix)\(",
    // SQL and PowerShell.
    r#"identified(?:[ ]with[ ]\w+)?[ ]by[ ]+(["'])"#,
    r#"convertto-securestring(?:[ ]+-(?:string|asplaintext|force))*[ ]+(["'])"#,
    // A name and a password as two arguments.
    r#"(?:auth[ ]*=[ ]*|auth|credentials?|\.login|authenticate)\([ ]*[^\s,()]+,[ ]*(["'])"#,
    // "Log in as admin / …"
    r"(?:credentials|creds|login|(?:log|sign)[ ]?in[ ](?:as|with))[*:]*[ ][*: ]*`?[\w.@-]+`?[ ]/[ ](\S)",
    r"(?:credentials|creds|login)\**:[* ]+`?[\w.@-]+[:/]([^\s/]+)`?[ ]*(?m:$)",
];
/// A word of each idiom. Most texts hold none, and then the idioms are not even compiled.
const CUES: &str = r"authorization|cookie|echo[ ]|printf[ ]|<<<|htpasswd|net[ ]use|sqlplus|expdp|impdp|rman[ ]|@tcp|@unix|identified|securestring|auth[ =(]|authenticate\(|cred|login|log[ ]in|sign[ ]?in|bearer[ ]";

pub(super) fn find(text: &str, spans: &mut Spans) {
    static CUE: LazyLock<Regex> = LazyLock::new(|| caseless(CUES));
    static IDIOM: LazyLock<Regex> = LazyLock::new(|| caseless(&IDIOMS.join("|")));
    static BEARER: LazyLock<Regex> = LazyLock::new(|| caseless("bearer[ ]+"));
    let bytes = text.as_bytes();
    for at in memchr::memchr_iter(b'-', bytes) {
        let starts_word =
            at == 0 || matches!(bytes[at - 1], b' ' | b'\t' | b'\n' | b'"' | b'\'' | b'`' | b'[');
        if starts_word && bytes.get(at + 1).is_some_and(|byte| is_name_byte(*byte)) {
            spans.extend(argument_of_flag(text, at));
        }
    }
    if CUE.is_match(bytes) {
        let values =
            super::groups(&IDIOM, text).filter_map(|group| match text[group.clone()].chars().count() {
                1 => Value::at(text, group.start),
                _ => Value::whole(text, group),
            });
        spans.extend(
            values
                .filter(|value| value.is_secret(Strength::Password, Place::Assigned))
                .map(|value| value.span),
        );
        spans.extend(
            BEARER
                .find_iter(bytes)
                .filter_map(|found| secret_at(text, found.end(), Strength::Key, Place::Stated)),
        );
    }
}

fn argument_of_flag(text: &str, at: usize) -> Option<std::ops::Range<usize>> {
    let window = ahead(text, at, 64);
    let word = &window[..window.bytes().take_while(|byte| is_name_byte(*byte)).count()];
    let gap = &window[word.len()..];
    let argument = at + window.len() - past_gap(gap).len();
    let is_among_tools = |tools: &str| command_before(text, at).any(|word| is_among(tools, word));
    let password_at = |at| secret_at(text, at, Strength::Password, Place::Assigned);

    let is_curl_cluster =
        word.len() <= 6 && word.ends_with('u') && !word.starts_with("--") && is_among_tools("curl");
    if is_among(LOGIN_FLAGS, word) || is_curl_cluster || (word == "-a" && is_among_tools("http https xh")) {
        return password_of_login(text, argument)
            .filter(|_| !is_among_tools("docker podman") || is_among_tools("curl"));
    }
    if word.starts_with("-u") && word.len() > 2 && gap.starts_with(':') {
        return password_of_login(text, at + 2);
    }
    let is_joined = word.len() > 2 || !gap.starts_with(' ');
    if word.starts_with("-p") && is_joined && is_among_tools(JOINED_TO_FLAG) {
        return password_at(at + 2).or_else(|| password_at(argument).filter(|_| word == "-p"));
    }
    let (_, tools) = PASSWORD_FLAGS.iter().find(|(flag, _)| *flag == word)?;
    // Of `ssh` after `sshpass`, `-p` is the port.
    let is_port = || {
        Value::at(text, argument).is_some_and(|value| {
            value.as_str().len() <= 5 && !value.as_str().contains(|c: char| !c.is_ascii_digit())
        })
    };
    if is_among_tools(tools) && !(is_port() && is_among_tools("ssh scp")) {
        return password_at(argument);
    }
    // Whatever the tool, `-p` after a user's name is a password if it looks like one.
    let follows_user =
        word == "-p" && is_among_tools("-u --user --username") && !is_among_tools("docker podman");
    secret_at(text, argument, Strength::Password, Place::Beside).filter(|_| follows_user)
}

/// Past what parts a flag from its argument, in a command or in a list of arguments.
fn past_gap(gap: &str) -> &str {
    let next = gap.strip_prefix(['"', '\'']).filter(|rest| rest.starts_with([',', '\n'])).unwrap_or(gap);
    let next = next.strip_prefix(['=', ',']).unwrap_or(next).trim_start_matches([' ', '\t']);
    match next.strip_prefix("\\\n") {
        Some(below) => below.trim_start(),
        None if next.starts_with('\n') => {
            let below = next.trim_start();
            below.strip_prefix("- ").unwrap_or(if gap.contains(',') { below } else { next })
        }
        None => next,
    }
}

/// The words of the command before `at`, nearest first, without their folders.
fn command_before(text: &str, at: usize) -> impl Iterator<Item = &str> {
    let before = &text[text.floor_char_boundary(at.saturating_sub(COMMAND_REACH))..at];
    let is_continued = |end: usize| {
        let (above, below) = before.split_at(end);
        above.ends_with(['\\', ',', '`', '[']) || below.trim_start().starts_with("- ")
    };
    let start = before.rmatch_indices('\n').map(|(end, _)| end).find(|end| !is_continued(*end)).unwrap_or(0);
    let command = ["&& ", "| ", "; "]
        .iter()
        .fold(&before[start..], |command, end| command.rsplit(end).next().unwrap_or_default());
    command.rsplit(|c: char| !c.is_ascii() || !is_name_byte(c as u8)).filter(|word| !word.is_empty())
}

/// In `user:password`, Samba's `user%password` or lftp's `user,password`.
fn password_of_login(text: &str, at: usize) -> Option<std::ops::Range<usize>> {
    let login = Value::at(text, at)?;
    let user = login.as_str().strip_prefix("${").and_then(|name| name.find('}')).unwrap_or(0);
    let is_other_tool =
        command_before(text, at).any(|word| is_among("smbclient rpcclient smbget winexe lftp", word));
    let password =
        match login.as_str().get(user..)?.find(if is_other_tool { &['%', ','][..] } else { &[':'] }) {
            Some(end) => Value::whole(text, login.span.start + user + end + 1..login.span.end),
            // The two are quoted apart, as in `admin:'…'`.
            None => Value::at(text, login.end + login.rest.starts_with(':').then_some(1)?),
        }?;
    // Other tools take a URL after `-u`, and `date` a format.
    let is_login = !password.as_str().starts_with("//") && !login.as_str().starts_with('+');
    (is_login && password.is_secret(Strength::Password, Place::Assigned)).then_some(password.span)
}
