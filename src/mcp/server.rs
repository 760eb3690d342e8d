//! The protocol, by the official SDK. It runs on a thread of its own and hands each call back, so
//! that the tools are plain blocking code and a slow one does not hold up a ping.

use std::sync::mpsc::{Sender, channel};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use super::schema::ToolSpec;
use crate::model::{Error, Result};

type Answer = Result<Value, String>;

struct Call {
    tool: String,
    arguments: Value,
    answer: Sender<Answer>,
}

struct Server {
    tools: Vec<Tool>,
    instructions: &'static str,
    calls: Sender<Call>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("catalog", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !self.tools.iter().any(|tool| tool.name == request.name) {
            return Err(ErrorData::invalid_params(format!("no tool `{}` is offered", request.name), None));
        }
        let (answer, answered) = channel();
        let call = Call {
            tool: request.name.into(),
            arguments: request.arguments.unwrap_or_default().into(),
            answer,
        };
        let stopped = || ErrorData::internal_error("the server is stopping", None);
        self.calls.send(call).map_err(|_| stopped())?;
        let answer = tokio::task::spawn_blocking(move || answered.recv().ok()).await.ok().flatten();
        Ok(match answer.ok_or_else(stopped)? {
            Ok(value) => CallToolResult::structured(value),
            Err(message) => CallToolResult::error(vec![ContentBlock::text(message)]),
        }
        .into())
    }
}

fn tool(spec: ToolSpec) -> Tool {
    let hints = ToolAnnotations::new().read_only(!spec.writes).destructive(false).open_world(false);
    Tool::new(spec.name, spec.description, spec.input).with_annotations(hints)
}

/// Answers calls, one at a time, until the client closes standard input.
pub fn serve(
    tools: Vec<ToolSpec>,
    instructions: &'static str,
    answer: impl Fn(&str, Value) -> Answer,
) -> Result<()> {
    let (calls, called) = channel();
    let server = Server { tools: tools.into_iter().map(tool).collect(), instructions, calls };
    let protocol = std::thread::spawn(move || {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::unfinished)?;
        let ending = runtime.block_on(async {
            match server.serve(rmcp::transport::stdio()).await {
                Ok(running) => running.waiting().await.map(drop).map_err(Error::unfinished),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(Error::usage(format!("standard input is not an MCP client: {error}"))),
            }
        });
        // A read of standard input cannot be cancelled, so it is not waited for.
        runtime.shutdown_background();
        ending
    });
    for call in called {
        // The client may have gone.
        let _ = call.answer.send(answer(&call.tool, call.arguments));
    }
    protocol.join().unwrap_or_else(|_| Err(Error::unfinished("the protocol's thread failed")))
}
