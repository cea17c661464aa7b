//! Turns a summary into Markdown, charts and blog formats.
