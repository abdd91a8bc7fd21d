//! The Spec run: a Run whose work is done by its Tickets' Runs, and then reviewed as a whole.

mod checklist;
pub mod graph;
mod scheduler;

use crate::failure::{Failure, Result};
use crate::github::issues::Issue;
use crate::github::{GitHub, State};
use crate::names::{Number, Repo};
use crate::os;
use crate::outcome::{Ending, Outcome};
use crate::run::{self, Order, Run, Shift, trust};
use crate::session::{Subject, Task};
use graph::{Graph, Ticket};

/// A Spec run if the issue has sub-issues, and otherwise a Run.
pub fn work_on(shift: &Shift, order: Order<'_>, dry_run: bool) -> Result<Outcome> {
    let mut plan = run::preflight(shift, order)?;
    let issue = plan.issue.number;
    let graph = (plan.issue.sub_issues.total > 0).then(|| read_graph(&shift.hub, issue)).transpose()?;
    // What a stranger's Ticket says, and the code made of it, reach the other Tickets and the review.
    if graph.iter().flat_map(Graph::tickets).any(|ticket| ticket.confined && ticket.title.is_some())
        && os::sandbox::available().is_ok()
    {
        plan.confine();
    }
    if dry_run {
        let steps = plan.describe()?.into_iter().chain(graph.iter().flat_map(checklist::forecast));
        return Ok(Outcome { issue: Some(issue), ..Ending::Planned(steps.collect()).into() });
    }
    Ok(match graph {
        Some(graph) => run::carry_out(plan, |run| build(run, graph)),
        None => run::carry_out(plan, Run::implement),
    })
}

fn build(run: &mut Run<'_>, graph: Graph) -> Result<()> {
    let (graph, confined) = (scheduler::land_all(run, graph)?, run.order.confined);
    let hub = &run.shift.hub;
    let (landed, tickets) = os::both(|| run.take_landings(), || subjects(hub, &graph, confined));
    landed?;
    if !run.has_changes()? {
        return Err(Failure::failed(format!("every Ticket is closed, but {} has no changes", run.branch))
            .hint("close the Spec if it is done, or reopen the Tickets that are not"));
    }
    let tickets = tickets?;
    run.build("spec-review", |feedback| Task::SpecReview { tickets, feedback })
}

fn subjects(hub: &GitHub, graph: &Graph, confined: bool) -> Result<Vec<Subject>> {
    let readable: Vec<_> =
        graph.tickets().iter().filter(|it| it.title.is_some() && (confined || !it.confined)).collect();
    os::each(&readable, |ticket| trust::subject(hub, &hub.dossier(ticket.number)?.issue)).into_iter().collect()
}

fn read_graph(hub: &GitHub, spec: Number) -> Result<Graph> {
    let issues = hub.tickets(spec)?;
    hub.look_up(issues.iter().flat_map(|issue| &issue.author))?;
    Ok(Graph::new(issues.iter().map(|issue| ticket(hub, issue)).collect::<Result<_>>()?))
}

fn ticket(hub: &GitHub, issue: &Issue) -> Result<Ticket> {
    let name =
        |repo: &Repo, number: Number| if *repo == hub.repo { number.to_string() } else { format!("{repo}{number}") };
    let here = issue.repository == hub.repo;
    let trusted = here && trust::is_trusted(hub, issue)?;
    let confined = !hub.trusts(issue.author.as_ref())?;
    let blockers = issue.blocked_by.iter().map(|by| (name(&by.repository, by.number), by.state == State::Open));
    let blockers: Vec<_> = blockers.collect();
    let left = match issue.labels.for_people() {
        _ if !here => Some("it is in another repository".into()),
        Some(label) => Some(format!("it is labelled {label}")),
        None if issue.sub_issues.total > 0 => Some("it has sub-issues of its own".into()),
        None if !trusted => Some("its text is untrusted: someone without write access wrote it".into()),
        None if confined && os::sandbox::available().is_err() => {
            Some("its author is untrusted, and there is no sandbox".into())
        }
        None if issue.open_blockers > blockers.len() => Some("it has blockers that this account cannot see".into()),
        None => None,
    };
    Ok(Ticket {
        name: name(&issue.repository, issue.number),
        number: issue.number,
        title: trusted.then(|| issue.title.clone()),
        closed: issue.state != State::Open,
        confined,
        left,
        blockers,
    })
}
