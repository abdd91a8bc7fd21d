//! Looking for secrets in everything that a push would publish.

use super::Git;
use crate::failure::Result;
use crate::os::process::{Seen, Then};
use crate::secrets::Secrets;

impl Git {
    /// Where a secret is among the objects that HEAD has and origin lacks: each version of each
    /// file, binary or not, the file names and the commit messages.
    pub fn find_outgoing(&self, secrets: &Secrets) -> Result<Option<String>> {
        let objects = self.command(&["rev-list", "--objects", "HEAD", "--not", "--remotes=origin", "--"]).output()?;
        let mut scan = Scan { secrets, header: Vec::new(), left: 0, window: Vec::new(), found: None };
        let contents = self.command(&["cat-file", "--batch=%(objectsize) %(objecttype) %(rest)"]);
        let output = contents.input(objects.success()?.stdout).watch(|seen| {
            if let Seen::Stdout(bytes) = seen {
                scan.feed(bytes);
            }
            Ok(if scan.found.is_some() { Then::End } else { Then::GoOn })
        })?;
        if scan.found.is_none() {
            output.success()?;
        }
        Ok(scan.found.map(|place| secrets.redact(&place)))
    }
}

/// Reads `git cat-file --batch`: for each object a header line, its content and a line feed.
struct Scan<'a> {
    secrets: &'a Secrets,
    header: Vec<u8>,
    /// What is left of the current object.
    left: usize,
    window: Vec<u8>,
    found: Option<String>,
}

impl Scan<'_> {
    fn feed(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() && self.found.is_none() {
            let used = if self.left == 0 { self.read_header(bytes) } else { self.read_content(bytes) };
            bytes = &bytes[used..];
        }
    }

    fn read_header(&mut self, bytes: &[u8]) -> usize {
        let end = memchr::memchr(b'\n', bytes);
        self.header.extend(&bytes[..end.unwrap_or(bytes.len())]);
        if end.is_some() {
            let size = String::from_utf8_lossy(&self.header).split(' ').next().and_then(|size| size.parse().ok());
            self.left = size.map_or(0, |size: usize| size + 1);
        }
        end.map_or(bytes.len(), |end| end + 1)
    }

    fn read_content(&mut self, bytes: &[u8]) -> usize {
        let used = self.left.min(bytes.len());
        self.window.drain(..self.window.len().saturating_sub(self.secrets.longest()));
        self.window.extend(&bytes[..used]);
        if self.secrets.found_in(&self.window) {
            let header = String::from_utf8_lossy(&self.header);
            self.found = Some(match header.splitn(3, ' ').collect::<Vec<_>>()[..] {
                [_, "blob", path] => path.into(),
                [_, "tree", _] => "a file name".into(),
                _ => "a commit message".into(),
            });
        }
        self.left -= used;
        if self.left == 0 {
            self.header.clear();
        }
        used
    }
}
