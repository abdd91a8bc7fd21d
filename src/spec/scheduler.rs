//! Runs a Spec's Tickets on threads as the graph allows, and keeps the Spec PR true meanwhile.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use super::graph::{Attempt, Attempts, Graph, Status, Ticket};
use super::{checklist, read_graph};
use crate::failure::{Failure, Kind, Result};
use crate::github::issues::Issue;
use crate::journal::Phase;
use crate::outcome::Outcome;
use crate::run::{self, Order, Role, Run, Shift, Siblings, trust};
use crate::session::Description;
use crate::text;

/// How often a scheduler that is holding Tickets back looks whether it still must.
const TICK: Duration = Duration::from_millis(500);

struct Scheduler<'r, 'a> {
    spec: &'r mut Run<'a>,
    graph: Graph,
    attempts: Attempts,
    /// Why no more Tickets start.
    stop: Option<Failure>,
    /// An earlier command landed something.
    had_landings: bool,
    drafts_refused: bool,
}

/// Returns the graph once every Ticket has landed.
pub fn land_all(spec: &mut Run<'_>, graph: Graph) -> Result<Graph> {
    let (shift, confined, branch) = (spec.shift, spec.order.confined, spec.branch.clone());
    let siblings = Siblings {
        spec: spec.issue.number,
        subject: spec.subject.clone(),
        root: spec.base.clone(),
        landing: Mutex::new(()),
    };
    if !graph.to_start(&Attempts::new(), 1).is_empty() {
        spec.publish_as_base()?;
    }
    spec.journal.step(Phase::Waiting, format!("running {}", text::count(graph.tickets().len(), "Ticket")));
    let (had_landings, spent_before) = (spec.has_changes()?, shift.agent.spent());
    let mut scheduler =
        Scheduler { spec, graph, attempts: Attempts::new(), stop: None, had_landings, drafts_refused: false };
    let (report, reports) = mpsc::channel();
    thread::scope(|scope| {
        loop {
            for ticket in scheduler.start() {
                let order = Order::new(&shift.settings, ticket.number, Some(branch.clone()), Role::Ticket(&siblings));
                let (order, report) = (Order { confined: confined || ticket.confined, ..order }, report.clone());
                scope.spawn(move || drop(report.send((run_ticket(shift, order), ticket))));
            }
            scheduler.show();
            if !scheduler.attempts.values().any(|attempt| *attempt == Attempt::Running) {
                break;
            }
            scheduler.take(reports.recv_timeout(TICK).into_iter().chain(reports.try_iter()).collect());
        }
    });
    scheduler.spec.receipt.spend += shift.agent.spent().since(spent_before);
    scheduler.conclude()
}

fn run_ticket(shift: &Shift, order: Order<'_>) -> Outcome {
    let still_trusted = |issue: &Issue| match trust::is_trusted(&shift.hub, issue)? {
        true => Ok(()),
        false => Err(Failure::refused("someone without write access has changed it")),
    };
    let order = Order { recheck: order.confined.then_some(&still_trusted), ..order };
    // The scheduler waits for every Ticket's outcome, so there must be one.
    catch_unwind(AssertUnwindSafe(|| run::run(shift, order)))
        .unwrap_or_else(|_| Failure::failed("thirdshift has a bug").into())
}

impl Scheduler<'_, '_> {
    /// Why nothing new should start just now.
    fn obstacle(&self) -> Option<Failure> {
        let agent = &self.spec.shift.agent;
        self.spec.halt().err().or(self.stop.clone()).or_else(|| agent.trouble()).or_else(|| agent.affordable().err())
    }

    fn start(&mut self) -> Vec<Ticket> {
        let slots = if self.obstacle().is_some() { 0 } else { self.spec.shift.settings.spec.parallel };
        let starting: Vec<_> = self.graph.to_start(&self.attempts, slots).into_iter().cloned().collect();
        self.attempts.extend(starting.iter().map(|ticket| (ticket.name.clone(), Attempt::Running)));
        starting
    }

