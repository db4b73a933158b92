//! The `http` module. It reads files for `data_file` and `ca_bundle`.

#![allow(clippy::too_many_arguments, reason = "the parameters are Salt's")]

mod answer;
mod request;

/// Declares a function that takes a URL, its own parameters, and then those of a query.
macro_rules! with_query {
    (
        $(#[$($attribute:tt)*])*
        pub fn $name:ident(url, $($own:tt)*), |$send:ident| $body:block
    ) => {
        $(#[$($attribute)*])*
        #[function]
        pub fn $name(
            url: &str,
            $($own)*
            #[default("GET")] method: &str,
            #[sensitive] params: Option<&Map>,
            #[sensitive] data: Option<&str>,
            data_file: Option<&str>,
            #[sensitive] header_dict: Option<&Map>,
            #[sensitive] header_list: Option<&[String]>,
            username: Option<&str>,
            #[sensitive] password: Option<&str>,
            #[default(false)] decode: bool,
            #[default("auto")] decode_type: &str,
            #[default(false)] status: bool,
            #[default(false)] headers: bool,
            #[default(false)] text: bool,
            ca_bundle: Option<&str>,
            #[default(true)] verify_ssl: bool,
            agent: Option<&str>,
            #[default(true)] raise_error: bool,
            #[default(true)] decode_body: bool,
            #[default(3600)] timeout: f64,
            _backend: Option<&str>,
            _hide_fields: Option<Value>,
        ) -> Result<Map> {
            ensure!(verify_ssl, "certificates are always verified; name yours with ca_bundle=PATH");
            let request = request::Query {
                url, method, params, data, data_file, header_dict, header_list, username,
                password, ca_bundle, agent, timeout,
            }.build()?;
            let format = decode.then(|| answer::Format::named(decode_type)).transpose()?;
            let wanted = answer::Wanted { format, status, headers, text, raise_error, decode_body };
            let $send = || wanted.ask(&request);
            let result: Map = $body;
            set_retcode(result.contains_key("error").into());
            Ok(result)
        }
    };
}

use std::time::Duration;

use brine_sdk::{Context, Map, Result, Value, ensure, function, set_retcode, time};

with_query! {
    /// Send a request and return the body, with `status`, `headers` and decoded JSON if asked for.
    /// A status of 400 or more is a failure, unless raise_error=False.
    ///
    ///     brine '*' http.query http://localhost:8080/health status=True decode=True
    pub fn query(url,), |send| { send()? }
}

with_query! {
    /// Repeat a query until it succeeds, for at most `wait_for` seconds.
    pub fn wait_for_successful_query(
        url, #[default(300)] wait_for: f64, #[default(1)] request_interval: f64,
    ), |send| {
        let deadline = time::monotonic().saturating_add(seconds("wait_for", wait_for)?);
        let interval = seconds("request_interval", request_interval)?;
        loop {
            let result = send()?;
            let left = deadline.saturating_sub(time::monotonic());
            if left.is_zero() || !result.contains_key("error") {
                break result;
            }
            time::sleep(interval.min(left));
        }
    }
}

/// Send HTTP and HTTPS requests from a minion.
#[brine_sdk::module(requests = ["net:http://*:*", "net:https://*:*", "read:/"])]
mod http {
    pub use crate::{query, wait_for_successful_query};
}

fn seconds(name: &str, count: f64) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(count).ok();
    duration.with_context(|| format!("{name} must be 0 seconds or more"))
}

/// The most that is sent or received as one body.
const MAX_BODY_BYTES: u64 = 32 << 20;

fn read_body(source: impl std::io::Read) -> Result<Vec<u8>> {
    use std::io::Read;
    let mut body = Vec::new();
    let size = source.take(MAX_BODY_BYTES + 1).read_to_end(&mut body)? as u64;
    let limit = MAX_BODY_BYTES >> 20;
    ensure!(
        size <= MAX_BODY_BYTES,
        "the body is larger than {limit} MB; cp.get_url fetches any size"
    );
    Ok(body)
}
