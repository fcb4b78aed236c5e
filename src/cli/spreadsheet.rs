//! CSV that a spreadsheet reads as it was meant.

use csv::{QuoteStyle, Writer, WriterBuilder};

use crate::cli::output::printable;

/// Quotes keep a name whole in a spreadsheet that also splits at semicolons.
pub fn csv_writer() -> Writer<Vec<u8>> {
    WriterBuilder::new()
        .quote_style(QuoteStyle::NonNumeric)
        .from_writer(Vec::new())
}

/// An apostrophe keeps a spreadsheet from taking the text for a formula.
pub fn csv_text(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{}", if is_formula { "'" } else { "" }, printable(text))
}
