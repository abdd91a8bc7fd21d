//! Run notifications, by SMTP and to a command.

use std::env;
use std::fmt::Display;
use std::time::Duration;

use lettre::message::header::{self, ContentType};
use lettre::message::{Mailboxes, Message};
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Tls, TlsParameters};
use lettre::{SmtpTransport, Transport};
use percent_encoding::percent_decode_str;
use serde::Serialize;
use url::Url;

use super::{Pass, State, Summary};
use crate::failure::{Failure, Result};
use crate::os::process::Process;
use crate::settings::Notify;
use crate::{os, text};

pub const PASSWORD: &str = "THIRDSHIFT_SMTP_PASSWORD";
const DEADLINE: Duration = Duration::from_secs(30);

/// What `notify.command` gets as JSON. The email is its subject and its text.
#[derive(Debug, Serialize)]
pub struct Notification {
    subject: String,
    text: String,
    host: String,
    #[serde(flatten)]
    summary: Summary,
}

impl Notification {
    /// The subject starts with the outcome and the issue, which is all that a lock screen shows.
    pub fn of(summary: &Summary, pass: Option<Pass>) -> Self {
        let outcome = match summary.result {
            State::Ready => "Ready for review",
            State::Merged => "Merged",
            State::Filed => "Filed for triage",
            State::Done => "Done",
            State::Skipped => "Ready issues are waiting",
            State::Held => "Merge held",
            State::Stopped => "Stopped",
            State::CutShort => "Cut short",
            _ => "Failed",
        };
        let repo = summary.repository.as_ref().map_or("", |repo| &repo.name);
        let name = match (summary.issue, pass) {
            (Some(issue), _) => format!("{repo}{issue}"),
            (None, pass) => format!("{repo} {}", pass.map_or("", Pass::as_str)),
        };
        let gist = summary
            .reason
            .as_ref()
            .or(summary.title.as_ref())
            .map(|gist| format!(", {}", gist.trim_start_matches("the merge is held: ")));
        let subject = text::line(&format!("{outcome}: {name}{}", gist.unwrap_or_default()), 120);

        let issue = summary.repository.as_ref().zip(summary.issue).map(|(repo, issue)| repo.issue_url(issue));
        let link = summary.url.clone().filter(|_| summary.result.is_success());
        let facts = [("title", summary.title.clone()), ("why", summary.reason.clone()), ("link", link)];
        let facts = facts.into_iter().filter_map(|(label, fact)| Some((label, fact?))).chain(summary.details());
        let facts =
            facts.chain(issue.map(|url| ("issue", url))).chain([("took", summary.effort()), ("host", os::host())]);
        let lines: String = facts.map(|(label, fact)| format!("{label}: {}\n", text::line(&fact, 2000))).collect();
        Self { subject, text: format!("{outcome}: {name}\n\n{lines}"), host: os::host(), summary: summary.clone() }
    }

    pub fn test() -> Self {
        let summary = Summary { version: super::VERSION, result: State::Done, ..Summary::default() };
        let text = format!("Run notifications from {} reach you.\n", os::host());
        Self { subject: "Test: thirdshift can reach you".into(), text, host: os::host(), summary }
    }

    /// Sends it every way that is switched on, and returns what went wrong.
    pub fn send(&self, notify: &Notify) -> Vec<Failure> {
        let (mailed, piped) = os::both(
            || notify.email.then(|| self.mail(notify)),
            || notify.command.as_deref().map(|command| self.pipe(command)),
        );
        [mailed, piped].into_iter().flatten().filter_map(Result::err).collect()
    }

    pub fn pipe(&self, command: &str) -> Result<()> {
        shell("notify.command", command).input(format!("{}\n", serde_json::json!(self))).text().map(drop)
    }

    pub fn mail(&self, notify: &Notify) -> Result<()> {
        let (to, server) = addressed(notify)?;
        let addresses = |text: &str| text.parse::<Mailboxes>().map_err(undeliverable);
        let mut from =
            addresses(notify.from.as_deref().unwrap_or(to))?.into_single().ok_or_else(|| undeliverable("no sender"))?;
        from.name.get_or_insert_with(|| "thirdshift".into());
        let message = Message::builder()
            .from(from)
            .mailbox(header::To::from(addresses(to)?))
            .message_id(None)
            .subject(&self.subject)
            .header(ContentType::TEXT_PLAIN)
            .body(self.text.clone());
        transport(server, notify)?.send(&message.map_err(undeliverable)?).map(drop).map_err(undeliverable)
    }
}

/// The recipients and the server, without which no email can go.
pub fn addressed(notify: &Notify) -> Result<(&str, &str)> {
    let missing = |key: &str| {
        Failure::failed(format!("no email can be sent, as {key} is not set")).hint("`thirdshift setup` asks for it")
    };
    let to = notify.to.as_deref().ok_or_else(|| missing("notify.to"))?;
    Ok((to, notify.smtp.as_deref().ok_or_else(|| missing("notify.smtp"))?))
}

/// Connects and logs in, and sends nothing.
pub fn try_server(notify: &Notify) -> Result<()> {
    let answers = transport(addressed(notify)?.1, notify)?.test_connection().map_err(undeliverable)?;
    if answers { Ok(()) } else { Err(undeliverable("the server does not answer")) }
}

/// A password never crosses a network in the clear.
fn transport(server: &str, notify: &Notify) -> Result<SmtpTransport> {
    let url = Url::parse(server).map_err(undeliverable)?;
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let user = percent_decode_str(url.username()).decode_utf8_lossy();
    let is_local = host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback());
    let tls = || TlsParameters::new(host.into()).map_err(undeliverable);
    let (tls, port) = match url.scheme() {
        "smtps" => (Tls::Wrapper(tls()?), 465),
        _ if is_local => (Tls::None, 25),
        _ if user.is_empty() => (Tls::Opportunistic(tls()?), 25),
        _ => (Tls::Required(tls()?), 587),
    };
    let mut transport =
        SmtpTransport::builder_dangerous(host).port(url.port().unwrap_or(port)).tls(tls).timeout(Some(DEADLINE));
    if !user.is_empty() {
        transport = transport.credentials(Credentials::new(user.into(), password(notify)?));
    }
    Ok(transport.build())
}

fn password(notify: &Notify) -> Result<String> {
    match (env::var(PASSWORD).ok().filter(|password| !password.is_empty()), &notify.password_command) {
        (Some(password), _) => Ok(password),
        (None, Some(command)) => {
            Ok(shell("notify.password_command", command).text()?.lines().next().unwrap_or_default().into())
        }
        (None, None) => Err(Failure::failed("notify.smtp names a user, but there is no password")
            .hint(format!("set {PASSWORD} or notify.password_command"))),
    }
}

fn shell(key: &str, command: &str) -> Process {
    Process::new("sh").args(["-c", command]).named(key).deadline(DEADLINE)
}

fn undeliverable(why: impl Display) -> Failure {
    Failure::failed(format!("the email could not be sent: {why}")).hint("check notify.smtp, its user and the password")
}
