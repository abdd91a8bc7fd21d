//! One request through `gh api`, and what is done about each way that it can go wrong.

use std::time::Duration;

use chrono::Utc;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::GitHub;
use crate::failure::{Failure, Result};
use crate::os::process::{Output, Process, Seen, Then};
use crate::patience::Try;
use crate::text;

const NOT_LOGGED_IN: i32 = 4;

/// GitHub understood the request and said no.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The HTTP status; for GraphQL, its nearest equivalent.
    pub status: u16,
    pub message: String,
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::failed(format!("GitHub refused: {}", refusal.message))
    }
}

pub type Answer<T = Value> = Result<T, Refusal>;

pub(super) struct Request {
    method: &'static str,
    path: String,
    body: Option<Value>,
}

impl Request {
    fn command(&self) -> Process {
        let gh =
            Process::new("gh").args(["api", "--hostname", "github.com", "-i", "--method", self.method, &self.path]);
        match &self.body {
            Some(body) => gh.args(["--input", "-"]).input(body.to_string()),
            None => gh,
        }
    }
}

impl GitHub {
    /// A REST request for a path under the repository.
    pub(super) fn rest(&self, method: &'static str, path: &str, body: Option<Value>) -> Request {
        Request { method, path: format!("repos/{}/{path}", self.repo), body }
    }

    /// A query, given `$owner` and `$name` if it asks for them.
    pub(super) fn query(&self, query: &str, mut variables: Value) -> Request {
        if query.contains("$owner:") {
            variables["owner"] = json!(self.repo.owner);
            variables["name"] = json!(self.repo.name);
        }
        Request { method: "POST", path: "graphql".into(), body: Some(json!({"query": query, "variables": variables})) }
    }

    /// The operation of this name in `mutations.graphql`.
    pub(super) fn mutation(&self, name: &str, input: Value) -> Request {
        let start = format!("mutation {name}(");
        let operation = query!("mutations").split("\n\n").find(|operation| operation.starts_with(&start));
        let operation = operation.expect("every mutation that the code names is in the file");
        let fragment = if operation.contains("...Pull") { query!("pull") } else { "" };
        self.query(&format!("{operation}\n{fragment}"), json!({ "input": input }))
    }

    /// A request that is safe to repeat.
    pub(super) fn ask(&self, request: &Request) -> Result<Answer> {
        self.patience.persist(|_| self.send(request, request.command().interruptible()))
    }

