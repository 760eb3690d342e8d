//! An OpenAI-compatible chat-completions endpoint.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Client, HttpError, HttpSettings, Request, Token, Url, shown_url};
use crate::model::{Error, Result};

/// A reply is not streamed, so a slow model is silent until it is done. Deadlines set the limit.
const LONGEST_SILENCE: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone)]
pub struct ChatSettings {
    /// The base address, such as `http://127.0.0.1:8080/v1`.
    pub endpoint: Url,
    pub key: Option<String>,
    pub max_tokens: Option<u32>,
    pub retries: u32,
}

pub struct Chat {
    client: Client,
    settings: ChatSettings,
    token: Option<Token>,
}

#[derive(Debug, Default)]
pub struct Prompt {
    messages: Vec<Value>,
    tools: Vec<Value>,
    reply_schema: Option<Value>,
}

impl Prompt {
    pub fn new(system: &str, user: &str) -> Self {
        let messages =
            vec![json!({"role": "system", "content": system}), json!({"role": "user", "content": user})];
        Self { messages, ..Self::default() }
    }

    /// Offers a function whose one parameter is a string.
    pub fn offer_tool(&mut self, name: &str, description: &str, parameter: &str) {
        let parameters =
            json!({"type": "object", "properties": {parameter: {"type": "string"}}, "required": [parameter]});
        let function = json!({"name": name, "description": description, "parameters": parameters});
        self.tools.push(json!({"type": "function", "function": function}));
    }

    /// Asks for JSON of this shape. Servers may ignore that, so the caller still checks the reply.
    pub fn expecting(self, schema: Value) -> Self {
        Self { reply_schema: Some(schema), ..self }
    }

    /// The request for `model`, with no limit on the reply.
    pub fn body(&self, model: &str) -> Value {
        let mut body = json!({"model": model, "messages": self.messages});
        if !self.tools.is_empty() {
            body["tools"] = self.tools.clone().into();
        }
        if let Some(schema) = &self.reply_schema {
            let mut format = json!({"name": "reply", "schema": schema});
            // OpenAI enforces only a closed schema, and refuses to be asked to for any other.
            if schema["additionalProperties"] == false {
                format["strict"] = true.into();
            }
            body["response_format"] = json!({"type": "json_schema", "json_schema": format});
        }
        body
    }

    pub fn push_user(&mut self, text: &str) {
        self.messages.push(json!({"role": "user", "content": text}));
    }

    pub fn push_reply(&mut self, reply: &Completion) {
        let mut message = json!({"role": "assistant", "content": reply.text});
        let as_json = |call: &ToolCall| {
            // Servers refuse a history whose arguments do not parse.
            let arguments = if call.arguments.is_object() { call.arguments.to_string() } else { "{}".into() };
            let function = json!({"name": call.name, "arguments": arguments});
            with_echo(json!({"id": call.id, "type": "function", "function": function}), &call.echo)
        };
        if !reply.tool_calls.is_empty() {
            message["tool_calls"] = reply.tool_calls.iter().map(as_json).collect();
        }
        self.messages.push(with_echo(message, &reply.echo));
    }

    pub fn push_tool_result(&mut self, call: &ToolCall, output: &str) {
        self.messages.push(json!({"role": "tool", "tool_call_id": call.id, "content": output}));
    }
}

