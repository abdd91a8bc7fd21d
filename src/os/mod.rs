//! The machine: child processes, signals, locks and private files. Nothing here knows of GitHub.

pub mod files;
pub mod interrupt;
pub mod keeper;
pub mod lock;
pub mod process;
pub mod sandbox;
pub mod tree;

use std::panic::resume_unwind;
use std::thread::{self, ScopedJoinHandle};

/// Runs two independent calls side by side.
pub fn both<A: Send, B>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let a = scope.spawn(a);
        let b = b();
        (join(a), b)
    })
}

/// Maps a slow call over items, a few at a time, keeping their order.
pub fn each<T: Sync, R: Send>(items: &[T], call: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const AT_ONCE: usize = 10;
    let batch = |items: &[T]| {
        thread::scope(|scope| {
            let calls: Vec<_> = items.iter().map(|item| scope.spawn(|| call(item))).collect();
            calls.into_iter().map(join).collect::<Vec<_>>()
        })
    };
    items.chunks(AT_ONCE).flat_map(batch).collect()
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

pub fn host() -> String {
    hostname::get().map_or_else(|_| "unknown".into(), |name| name.to_string_lossy().into_owned())
}

/// A fresh id that no other command has.
pub fn unique_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}
