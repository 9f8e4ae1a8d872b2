//! Small programs as data, which both the enumerator and `interpreter.cpp` can run.

use std::fmt;

/// A cell is 32 bytes of device memory. Pairs share a cache line, and a 512-byte block ends after cell 1.
pub(crate) const CELL_OFFSETS: [u16; 8] = [448, 480, 512, 544, 1024, 1056, 1536, 1568];
/// A core has this many cells of local memory, and then the tensors of its queue.
pub(crate) const PLAIN_LOCALS: u8 = 3;
pub(crate) const PRODUCED: u8 = PLAIN_LOCALS;
pub(crate) const CONSUMED: u8 = PLAIN_LOCALS + 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pipe {
    S,
    V,
    Mte2,
    Mte3,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Queue {
    In,
    Out,
    Through,
}

impl Queue {
    /// The producer and the consumer.
    pub(crate) fn pipes(self) -> (Pipe, Pipe) {
        match self {
            Self::In => (Pipe::Mte2, Pipe::V),
            Self::Out => (Pipe::V, Pipe::Mte3),
            Self::Through => (Pipe::Mte2, Pipe::Mte3),
        }
    }
}

/// Scalar accesses touch only the first word of a cell. Polls wait for that word to change.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Op {
    CopyIn {
        local: u8,
        cell: u8,
        cells: u8,
    },
    CopyOut {
        local: u8,
        cell: u8,
        cells: u8,
    },
    /// An atomic copy.
    AddOut {
        local: u8,
        cell: u8,
        cells: u8,
    },
    Adds {
        to: u8,
        from: u8,
        value: u8,
    },
    Get {
        local: u8,
    },
    Set {
        local: u8,
        value: u8,
    },
    Load {
        cell: u8,
    },
    Store {
        cell: u8,
        value: u8,
    },
    Flush {
        cell: u8,
    },
    FlushAll,
    /// A store and its flush.
    Post {
        cell: u8,
        value: u8,
    },
    PollScalar {
        cell: u8,
    },
    /// Drops the line only after a lap that has found nothing.
    PollCached {
        cell: u8,
    },
    PollCopy {
        local: u8,
        cell: u8,
    },
    SetFlag {
        from: Pipe,
        to: Pipe,
        id: u8,
    },
    WaitFlag {
        from: Pipe,
        to: Pipe,
        id: u8,
    },
    PipeBarrier {
        pipe: Pipe,
    },
    /// `PipeBarrier<PIPE_ALL>`.
    Drain,
    SyncAll,
    CrossSet {
        pipe: Pipe,
        id: u8,
    },
    CrossWait {
        pipe: Pipe,
        id: u8,
    },
    InitQueue {
        queue: Queue,
        buffers: u8,
    },
    Alloc,
    EnQue,
    DeQue,
    Free,
    /// Posts a flag in a rank's window.
    Signal {
        rank: u8,
        flag: u8,
    },
    Await {
        flag: u8,
    },
    /// Stores to the one word that all launches of a rank share.
    Mark {
        value: u8,
    },
    /// Block 0 runs this listing, and all others the next.
    Launch {
        listing: u8,
        blocks: u8,
        stream: u8,
        mode: u8,
    },
    Join,
    HostBarrier,
}

impl Op {
    /// Its name and its operands, in the order of their fields.
    fn parts(self) -> (String, Vec<u8>) {
        let operands = match self {
            Self::CopyIn { local, cell, cells }
            | Self::CopyOut { local, cell, cells }
            | Self::AddOut { local, cell, cells } => vec![local, cell, cells],
            Self::Adds { to, from, value } => vec![to, from, value],
            Self::Get { local: a }
            | Self::Load { cell: a }
            | Self::Flush { cell: a }
            | Self::PollScalar { cell: a }
            | Self::PollCached { cell: a }
            | Self::Await { flag: a }
            | Self::Mark { value: a } => vec![a],
            Self::Set { local: a, value: b }
            | Self::Store { cell: a, value: b }
            | Self::Post { cell: a, value: b }
            | Self::PollCopy { local: a, cell: b }
            | Self::Signal { rank: a, flag: b } => vec![a, b],
            Self::SetFlag { from, to, id } | Self::WaitFlag { from, to, id } => vec![from as u8, to as u8, id],
            Self::PipeBarrier { pipe } => vec![pipe as u8],
            Self::CrossSet { pipe, id } | Self::CrossWait { pipe, id } => vec![pipe as u8, id],
            Self::InitQueue { queue, buffers } => vec![queue as u8, buffers],
            Self::Launch { listing, blocks, stream, mode } => vec![listing, blocks, stream, mode],
            _ => Vec::new(),
        };
        (self.name(), operands)
    }

    pub(crate) fn name(self) -> String {
        format!("{self:?}").chars().take_while(char::is_ascii_alphabetic).collect()
    }
}

pub(crate) struct Program {
    pub(crate) ranks: usize,
    /// The host function of each rank, and then the kernels.
    pub(crate) listings: Vec<Vec<Op>>,
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.listings.iter().enumerate().try_for_each(|(number, listing)| {
            writeln!(f, "listing {number}:")?;
            listing.iter().try_for_each(|op| writeln!(f, "    {op:?}"))
        })
    }
}

/// The tables that `interpreter.cpp` includes.
pub(crate) fn tables(programs: &[Program]) -> String {
    let (mut code, mut listings, mut firsts) = (Vec::new(), Vec::new(), Vec::new());
    for program in programs {
        firsts.push(listings.len());
        for listing in &program.listings {
            listings.push(code.len());
            for (name, operands) in listing.iter().map(|op| op.parts()).chain([("End".into(), Vec::new())]) {
                code.push(format!("{{k{name},{}}}", operands.iter().map(|it| format!("{it},")).collect::<String>()));
            }
        }
    }
    let list = |numbers: &[usize]| numbers.iter().map(|number| format!("{number},")).collect::<String>();
    format!(
        "const Op kCode[] = {{{}}};\nconst uint32_t kListings[] = {{{}}};\nconst uint32_t kPrograms[] = {{{}}};\n\
         const uint32_t kCellOffsets[] = {{{}}};\n",
        code.join(",\n"),
        list(&listings),
        list(&firsts),
        list(&CELL_OFFSETS.map(usize::from))
    )
}
