//! A function with nothing in it, and the loop of the built-in `read` with work = "xor".

use std::fs::File;
use std::io::Read;
use std::path::Path;

#[repr(align(4096))]
struct Buffer([u8; 256 << 10]);

pub fn empty(_file: &Path, _out: &Path) -> u64 {
    0
}

pub fn scan(file: &Path, _out: &Path) -> u64 {
    let mut file = File::open(file).expect("the file opens");
    let mut buffer = Buffer([0; 256 << 10]);
    let mut all = 0;
    loop {
        match file.read(&mut buffer.0).expect("the file can be read") {
            0 => return all.into(),
            length => all = buffer.0[..length].iter().fold(all, |all: u8, byte| all ^ byte),
        }
    }
}
