//! `catalog completions` and `catalog man`.

use clap_mangen::roff::{Roff, roman};

use super::context::Context;
use super::reply::{Reply, Status};
use crate::model::{Error, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print completions for a shell
    #[command(
        after_help = "Example:\n  catalog completions bash > ~/.local/share/bash-completion/completions/catalog"
    )]
    Completions {
        /// The shell that will load them
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    #[command(after_help = "Example:\n  catalog man | man -l -")]
    Man,
}

impl Command {
    pub fn run(self, mut cli: clap::Command, context: &Context) -> Result<Reply> {
        let mut bytes = Vec::new();
        match self {
            Self::Completions { shell } => clap_complete::generate(shell, &mut cli, "catalog", &mut bytes),
            Self::Man => write_manual(&cli, &mut bytes).map_err(Error::unfinished)?,
        }
        let text = String::from_utf8_lossy(&bytes).into_owned();
        context.reply(Status::Done, &serde_json::json!({ "text": text }), || text.clone())
    }
}

/// One page, with a section for each command.
fn write_manual(cli: &clap::Command, page: &mut Vec<u8>) -> std::io::Result<()> {
    let manual = clap_mangen::Man::new(cli.clone());
    manual.render_title(page)?;
    manual.render_name_section(page)?;
    manual.render_synopsis_section(page)?;
    manual.render_options_section(page)?;
    write_examples(cli, page);
    cli.get_subcommands().try_for_each(|command| write_command("catalog", command, page))
}

fn write_command(parent: &str, command: &clap::Command, page: &mut Vec<u8>) -> std::io::Result<()> {
    let name = format!("{parent} {}", command.get_name());
    let manual = clap_mangen::Man::new(command.clone().disable_help_flag(true));
    let mut section = Vec::new();
    manual.render_description_section(&mut section)?;
    manual.render_options_section(&mut section)?;
    page.extend(format!(".SH \"{name}\"\n").bytes());
    let lines = section.split_inclusive(|byte| *byte == b'\n');
    page.extend(lines.filter(|line| !line.starts_with(b".SH")).flatten());
    write_examples(command, page);
    command.get_subcommands().try_for_each(|below| write_command(&name, below, page))
}

/// Line for line: filled as a paragraph, a command could not be told from its comment.
fn write_examples(command: &clap::Command, page: &mut Vec<u8>) {
    let Some(examples) = command.get_after_help() else { return };
    let mut roff = Roff::new();
    roff.control("PP", []).control("nf", []).text([roman(examples.to_string())]).control("fi", []);
    page.extend(roff.to_roff().bytes());
}
