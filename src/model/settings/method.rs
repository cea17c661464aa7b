//! The methods and works of built-in arms, and what each can do.

use super::declare::choice;

choice!(
    /// How bytes arrive.
    Method { Read, ReadAll, Mmap, IoUring, CopyFileRange, Sendfile, Splice, Reflink }
);
choice!(
    /// What is done with the bytes.
    Work { ByteSum, None, Touch, Xor, F64Sum, CountLines, Xxh3, Sha256, Blake3, Copy, Write }
);

impl Method {
    /// The kernel moves the bytes, and the arm never sees them.
    pub fn is_kernel_copy(self) -> bool {
        matches!(self, Method::CopyFileRange | Method::Sendfile | Method::Splice | Method::Reflink)
    }

    /// It moves a chunk at a time through memory of its own.
    pub fn has_buffer(self) -> bool {
        matches!(self, Method::Read | Method::IoUring)
    }

    pub fn default_work(self) -> Work {
        if self.is_kernel_copy() { Work::Copy } else { Work::ByteSum }
    }
}

impl Work {
    pub fn has_output(self) -> bool {
        matches!(self, Work::Copy | Work::Write)
    }

    pub fn has_answer(self) -> bool {
        !self.has_output() && self != Work::None
    }

    /// The answer depends on the order of the bytes.
    pub fn is_ordered(self) -> bool {
        matches!(self, Work::Xxh3 | Work::Sha256 | Work::Blake3)
    }
}
