//! Bytes together with whether they were ever written, in the two forms in which they travel.

use std::ops::Range;

use smallvec::SmallVec;

use super::ranges::Merge;

/// What a range of memory holds. Only `Data` is ever nonzero, so the other two move without touching a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Content {
    Undefined,
    Zero,
    Data,
}

impl Merge for Content {
    fn merge(&mut self, _: Range<u64>, next: &Self, _: u64) -> bool {
        self == next
    }
}

/// A few bytes, each with the bit `DEFINED` if it is initialised.
pub(crate) type Cells = SmallVec<[u16; 8]>;
pub(crate) const DEFINED: u16 = 1 << 8;

/// Any number of bytes, at the cost of those that are data.
#[derive(Clone, Debug, Default, Hash)]
pub(crate) struct Parcel {
    parts: SmallVec<[(u64, Content); 1]>,
    data: SmallVec<[u8; 16]>,
}

impl Parcel {
    pub(crate) fn push(&mut self, bytes: u64, content: Content, data: &[u8]) {
        self.data.insert_from_slice(self.data.len(), data);
        match self.parts.last_mut() {
            Some((length, last)) if *last == content => *length += bytes,
            _ if bytes == 0 => {}
            _ => self.parts.push((bytes, content)),
        }
    }

    /// Each part's offsets, content and data.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (Range<u64>, Content, &[u8])> {
        self.parts.iter().scan((0, self.data.as_slice()), |(at, rest), &(bytes, content)| {
            let data;
            (data, *rest) = rest.split_at(if content == Content::Data { bytes as usize } else { 0 });
            *at += bytes;
            Some((*at - bytes..*at, content, data))
        })
    }

    pub(crate) fn len(&self) -> u64 {
        self.parts.iter().map(|(bytes, _)| bytes).sum()
    }

    pub(crate) fn from_local(local: &[u8], defined: &[u8]) -> Self {
        let mut parcel = Self::default();
        // The fold has no early exit, so that it vectorises.
        if defined.iter().fold(true, |all, &flag| all & (flag != 0)) {
            parcel.push(local.len() as u64, Content::Data, local);
            return parcel;
        }
        let mut at = 0;
        for run in defined.chunk_by(|a, b| (*a == 0) == (*b == 0)) {
            match run[0] {
                0 => parcel.push(run.len() as u64, Content::Undefined, &[]),
                _ => parcel.push(run.len() as u64, Content::Data, &local[at..at + run.len()]),
            }
            at += run.len();
        }
        parcel
    }

    pub(crate) fn to_local(&self, local: &mut [u8], defined: &mut [u8]) {
        for (range, content, data) in self.parts() {
            let range = range.start as usize..range.end as usize;
            defined[range.clone()].fill((content != Content::Undefined).into());
            match content {
                Content::Data => local[range].copy_from_slice(data),
                _ => local[range].fill(0),
            }
        }
    }

    /// The parts that overlap `wanted`, cut to it.
    fn parts_at(&self, wanted: Range<u64>) -> impl Iterator<Item = (u64, Content, &[u8])> {
        self.parts().filter_map(move |(range, content, data)| {
            let (start, end) = (range.start.max(wanted.start), range.end.min(wanted.end));
            let data = data.get((start - range.start) as usize..end.checked_sub(range.start)? as usize).unwrap_or(&[]);
            (start < end).then(|| (end - start, content, data))
        })
    }

    pub(crate) fn cells(&self) -> Cells {
        self.cells_at(0..self.len())
    }

    pub(crate) fn cells_at(&self, wanted: Range<u64>) -> Cells {
        let mut cells = Cells::new();
        for (bytes, content, data) in self.parts_at(wanted) {
            match content {
                Content::Data => cells.extend(data.iter().map(|&byte| u16::from(byte) | DEFINED)),
                Content::Zero => cells.resize(cells.len() + bytes as usize, DEFINED),
                Content::Undefined => cells.resize(cells.len() + bytes as usize, 0),
            }
        }
        cells
    }

    /// Whether both hold the same at these offsets.
    pub(crate) fn agrees_with(&self, other: &Self, wanted: Range<u64>) -> bool {
        let is_data = |parcel: &Self| matches!(parcel.parts[..], [(_, Content::Data)]);
        self.parts_at(wanted.clone()).eq(other.parts_at(wanted.clone()))
            || !(is_data(self) && is_data(other)) && self.cells_at(wanted.clone()) == other.cells_at(wanted)
    }

    /// The bytes at these offsets, with zeros for all that is not data. `scratch` may be used to assemble them.
    pub(crate) fn slice<'a>(&'a self, wanted: Range<u64>, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        if let [(_, Content::Data)] = self.parts[..] {
            return &self.data[wanted.start as usize..wanted.end as usize];
        }
        scratch.clear();
        for (bytes, _, data) in self.parts_at(wanted) {
            let end = scratch.len() + bytes as usize;
            scratch.extend_from_slice(data);
            scratch.resize(end, 0);
        }
        scratch
    }
}
