//! Which sandbox to use. Only a flag can do without one.

use std::path::{Path, PathBuf};

use crate::cli::config::eval::SandboxKind;
use crate::cli::context::Context;
use crate::cli::environment::{find_program, search_path};
use crate::eval::sandbox::{Isolation, Sandbox};
use crate::model::{AtPath, Error, Observer, Result};

pub const HOW_TO_GET: &str = "install bubblewrap, or name a container image with --image";

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Sandbox")]
pub struct SandboxArgs {
    /// What isolates a trial [default: bubblewrap; with --image, podman or docker]
    #[arg(long, value_enum, ignore_case = true, value_name = "KIND")]
    sandbox: Option<SandboxKind>,
    /// The container image. It needs sh, timeout, and any outside agent
    #[arg(long, value_name = "IMAGE")]
    image: Option<String>,
    /// Show this file or folder inside, read-only, with its bin/ on the PATH (repeatable)
    #[arg(long, value_name = "PATH")]
    mount: Vec<PathBuf>,
    /// Let the skill's commands use the network
    #[arg(long)]
    pub allow_network: bool,
    /// Pass this variable in (repeatable). The skill's commands can read it
    #[arg(long = "env", value_name = "NAME")]
    pub variables: Vec<String>,
    /// Run the skill's commands directly on this machine, with your files and network in reach
    #[arg(long, conflicts_with_all = ["sandbox", "image"])]
    no_sandbox: bool,
}

impl SandboxArgs {
    /// A sandbox that has been seen to start.
    pub fn resolve(&self, context: &Context) -> Result<Sandbox> {
        let config = &context.config;
        let user_home = dirs::home_dir().and_then(|home| home.canonicalize().ok());
        let from_file = config.eval.mounts.iter().map(|path| config.resolve(path));
        let mounts =
            self.mount.iter().cloned().chain(from_file).map(|path| mountable(&path, user_home.as_deref()));
        let mounts = mounts.collect::<Result<_>>()?;
        let sandbox = Sandbox { isolation: self.isolation(context)?, mounts, user_home };
        sandbox.check()?;
        Ok(sandbox)
    }

    fn isolation(&self, context: &Context) -> Result<Isolation> {
        if self.no_sandbox {
            context.console.warn("no sandbox: the skill's commands can reach your files and the network");
            return Ok(Isolation::None { search_path: search_path() });
        }
        let config = &context.config.eval;
        let kind = self.sandbox.or(config.sandbox.filter(|_| self.image.is_none()));
        let image = self.image.clone().or(config.image.clone());
        let programs: &[&str] = match (kind, &image) {
            (Some(SandboxKind::Bubblewrap), _) | (None, None) => &["bwrap"],
            (Some(SandboxKind::Docker), _) => &["docker"],
            (Some(SandboxKind::Podman), _) => &["podman"],
            (None, Some(_)) => &["podman", "docker"],
        };
        let program = programs.iter().copied().find_map(find_program).ok_or_else(|| {
            let wanted = programs.join(" or ");
            Error::usage(format!(
                "no sandbox: {wanted} is not on the PATH; {HOW_TO_GET}, or pass --no-sandbox"
            ))
        })?;
        if programs == ["bwrap"] {
            return Ok(Isolation::Bubblewrap { program });
        }
        let image = image.ok_or_else(|| Error::usage("a container sandbox needs --image"))?;
        Ok(Isolation::Container { engine: program, image })
    }
}

fn mountable(path: &Path, user_home: Option<&Path>) -> Result<PathBuf> {
    let real = path.canonicalize().at_input(path)?;
    if user_home.is_some_and(|home| home.starts_with(&real)) {
        return Err("holds your whole home folder; mount only what the agent needs").at_input(path);
    }
    Ok(real)
}
