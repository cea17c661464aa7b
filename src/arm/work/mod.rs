//! What is done with the bytes. Each work is one file, and picks its vector instructions at run time.

mod byte_sum;
mod count_lines;
mod f64_sum;
mod hash;
mod lookahead;
mod touch;
mod xor;

pub use f64_sum::Compensated;
pub use hash::Hash;
pub use touch::PAGE;

use crate::model::Work;

pub trait Worker {
    /// `bytes` stand at `offset` in the present file. Only an ordered work may count on their order.
    fn take(&mut self, offset: u64, bytes: &[u8]);

    fn next_file(&mut self) {}

    fn finish(self: Box<Self>) -> Tally;
}

pub fn worker(work: Work) -> Box<dyn Worker> {
    match work {
        Work::None | Work::Copy | Work::Write | Work::Mixed => Box::new(Idle),
        Work::Create | Work::Stat | Work::List | Work::Unlink | Work::Replace => Box::new(Idle),
        Work::ByteSum => Box::new(Adder(0, |_, bytes| byte_sum::byte_sum(bytes))),
        Work::CountLines => Box::new(Adder(0, |_, bytes| count_lines::count_lines(bytes))),
        Work::Touch => Box::new(Adder(0, touch::touch)),
        Work::Xor => Box::new(xor::Xor::default()),
        Work::F64Sum => Box::new(f64_sum::F64Sum::default()),
        Work::Xxh3 | Work::Sha256 | Work::Blake3 => Box::new(Hash::new(work)),
    }
}

/// A work asks the CPU for its features when it first runs, and in a virtual machine that takes tens of microseconds.
pub fn rehearse(work: Work) {
    let mut worker = worker(work);
    worker.take(0, std::hint::black_box(&[0; PAGE as usize]));
    std::hint::black_box(worker.finish());
}

/// One thread's result.
pub enum Tally {
    Nothing,
    Count(u64),
    Xor(u8),
    Numbers(f64_sum::F64Sum),
    Digest(String),
}

impl Tally {
    pub fn merge(self, other: Tally) -> Tally {
        match (self, other) {
            (tally, Tally::Nothing) => tally,
            (Tally::Count(a), Tally::Count(b)) => Tally::Count(a + b),
            (Tally::Xor(a), Tally::Xor(b)) => Tally::Xor(a ^ b),
            (Tally::Numbers(a), Tally::Numbers(b)) => Tally::Numbers(a.merge(b)),
            _ => unreachable!("all threads do one work, and an ordered work has one lane"),
        }
    }

    pub fn answer(self) -> Option<String> {
        match self {
            Tally::Nothing => None,
            Tally::Count(count) => Some(count.to_string()),
            Tally::Xor(byte) => Some(byte.to_string()),
            Tally::Numbers(sum) => Some(sum.total().to_string()),
            Tally::Digest(hex) => Some(hex),
        }
    }
}

struct Idle;

impl Worker for Idle {
    fn take(&mut self, _: u64, bytes: &[u8]) {
        std::hint::black_box(bytes);
    }

    fn finish(self: Box<Self>) -> Tally {
        Tally::Nothing
    }
}

/// A work whose answer is the sum of its answers for the pieces.
struct Adder(u64, fn(u64, &[u8]) -> u64);

impl Worker for Adder {
    fn take(&mut self, offset: u64, bytes: &[u8]) {
        self.0 += self.1(offset, bytes);
    }

    fn finish(self: Box<Self>) -> Tally {
        Tally::Count(self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arm::reference::Plain;
    use crate::random::Stream;
    use proptest::prelude::*;

    fn plain(work: Work, bytes: &[u8]) -> Option<String> {
        let mut plain = Plain::new(work);
        plain.take(0, bytes, 1);
        plain.answer()
    }

    /// Deals pieces of `chunk` bytes to two threads, in random order.
    fn dealt(work: Work, bytes: &[u8], chunk: usize) -> Option<String> {
        let mut pieces: Vec<(usize, &[u8])> = bytes.chunks(chunk).enumerate().collect();
        Stream::new(1, "pieces").shuffle(&mut pieces);
        let mut workers = [worker(work), worker(work)];
        for (turn, (index, piece)) in pieces.into_iter().enumerate() {
            workers[turn % 2].take((index * chunk) as u64, piece);
        }
        let [first, second] = workers.map(Worker::finish);
        first.merge(second).answer()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 48, ..Default::default() })]
        #[test]
        fn vector_code_agrees_with_the_plain_definition(len in 0usize..150_000, chunk in prop_oneof![1usize..300, 1usize..200_000], seed: u64, constant in prop::sample::select(vec![None, Some(0xff), Some(b'\n')])) {
            let mut bytes = vec![0; len];
            Stream::new(seed, "bytes").fill(&mut bytes, |bits| constant.map_or(bits, |byte| u64::from_ne_bytes([byte; 8])));
            for work in [Work::ByteSum, Work::CountLines, Work::Xor, Work::Touch] {
                prop_assert_eq!(dealt(work, &bytes, chunk), plain(work, &bytes), "{}", work);
            }
        }

        #[test]
        fn f64_sum_is_the_same_for_chunks_that_cut_numbers(len in 0usize..40_000, chunk in prop_oneof![1usize..20, 1usize..50_000], seed: u64) {
            let mut bytes = vec![0; len];
            Stream::new(seed, "bytes").fill(&mut bytes, |bits| ((bits >> 40) as f64 / 7.0).to_bits());
            let [fast, slow] = [dealt(Work::F64Sum, &bytes, chunk), plain(Work::F64Sum, &bytes)].map(|answer| answer.unwrap().parse::<f64>().unwrap());
            prop_assert!((fast - slow).abs() <= 1e-13 * slow, "{} {}", fast, slow);
        }
    }
}
