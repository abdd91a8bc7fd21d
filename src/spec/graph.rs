//! The Ticket graph, and which Tickets to start: pure functions of the graph and the Runs so far.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use crate::names::Number;

#[derive(Clone, Debug, Default)]
pub struct Ticket {
    /// `#21`, or `owner/repo#21` for one elsewhere.
    pub name: String,
    pub number: Number,
    /// `None` if its text is not to be repeated.
    pub title: Option<String>,
    pub closed: bool,
    pub confined: bool,
    /// Why no agent takes it, whatever its blockers.
    pub left: Option<String>,
    /// By name, and whether each is open. They need not be Tickets.
    pub blockers: Vec<(String, bool)>,
}

/// This command's Run for a Ticket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attempt {
    Running,
    Landed,
    Failed(String),
}

/// By Ticket name.
pub type Attempts = BTreeMap<String, Attempt>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Done,
    Running,
    Failed(String),
    Left(String),
    /// The names along the cycle, starting with its own.
    InCycle(Vec<String>),
    Blocked(Vec<String>),
    CanStart,
}

#[derive(Clone, Debug)]
pub struct Graph {
    tickets: Vec<Ticket>,
    /// For each Ticket, the open Tickets that it blocks.
    dependants: Vec<Vec<usize>>,
    cycles: Vec<Option<Vec<String>>>,
}

impl Graph {
    pub fn new(tickets: Vec<Ticket>) -> Self {
        let waits_for = |waiting: &Ticket, ticket: &Ticket| {
            !waiting.closed && waiting.blockers.iter().any(|(name, _)| *name == ticket.name)
        };
        let dependants_of = |ticket| (0..tickets.len()).filter(|&i| waits_for(&tickets[i], ticket)).collect();
        let dependants = tickets.iter().map(dependants_of).collect();
        let mut graph = Self { tickets, dependants, cycles: Vec::new() };
        graph.cycles = (0..graph.tickets.len()).map(|start| graph.find_cycle(start)).collect();
        graph
    }

    pub fn tickets(&self) -> &[Ticket] {
        &self.tickets
    }

    /// The shortest way round from a Ticket to itself, each name blocked by the next.
    fn find_cycle(&self, start: usize) -> Option<Vec<String>> {
        let (mut blocker, mut queue) = (vec![None; self.tickets.len()], VecDeque::from([start]));
        while let Some(at) = queue.pop_front() {
            for &next in &self.dependants[at] {
                if blocker[next].is_none() {
                    blocker[next] = Some(at);
                    queue.push_back(next);
                }
            }
        }
        blocker[start]?;
        let round = std::iter::successors(Some(start), |&at| blocker[at].filter(|&next| next != start));
        Some(round.map(|at| self.tickets[at].name.clone()).collect())
    }

