//! A root that holds the system's programs, read-only, and the trial's folders.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Place, Room};
use crate::model::{AtPath, Result};

const SYSTEM_DIRS: [&str; 6] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
/// The rest of /etc may hold the machine's secrets.
const SYSTEM_SETTINGS: [&str; 6] = [
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/fonts",
    "/etc/os-release",
    "/etc/mime.types",
];
const NETWORK_SETTINGS: [&str; 8] = [
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ca-certificates",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
];

/// The command up to the program that it is to run.
pub fn command(room: &Room, program: &Path, network: bool, shown: &[(PathBuf, String)]) -> Result<Command> {
    let mut command = Command::new(program);
    command.args(["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
    command.args(["--hostname", "trial", "--proc", "/proc", "--dev", "/dev"]);
    // When root starts it, the kernel's settings would otherwise be writable.
    command.args(["--remount-ro", "/proc"]);
    if network {
        command.arg("--share-net");
    }
    let network_settings = if network { &NETWORK_SETTINGS[..] } else { &[] };
    for path in SYSTEM_DIRS.iter().chain(&SYSTEM_SETTINGS).chain(network_settings) {
        command.args(["--ro-bind-try", path, path]);
    }
    let is_shown =
        |home: &&Path| SYSTEM_DIRS.iter().any(|dir| home.starts_with(dir) && *home != Path::new(dir));
    if let Some(home) = room.sandbox.user_home.as_deref().filter(is_shown) {
        command.arg("--tmpfs").arg(home);
    }
    // Programs that look their user up fail without an entry.
    let accounts = room.scratch.path().join("passwd");
    let (user, group) = (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw());
    let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
    let entry = format!("agent:x:{user}:{group}::{}:{shell}\n", Place::Home.mount_point());
    std::fs::write(&accounts, entry).at(&accounts)?;
    command.arg("--ro-bind").arg(accounts).arg("/etc/passwd");
    for place in Place::ALL {
        command.arg("--bind").arg(room.host(place)).arg(place.mount_point());
    }
    for mount in &room.sandbox.mounts {
        // A mount point under /tmp, say, is made in a folder that an earlier command could write to.
        let mount_point = room.scratch.path().join(mount.strip_prefix("/").unwrap_or(mount));
        if mount_point.ancestors().any(Path::is_symlink) {
            return Err("a command in the sandbox put a link where this is mounted").at(mount);
        }
        command.arg("--ro-bind").args([mount, mount]);
    }
    for (path, inside) in shown {
        command.arg("--ro-bind").arg(path).arg(inside);
    }
    command.args(["--chdir", &Place::Workspace.mount_point(), "--"]);
    Ok(command)
}