    /// The part at `pointer` of a query's answer, with every page of the connection at `paged` joined.
    pub(super) fn read<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
        pointer: &str,
        paged: Option<&str>,
    ) -> Result<T> {
        let mut data = self.ask(&self.query(query, variables.clone()))??;
        if let Some(paged) = paged {
            self.turn_pages(&mut data, query, variables, &format!("{pointer}{paged}"), "after")?;
        }
        part(&data, pointer)
    }

    /// Adds the remaining pages of the connection at `pointer`, whose cursor is the variable `cursor`.
    pub(super) fn turn_pages(
        &self,
        data: &mut Value,
        query: &str,
        mut variables: Value,
        pointer: &str,
        cursor: &str,
    ) -> Result<()> {
        while let Some(joined) = data.pointer_mut(pointer).filter(|found| found["pageInfo"]["hasNextPage"] == true) {
            variables[cursor] = joined["pageInfo"]["endCursor"].take();
            let mut page: Value = part(&self.ask(&self.query(query, variables.clone()))??, pointer)?;
            joined["pageInfo"] = page["pageInfo"].take();
            if let (Some(nodes), Some(more)) = (joined["nodes"].as_array_mut(), page["nodes"].as_array_mut()) {
                nodes.append(more);
            }
        }
        Ok(())
    }

    /// Every page of a REST list under the repository.
    pub(super) fn list(&self, path: &str, query: &str) -> Result<Answer<Vec<Value>>> {
        let (mut rows, mut next) = (Vec::new(), Some(query.to_owned()));
        while let Some(query) = next.take() {
            let request = self.rest("GET", &format!("{path}?{query}"), None);
            let page = self.patience.persist(|_| {
                self.patience.respect_rate_limit()?;
                let output = request.command().deadline(self.patience.answer_time()).interruptible().output()?;
                next = Reply::parse(&output.stdout).and_then(|reply| reply.next_page());
                judge(&output)
            })?;
            match page {
                Ok(page) => rows.extend(part::<Vec<Value>>(&page, "")?),
                Err(refusal) => return Ok(Err(refusal)),
            }
        }
        Ok(Ok(rows))
    }

    /// A write that must not happen twice. Before it is repeated, `look` says whether it is still needed.
    pub(super) fn write_once<T>(
        &self,
        request: &Request,
        take: impl Fn(Value) -> Result<T>,
        look: impl Fn() -> Result<Option<T>>,
    ) -> Result<Answer<T>> {
        self.secrets().check(&request.body.as_ref().unwrap_or_default().to_string(), "a text for GitHub")?;
        self.patience.persist(|again| {
            if again && let Some(done) = look()? {
                return Ok(Try::Done(Ok(done)));
            }
            Ok(match self.send(request, request.command())? {
                Try::Done(Ok(answer)) => Try::Done(Ok(take(answer)?)),
                Try::Done(Err(refusal)) => Try::Done(Err(refusal)),
                Try::Down(reason) => Try::Down(reason),
                Try::Limited(wait) => Try::Limited(wait),
            })
        })
    }

    /// A write whose repetition does no harm.
    pub(super) fn write(&self, request: &Request) -> Result<Answer> {
        self.write_once(request, Ok, || Ok(None))
    }

    /// Streams a large plain answer into a fresh `S`.
    pub(super) fn download<S: Default>(&self, path: &str, feed: fn(&mut S, &[u8])) -> Result<Answer<S>> {
        const HEAD_KEPT: usize = 16 * 1024;
        // Newer gh withholds text with colour codes without this flag, and older gh does not know it.
        let mut flag = Some("--allow-escape-sequences");
        self.patience.persist(|_| {
            loop {
                self.patience.respect_rate_limit()?;
                let (mut sink, mut start) = (S::default(), Vec::new());
                let gh = self.rest("GET", path, None).command().args(flag).deadline(Duration::from_secs(600));
                let mut output = gh.silence(self.patience.answer_time()).interruptible().watch(|seen| {
                    let Seen::Stdout(bytes) = seen else { return Ok(Then::GoOn) };
                    let in_body = Reply::body_start(&start).is_some();
                    if start.len() < HEAD_KEPT {
                        start.extend(bytes);
                    }
                    feed(
                        &mut sink,
                        if in_body { bytes } else { Reply::body_start(&start).map_or(&[], |at| &start[at..]) },
                    );
                    Ok(Then::GoOn)
                })?;
                if output.ok() {
                    return Ok(Try::Done(Ok(sink)));
                }
                if output.stderr.contains("unknown flag") && flag.take().is_some() {
                    continue;
                }
                output.stdout = start;
                return Ok(match judge(&output)? {
                    Try::Done(Err(refusal)) => Try::Done(Err(refusal)),
                    Try::Limited(wait) => Try::Limited(wait),
                    _ => Try::Down(output.failure().cause),
                });
            }
        })
    }

    /// The scopes of gh's token. Only classic and OAuth tokens have any.
    pub fn scopes(&self) -> Result<Option<Vec<String>>> {
        let output = self.query("query Scopes { viewer { login } }", json!({})).command().output()?.success()?;
        let listed = |reply: Reply<'_>| Some(reply.header("x-oauth-scopes")?.split(", ").map(String::from).collect());
        Ok(Reply::parse(&output.stdout).and_then(listed))
    }

    fn send(&self, request: &Request, gh: Process) -> Result<Try<Answer>> {
        self.patience.respect_rate_limit()?;
        Ok(match judge(&gh.deadline(self.patience.answer_time()).output()?)? {
            Try::Done(Ok(mut body)) if request.path == "graphql" => {
                if let Some(login) = body["data"]["viewer"]["login"].as_str() {
                    self.viewer.get_or_init(|| login.into());
                }
                Try::Done(Ok(body["data"].take()))
            }
            other => other,
        })
    }
}

