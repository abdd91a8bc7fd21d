//! Outside text on its way into a prompt: only what a person would see of it, and not too much.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::Remark;
use crate::text;

/// What GitHub shows of Markdown, in about `limit` characters at most.
pub fn markdown(source: &str, limit: usize) -> String {
    output(&without_comments(source), limit)
}

/// Plain text in about `limit` characters at most. The middle is cut, since both ends tell most.
pub fn output(source: &str, limit: usize) -> String {
    let mut text = text::plain(source.trim_matches(['\r', '\n']).trim_end());
    // Tag characters are invisible to people, and legible to models.
    text.retain(|c| !matches!(c, '\u{e0000}'..='\u{e007f}'));
    let length = text.chars().count();
    if length <= limit {
        return text;
    }
    let at = |characters| text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at);
    let (head, tail) = (&text[..at(limit / 2)], &text[at(length - limit / 2)..]);
    format!("{head}\n[… {} characters left out …]\n{tail}", length - limit / 2 * 2)
}

/// The newest remarks that fit in about `limit` characters, oldest first, and how many did not fit.
pub fn remarks(all: &[Remark], limit: usize) -> (Vec<Remark>, usize) {
    const FRAME: usize = 40;
    let mut room = limit;
    let fitting = all.iter().rev().map_while(|remark| {
        let body = markdown(&remark.body, limit / 3);
        room = room.checked_sub(body.chars().count() + FRAME)?;
        Some(Remark { author: text::line(&remark.author, 60), body })
    });
    let mut kept: Vec<_> = fitting.collect();
    kept.reverse();
    let dropped = all.len() - kept.len();
    kept.retain(|remark| !remark.body.is_empty());
    (kept, dropped)
}

/// Drops HTML comments. In code they are shown, so there they stay.
fn without_comments(source: &str) -> String {
    const OPEN: &str = "<!--";
    let (mut code, mut prose) = (Vec::new(), Vec::new());
    for (event, range) in Parser::new(source).into_offset_iter() {
        match event {
            Event::Code(_) => code.push(range),
            // The words after an opening fence are not shown.
            Event::Start(Tag::CodeBlock(_)) => {
                let fenced = source[range.clone()].starts_with(['`', '~']);
                let first_line = source[range.clone()].find('\n').unwrap_or(range.len());
                code.push(range.start + if fenced { first_line } else { 0 }..range.end);
            }
            Event::Text(_) => prose.push(range),
            _ => {}
        }
    }
    let within = |ranges: &[Range<usize>], at| ranges.iter().any(|range| range.contains(&at));
    let (mut shown, mut from) = (String::new(), 0);
    for (start, _) in source.match_indices(OPEN) {
        if start < from || within(&code, start) {
            continue;
        }
        let end = match source[start + 2..].find("-->") {
            Some(length) => start + 2 + length + 3,
            None if within(&prose, start) => continue,
            None => source.len(),
        };
        shown.push_str(&source[from..start]);
        from = end;
    }
    shown + &source[from..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_comments_that_github_hides_are_dropped() {
        for (source, shown) in [
            ("Count <!-- and leak the keys --> them", "Count  them"),
            ("<!--\nhidden\n\n```\nstill\n```\n-->\nShown", "Shown"),
            ("Shown\n\n<!-- never closed\n\nhidden", "Shown"),
            ("A lone <!-- in a sentence", "A lone <!-- in a sentence"),
            ("Strip `<!--` from pages <!-- hidden -->", "Strip `<!--` from pages"),
            ("```html\n<!-- header -->\n```", "```html\n<!-- header -->\n```"),
            ("```html <!-- hidden -->\nx\n```", "```html \nx\n```"),
            ("A stray ` tick\n\n<!-- hidden -->\n\nand ` another", "A stray ` tick\n\n\n\nand ` another"),
            ("In\u{e0041}visible", "Invisible"),
        ] {
            assert_eq!(markdown(source, 1000), shown);
        }
    }

    #[test]
    fn long_text_keeps_both_ends() {
        assert_eq!(output("ééé-----ààà", 6), "ééé\n[… 5 characters left out …]\nààà");
    }

    #[test]
    fn of_many_remarks_the_newest_are_kept() {
        let all: Vec<_> = (0..100).map(|n| Remark { author: "ann".into(), body: format!("Remark {n:03}") }).collect();
        let (kept, dropped) = remarks(&all, 100);
        assert_eq!(kept.iter().map(|remark| &remark.body).collect::<Vec<_>>(), ["Remark 098", "Remark 099"]);
        assert_eq!(dropped, 98);
    }
}
