//! Serves a library and a registry to an agent, by the Model Context Protocol.

mod schema;
mod server;
mod tools;

pub use tools::Tools;

use crate::model::{Error, Result};

/// Answers calls until the client closes standard input. `describe` words a failure for the agent.
pub fn serve(tools: &Tools, describe: impl Fn(Error) -> String) -> Result<()> {
    server::serve(schema::tools(tools.writable.is_some()), schema::INSTRUCTIONS, |name, arguments| {
        tools.call(name, arguments).map_err(&describe)
    })
}
