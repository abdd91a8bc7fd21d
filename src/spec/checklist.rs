//! The Tickets as people see them: the Spec PR's checklist and graph, and the plan of a dry run.

use super::graph::{Attempt, Attempts, Graph, Status, Ticket};
use crate::run::receipt::code;
use crate::text;

/// Mermaid refuses a graph with many more edges, and nobody could read it.
const MOST_EDGES: usize = 400;

/// `#22 blocked by #21`. `quote` dresses text from outside.
pub fn describe(ticket: &Ticket, status: &Status, quote: fn(&str) -> String) -> String {
    let standing = match status {
        Status::Done => ticket.title.as_ref().map_or("closed".into(), |title| quote(&text::line(title, 100))),
        Status::Running => "running".into(),
        Status::Failed(cause) => format!("failed: {}", quote(&text::line(cause, 150))),
        Status::Left(reason) => format!("left: {reason}"),
        Status::InCycle(cycle) => format!("left: it is in a cycle of blockers with {}", text::list(cycle)),
        Status::Blocked(blockers) => format!("blocked by {}", text::list(blockers)),
        Status::CanStart => "not started".into(),
    };
    format!("{} {standing}", ticket.name)
}

pub fn render(graph: &Graph, attempts: &Attempts) -> String {
    let line = |(ticket, status)| {
        format!("- [{}] {}\n", if status == Status::Done { 'x' } else { ' ' }, describe(ticket, &status, code))
    };
    let list: String = graph.statuses(attempts).map(line).collect();
    format!("## Tickets\n\n{list}\n{}", mermaid(graph, attempts).unwrap_or_default()).trim_end().into()
}

fn mermaid(graph: &Graph, attempts: &Attempts) -> Option<String> {
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    for (index, (ticket, status)) in graph.statuses(attempts).enumerate() {
        let mark = match status {
            Status::Done => "✓",
            Status::Running => "▶",
            Status::Failed(_) => "✗",
            _ => "·",
        };
        // Only letters and digits of a title get in, so that it cannot be Mermaid's syntax.
        let words = ticket.title.iter().flat_map(|title| title.split(|c: char| !c.is_alphanumeric()));
        let title = text::line(&words.collect::<Vec<_>>().join(" "), 32);
        nodes.push(format!("  t{index}[\"{mark} {} {title}\"]\n", ticket.name.replace('#', "#35;")));
        let blockers =
            ticket.blockers.iter().filter_map(|(by, _)| graph.tickets().iter().position(|other| other.name == *by));
        edges.extend(blockers.map(|by| format!("  t{by} --> t{index}\n")));
    }
    (edges.len() <= MOST_EDGES).then(|| format!("```mermaid\nflowchart LR\n{}{}```", nodes.concat(), edges.concat()))
}

/// The Tickets in the order they would start, then those that would not.
pub fn forecast(graph: &Graph) -> Vec<String> {
    let (mut attempts, mut lines) = (Attempts::new(), Vec::new());
    while let Some(ticket) = graph.to_start(&attempts, 1).pop() {
        let open: Vec<_> = ticket.blockers.iter().filter(|(_, open)| *open).map(|(name, _)| name).collect();
        let after = if open.is_empty() { String::new() } else { format!(" (after {})", text::list(open)) };
        lines.push(format!("ticket: {} {}{after}", ticket.name, ticket.title.as_deref().unwrap_or_default()));
        attempts.insert(ticket.name.clone(), Attempt::Landed);
    }
    let rest = graph.statuses(&attempts).filter(|(_, status)| *status != Status::Done);
    lines.extend(rest.map(|(ticket, status)| format!("not run: {}", describe(ticket, &status, str::to_owned))));
    lines
}