    /// Each Ticket with its status. What this command saw land counts even if GitHub still shows it open.
    pub fn statuses<'a>(&'a self, attempts: &'a Attempts) -> impl Iterator<Item = (&'a Ticket, Status)> {
        self.tickets.iter().zip(&self.cycles).map(|(ticket, cycle)| {
            let is_open = |(name, open): &&(String, bool)| {
                attempts.get(name).map_or(*open, |run| *run != Attempt::Landed && (*open || *run == Attempt::Running))
            };
            let open: Vec<_> = ticket.blockers.iter().filter(is_open).map(|(name, _)| name.clone()).collect();
            let status = match (attempts.get(&ticket.name), &ticket.left, cycle) {
                (Some(Attempt::Running), ..) => Status::Running,
                (Some(Attempt::Landed), ..) => Status::Done,
                _ if ticket.closed => Status::Done,
                (Some(Attempt::Failed(cause)), ..) => Status::Failed(cause.clone()),
                (_, Some(reason), _) => Status::Left(reason.clone()),
                (_, _, Some(cycle)) => Status::InCycle(cycle.clone()),
                _ if open.is_empty() => Status::CanStart,
                _ => Status::Blocked(open),
            };
            (ticket, status)
        })
    }

    /// The Tickets to start now so that at most `parallel` run, the longest remaining chain first.
    pub fn to_start(&self, attempts: &Attempts, parallel: usize) -> Vec<&Ticket> {
        let running = attempts.values().filter(|attempt| **attempt == Attempt::Running).count();
        let startable = self.statuses(attempts).enumerate().filter(|(_, (_, status))| *status == Status::CanStart);
        let mut startable: Vec<_> = startable.map(|(index, _)| index).collect();
        let mut known = vec![None; self.tickets.len()];
        startable.sort_by_cached_key(|&index| (Reverse(self.chain(index, &mut known)), self.tickets[index].number));
        startable.into_iter().take(parallel.saturating_sub(running)).map(|index| &self.tickets[index]).collect()
    }

    /// How many Tickets must run one after another, starting with this one.
    fn chain(&self, index: usize, known: &mut [Option<usize>]) -> usize {
        if self.cycles[index].is_some() || self.tickets[index].left.is_some() {
            return 0;
        }
        let length = known[index].unwrap_or_else(|| {
            1 + self.dependants[index].iter().map(|&next| self.chain(next, known)).max().unwrap_or(0)
        });
        *known[index].insert(length)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn graph(blockers: &[Vec<usize>]) -> Graph {
        let ticket = |(index, by): (usize, &Vec<usize>)| Ticket {
            name: index.to_string(),
            number: Number(index.try_into().unwrap()),
            blockers: by.iter().map(|by| ((by % blockers.len()).to_string(), true)).collect(),
            ..Ticket::default()
        };
        Graph::new(blockers.iter().enumerate().map(ticket).collect())
    }

    #[test]
    fn the_longest_chain_goes_first() {
        let graph = graph(&[vec![], vec![], vec![], vec![2], vec![3], vec![1]]);
        let started: Vec<_> = graph.to_start(&Attempts::new(), 2).iter().map(|ticket| ticket.number.0).collect();
        assert_eq!(started, [2, 1]);
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn tickets_start_after_their_blockers_and_no_slot_idles(
            blockers in vec(vec(0..24usize, 0..3), 1..24),
            parallel in 1..5usize,
            endings in vec((0..24usize, proptest::bool::weighted(0.9)), 24),
        ) {
            let (graph, mut attempts) = (graph(&blockers), Attempts::new());
            let is_free = |ticket: &Ticket, attempts: &Attempts| {
                !attempts.contains_key(&ticket.name) && ticket.blockers.iter().all(|(by, _)| attempts.get(by) == Some(&Attempt::Landed))
            };
            for (which, lands) in endings {
                for ticket in graph.to_start(&attempts, parallel) {
                    prop_assert!(is_free(ticket, &attempts));
                    attempts.insert(ticket.name.clone(), Attempt::Running);
                }
                let idle = graph.tickets().iter().any(|ticket| is_free(ticket, &attempts));
                let mut running: Vec<_> = attempts.values_mut().filter(|attempt| **attempt == Attempt::Running).collect();
                prop_assert!(running.len() == parallel || running.len() < parallel && !idle);
                if let Some(ending) = which.checked_rem(running.len()) {
                    *running[ending] = if lands { Attempt::Landed } else { Attempt::Failed(String::new()) };
                }
            }
        }

        #[test]
        fn whatever_can_never_start_is_in_a_named_cycle_or_behind_one(blockers in vec(vec(0..24usize, 0..3), 1..24)) {
            let (graph, mut attempts) = (graph(&blockers), Attempts::new());
            while let Some(ticket) = graph.to_start(&attempts, 1).pop() {
                attempts.insert(ticket.name.clone(), Attempt::Landed);
            }
            let mut cycles = 0;
            for (ticket, status) in graph.statuses(&attempts) {
                if let Status::InCycle(cycle) = status {
                    cycles += 1;
                    prop_assert_eq!(&cycle[0], &ticket.name);
                    for (name, next) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
                        let member = graph.tickets().iter().find(|ticket| ticket.name == *name).unwrap();
                        prop_assert!(member.blockers.iter().any(|(by, _)| by == next));
                    }
                }
            }
            prop_assert_eq!(cycles == 0, attempts.len() == blockers.len());
        }
    }
}
