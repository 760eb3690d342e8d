//! `catalog diff`.

use crate::cli::{Context, Reply};
use crate::model::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _context: &Context) -> Result<Reply> {
    Err(Error::unfinished("`diff` is not built yet"))
}
