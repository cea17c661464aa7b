//! Counts the lines of a file through a `BufReader` of the default size.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

/// A count that fits a byte lets the compiler compare and add a whole vector at a time.
fn newlines(bytes: &[u8]) -> u64 {
    let count = |row: &[u8]| row.iter().fold(0u8, |count, byte| count + u8::from(*byte == b'\n'));
    let rows = bytes.chunks_exact(128);
    u64::from(count(rows.remainder())) + rows.map(|row| u64::from(count(row))).sum::<u64>()
}

pub fn buffered(file: &Path, _out: &Path) -> u64 {
    let mut reader = BufReader::new(File::open(file).expect("the file opens"));
    let mut buffer = vec![0; params::BLOCK];
    let mut total = 0;
    loop {
        match reader.read(&mut buffer).expect("the file can be read") {
            0 => return total,
            length => total += newlines(&buffer[..length]),
        }
    }
}
