//! The only writes to stdout and stderr. Colour reaches a terminal alone, and a closed stream is no error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const WARY: Style = AnsiColor::Yellow.on_default().bold();
pub const NOTE: Style = AnsiColor::Cyan.on_default().bold();

/// A colour that neighbouring numbers do not share.
pub fn telling_apart(number: u32) -> Style {
    use AnsiColor::{Blue, BrightBlue, BrightMagenta, Cyan, Magenta};
    [Cyan, Magenta, BrightBlue, BrightMagenta, Blue][number as usize % 5].on_default().bold()
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// Prints a line, or several, and says whether anyone is still reading.
pub fn out(text: impl Display) -> bool {
    let stream = io::stdout().lock();
    let mut stream = if stream.is_terminal() { AutoStream::auto(stream) } else { AutoStream::never(stream) };
    stream.write_all(format!("{text}\n").as_bytes()).is_ok()
}

pub fn err(text: impl Display) {
    let stream = io::stderr().lock();
    let mut stream = if stream.is_terminal() { AutoStream::auto(stream) } else { AutoStream::never(stream) };
    let _ = stream.write_all(format!("{text}\n").as_bytes());
}
