//! HTTP that reaches only the addresses it was given: no proxy, no redirect and no look-up.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{NextTimeout, TcpConnector};
use ureq::{Agent, Body, http};
use url::Url;

const CONNECT: Duration = Duration::from_secs(5);

pub type Response = http::Response<Body>;

/// Where a server is.
#[derive(Debug, Clone)]
pub struct Endpoint {
    /// Paths are added to its own.
    pub url: Url,
    pub addresses: Vec<SocketAddr>,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
}

impl Endpoint {
    /// A free port on loopback.
    pub fn free() -> io::Result<Self> {
        let port = super::free_port()?;
        let url = Url::parse(&format!("http://127.0.0.1:{port}")).map_err(io::Error::other)?;
        Ok(Self { url, addresses: super::loopback(port) })
    }

    pub fn port(&self) -> u16 {
        self.url.port_or_known_default().unwrap_or_default()
    }

    /// The URL with no slash at its end, ready for a path.
    pub fn base(&self) -> &str {
        self.url[..url::Position::AfterPath].trim_end_matches('/')
    }

    /// `target` is a path and perhaps a query, and is never read as a host.
    pub fn request(&self, method: &str, target: &str) -> Request {
        let target = target.split('#').next().unwrap_or_default();
        let (path, query) =
            target.split_once('?').map_or((target, None), |(path, query)| (path, Some(query)));
        let mut url = self.url.clone();
        url.set_path(&format!("{}{path}", self.url.path().trim_end_matches('/')));
        url.set_query(query);
        Request { method: method.to_owned(), url, headers: Vec::new(), body: None }
    }

    /// For a loopback endpoint, where the answer comes at once.
    pub fn is_listening(&self) -> bool {
        let patience = Duration::from_millis(100);
        self.addresses.iter().any(|address| TcpStream::connect_timeout(address, patience).is_ok())
    }
}

/// Dropping it ends its requests, on whichever thread they are blocked.
pub struct Client(Agent);

impl Client {
    pub fn of(endpoint: &Endpoint) -> Self {
        let config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .allow_non_standard_methods(true)
            .max_idle_connections(0)
            .timeout_connect(Some(CONNECT))
            .user_agent(concat!("gate/", env!("CARGO_PKG_VERSION")))
            .build();
        Self(Agent::with_parts(config, TcpConnector::default(), Pinned(endpoint.addresses.clone())))
    }

    /// The call that sends `request` and blocks until the head of the response is there.
    pub fn call(&self, request: Request) -> impl FnOnce() -> io::Result<Response> + Send + use<> {
        let agent = self.0.clone();
        move || {
            let head = http::Request::builder().method(request.method.as_str()).uri(request.url.as_str());
            let head = request.headers.iter().fold(head, |head, (name, value)| head.header(name, value));
            // Without a body of known length, these would be sent in chunks, which simple servers cannot read.
            let takes_body = matches!(request.method.as_str(), "POST" | "PUT" | "PATCH");
            let response = match request.body.or_else(|| takes_body.then(String::new)) {
                Some(body) => agent.run(head.body(body).map_err(io::Error::other)?),
                None => agent.run(head.body(()).map_err(io::Error::other)?),
            };
            response.map_err(ureq::Error::into_io)
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.0.clone().shutdown();
    }
}

#[derive(Debug)]
struct Pinned(Vec<SocketAddr>);

impl Resolver for Pinned {
    fn resolve(&self, _: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        /// As many as ureq has room for.
        const MOST: usize = 16;
        let mut addresses = self.empty();
        self.0.iter().take(MOST).for_each(|&address| addresses.push(address));
        Ok(addresses)
    }
}
