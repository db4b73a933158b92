//! The functions, and the parameters that they share.

use brine_common::arguments::seconds;
use brine_sdk::{Map, Result, Value, ensure, function, set_retcode, time};

use crate::{answer, request};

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

#[cfg(test)]
mod tests {
    use brine_files::whole;
    use brine_sdk::calls::Call;
    use brine_sdk::testing::Host;

    use crate::http;

    const URL: &str = "http://example.test/";

    #[test]
    fn a_body_past_the_limit_is_neither_sent_nor_received() {
        let large = || vec![b'a'; whole::MAX_BYTES + 1];
        let host = Host::new(&http::MODULE).file("/large", large()).http("GET", URL, 200, large());
        let refusal = |call| host.call(call).unwrap_err().to_string();
        let query = || Call::new("query").arg(URL);
        assert_eq!(refusal(query().keyword("data_file", "/large")), "/large is larger than 32 MiB");
        assert!(host.requests().is_empty());
        assert_eq!(refusal(query()), "the body is larger than 32 MiB; cp.get_url fetches any size");
    }
}
