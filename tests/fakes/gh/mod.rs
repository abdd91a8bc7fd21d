//! The `gh` command line, down to its exit codes and the way it prints a response.

mod checks;
mod graphql;
mod items;
mod mutations;
mod repository;
mod rest;

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::{Value, json};

use super::hub::{Hub, REPOSITORY, Refusal, TOKEN};
use super::network::{Call, Fault, Passage};
use super::stage::{Stage, Time, now};
use super::unknown;

/// The gh 2.x from which `gh api` guards against escape sequences.
const ESCAPE_GUARD: u32 = 97;

/// Why a request gets no ordinary answer.
enum Error {
    Refused(Refusal),
    /// The fake lacks what was asked for, or GitHub would call the request malformed.
    Unknown(String),
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

type Result<T> = std::result::Result<T, Error>;

pub fn main(stage: &Stage, args: &[&str]) -> ExitCode {
    let settings = || Hub::edit(stage, |hub| hub.settings.clone());
    match args {
        ["--version"] => println!("gh version 2.{}.0 (2026-12-01)", settings().gh_minor_version),
        ["auth", "token", "--hostname", "github.com"] if settings().logged_in => println!("{TOKEN}"),
        ["auth", "token", "--hostname", "github.com"] => return fail("no oauth token found for github.com"),
        ["pr", "create", "--head", head, "--title", title, "--body", body, "--base", base, draft @ ..] => {
            let opened =
                Hub::edit(stage, |hub| hub.open_pull(hub.new_item(title, body)?, head, base, draft == ["--draft"]));
            if let Err(refusal) = opened {
                return fail(&refusal.message);
            }
        }
        ["api", options @ ..] => {
            let done = Request::parse(options).and_then(|request| request.send(stage));
            return done.unwrap_or_else(|what| unknown(stage, &what));
        }
        _ => return unknown(stage, &format!("gh {args:?}")),
    }
    ExitCode::SUCCESS
}

fn fail(message: &str) -> ExitCode {
    eprintln!("{message}");
    ExitCode::FAILURE
}

#[derive(Default)]
struct Request {
    method: String,
    path: String,
    body: String,
    allows_escapes: bool,
}

impl Request {
    fn parse(args: &[&str]) -> std::result::Result<Self, String> {
        let mut request = Self::default();
        let (mut pinned, mut with_headers, mut rest) = (false, false, args);
        while let [first, tail @ ..] = rest {
            rest = tail;
            match (*first, tail.first().copied()) {
                ("-i" | "--include", _) => with_headers = true,
                ("--allow-escape-sequences", _) => request.allows_escapes = true,
                ("--hostname", Some("github.com")) => (pinned, rest) = (true, &tail[1..]),
                ("--method", Some(method)) => (request.method, rest) = (method.into(), &tail[1..]),
                ("--input", Some("-")) => {
                    (request.body, rest) = (io::read_to_string(io::stdin()).unwrap(), &tail[1..]);
                }
                (path, _) if !path.starts_with('-') && request.path.is_empty() => {
                    request.path = path.trim_start_matches('/').into();
                }
                _ => return Err(format!("gh api {args:?}")),
            }
        }
        if request.method.is_empty() {
            request.method = if request.body.is_empty() { "GET" } else { "POST" }.into();
        }
        (pinned && with_headers).then_some(request).ok_or(format!("gh api {args:?}"))
    }

    fn send(&self, stage: &Stage) -> std::result::Result<ExitCode, String> {
        let settings = Hub::edit(stage, |hub| hub.settings.clone());
        let guards_escapes = settings.gh_minor_version >= ESCAPE_GUARD;
        if self.allows_escapes && !guards_escapes {
            return Ok(fail("unknown flag: --allow-escape-sequences"));
        }
        if !settings.logged_in {
            eprintln!("To get started with GitHub CLI, please run:  gh auth login");
            return Ok(ExitCode::from(4));
        }

        let body: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let operation = (self.path == "graphql").then(|| graphql::Operation::parse(&body));
        let operation = operation.transpose()?;
        let path = within_repository(&self.path, &settings.name);
        let call = match &operation {
            Some(operation) => Call::new(operation.summary(), self.body.clone(), operation.points()),
            None => Call::new(format!("{} {path}", self.method), self.body.clone(), 1),
        };

        let passage = Passage::begin(stage, &call);
        let answer = passage.arrives().then(|| {
            Hub::edit(stage, |hub| match &operation {
                Some(operation) => operation.execute(hub).map(|json| Response::json(200, &json)),
                None => rest::answer(hub, &self.method, path, &body),
            })
        });
        passage.end(stage);

        let response = match (&passage.fault, answer) {
            (_, Some(Err(Error::Unknown(what)))) => return Err(format!("{what}, in {}", call.summary)),
            (Some(fault), _) => Response::to_fault(fault, passage.until, operation.is_some()),
            (None, Some(Err(Error::Refused(no)))) => Some(Response::error(no.status, &no.message)),
            (None, answer) => answer.and_then(Result::ok),
        };
        Ok(match response {
            None => fail("error connecting to api.github.com\ncheck your internet connection"),
            Some(it) if it.body.contains('\x1b') && guards_escapes && !self.allows_escapes => fail(
                "the response contains terminal escape sequences; \
                 pass --allow-escape-sequences to output it anyway",
            ),
            Some(response) => response.print(&settings.token_scopes),
        })
    }
}

/// The path below `repos/<owner>/<name>/`, or all of it if it leads elsewhere.
fn within_repository<'a>(path: &'a str, current_name: &str) -> &'a str {
    let below = |name: &str| {
        let prefix = format!("repos/{name}/");
        let (start, rest) = path.split_at_checked(prefix.len())?;
        start.eq_ignore_ascii_case(&prefix).then_some(rest)
    };
    below(REPOSITORY).or_else(|| below(current_name)).unwrap_or(path)
}

