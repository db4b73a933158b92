//! A login to one host: reading its objects, and running tasks on them.

use std::time::Duration;

use brine_sdk::driver::Driver;
use brine_sdk::{Context, Map, Result, Value, bail, time};
use brine_xml::Element;

use crate::facts;
use crate::soap::{Reference, Service, refusal};

const FIRST_POLL: Duration = Duration::from_millis(50);
const SLOWEST_POLL: Duration = Duration::from_secs(2);

pub struct Session {
    pub api: Api,
    pub host: Reference,
    /// What the server says of itself.
    pub about: Element,
    sessions: Reference,
}

pub struct Api {
    pub service: Service,
    collector: Reference,
}

/// An object, with the properties that were asked for.
pub struct Object(Element);

impl Driver for Session {
    fn open(settings: Map) -> Result<Self> {
        let seconds = settings.get("timeout").and_then(Value::as_i64).context("no timeout")?;
        let mut service = Service::new(Duration::from_secs(seconds.unsigned_abs()));
        let answer =
            service.call(&Reference::service_instance(), "RetrieveServiceContent", vec![])?;
        let content = answer.find("returnval").context("the device describes no service")?;
        let about = content.find("about").cloned().unwrap_or_default();
        let sessions = Reference::at(content, "sessionManager")?;
        let mut api = Api { service, collector: Reference::at(content, "propertyCollector")? };
        api.service.log_in(&sessions)?;
        let host = api.find_host(content, settings.get("esxi_host").map(Value::to_string));
        let host = host.inspect_err(|_| api.log_out(&sessions))?;
        Ok(Self { api, host, about, sessions })
    }

    /// An expired login reads no property.
    fn alive(&mut self) -> bool {
        self.api.read(&self.host, &["name"]).is_ok_and(|host| !host.text("name").is_empty())
    }

    fn grains(&mut self) -> Result<Map> {
        facts::of_host(self)
    }

    fn close(mut self) {
        self.api.log_out(&self.sessions);
    }
}

impl Api {
    pub fn read(&mut self, object: &Reference, properties: &[&str]) -> Result<Object> {
        let found = self.retrieve(&object.kind, properties, vec![object.element("obj")])?.pop();
        found.with_context(|| format!("the {} no longer exists", object.kind))
    }

    /// The objects of one `kind` that `owner` lists in its property `list`.
    pub fn read_listed(
        &mut self,
        owner: &Reference,
        (list, kind): (&str, &str),
        properties: &[&str],
    ) -> Result<Vec<Object>> {
        let step = Element::new("selectSet")
            .with_attribute("xsi:type", "TraversalSpec")
            .with([Element::leaf("type", &owner.kind), Element::leaf("path", list)]);
        let start = vec![owner.element("obj"), Element::leaf("skip", true), step];
        self.retrieve(kind, properties, start)
    }

    /// Starts a task, and waits for its end.
    pub fn run(
        &mut self,
        object: &Reference,
        method: &'static str,
        arguments: Vec<Element>,
        patience: Duration,
    ) -> Result<()> {
        let task = Reference::at(&self.service.risk(object, method, arguments)?, "returnval")?;
        let (started, mut pause) = (time::monotonic(), FIRST_POLL);
        while time::monotonic() - started < patience.saturating_add(self.service.timeout) {
            let task = self.read(&task, &["info"]);
            let task = task.with_context(|| format!("outcome unknown: {method} has started"))?;
            match task.text("info/state") {
                "success" => return Ok(()),
                "error" => {
                    let fault = task.find("info/error/fault").and_then(Element::schema_type);
                    return Err(refusal(
                        task.text("info/error/localizedMessage"),
                        fault.unwrap_or("a task failed"),
                    ));
                }
                _ => time::sleep(pause),
            }
            pause = SLOWEST_POLL.min(pause * 2);
        }
        bail!("outcome unknown: {method} is still running on the device")
    }

    fn retrieve(
        &mut self,
        kind: &str,
        properties: &[&str],
        start: Vec<Element>,
    ) -> Result<Vec<Object>> {
        let paths = properties.iter().map(|path| Element::leaf("pathSet", path));
        let wanted = Element::new("propSet").with([Element::leaf("type", kind)]).with(paths);
        let request = Element::new("specSet").with([wanted, Element::new("objectSet").with(start)]);
        let answer = self.service.call(&self.collector, "RetrieveProperties", vec![request])?;
        Ok(answer.into_children().into_iter().map(Object).collect())
    }

    /// A vCenter has many, and the pillar names one.
    fn find_host(&mut self, content: &Element, wanted: Option<String>) -> Result<Reference> {
        let everywhere = vec![
            Reference::at(content, "rootFolder")?.element("container"),
            Element::leaf("type", "HostSystem"),
            Element::leaf("recursive", true),
        ];
        let views = Reference::at(content, "viewManager")?;
        let view = self.service.call(&views, "CreateContainerView", everywhere)?;
        let view = Reference::at(&view, "returnval")?;
        let mut hosts = self.read_listed(&view, ("view", "HostSystem"), &["name"])?;
        hosts.retain(|host| wanted.as_ref().is_none_or(|name| name == host.text("name")));
        match (&hosts[..], wanted) {
            ([host], _) => host.reference(),
            (_, Some(name)) => bail!("`esxi_host` is {name:?}, but the server has no such host"),
            (_, None) => bail!("the server has {} hosts: name one in `esxi_host`", hosts.len()),
        }
    }

    /// Failing that, the login expires.
    fn log_out(&mut self, sessions: &Reference) {
        let _ = self.service.call(sessions, "Logout", vec![]);
    }
}

impl Object {
    pub fn reference(&self) -> Result<Reference> {
        Reference::at(&self.0, "obj")
    }

    /// `path` is a property, then elements inside it: `summary.config/product/name`.
    pub fn all(&self, path: &str) -> Vec<&Element> {
        let (name, inside) = path.split_at(path.find('/').unwrap_or(path.len()));
        let property = self.0.all("propSet").into_iter().find(|set| set.text_at("name") == name);
        property.map_or_else(Vec::new, |property| property.all(&format!("val{inside}")))
    }

    pub fn find(&self, path: &str) -> Option<&Element> {
        self.all(path).first().copied()
    }

    pub fn text(&self, path: &str) -> &str {
        self.find(path).map_or("", Element::text)
    }

    pub fn number(&self, path: &str) -> Option<i64> {
        self.text(path).parse().ok()
    }

    /// vSphere percent-encodes three characters in names.
    pub fn name(&self) -> String {
        self.text("name").replace("%2f", "/").replace("%5c", "\\").replace("%25", "%")
    }
}
