//! The `http` returner, under the longer name because an execution module has the short one.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use brine_sdk::http::Request;
use brine_sdk::returner::{Kind, Record};
use brine_sdk::{Context, Result, Value, map};
use brine_sink::Options;

/// Posts records to a webhook, as a JSON list.
#[brine_sdk::returner(requests = ["net:http://*:*", "net:https://*:*", "read:/"])]
mod http_return {
    use brine_sdk::returner::Record;
    use brine_sdk::{Result, ensure};
    use brine_sink::{Options, json};

    pub fn deliver(records: &[Record], options: Options) -> Result<()> {
        let body = json(&records.iter().map(crate::described).collect());
        let status = crate::request(&options)?.body(body).send()?.status();
        ensure!((200..300).contains(&status), "the webhook answered with status {status}");
        Ok(())
    }
}

fn request(options: &Options) -> Result<Request> {
    let url = options.text("url")?.context("set `http.url` in config or pillar")?;
    // After a redirect the POST would be a GET, whose success says nothing of the records.
    let mut request = Request::new("POST", url)
        .follow_redirects(false)
        .timeout(options.timeout("timeout")?)
        .header("Content-Type", "application/json");
    if let Some(headers) = options.get("headers") {
        for (name, value) in headers.as_map().context("the option `headers` must be a mapping")? {
            request = request.header(name.to_string(), value.to_string());
        }
    }
    if let Some(token) = options.text("token")? {
        request = request.header("Authorization", format!("Bearer {token}"));
    } else if let Some(user) = options.text("username")? {
        let login = BASE64_STANDARD.encode(format!("{user}:{}", options.text_or("password", "")?));
        request = request.header("Authorization", format!("Basic {login}"));
    }
    if let Some(certificates) = options.certificates("ca_bundle")? {
        request = request.trust(certificates);
    }
    Ok(request)
}

fn described(Record { kind, key, tag, time, data }: &Record) -> Value {
    let kind = match kind {
        Kind::Job => "job",
        Kind::Result => "result",
        Kind::Event => "event",
    };
    map! { "kind" => kind, "key" => key, "tag" => tag, "time" => *time, "data" => data.clone() }
        .into()
}
