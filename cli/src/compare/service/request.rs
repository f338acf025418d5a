//! One HTTP request, to be sent again and again.

use std::io;
use std::time::Duration;

use ureq::http::{self, Method};
use ureq::{Agent, Error};

use crate::text;

pub struct Request(http::Request<Vec<u8>>);

/// Why a request did not succeed.
pub struct Problem {
    pub words: String,
    /// Whether the server said that the request itself is at fault.
    pub is_final: bool,
}

/// Keeps one connection open, straight to the server.
pub fn client(patience: Duration) -> Agent {
    let config = Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
    config.timeout_global(Some(patience)).build().into()
}

impl Request {
    /// A POST if there is a body, and else a GET. Each header is `Name: value`.
    pub fn new(url: &str, headers: &[String], body: Option<Vec<u8>>) -> Result<Request, String> {
        let uri = url.parse::<http::Uri>().ok().filter(|uri| uri.scheme_str() == Some("http"));
        let uri = uri.ok_or_else(|| {
            format!("{}: expected a URL such as http://127.0.0.1:8000/", text::quoted(url))
        })?;
        let mut request = http::Request::new(Vec::new());
        *request.uri_mut() = uri;
        for header in headers {
            let parts = header.split_once(':').and_then(|(name, value)| {
                Some((name.parse::<http::HeaderName>().ok()?, value.trim().parse().ok()?))
            });
            let (name, value) = parts.ok_or_else(|| {
                format!("--header {}: expected Name: value", text::quoted(header))
            })?;
            request.headers_mut().append(name, value);
        }
        if let Some(body) = body {
            if serde_json::from_slice::<serde_json::Value>(&body).is_ok() {
                let json = http::HeaderValue::from_static("application/json");
                request.headers_mut().entry(http::header::CONTENT_TYPE).or_insert(json);
            }
            (*request.method_mut(), *request.body_mut()) = (Method::POST, body);
        }
        Ok(Request(request))
    }

    pub fn url(&self) -> String {
        self.0.uri().to_string()
    }

    /// Reads the whole answer.
    pub fn send(&self, client: &Agent) -> Result<(), Problem> {
        let problem = |words: String, is_final| Problem {
            words: format!("{} {words}", self.url()),
            is_final,
        };
        let failed =
            |error: Error| problem(format!("failed: {}", text::error(&error.into_io())), false);
        let mut bare = http::Request::new(());
        (*bare.method_mut(), *bare.uri_mut()) = (self.0.method().clone(), self.0.uri().clone());
        *bare.headers_mut() = self.0.headers().clone();
        let sent = match *self.0.method() {
            Method::GET => client.run(bare),
            _ => client.run(bare.map(|()| self.0.body().as_slice())),
        };
        let mut answer = sent.map_err(failed)?;
        let status = answer.status();
        if !status.is_success() {
            return Err(problem(format!("answered {status}"), !status.is_server_error()));
        }
        let read = io::copy(&mut answer.body_mut().as_reader(), &mut io::sink());
        read.map(drop).map_err(|error| failed(error.into()))
    }
}