fn timestamp(at: Time) -> String {
    let time = chrono::DateTime::from_timestamp_millis(at).unwrap();
    time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

struct Response {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
    /// What gh says on stderr about it.
    complaint: Option<String>,
}

impl Response {
    fn text(status: u16, content_type: &str, body: String) -> Self {
        let headers = vec![
            ("Content-Type", content_type.into()),
            ("X-Ratelimit-Remaining", "4900".into()),
            ("X-Ratelimit-Reset", (now() / 1000 + 3600).to_string()),
        ];
        Self { status, headers, body, complaint: None }
    }

    fn json(status: u16, json: &Value) -> Self {
        let complaint = match status {
            400.. => json["message"].as_str().map(|text| format!("{text} (HTTP {status})")),
            _ => json["errors"][0]["message"].as_str().map(String::from),
        };
        Self { complaint, ..Self::text(status, "application/json; charset=utf-8", json.to_string()) }
    }

    fn error(status: u16, message: &str) -> Self {
        Self::json(status, &json!({ "message": message, "status": status.to_string() }))
    }

    fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.retain(|(other, _)| *other != name);
        self.headers.push((name, value.to_string()));
        self
    }

    /// `None` where the connection fails. GraphQL reports some errors with status 200.
    fn to_fault(fault: &Fault, until: Time, graphql: bool) -> Option<Self> {
        let error = |status, kind: &str, message: &str| match graphql {
            true => Self::json(200, &json!({ "errors": [{ "type": kind, "message": message }] })),
            false => Self::error(status, message),
        };
        let whole_seconds = |ms: Time| (ms + 999) / 1000;
        Some(match fault {
            Fault::LoseAnswer | Fault::Outage(_) => return None,
            Fault::Fail => Self {
                complaint: Some("HTTP 502".into()),
                ..Self::text(502, "text/html", "<html><h1>502 Bad Gateway</h1></html>".into())
            },
            Fault::Status(status, message) => Self::error(*status, message),
            Fault::Refuse(message) => error(422, "UNPROCESSABLE", message),
            Fault::QuotaSpent(_) => error(403, "RATE_LIMITED", "API rate limit exceeded for user ID 1.")
                .with("X-Ratelimit-Remaining", 0)
                .with("X-Ratelimit-Reset", whole_seconds(until)),
            Fault::SlowDown(_) => Self::error(403, "You have exceeded a secondary rate limit.")
                .with("Retry-After", whole_seconds(until - now()).max(1)),
        })
    }

    /// The status line ends in LF, and the headers in CRLF.
    fn print(self, scopes: &str) -> ExitCode {
        let reason = match self.status {
            200 => "OK",
            201 => "Created",
            401 => "Unauthorized",
            403 => "Forbidden",
            404 => "Not Found",
            502 => "Bad Gateway",
            _ => "Error",
        };
        let mut text = format!("HTTP/2.0 {} {reason}\n", self.status);
        let response = self.with("X-Oauth-Scopes", scopes);
        for (name, value) in &response.headers {
            text += &format!("{name}: {value}\r\n");
        }
        let printed = io::stdout().write_all(format!("{text}\r\n{}", response.body).as_bytes());
        match (printed, response.complaint) {
            (Ok(()), None) => ExitCode::SUCCESS,
            (Ok(()), Some(complaint)) => fail(&format!("gh: {complaint}")),
            (Err(error), _) => fail(&error.to_string()),
        }
    }
}