/// The value at a JSON pointer.
pub(super) fn part<T: DeserializeOwned>(data: &Value, pointer: &str) -> Result<T> {
    T::deserialize(data.pointer(pointer).unwrap_or_default())
        .map_err(|error| Failure::failed(format!("GitHub's answer is not as expected at {pointer}: {error}")))
}

/// What `gh api -i` prints: a status line, headers, an empty line and the body.
struct Reply<'a> {
    status: u16,
    head: &'a str,
    body: &'a [u8],
}

impl<'a> Reply<'a> {
    fn body_start(printed: &[u8]) -> Option<usize> {
        memchr::memmem::find(printed, b"\n\r\n").map(|at| at + 3)
    }

    fn parse(printed: &'a [u8]) -> Option<Self> {
        let (head, body) = printed.split_at(Self::body_start(printed)?);
        let head = str::from_utf8(head).ok()?;
        Some(Self { status: head.split_whitespace().nth(1)?.parse().ok()?, head, body })
    }

    fn header(&self, wanted: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(':'));
        Some(headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted))?.1.trim())
    }

    fn number(&self, header: &str) -> Option<i64> {
        self.header(header)?.parse().ok()
    }

    /// The query of the page that follows.
    fn next_page(&self) -> Option<String> {
        regex::regex!(r#"(?im)^link:.*<[^>?]*\?([^>]*)>; *rel="next""#).captures(self.head).map(|link| link[1].into())
    }

    /// How long the headers say to wait.
    fn wait(&self) -> Option<Duration> {
        let reset = self.number("x-ratelimit-reset").filter(|_| self.number("x-ratelimit-remaining") == Some(0));
        let seconds = self.number("retry-after").or(reset.map(|reset| reset - Utc::now().timestamp() + 1))?;
        Some(Duration::from_secs(seconds.clamp(1, 3700).unsigned_abs()))
    }
}

fn judge(output: &Output) -> Result<Try<Answer>> {
    let reply = Reply::parse(&output.stdout);
    if output.code == NOT_LOGGED_IN || reply.as_ref().is_some_and(|reply| reply.status == 401) {
        return Err(Failure::circumstance("gh is not logged in to github.com").hint("run `gh auth login`"));
    }
    let Some(reply) = reply.filter(|reply| reply.status < 500 && reply.status != 408) else {
        return Ok(Try::Down(output.failure().cause));
    };
    let body = match serde_json::from_slice::<Value>(reply.body) {
        Ok(body) => body,
        Err(_) if output.ok() && reply.body.trim_ascii().is_empty() || reply.status >= 400 => Value::Null,
        Err(_) => return Ok(Try::Down("GitHub's answer was cut short".into())),
    };
    let error = &body["errors"][0];
    if reply.status < 400 && error.is_null() {
        return Ok(Try::Done(Ok(body)));
    }
    let said: Vec<_> = [&body["message"], &error["message"]].into_iter().filter_map(Value::as_str).collect();
    let message = text::line(&if said.is_empty() { format!("HTTP {}", reply.status) } else { said.join(": ") }, 600);
    let kind = error["type"].as_str().unwrap_or_default();
    // A secondary limit can come with no sign but its words.
    let worded = ["api rate limit", "secondary rate limit", "submitted too quickly"]
        .iter()
        .any(|sign| message.to_lowercase().contains(sign));
    if reply.status == 429 || kind.starts_with("RATE_LIMIT") || worded || reply.status == 403 && reply.wait().is_some()
    {
        return Ok(Try::Limited(reply.wait().unwrap_or(Duration::from_secs(60))));
    }
    let status = match kind {
        _ if reply.status >= 400 => reply.status,
        "NOT_FOUND" => 404,
        "FORBIDDEN" | "INSUFFICIENT_SCOPES" => 403,
        "INTERNAL" | "SERVICE_UNAVAILABLE" => return Ok(Try::Down(message)),
        "" if message.starts_with("Something went wrong") => return Ok(Try::Down(message)),
        _ => 422,
    };
    Ok(Try::Done(Err(Refusal { status, message })))
}
