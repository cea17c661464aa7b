//! Turns a record into a summary: verdicts, claims and caveats. Pure.
