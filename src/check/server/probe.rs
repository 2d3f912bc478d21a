//! One HTTP request, and whether its answer is the right one.

use std::io::{self, Read};

use super::{Halt, MAX_BYTES, Watch, excerpt};
use crate::sys::net::http::{Client, Endpoint, Request, Response};

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    /// Up to the limit.
    pub body: String,
}

impl Answer {
    /// Blocks until the body has ended, so that one that is cut short or endless is no answer.
    pub fn read(response: Response) -> io::Result<Self> {
        let (status, mut body, mut start) = (response.status().as_u16(), response.into_body(), Vec::new());
        let mut reader = body.as_reader();
        reader.by_ref().take(MAX_BYTES as u64).read_to_end(&mut start)?;
        io::copy(&mut reader, &mut io::sink())?;
        Ok(Self { status, body: String::from_utf8_lossy(&start).into_owned() })
    }

    /// Fails unless the status is one of `statuses` and the body contains `expect`.
    pub fn judge(&self, statuses: &[u16], expect: Option<&str>) -> Result<(), Halt> {
        if !statuses.contains(&self.status) {
            let wanted = statuses.iter().map(u16::to_string).collect::<Vec<_>>().join(" or ");
            let hint = if (300..400).contains(&self.status) { " (redirects are not followed)" } else { "" };
            return Err(Halt::Wrong(format!("answered {}, not {wanted}{hint}{}", self.status, self.quote())));
        }
        match expect.filter(|expect| !self.body.contains(expect)) {
            Some(expect) => Err(Halt::Wrong(format!("answered without `{expect}`{}", self.quote()))),
            None => Ok(()),
        }
    }

    /// The start of the body on one line, to end a message with.
    pub fn quote(&self) -> String {
        let words: Vec<_> = self.body.split_whitespace().take(100).collect();
        if words.is_empty() { String::new() } else { format!(": {}", excerpt(&words.join(" "))) }
    }
}

impl Watch<'_> {
    /// The inner error is that of the connection.
    pub fn fetch(self, endpoint: &Endpoint, request: Request) -> Result<io::Result<Answer>, Halt> {
        let client = Client::of(endpoint);
        let call = client.call(request);
        self.finish(move || Answer::read(call()?))
    }

    pub fn no_answer(self, error: &io::Error) -> Halt {
        self.broken(format!("gave no HTTP answer: {error}"))
    }

    pub fn until_listening(self, endpoint: &Endpoint) -> Result<(), Halt> {
        self.poll(|| Ok(endpoint.is_listening().then_some(())))
    }
}
