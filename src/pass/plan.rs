//! The architect's `plan.json`: what it may say, and how it is filed without duplicates.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Pass;
use crate::failure::{Failure, Result};
use crate::github::State;
use crate::github::issues::{Draft, Filed, Issue, TITLE_LIMIT};
use crate::github::labels::{ARCHITECT_IDEA, ARCHITECT_PLAN, IN_PROGRESS, NEEDS_TRIAGE, READY};
use crate::names::{IssueRef, Number};
use crate::session::Handback;
use crate::spec::graph::{self, Attempts, Graph, Status};
use crate::text;

/// GitHub's limits.
const MOST_TICKETS: usize = 100;
const MOST_BLOCKERS: usize = 50;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Proposal {
    Plan { title: String, body: String, tickets: Vec<Ticket> },
    Idea { title: String, body: String },
    Covered { issue: Number },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    key: String,
    title: String,
    body: String,
    #[serde(default)]
    blocked_by: Vec<String>,
}

/// The file as an agent writes it, with the fields of other kinds left out or null.
#[derive(Deserialize)]
struct Written {
    kind: String,
    title: Option<String>,
    body: Option<String>,
    #[serde(default)]
    issue: Value,
    tickets: Option<Vec<Ticket>>,
}

fn invalid(problem: impl std::fmt::Display) -> Failure {
    Failure::failed(format!("plan.json {problem}"))
}

impl Proposal {
    /// `open` are the issues that the agent was told of.
    pub fn read(handback: &Handback, open: &[(Number, String)]) -> Result<Self> {
        let written: Written = handback.json("plan.json")?.ok_or_else(|| invalid("is missing"))?;
        let needed = |name: &str, text: Option<String>| {
            text.filter(|text| !text.trim().is_empty()).ok_or_else(|| invalid(format_args!("has no `{name}`")))
        };
        match written.kind.trim().to_lowercase().as_str() {
            "plan" => {
                let tickets = written.tickets.unwrap_or_default();
                check(&tickets)?;
                Ok(Self::Plan { title: needed("title", written.title)?, body: needed("body", written.body)?, tickets })
            }
            "idea" => Ok(Self::Idea { title: needed("title", written.title)?, body: needed("body", written.body)? }),
            "covered" => {
                let named = written.issue.as_str().map_or_else(|| written.issue.to_string(), String::from);
                let issue = named.parse::<IssueRef>().ok().map(|issue| issue.number);
                let issue = issue.filter(|issue| open.iter().any(|(number, _)| number == issue));
                issue
                    .map(|issue| Self::Covered { issue })
                    .ok_or_else(|| invalid("must give one of the listed open issues as `issue`"))
            }
            other => Err(invalid(format_args!("has the kind `{other}`, which is not plan, idea or covered"))),
        }
    }

    /// Files whatever is not yet filed under `key`, and returns the issue with whether it is to be built.
    ///
    /// A plan gets the label that lets anyone act on it last, so a half-filed one is never built.
    pub fn file(&self, pass: &Pass<'_>, key: &str, plan_only: bool) -> Result<(Number, bool)> {
        let hub = &pass.shift.hub;
        let (title, body, labels) = match self {
            Self::Plan { title, body, .. } => (title, body, &[ARCHITECT_PLAN][..]),
            Self::Idea { title, body } => (title, body, &[ARCHITECT_IDEA, NEEDS_TRIAGE][..]),
            Self::Covered { issue } => {
                return hub.relabel(*issue, &[ARCHITECT_IDEA, NEEDS_TRIAGE], &[]).map(|()| (*issue, false));
            }
        };
        let earlier =
            hub.labelled(&labels[..1], &["OPEN", "CLOSED"])?.into_iter().find(|issue| issue.key() == Some(key));
        let filed = match &earlier {
            Some(earlier) if !is_half_filed(earlier) => return Ok((earlier.number, false)),
            Some(earlier) => earlier.as_filed(),
            None => hub.file(&pass.board.facts, &Draft { key, title, body, labels, parent: None })?,
        };
        let Self::Plan { tickets, .. } = self else { return Ok((filed.number, false)) };
        let existing = if earlier.is_some() { hub.tickets(filed.number)? } else { Vec::new() };
        file_tickets(pass, key, &filed, tickets, &existing)?;
        hub.relabel(filed.number, &[if plan_only { NEEDS_TRIAGE } else { READY }], &[])?;
        Ok((filed.number, !plan_only))
    }
}

