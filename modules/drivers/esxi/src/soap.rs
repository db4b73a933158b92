//! Calls to vSphere's SOAP service.

use std::time::Duration;

use brine_sdk::device::{Credential, Escaping, Message, Request};
use brine_sdk::{Context, Error, ErrorKind, Result, bail};
use brine_xml::Element;

const PATH: &str = "/sdk";
/// Later servers answer in this version too.
const VERSION: &str = "urn:vim25/6.0";
const ENVELOPE_START: &str = concat!(
    r#"<?xml version="1.0" encoding="UTF-8"?>"#,
    r#"<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" "#,
    r#"xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><s:Body xmlns="urn:vim25">"#,
);
const ENVELOPE_END: &str = "</s:Body></s:Envelope>";

pub struct Service {
    pub timeout: Duration,
    cookie: Option<String>,
}

/// Names an object on the server.
#[derive(Clone)]
pub struct Reference {
    pub kind: String,
    id: String,
}

impl Service {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, cookie: None }
    }

    pub fn log_in(&mut self, sessions: &Reference) -> Result<()> {
        let login = Message::from(format!("{ENVELOPE_START}<Login>{}", sessions.element("_this")))
            .bytes("<userName>")
            .credential(Credential::Username, Escaping::Xml)
            .bytes("</userName><password>")
            .credential(Credential::Password, Escaping::Xml)
            .bytes(format!("</password></Login>{ENVELOPE_END}"));
        outcome(self.post(login)?).map(drop)
    }

    /// The method's response, whose results are named `returnval`.
    pub fn call(
        &mut self,
        this: &Reference,
        method: &'static str,
        arguments: Vec<Element>,
    ) -> Result<Element> {
        outcome(self.post(request(this, method, arguments))?)
    }

    /// For a method that may take effect although its response is lost.
    pub fn risk(
        &mut self,
        this: &Reference,
        method: &'static str,
        arguments: Vec<Element>,
    ) -> Result<Element> {
        match self.post(request(this, method, arguments)) {
            Ok(answer) => outcome(answer),
            Err(unsent) if unsent.kind() == ErrorKind::NotFound => Err(unsent),
            Err(error) => bail!("outcome unknown: {method} was sent, but {error}"),
        }
    }

    fn post(&mut self, body: Message) -> Result<Element> {
        let mut request = Request::new("POST", PATH)
            .header("Content-Type", "text/xml; charset=utf-8")
            .header("SOAPAction", VERSION)
            .timeout(self.timeout);
        if let Some(cookie) = &self.cookie {
            request = request.header("Cookie", cookie);
        }
        let response = request.body(body).send()?;
        if let Some(cookie) = response.header("set-cookie") {
            self.cookie = cookie.split(';').next().map(str::to_owned);
        }
        let envelope = brine_xml::parse(&String::from_utf8_lossy(&response.body)).ok();
        let answer = envelope.and_then(|envelope| {
            let body = envelope.into_children().into_iter().find(|part| part.name() == "Body")?;
            body.into_children().pop()
        });
        let status = response.status;
        answer.with_context(|| format!("the answer (HTTP {status}) is not from a vSphere service"))
    }
}

fn request(this: &Reference, method: &'static str, arguments: Vec<Element>) -> Message {
    let call = Element::new(method).with([this.element("_this")]).with(arguments);
    format!("{ENVELOPE_START}{call}{ENVELOPE_END}").into()
}

fn outcome(answer: Element) -> Result<Element> {
    if answer.name() != "Fault" {
        return Ok(answer);
    }
    let detail = answer.find("detail").and_then(|detail| detail.children().first());
    match detail.map_or("", Element::name) {
        "InvalidLoginFault" => bail!("the device rejected the user name or the password"),
        kind => Err(refusal(answer.text_at("faultstring"), kind)),
    }
}

pub fn refusal(message: &str, kind: &str) -> Error {
    Error::msg(format!("the device refused: {}", if message.is_empty() { kind } else { message }))
}

impl Reference {
    pub fn service_instance() -> Self {
        Self { kind: "ServiceInstance".into(), id: "ServiceInstance".into() }
    }

    pub fn at(parent: &Element, path: &str) -> Result<Self> {
        let kind = parent.find(path).and_then(|found| found.attribute("type"));
        let kind = kind.with_context(|| format!("the device's answer lacks `{path}`"))?;
        Ok(Self { kind: kind.to_owned(), id: parent.text_at(path).to_owned() })
    }

    pub fn element(&self, name: &'static str) -> Element {
        Element::leaf(name, &self.id).with_attribute("type", &self.kind)
    }
}