/// Fields of a reply that the server wants back as they came.
type Echo = Vec<(&'static str, Value)>;

/// Gemini signs its reasoning, and refuses a later turn without the signature. It puts that in
/// `extra_content`; OpenRouter passes it on in `reasoning_details`.
fn echo_of(part: &Value) -> Echo {
    let fields = ["extra_content", "reasoning_details"].map(|name| (name, part[name].clone()));
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
}

fn with_echo(mut part: Value, echo: &Echo) -> Value {
    echo.iter().for_each(|(name, value)| part[name] = value.clone());
    part
}

#[derive(Debug)]
pub struct ToolCall {
    id: String,
    pub name: String,
    /// An object, or the text as it came if the model wrote something else.
    pub arguments: Value,
    echo: Echo,
}

#[derive(Debug)]
pub struct Completion {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    /// Input and output together, if the server counts them.
    pub tokens: Option<i64>,
    pub prompt_tokens: Option<i64>,
    /// Whether the token limit ended the reply.
    pub is_cut: bool,
    /// By the model or by a filter.
    pub is_refused: bool,
    echo: Echo,
}

impl Completion {
    pub fn parse(reply: &Value) -> Option<Self> {
        let choice = &reply["choices"][0];
        let message = choice.get("message").filter(|message| message.is_object())?;
        let calls = message["tool_calls"].as_array().into_iter().flatten().enumerate();
        let tool_calls = calls.map(|(index, call)| {
            let arguments = &call["function"]["arguments"];
            let parsed = arguments.as_str().and_then(|text| serde_json::from_str(text).ok());
            ToolCall {
                id: call["id"].as_str().map_or_else(|| format!("call_{index}"), str::to_owned),
                name: call["function"]["name"].as_str().unwrap_or_default().to_owned(),
                arguments: parsed.unwrap_or_else(|| arguments.clone()),
                echo: echo_of(call),
            }
        });
        let count = |name: &str| reply["usage"][name].as_i64();
        let sum = count("prompt_tokens").zip(count("completion_tokens")).map(|(a, b)| a.saturating_add(b));
        Some(Self {
            text: without_reasoning(&content_text(&message["content"])).to_owned(),
            tool_calls: tool_calls.collect(),
            tokens: count("total_tokens").or(sum),
            is_cut: choice["finish_reason"] == "length",
            is_refused: choice["finish_reason"] == "content_filter"
                || message["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty()),
            prompt_tokens: count("prompt_tokens"),
            echo: echo_of(message),
        })
    }

    /// The first JSON object in the text that has `field`. Models wrap it in fences or prose.
    pub fn object_with(&self, field: &str) -> Option<Value> {
        const MOST_TRIES: usize = 64;
        self.text.match_indices('{').take(MOST_TRIES).find_map(|(at, _)| {
            let value: Value =
                serde_json::Deserializer::from_str(&self.text[at..]).into_iter().next()?.ok()?;
            value.get(field).is_some().then_some(value)
        })
    }
}

/// A message's `content`, which is a string or a list of parts.
pub fn content_text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    }
}

/// Some local servers leave a model's reasoning at the start of its reply.
fn without_reasoning(text: &str) -> &str {
    let reasoning = text.trim_start().strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
    reasoning.map_or(text, |(_, reply)| reply.trim_start())
}

impl Chat {
    pub fn new(settings: ChatSettings) -> Self {
        let (silence, timeout) = (LONGEST_SILENCE, LONGEST_SILENCE);
        let http = HttpSettings { retries: settings.retries, silence, timeout, ..HttpSettings::default() };
        let token = settings.key.as_deref().map(|key| Token::new(&settings.endpoint, key));
        Self { client: Client::new(http), settings, token }
    }

    pub fn address(&self) -> String {
        shown_url(&self.settings.endpoint)
    }

    pub fn max_tokens(&self) -> Option<u32> {
        self.settings.max_tokens
    }

    /// A bare host means its `/v1`, and the full address of the chat route is taken as well.
    fn route(&self, name: &str) -> Url {
        let mut url = self.settings.endpoint.clone();
        let path = url.path().trim_end_matches('/');
        let base = if path.is_empty() { "/v1" } else { path.trim_end_matches("/chat/completions") };
        url.set_path(&format!("{base}/{name}"));
        url
    }

    fn finish(&self, request: Request, deadline: Instant) -> Request {
        request.token(self.token.as_ref()).deadline(deadline)
    }

    /// The names of the models that the endpoint serves.
    pub fn models(&self, deadline: Instant) -> Result<Vec<String>> {
        let list: Value =
            self.client.send(&self.finish(Request::get(self.route("models")), deadline))?.json()?;
        let models = list["data"].as_array().into_iter().flatten();
        Ok(models.filter_map(|model| model["id"].as_str().map(str::to_owned)).collect())
    }

