//! thirdshift from the outside: the real binary and real git, with a fake GitHub and a scripted
//! agent. The topics share one test binary, because each further one would have to be linked.

#[path = "../fakes/mod.rs"]
mod fakes;
#[path = "../support/mod.rs"]
mod support;

mod base_fix;
mod blame;
mod branch_selection;
mod claim;
mod delivery;
mod failed_run;
mod fakes_themselves;
mod holds;
mod lease;
mod merge;
mod outages;
mod preflight;
mod receipt;
mod recovery;
mod repairs;
mod run;
mod secrets;
mod verdict;