/// An open plan that has never had a label to say what is to become of it.
pub fn is_half_filed(issue: &Issue) -> bool {
    let decided =
        issue.events.iter().flat_map(|event| &event.label).any(|label| label.is(READY) || label.is(NEEDS_TRIAGE));
    issue.state == State::Open && issue.key().is_some() && !decided && !issue.labels.has(IN_PROGRESS)
}

fn file_tickets(pass: &Pass<'_>, key: &str, spec: &Filed, tickets: &[Ticket], existing: &[Issue]) -> Result<()> {
    let hub = &pass.shift.hub;
    let find = |ticket: &Ticket| existing.iter().find(|issue| issue.title == text::line(&ticket.title, TITLE_LIMIT));
    let mut filed = Vec::new();
    for (index, ticket) in tickets.iter().enumerate() {
        let key = format!("{key} ticket {index}");
        let draft = Draft { key: &key, title: &ticket.title, body: &ticket.body, labels: &[], parent: Some(spec) };
        filed.push(find(ticket).map_or_else(|| hub.file(&pass.board.facts, &draft), |issue| Ok(issue.as_filed()))?);
    }
    for (ticket, issue) in tickets.iter().zip(&filed) {
        let blockers = tickets.iter().zip(&filed).filter(|(other, _)| ticket.blocked_by.contains(&other.key));
        let linked =
            |by: &Filed| find(ticket).is_some_and(|issue| issue.blocked_by.iter().any(|link| link.number == by.number));
        blockers.filter(|(_, by)| !linked(by)).try_for_each(|(_, by)| hub.block(spec.number, issue, by))?;
    }
    Ok(())
}

fn check(tickets: &[Ticket]) -> Result<()> {
    if tickets.len() > MOST_TICKETS {
        return Err(invalid(format_args!("has more than {MOST_TICKETS} tickets")));
    }
    let (mut keys, mut titles) = (BTreeSet::new(), BTreeSet::new());
    for Ticket { key, title, blocked_by, .. } in tickets {
        let unknown = blocked_by.iter().find(|by| !tickets.iter().any(|other| other.key == **by));
        let problem = match unknown {
            Some(by) => format!("is blocked by `{by}`, which is no ticket's key"),
            None if !keys.insert(key) => "shares its key with another".into(),
            None if title.trim().is_empty() || !titles.insert(text::line(title, TITLE_LIMIT)) => {
                "needs a title of its own".into()
            }
            None if blocked_by.len() > MOST_BLOCKERS => format!("has more than {MOST_BLOCKERS} blockers"),
            None => continue,
        };
        return Err(invalid(format_args!("has a ticket `{key}` that {problem}")));
    }
    let node = |ticket: &Ticket| graph::Ticket {
        name: ticket.key.clone(),
        blockers: ticket.blocked_by.iter().map(|by| (by.clone(), true)).collect(),
        ..graph::Ticket::default()
    };
    let (graph, none) = (Graph::new(tickets.iter().map(node).collect()), Attempts::new());
    let cycle = graph
        .statuses(&none)
        .find_map(|(_, status)| if let Status::InCycle(cycle) = status { Some(cycle) } else { None });
    cycle.map_or(Ok(()), |cycle| Err(invalid(format_args!("has a cycle of blockers: {}", text::list(cycle)))))
}
