//! The telling part of a job's log or a command's output, found in one pass and bounded memory.
//!
//! Two things tell why a job failed: how its failing step ended, and the passages around lines that
//! announce a failure. The first and the last passages are kept, since causes come early and summaries late.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::text;

const LINE_BYTES: usize = 600;
const LINES_BEFORE: usize = 3;
const LINES_AFTER: usize = 20;
const LAST_LINES: usize = 200;
/// How many of the first passages are kept, and how many of the last.
const PASSAGES: usize = 12;
const SHAPES: usize = 4096;
const GAP: &str = "[…]";

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("the pattern is valid")
}

static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;?]*[A-Za-z]"));
/// How test runners and compilers announce a failure.
static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\bFAIL(ED|URE)?\b|panicked at|[Aa]ssertion( `.*`)? failed|Assertion(Failed)?Error|Segmentation fault",
        r"|^(error(\[\w+\])?:|panic:|fatal( error)?:|Traceback \(|not ok |E   |npm (ERR!|error)|##\[error\])",
        r"|^\s*(Failure(/Error)?:|\d+\) (Failure|Error):|\d+ failing|\xe2\x97\x8f |\xe2\x9c[\x95\x96\x97\x98] )",
        r"|[\d)\]]:? (- )?(fatal )?error\b|^\[ERROR\] |^\S+\.go:\d+:\d+: |^make.*\*\*\*",
    ))
});
/// Words that healthy programs also log.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)error|fail|fatal|exception|denied|timed out|not found|no such|killed|out of memory")
});
static SUCCESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\.\.\. ok$|\bPASS(ED)?\b|^\s*(ok |\xe2\x9c[\x93\x94]|Compiling |Download)|\b0 failed"));

/// A line and its place in the log.
type Line = (usize, Vec<u8>);

#[derive(Default)]
pub struct Excerpt {
    unfinished: Vec<u8>,
    seen: usize,
    recent: VecDeque<Line>,
    /// What led up to the runner's last error. Only cleanup follows that.
    ending: Option<VecDeque<Line>>,
    /// The runner is echoing a step's script, which may speak of failure without any.
    in_script: bool,
    announced: Passages,
    mentioned: Passages,
}

impl Excerpt {
    /// Takes the next piece of the log, which may end anywhere.
    pub fn feed(&mut self, mut bytes: &[u8]) {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            self.extend_line(&bytes[..end]);
            self.end_line();
            bytes = &bytes[end + 1..];
        }
        self.extend_line(bytes);
    }

    /// At most `limit` bytes of plain text in the log's own order, with `[…]` where lines are left out.
    pub fn finish(mut self, limit: usize) -> String {
        self.end_line();
        let ending = self.ending.as_ref().unwrap_or(&self.recent);
        let mut page = Page::default();
        page.add(ending.iter().rev(), limit / 4);
        self.announced.by_interest().for_each(|passage| page.add(passage, limit));
        self.mentioned.by_interest().for_each(|passage| page.add(passage, limit * 3 / 4));
        page.add(ending.iter().rev(), limit);
        page.text()
    }

    fn extend_line(&mut self, bytes: &[u8]) {
        let room = LINE_BYTES - self.unfinished.len();
        self.unfinished.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    fn end_line(&mut self) {
        let text = undecorated(&self.unfinished).into_owned();
        self.unfinished.clear();
        if text.starts_with(b"##[group]") || text == b"##[endgroup]" {
            self.in_script = text.starts_with(b"##[group]Run ");
        }
        if text.is_empty() || text == b"##[endgroup]" {
            return;
        }
        self.seen += 1;
        let line = (self.seen, text);
        self.announced.follow(&line);
        self.mentioned.follow(&line);
        if !self.in_script {
            if ANNOUNCEMENT.is_match(&line.1) && !SUCCESS.is_match(&line.1) {
                self.announced.open(&line, &self.recent);
            } else if MENTION.is_match(&line.1) && !SUCCESS.is_match(&line.1) {
                self.mentioned.open(&line, &self.recent);
            }
        }
        if line.1.starts_with(b"##[error]") {
            self.ending = None;
        } else if self.recent.back().is_some_and(|(_, previous)| previous.starts_with(b"##[error]")) {
            self.ending = Some(self.recent.clone());
        }
        if self.recent.len() == LAST_LINES {
            self.recent.pop_front();
        }
        self.recent.push_back(line);
    }
}

/// The line without the runner's timestamp, colour codes or trailing space.
fn undecorated(line: &[u8]) -> Cow<'_, [u8]> {
    let mut line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let stamp = memchr::memchr(b' ', line).map_or(line, |space| &line[..=space]);
    if let [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', .., b'Z'] = stamp.trim_ascii_end() {
        line = &line[stamp.len()..];
    }
    let line = line.trim_ascii_end();
    if memchr::memchr(0x1b, line).is_some() { COLOUR.replace_all(line, b"") } else { line.into() }
}

/// The first and last passages of one kind. Each holds its lines in order of interest.
#[derive(Default)]
struct Passages {
    kept: Vec<Vec<Line>>,
    /// How many more lines the newest passage takes.
    wanted: usize,
    /// The letters of each line that opened one, so that a message repeated with other numbers counts once.
    shapes: HashSet<Vec<u8>>,
}

impl Passages {
    fn open(&mut self, line: &Line, before: &VecDeque<Line>) {
        if self.shapes.len() == SHAPES {
            self.shapes.clear();
        }
        if !self.shapes.insert(line.1.iter().copied().filter(u8::is_ascii_alphabetic).collect()) {
            return;
        }
        if self.kept.len() == 2 * PASSAGES {
            self.kept.remove(PASSAGES);
        }
        self.kept.push([line].into_iter().chain(before.iter().rev().take(LINES_BEFORE)).cloned().collect());
        self.wanted = LINES_AFTER;
    }

