//! thirdshift from the outside: the real binary and real git, with a fake GitHub and a scripted
//! agent. The topics share one test binary, because each further one would have to be linked.

#[path = "../fakes/mod.rs"]
mod fakes;
#[path = "../support/mod.rs"]
mod support;

mod architect;
mod base_fix;
mod blame;
mod branch_selection;
mod claim;
mod command_line;
mod config;
mod confined;
mod delivery;
mod doctor;
mod failed_run;
mod fakes_themselves;
mod feedback;
mod hand_back;
mod harnesses;
mod holds;
mod lease;
mod logs;
mod merge;
mod notifications;
mod outages;
mod past;
mod pickup;
mod preflight;
mod receipt;
mod recovery;
mod repairs;
mod report;
mod run;
mod schedule;
mod sealed;
mod secrets;
mod secure;
mod security_review;
mod session_endings;
mod session_limits;
mod session_processes;
mod spec;
mod status;
mod verdict;
mod wayward;
