//! Requests and replies (RFC 6241).

use std::time::Duration;

use brine_sdk::device::{self, Channel};
use brine_sdk::{Context, Error, ErrorKind, Result, bail, ensure, log, time};
use brine_xml::Element;
use brine_xml::framing::{Decoder, Framing};

use crate::operations::subtree;

const NAMESPACE: &str = "urn:ietf:params:xml:ns:netconf:base:1.0";
const BASE_1_0: &str = "urn:ietf:params:netconf:base:1.0";
const BASE_1_1: &str = "urn:ietf:params:netconf:base:1.1";

/// netconfd leaves a request that it read together with the hello until more arrives. So if the
/// first one has no reply by then, an empty request with this id follows it.
const NUDGE_AFTER: Duration = Duration::from_secs(1);
const NUDGE_ID: &str = "0";

pub struct Peer {
    channel: Channel,
    decoder: Decoder,
    framing: Framing,
    timeout: Duration,
    last_id: u64,
    pub capabilities: Vec<String>,
    /// After a request without its reply, nothing that arrives can be trusted.
    pub is_broken: bool,
}

impl Peer {
    pub fn greet(timeout: Duration) -> Result<Self> {
        let mut peer = Self {
            channel: device::subsystem("netconf")?,
            decoder: Decoder::default(),
            framing: Framing::Marker,
            timeout,
            last_id: 0,
            capabilities: Vec::new(),
            is_broken: false,
        };
        // Neither side may wait for the other's hello (section 8.1).
        let ours = [BASE_1_0, BASE_1_1].map(|base| Element::leaf("capability", base));
        peer.send(Element::new("hello").with([Element::new("capabilities").with(ours)]))?;
        let hello = peer.receive(time::monotonic() + timeout);
        let hello =
            hello.and_then(|it| it.ok_or_else(|| peer.late())).context("no NETCONF hello")?;
        let theirs = hello.all("capabilities/capability").into_iter();
        peer.capabilities = theirs.map(|capability| capability.text().trim().to_owned()).collect();
        match peer.offers(BASE_1_1) {
            true => peer.framing = Framing::Chunks,
            false => {
                ensure!(peer.offers(":base:1.0"), "the device offers neither NETCONF 1.0 nor 1.1")
            }
        }
        Ok(peer)
    }

    pub fn offers(&self, part: &str) -> bool {
        self.capabilities.iter().any(|capability| capability.contains(part))
    }

    /// The reply, unless it holds an error.
    pub fn ask(&mut self, operation: Element) -> Result<Element> {
        ensure!(!self.is_broken, "the link to the device was lost");
        let name = operation.name().to_owned();
        let reply = self.exchange(operation).inspect_err(|_| self.is_broken = true)?;
        let (warnings, errors): (Vec<_>, Vec<_>) = (complaints(&reply).into_iter())
            .partition(|complaint| complaint.text_at("error-severity") == "warning");
        for warning in warnings {
            log::warning(format!("<{name}>: {}", describe(warning)));
        }
        let errors: Vec<_> = errors.into_iter().map(describe).collect();
        ensure!(errors.is_empty(), "the device rejected <{name}>: {}", errors.join("; "));
        Ok(reply)
    }

    /// For an operation that may take effect although its reply is lost.
    pub fn risk(&mut self, operation: Element) -> Result<Element> {
        let (name, was_broken) = (operation.name().to_owned(), self.is_broken);
        self.ask(operation).map_err(|error| match self.is_broken && !was_broken {
            true => Error::msg(format!(
                "outcome unknown: <{name}> was sent, but {error}. Check the device before you retry"
            )),
            false => error,
        })
    }

    /// What is under `<data>`.
    pub fn read(&mut self, operation: Element) -> Result<Vec<Element>> {
        let data = self.ask(operation)?.into_children().into_iter().find(|e| e.name() == "data");
        Ok(data.context("the device's reply holds no <data>")?.into_children())
    }

    fn exchange(&mut self, operation: Element) -> Result<Element> {
        self.last_id += 1;
        let (id, started) = (self.last_id.to_string(), time::monotonic());
        self.request(&id, operation)?;
        let mut may_nudge = self.last_id == 1;
        loop {
            let patience = if may_nudge { NUDGE_AFTER } else { self.timeout };
            let Some(message) = self.receive(started + patience)? else {
                if !std::mem::take(&mut may_nudge) {
                    return Err(self.late());
                }
                self.request(NUDGE_ID, Element::new("get").with([subtree(Vec::new())]))?;
                continue;
            };
            match (message.name(), message.attribute("message-id")) {
                ("notification", _) | ("rpc-reply", Some(NUDGE_ID)) => {}
                ("rpc-reply", Some(answered)) if answered == id => return Ok(message),
                // The device could not read the request.
                ("rpc-reply", None) if message.find("rpc-error").is_some() => return Ok(message),
                _ => bail!("the device answered another request"),
            }
        }
    }

    fn request(&mut self, id: &str, operation: Element) -> Result<()> {
        self.send(Element::new("rpc").with_attribute("message-id", id).with([operation]))
    }

    fn send(&mut self, message: Element) -> Result<()> {
        let message = message.with_attribute("xmlns", NAMESPACE);
        let text = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>{message}");
        self.channel.send(self.framing.frame(&text))
    }

    /// `None` once the deadline has passed.
    fn receive(&mut self, deadline: Duration) -> Result<Option<Element>> {
        loop {
            if let Some(message) = self.decoder.next(self.framing)? {
                let message = brine_xml::parse(&String::from_utf8_lossy(&message));
                return message.map(Some).context("the device's answer cannot be read");
            }
            let Some(left) = deadline.checked_sub(time::monotonic()) else { return Ok(None) };
            match self.channel.receive(left) {
                Ok(bytes) if bytes.is_empty() => bail!("the link to the device was lost"),
                Ok(bytes) => self.decoder.feed(&bytes)?,
                Err(error) if error.kind() == ErrorKind::TimedOut => return Ok(None),
                Err(error) => return Err(error),
            }
        }
    }

    fn late(&self) -> Error {
        Error::msg(format!("the device did not answer within {} s", self.timeout.as_secs()))
    }
}

/// Some devices nest them in a wrapper of their own, as `<commit-results>`.
fn complaints(parent: &Element) -> Vec<&Element> {
    let children = parent.children().iter().filter(|child| child.name() != "data");
    let found = children.flat_map(|child| match child.name() {
        "rpc-error" => vec![child],
        _ => complaints(child),
    });
    found.collect()
}

fn describe(complaint: &Element) -> String {
    let mut text = ["error-message", "error-tag"]
        .into_iter()
        .map(|part| complaint.text_at(part))
        .find(|text| !text.is_empty())
        .unwrap_or("no reason given")
        .to_owned();
    for (label, path) in [
        ("element", "error-info/bad-element"),
        ("value", "error-info/bad-value"),
        ("at", "error-path"),
        ("held by session", "error-info/session-id"),
    ] {
        match complaint.text_at(path) {
            "" => {}
            detail => text += &format!(", {label} {detail}"),
        }
    }
    text
}
