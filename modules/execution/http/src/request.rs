//! From Salt's parameters to a request.

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_common::arguments::seconds;
use brine_files::whole;
use brine_sdk::http::Request;
use brine_sdk::{Context, Map, Result, Value, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Query<'a> {
    pub url: &'a str,
    pub method: &'a str,
    pub params: Option<&'a Map>,
    pub data: Option<&'a str>,
    pub data_file: Option<&'a str>,
    pub header_dict: Option<&'a Map>,
    pub header_list: Option<&'a [String]>,
    pub username: Option<&'a str>,
    pub password: Option<&'a str>,
    pub ca_bundle: Option<&'a str>,
    pub agent: Option<&'a str>,
    pub timeout: f64,
}

impl Query<'_> {
    pub fn build(&self) -> Result<Request> {
        let method = self.method.to_ascii_uppercase();
        let mut request = Request::new(&method, self.full_url());
        for (name, value) in self.headers(&method)? {
            request = request.header(name, value);
        }
        if let Some(path) = self.data_file {
            ensure!(self.data.is_none(), "give data or data_file, not both");
            request = request.body(whole::file(path)?);
        } else if let Some(data) = self.data {
            request = request.body(data);
        }
        if let Some(path) = self.ca_bundle {
            request = request.trust(String::from_utf8_lossy(&whole::file(path)?));
        }
        Ok(request.timeout(seconds("timeout", self.timeout)?))
    }

    fn full_url(&self) -> String {
        let encode = |value: &Value| utf8_percent_encode(&value.to_string(), RESERVED).to_string();
        let mut url = self.url.split('#').next().unwrap_or_default().to_owned();
        for (name, values) in self.params.into_iter().flatten() {
            for value in values.as_list().unwrap_or(std::slice::from_ref(values)) {
                let separator = if url.contains('?') { '&' } else { '?' };
                url += &format!("{separator}{}={}", encode(name), encode(value));
            }
        }
        url
    }

    fn headers(&self, method: &str) -> Result<Vec<(String, String)>> {
        let given = self.header_dict.into_iter().flatten();
        let mut headers: Vec<_> =
            given.map(|(name, value)| (name.to_string(), value.to_string())).collect();
        for line in self.header_list.into_iter().flatten() {
            let (name, value) = line.split_once(':').context("write a header as 'Name: value'")?;
            headers.push((name.trim().to_owned(), value.trim().to_owned()));
        }
        let mut add_unless_given = |name: &str, value: String| {
            if !headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name)) {
                headers.push((name.to_owned(), value));
            }
        };
        if self.username.is_some() || self.password.is_some() {
            let pair = [self.username, self.password].map(Option::unwrap_or_default).join(":");
            add_unless_given("Authorization", format!("Basic {}", BASE64_STANDARD.encode(pair)));
        }
        if let Some(agent) = self.agent {
            add_unless_given("User-Agent", agent.to_owned());
        }
        if method == "POST" {
            add_unless_given("Content-Type", "application/x-www-form-urlencoded".to_owned());
        }
        Ok(headers)
    }
}
