//! The methods and works of built-in arms, and what each can do. Refusals and memory estimates derive from this.

use super::declare::choice;

choice!(
    /// How bytes arrive.
    Method { Read, Write, ReadAll, Mmap, IoUring, Aio, CopyFileRange, Sendfile, Splice, Reflink }
);
choice!(
    /// What is done with the bytes, or with the files.
    Work {
        ByteSum,
        None,
        Touch,
        Xor,
        F64Sum,
        CountLines,
        Xxh3,
        Sha256,
        Blake3,
        Copy,
        Write,
        Mixed,
        Create,
        Stat,
        List,
        Unlink,
        Replace
    }
);

/// What carries a method's bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Carrier {
    /// One call at a time, through a buffer of one chunk.
    Calls,
    /// `depth` requests at a time, each with a buffer.
    Queue,
    /// The whole part at once, into fresh memory.
    WholeFile,
    Mapping,
    /// The kernel moves the bytes, and the arm never sees them.
    Kernel,
    /// No bytes move: the output shares the source's blocks.
    Clone,
}

impl Method {
    pub fn carrier(self) -> Carrier {
        match self {
            Method::Read | Method::Write => Carrier::Calls,
            Method::ReadAll => Carrier::WholeFile,
            Method::Mmap => Carrier::Mapping,
            Method::IoUring | Method::Aio => Carrier::Queue,
            Method::CopyFileRange | Method::Sendfile | Method::Splice => Carrier::Kernel,
            Method::Reflink => Carrier::Clone,
        }
    }

    pub fn can_do(self, work: Work) -> bool {
        let WorkTraits { subject, reads, output, .. } = work.traits();
        match self.carrier() {
            Carrier::Calls => self == Method::Read || output != Output::None,
            Carrier::Queue | Carrier::Mapping => subject == Subject::Bytes,
            Carrier::WholeFile => reads && output != Output::PrivateCopy,
            Carrier::Kernel | Carrier::Clone => work == Work::Copy,
        }
    }

    pub fn is_kernel_copy(self) -> bool {
        matches!(self.carrier(), Carrier::Kernel | Carrier::Clone)
    }

    /// It moves a chunk at a time through memory of its own.
    pub fn has_buffer(self) -> bool {
        matches!(self.carrier(), Carrier::Calls | Carrier::Queue)
    }

    /// It can visit chunks in any order, and again.
    pub fn can_seek(self) -> bool {
        self.has_buffer() || self.carrier() == Carrier::Mapping
    }

    pub fn default_work(self) -> Work {
        match self {
            Method::Write => Work::Write,
            _ if self.is_kernel_copy() => Work::Copy,
            _ => Work::ByteSum,
        }
    }
}

/// What one operation of a work deals with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    /// A chunk of a file.
    Bytes,
    /// A file of a tree, by its name.
    Files,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    None,
    /// It makes a file or a tree.
    Made,
    /// It changes a copy of the fixture, which is made for each sample.
    PrivateCopy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Answering {
    None,
    AnyOrder,
    InOrder,
}

#[derive(Clone, Copy, Debug)]
pub struct WorkTraits {
    pub subject: Subject,
    /// It reads the fixture's bytes.
    pub reads: bool,
    /// It writes bytes.
    pub writes: bool,
    pub output: Output,
    answer: Answering,
    /// It can be checked after leaving some chunks or files out, and visiting others again.
    pub repeats: bool,
}

impl Work {
    pub fn traits(self) -> WorkTraits {
        let (output, answer) = (Output::None, Answering::None);
        let reading = WorkTraits { subject: Subject::Bytes, reads: true, writes: false, output, answer, repeats: true };
        let of_files = WorkTraits { subject: Subject::Files, reads: false, ..reading };
        match self {
            Work::None => reading,
            Work::ByteSum | Work::Touch | Work::Xor | Work::F64Sum | Work::CountLines => {
                WorkTraits { answer: Answering::AnyOrder, ..reading }
            }
            Work::Xxh3 | Work::Sha256 | Work::Blake3 => {
                WorkTraits { answer: Answering::InOrder, repeats: false, ..reading }
            }
            Work::Copy => WorkTraits { writes: true, output: Output::Made, repeats: false, ..reading },
            Work::Write => WorkTraits { reads: false, writes: true, output: Output::Made, ..reading },
            Work::Mixed => WorkTraits { writes: true, output: Output::PrivateCopy, ..reading },
            Work::Create => WorkTraits { writes: true, output: Output::Made, repeats: false, ..of_files },
            Work::Stat | Work::List => WorkTraits { answer: Answering::AnyOrder, ..of_files },
            Work::Unlink => WorkTraits { output: Output::PrivateCopy, repeats: false, ..of_files },
            Work::Replace => WorkTraits { writes: true, output: Output::PrivateCopy, ..of_files },
        }
    }

    pub fn has_output(self) -> bool {
        self.traits().output != Output::None
    }

    pub fn runs_on_copy(self) -> bool {
        self.traits().output == Output::PrivateCopy
    }

    pub fn has_answer(self) -> bool {
        self.traits().answer != Answering::None
    }

    /// The answer depends on the order of the bytes.
    pub fn is_ordered(self) -> bool {
        self.traits().answer == Answering::InOrder
    }

    pub fn is_metadata(self) -> bool {
        self.traits().subject == Subject::Files
    }

    pub fn moves_bytes(self) -> bool {
        self.traits().reads || self.traits().writes
    }

    /// It writes bytes of labrun's own making.
    pub fn writes_filler(self) -> bool {
        self.traits().writes && self != Work::Copy
    }
}
