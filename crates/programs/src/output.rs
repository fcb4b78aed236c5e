//! Everything that the command prints passes here, so that no file's text can steer the terminal.

use std::io::{self, ErrorKind, Write};

use serde::Serialize;

use crate::Result;

/// Writes to stdout. A reader that has gone, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(lines(text).as_bytes());
    match written.and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("cannot write the results: {error}").into())
        }
        _ => Ok(()),
    }
}

pub fn print_json(document: &impl Serialize) -> Result<()> {
    print_streamed(|to| Ok(serde_json::to_writer_pretty(to, document)?))
}

/// Prints what `write` writes and a line end, so that a document of any size takes little memory.
pub fn print_streamed(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut lines = Lines(Vec::new());
    write(&mut lines)?;
    lines.write_all(b"\n")?;
    Ok(lines.flush()?)
}

/// Passes whole lines on to [`print`].
struct Lines(Vec<u8>);

impl Write for Lines {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.extend_from_slice(bytes);
        if self.0.len() >= 64 << 10 && bytes.ends_with(b"\n") {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        print(&String::from_utf8_lossy(&self.0)).map_err(io::Error::other)?;
        self.0.clear();
        Ok(())
    }
}

/// Writes a line to stderr, if it can.
pub fn log(message: &str) {
    let _ = writeln!(io::stderr(), "{}", lines(message));
}

/// `text` on one line, with control characters escaped. The escapes are JSON's, so JSON stays valid.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || reorders {
            shown += &format!("\\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The name that a verdict, an outcome or the like has in JSON. Nothing for `None`.
pub fn word(value: impl Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(word)) => word,
        _ => String::new(),
    }
}

fn lines(text: &str) -> String {
    let lines: Vec<_> = text.split('\n').map(printable).collect();
    lines.join("\n")
}
