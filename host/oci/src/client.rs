//! One repository's manifests and blobs, each checked against its digest.

use brine_registry::Digest;
use ureq::http::Method;
use url::Url;

use crate::artifact::MANIFEST_TYPE;
use crate::error::{Error, inert};
use crate::login::{Login, Purpose};
use crate::transport::{Authorization, Request, Response, Transport};
use crate::{Options, Reference};

const MAX_MANIFEST_BYTES: u64 = 4 << 20;
const MAX_REFUSAL_BYTES: u64 = 64 << 10;
const BLOB_TYPE: &str = "application/octet-stream";
/// Without the other types, a registry would answer that a container image is not there.
const ANY_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json, \
                            application/vnd.oci.image.index.v1+json, \
                            application/vnd.docker.distribution.manifest.v2+json, \
                            application/vnd.docker.distribution.manifest.list.v2+json";

pub struct Client<'a> {
    transport: Transport,
    reference: &'a Reference,
    base: Url,
    login: Login,
    authorization: Option<Authorization>,
}

impl<'a> Client<'a> {
    pub fn new(
        transport: Transport,
        reference: &'a Reference,
        options: &Options,
        purpose: Purpose,
    ) -> Result<Self, Error> {
        Ok(Self {
            transport,
            reference,
            base: reference.url(options.plain_http)?,
            login: Login::new(reference, options, purpose),
            authorization: None,
        })
    }

    pub fn manifest(&mut self) -> Result<Vec<u8>, Error> {
        let (what, limit) = ("the manifest", MAX_MANIFEST_BYTES);
        let mut request = self.manifest_request(Method::GET);
        request.accept = ANY_MANIFEST;
        let response = match self.send(&request)? {
            response if response.status() == 404 => {
                return Err(Error::NotFound(self.reference.to_string()));
            }
            response => accepted("the download", response)?,
        };
        let expected = self.reference.pin().or(stated_digest(&response));
        let manifest = (response.read(limit)?).ok_or(Error::TooLarge { what, limit })?;
        check(what, expected, Digest::of(&manifest))?;
        Ok(manifest)
    }

    pub fn blob(&mut self, digest: Digest, size: u64) -> Result<Vec<u8>, Error> {
        let request = self.request(Method::GET, &format!("blobs/{digest}"));
        let content = accepted("the download", self.send(&request)?)?.read(size)?;
        let content = content.filter(|content| content.len() as u64 == size);
        let content = content.ok_or(Error::WrongSize(size))?;
        check("the module", Some(digest), Digest::of(&content))?;
        Ok(content)
    }

    pub fn put_blob(&mut self, content: &[u8]) -> Result<(), Error> {
        let digest = Digest::of(content);
        let probe = self.request(Method::HEAD, &format!("blobs/{digest}"));
        if self.send(&probe)?.status() == 200 {
            return Ok(());
        }
        let mut start = self.request(Method::POST, "blobs/uploads/");
        start.body = Some((BLOB_TYPE, &[]));
        let mut place = accepted("the upload", self.send(&start)?)?.location()?;
        (place.query_pairs_mut()).append_pair("digest", &digest.to_string());
        self.put(Request::new(Method::PUT, place), BLOB_TYPE, content)?;
        Ok(())
    }

    pub fn put_manifest(&mut self, manifest: &[u8]) -> Result<Digest, Error> {
        self.put(self.manifest_request(Method::PUT), MANIFEST_TYPE, manifest)
    }

    fn put(&mut self, request: Request, media_type: &str, content: &[u8]) -> Result<Digest, Error> {
        let body = Some((media_type, content));
        let response = accepted("the upload", self.send(&Request { body, ..request })?)?;
        let sent = Digest::of(content);
        let stored = stated_digest(&response).unwrap_or(sent);
        check("what the registry stored", Some(sent), stored).map(|()| sent)
    }

    fn manifest_request(&self, method: Method) -> Request<'static> {
        self.request(method, &format!("manifests/{}", self.reference.selector()))
    }

    fn request(&self, method: Method, path: &str) -> Request<'static> {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path()));
        Request::new(method, url)
    }

    /// Logs in if asked to, which can happen again when a token expires.
    fn send(&mut self, request: &Request) -> Result<Response, Error> {
        let registry = self.base.origin();
        let asks =
            |response: &Response| response.status() == 401 && response.url.origin() == registry;
        let mut response = self.transport.send(request, self.authorization.as_ref())?;
        if asks(&response) {
            self.authorization = Some(self.login.answer(&response, &self.transport)?);
            response = self.transport.send(request, self.authorization.as_ref())?;
        }
        match asks(&response) {
            true => Err(self.login.failure(&self.base)),
            false => Ok(response),
        }
    }
}

fn stated_digest(response: &Response) -> Option<Digest> {
    response.headers("docker-content-digest").next()?.parse().ok()
}

fn check(what: &'static str, expected: Option<Digest>, found: Digest) -> Result<(), Error> {
    match expected {
        Some(expected) if expected != found => Err(Error::WrongDigest { what, expected, found }),
        _ => Ok(()),
    }
}

fn accepted(request: &'static str, response: Response) -> Result<Response, Error> {
    match response.status() {
        200..=299 => Ok(response),
        _ => Err(refused(request, response)),
    }
}

pub fn refused(request: &'static str, response: Response) -> Error {
    let status = response.status();
    let body = response.read(MAX_REFUSAL_BYTES).ok().flatten();
    let body: serde_json::Value =
        serde_json::from_slice(&body.unwrap_or_default()).unwrap_or_default();
    let message = body["errors"][0]["message"].as_str();
    Error::Refused {
        request,
        status,
        reason: message.map_or(String::new(), |message| format!(": {}", inert(message))),
    }
}