    fn follow(&mut self, line: &Line) {
        if let Some(newest) = self.kept.last_mut().filter(|_| self.wanted > 0) {
            newest.push(line.clone());
            self.wanted -= 1;
        }
    }

    /// The line that opened each passage, then the passages whole: the first, the last, the second, and so inwards.
    fn by_interest(&self) -> impl Iterator<Item = &[Line]> {
        let from_both_ends = self.kept.iter().zip(self.kept.iter().rev()).flat_map(|(early, late)| [early, late]);
        let passages = from_both_ends.take(self.kept.len());
        passages.clone().map(|passage| &passage[..1]).chain(passages.map(Vec::as_slice))
    }
}

#[derive(Default)]
struct Page {
    lines: BTreeMap<usize, String>,
    bytes: usize,
}

impl Page {
    /// Adds lines until the next would take the page past `limit`.
    fn add<'a>(&mut self, lines: impl IntoIterator<Item = &'a Line>, limit: usize) {
        for (place, line) in lines {
            if self.lines.contains_key(place) {
                continue;
            }
            let line = text::plain(&String::from_utf8_lossy(line));
            let alone = [place - 1, place + 1].iter().all(|neighbour| !self.lines.contains_key(neighbour));
            let bytes = self.bytes + line.len() + 1 + if alone { GAP.len() + 1 } else { 0 };
            if bytes > limit {
                return;
            }
            self.bytes = bytes;
            self.lines.insert(*place, line);
        }
    }

    fn text(&self) -> String {
        let lines = self.lines.iter().flat_map(|(&place, line)| {
            let gap = place > 1 && !self.lines.contains_key(&(place - 1));
            gap.then_some(GAP).into_iter().chain([line.as_str()])
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn excerpt(log: &str, limit: usize) -> String {
        let mut excerpt = Excerpt::default();
        excerpt.feed(log.as_bytes());
        excerpt.finish(limit)
    }

    fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
        (0..count).map(|n| line(n) + "\n").collect()
    }

    #[test]
    fn a_short_log_comes_whole_without_timestamps_or_colours() {
        let log = "\u{feff}2027-01-02T03:04:05.1234567Z test a ... \x1b[31mFAILED\x1b[0m\r\n\
                   2027-01-02T03:04:05.2234567Z \n2027-01-02T03:04:06Z   left: 2";
        assert_eq!(excerpt(log, 1000), "test a ... FAILED\n  left: 2");
    }

    #[test]
    fn a_failure_is_found_in_the_middle_of_noise_that_speaks_of_errors() {
        let noise = lines(1000, |n| format!("test error_{n:x} ... ok\nERROR retry {n:x} failed\nFAILED attempt {n}"));
        for failure in [
            "thread 'count' panicked at src/lib.rs:4:5:",
            "error[E0308]: mismatched types",
            "--- FAIL: TestCount (0.00s)",
            "./count.go:7:2: undefined: widgets",
            "Traceback (most recent call last):",
            "  ● widgets › counts them",
            "src/count.ts(3,1): error TS2304: Cannot find name 'x'.",
            "     Failure/Error: expect(count).to eq(3)",
            "[ERROR] CountTest.counts:12 expected: <3> but was: <2>",
        ] {
            let found = excerpt(&format!("{noise}before\n{failure}\nthe detail\n{noise}the end"), 4000);
            assert!(found.contains(&format!("before\n{failure}\nthe detail")), "{failure} is not in:\n{found}");
            assert!(found.ends_with("the end"));
        }
    }

    #[test]
    fn the_failing_step_ends_the_excerpt_and_an_echoed_script_is_no_failure() {
        let (work, cleanup) = (lines(500, |n| format!("step {n}")), lines(500, |n| format!("cleanup {n}")));
        let log = format!(
            "##[group]Run make\nmake || echo FAILED\n##[endgroup]\n{work}2 is not 3\n##[error]Exit code 1.\n{cleanup}"
        );
        let found = excerpt(&log, 1000);
        assert!(found.starts_with(GAP) && found.contains("step 499\n2 is not 3\n##[error]Exit code 1."), "{found}");
        assert!(!found.contains("echo FAILED") && !found.contains("cleanup 499"), "{found}");
    }

    #[test]
    fn what_is_kept_does_not_grow_with_the_log() {
        let mut excerpt = Excerpt::default();
        let word = |n: usize| n.to_string().bytes().map(|digit| char::from(digit + 49)).collect::<String>();
        excerpt.feed(lines(3 * SHAPES, |n| format!("FAILED {}", word(n))).as_bytes());
        excerpt.feed(&vec![b'x'; 1 << 20]);
        assert_eq!((excerpt.unfinished.len(), excerpt.recent.len()), (LINE_BYTES, LAST_LINES));
        assert!(excerpt.announced.kept.len() == 2 * PASSAGES && excerpt.announced.shapes.len() <= SHAPES);
        assert!(excerpt.finish(4000).starts_with("FAILED a\nFAILED b\n"));
    }

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn it_keeps_to_the_limit_however_the_log_is_cut(
            log in "((FAILED|error|##\\[error\\]|é|\x1b\\[1m|[a-z ]{0,30}){0,3}\r?\n){0,300}",
            piece in 1..50usize,
            limit in 0..2000usize,
        ) {
            let mut pieces = Excerpt::default();
            log.as_bytes().chunks(piece).for_each(|piece| pieces.feed(piece));
            let found = pieces.finish(limit);
            prop_assert!(found.len() <= limit && !found.contains('\x1b'));
            prop_assert_eq!(found, excerpt(&log, limit));
        }
    }
}
