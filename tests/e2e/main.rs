//! thirdshift from the outside: the real binary and real git, with a fake GitHub and a scripted
//! agent. The topics share one test binary, because each further one would have to be linked.

#[path = "../fakes/mod.rs"]
mod fakes;
#[path = "../support/mod.rs"]
mod support;

mod fakes_themselves;