    pub fn complete(&self, model: &str, prompt: &Prompt, deadline: Instant) -> Result<Completion> {
        self.send(model, prompt, deadline)?.ok_or_else(|| {
            Error::unfinished(format!("{}: the reply is not a chat completion", self.address()))
        })
    }

    /// As [`Self::complete`], for a caller that tells failures apart. `None` is any other kind of reply.
    pub fn send(
        &self,
        model: &str,
        prompt: &Prompt,
        deadline: Instant,
    ) -> Result<Option<Completion>, HttpError> {
        let mut body = prompt.body(model);
        if let Some(limit) = self.settings.max_tokens {
            body["max_tokens"] = limit.into();
        }
        let response = loop {
            let request = Request::post_json(self.route("chat/completions"), &body);
            match self.client.send(&self.finish(request, deadline)) {
                Err(error)
                    if matches!(error.status(), Some(400 | 422)) && adapt(&mut body, &error.to_string()) => {}
                sent => break sent?,
            }
        };
        Ok(response.json().ok().as_ref().and_then(Completion::parse))
    }
}

/// Changes a refused request in one of the ways that servers differ. False if none is left to try.
fn adapt(body: &mut Value, refusal: &str) -> bool {
    let Some(fields) = body.as_object_mut() else { return false };
    if refusal.contains("max_completion_tokens")
        && let Some(limit) = fields.remove("max_tokens")
    {
        fields.insert("max_completion_tokens".into(), limit);
        return true;
    }
    fields.remove("response_format").is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn completion(message: Value) -> Completion {
        Completion::parse(&json!({"choices": [{"message": message}]})).unwrap()
    }

    #[test]
    fn every_spelling_of_the_endpoint_reaches_the_same_route() {
        for path in ["", "/", "/v1", "/v1/", "/v1/chat/completions"] {
            let endpoint = Url::parse(&format!("http://127.0.0.1:1{path}")).unwrap();
            let chat = Chat::new(ChatSettings { endpoint, key: None, max_tokens: None, retries: 0 });
            assert_eq!(chat.route("models").as_str(), "http://127.0.0.1:1/v1/models");
        }
    }

    #[test]
    fn arguments_come_as_text_or_as_an_object() {
        for arguments in [json!(r#"{"command": "ls"}"#), json!({"command": "ls"})] {
            let calls = json!([{"function": {"name": "shell", "arguments": arguments}}]);
            let reply = completion(json!({"content": null, "tool_calls": calls}));
            assert_eq!(reply.tool_calls[0].arguments["command"], "ls");
        }
    }

    #[test]
    fn thought_signatures_go_back_where_they_came() {
        let function = json!({"name": "shell", "arguments": "{}"});
        let plain = json!({"id": "2", "type": "function", "function": function});
        let mut signed = plain.clone();
        signed["extra_content"] = json!({"google": {"thought_signature": "c2ln"}});
        let details = json!([{"type": "reasoning.encrypted", "data": "c2ln"}]);
        let message = json!({"role": "assistant", "content": "", "tool_calls": [signed, plain], "reasoning_details": details});
        let mut prompt = Prompt::default();
        prompt.push_reply(&completion(message.clone()));
        assert_eq!(prompt.messages, [message]);
    }

    #[test]
    fn an_object_is_found_past_reasoning_prose_and_fences() {
        let text = "<think>{\"a\": 0}</think>Sure {so}:\n```json\n{\"a\": 1}\n``` Done.";
        assert_eq!(completion(json!({"content": text})).object_with("a"), Some(json!({"a": 1})));
    }

    #[test]
    fn a_refused_request_is_adapted_once_for_each_difference() {
        let mut body = json!({"max_tokens": 5, "response_format": {}});
        let refusal = "Use 'max_completion_tokens' instead.";
        assert_eq!([(); 3].map(|()| adapt(&mut body, refusal)), [true, true, false]);
        assert_eq!(body, json!({"max_completion_tokens": 5}));
    }
}
