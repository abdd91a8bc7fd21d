//! Cuts a session's output into JSON lines, in constant memory.
//!
//! A line is long because of the strings in it, such as a command's output. Those are shortened as
//! they pass, so that the event around them can still be read.

use memchr::{memchr, memchr2, memrchr};
use regex::regex;
use serde_json::Value;

const STRING_KEPT: usize = 4 * 1024;
/// A line that is longer even with its strings shortened is skipped.
const LINE_KEPT: usize = 128 * 1024;

#[derive(Default)]
pub struct Lines {
    kept: Vec<u8>,
    place: Place,
}

#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Start,
    Structure,
    /// In a string whose text begins at `start` of what is kept.
    Text {
        start: usize,
        escaped: bool,
        cut: bool,
    },
    Skipping,
}

impl Lines {
    /// Takes the next piece of output, and gives `each` the objects that it completes.
    pub fn feed(&mut self, mut bytes: &[u8], mut each: impl FnMut(Value)) {
        while let Some(end) = memchr(b'\n', bytes) {
            self.take(&bytes[..end]);
            self.end_line().into_iter().for_each(&mut each);
            bytes = &bytes[end + 1..];
        }
        self.take(bytes);
    }

    fn take(&mut self, mut bytes: &[u8]) {
        while let Some(&first) = bytes.first() {
            let taken = match self.place {
                Place::Skipping => return,
                Place::Start if first.is_ascii_whitespace() => 1,
                Place::Start => {
                    self.place = if first == b'{' { Place::Structure } else { Place::Skipping };
                    0
                }
                Place::Structure => self.take_structure(bytes),
                Place::Text { start, escaped, cut } => self.take_text(bytes, start, escaped, cut),
            };
            bytes = &bytes[taken..];
            if self.kept.len() > LINE_KEPT {
                self.place = Place::Skipping;
            }
        }
    }

    fn take_structure(&mut self, bytes: &[u8]) -> usize {
        let quote = memchr(b'"', bytes);
        let length = quote.map_or(bytes.len(), |quote| quote + 1);
        self.kept.extend_from_slice(&bytes[..length]);
        if quote.is_some() {
            self.place = Place::Text { start: self.kept.len(), escaped: false, cut: false };
        }
        length
    }

    fn take_text(&mut self, bytes: &[u8], start: usize, escaped: bool, mut cut: bool) -> usize {
        let (length, escaped) = match bytes[0] {
            _ if escaped => (1, false),
            b'\\' => (1, true),
            b'"' => {
                self.kept.push(b'"');
                self.place = Place::Structure;
                return 1;
            }
            _ => (memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len()), false),
        };
        if !cut {
            self.kept.extend_from_slice(&bytes[..length]);
            cut = self.kept.len() - start > STRING_KEPT;
            if cut {
                // A space is never part of an escape, of a longer character, or of a secret.
                let space = memrchr(b' ', &self.kept[start..start + STRING_KEPT]);
                self.kept.truncate(start + space.unwrap_or(0));
            }
        }
        self.place = Place::Text { start, escaped, cut };
        length
    }

    fn end_line(&mut self) -> Option<Value> {
        let object = matches!(self.place, Place::Structure).then(|| parse(&self.kept));
        self.kept.clear();
        self.place = Place::Start;
        object?
    }
}

fn parse(line: &[u8]) -> Option<Value> {
    serde_json::from_slice(line).ok().or_else(|| {
        // JavaScript writes half a surrogate pair when it cuts a string short.
        let line = String::from_utf8_lossy(line);
        serde_json::from_str(&regex!(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}").replace_all(&line, r"\ufffd")).ok()
    })
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn read(output: &[u8], piece: usize) -> Vec<Value> {
        let (mut lines, mut objects) = (Lines::default(), Vec::new());
        for piece in output.chunks(piece) {
            lines.feed(piece, |object| objects.push(object));
            assert!(lines.kept.len() <= LINE_KEPT + piece.len().max(64 * 1024));
        }
        objects
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn every_event_is_found_among_garbage_however_the_output_is_cut(
            lines in vec((vec(any::<u8>(), 0..40), r#"[a "\\\n\x01é😀{}]{0,12}"#, 0..900usize), 1..5),
            piece in 1..5000usize,
        ) {
            let mut output = Vec::new();
            for (n, (garbage, text, times)) in lines.iter().enumerate() {
                output.extend(garbage);
                output.extend(format!("\n{}\r\n", json!({ "a": text.repeat(*times), "n": n })).bytes());
            }

            let mut objects = read(&output, piece);

            objects.retain(|object| object["n"].is_number());
            prop_assert_eq!(objects.len(), lines.len());
            for (object, (_, text, times)) in objects.iter().zip(&lines) {
                let (whole, kept) = (text.repeat(*times), object["a"].as_str().unwrap());
                prop_assert!(whole.starts_with(kept));
                prop_assert!(kept == whole || json!(whole).to_string().len() > STRING_KEPT);
            }
        }
    }

    #[test]
    fn a_line_of_endless_structure_is_skipped() {
        let output = format!("{{\"a\":[{}0]}}\n{{\"b\":1}}\n", "0,".repeat(500_000));
        assert_eq!(read(output.as_bytes(), 4096), [json!({ "b": 1 })]);
    }

    #[test]
    fn broken_characters_do_not_cost_the_event() {
        assert_eq!(read(b"{\"a\":\"\\ud83d \xff\"}\n", 3), [json!({ "a": "\u{fffd} \u{fffd}" })]);
    }
}