    /// Takes in Tickets that have ended, and reads the graph again.
    fn take(&mut self, ended: Vec<(Outcome, Ticket)>) {
        if ended.is_empty() {
            return;
        }
        for (outcome, ticket) in ended {
            let journal = self.spec.journal.about(ticket.number).numbered();
            let attempt = match outcome.failure() {
                None => {
                    journal.say(format!("landed on {}", self.spec.branch));
                    Attempt::Landed
                }
                Some(failure) => {
                    let hint = failure.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
                    let kept = outcome.kept.as_ref().map(|path| format!("; its work is kept in {}", path.display()));
                    journal.warn(format!("did not land: {failure}{hint}{}", kept.unwrap_or_default()));
                    if failure.kind == Kind::Circumstance {
                        self.stop.get_or_insert(failure.clone());
                    }
                    Attempt::Failed(failure.cause.clone())
                }
            };
            self.attempts.insert(ticket.name, attempt);
        }
        match read_graph(&self.spec.shift.hub, self.spec.issue.number) {
            Ok(graph) => self.graph = graph,
            Err(failure) => self.stop = self.stop.take().or(Some(failure)),
        }
    }

    /// Puts a changed checklist on the Spec PR, opening that as a draft at the first landing.
    fn show(&mut self) {
        let list = Some(checklist::render(&self.graph, &self.attempts));
        if std::mem::replace(&mut self.spec.checklist, list.clone()) != list
            && let Err(failure) = self.publish_checklist()
        {
            self.stop.get_or_insert(failure);
        }
    }

    fn publish_checklist(&mut self) -> Result<()> {
        let unfinished = self.graph.statuses(&self.attempts).any(|(_, status)| status != Status::Done);
        let spec = &mut *self.spec;
        if spec.pull.is_some() {
            spec.current_pull()?.map_or(Ok(()), |pull| spec.observe(pull))?;
            if let Some(ready) = spec.pull.as_mut().filter(|pull| unfinished && !pull.is_draft) {
                spec.shift.hub.set_draft(ready, true)?;
            }
            return spec.rewrite_pull(None);
        }
        let landed = self.had_landings || self.attempts.values().any(|attempt| *attempt == Attempt::Landed);
        if self.drafts_refused || !landed {
            return Ok(());
        }
        match spec.open_pull(&Description { title: spec.issue.title.clone(), body: String::new() }, true) {
            Err(failure) if failure.kind == Kind::Failed && spec.pull.is_none() => {
                spec.journal.warn(format!("the Spec PR will open only once all Tickets have landed: {failure}"));
                self.drafts_refused = true;
                Ok(())
            }
            opened => opened,
        }
    }

    fn conclude(self) -> Result<Graph> {
        self.spec.halt()?;
        let undone: Vec<_> =
            self.graph.statuses(&self.attempts).filter(|(_, status)| *status != Status::Done).collect();
        let held_back = undone.iter().any(|(_, status)| *status == Status::CanStart);
        if let Some(failure) = self.stop.clone().or_else(|| self.obstacle().filter(|_| held_back)) {
            return Err(failure);
        }
        if !undone.is_empty() {
            let reasons: Vec<_> = undone
                .iter()
                .take(10)
                .map(|(ticket, status)| checklist::describe(ticket, status, str::to_owned))
                .collect();
            let total = text::count(self.graph.tickets().len(), "Ticket");
            return Err(Failure::failed(format!("{} of {total} did not land: {}", undone.len(), reasons.join("; ")))
                .hint("`thirdshift logs <ticket>` shows a Ticket's sessions; running the Spec again does only what is left"));
        }
        if self.graph.tickets().len() < self.spec.issue.sub_issues.total {
            let total = self.spec.shift.hub.dossier(self.spec.issue.number)?.issue.sub_issues.total;
            if self.graph.tickets().len() < total {
                return Err(Failure::failed("the Spec has sub-issues that gh's account cannot see")
                    .hint("give it access, or unlink them"));
            }
        }
        Ok(self.graph)
    }
}
