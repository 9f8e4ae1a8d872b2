//! Where the elements of a matrix lie, in rows or in fractals.

use std::ops::Range;

use crate::local::{BLOCK, Type};

/// The rows of a fractal.
pub(crate) const FRACTAL_ROWS: u64 = 16;

/// `count` runs of `bytes` bytes, `pitch` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rows {
    pub(crate) address: u64,
    pub(crate) pitch: u64,
    pub(crate) bytes: u64,
    pub(crate) count: u64,
}

impl Rows {
    /// The same bytes in as few runs as can be.
    pub(crate) fn joined(self) -> Self {
        if self.pitch == self.bytes { Self { bytes: self.bytes * self.count, count: 1, ..self } } else { self }
    }
}

/// A rectangle of a matrix, as it is stored.
#[derive(Clone, Debug)]
pub(crate) struct Matrix {
    /// Of the whole matrix's first element.
    pub(crate) address: u64,
    pub(crate) kind: Type,
    /// The columns that lie side by side in NZ, or `None` for ND.
    pub(crate) strip: Option<u64>,
    /// The elements of a whole row in ND, and the rows of a whole strip in NZ.
    pub(crate) pitch: u64,
    pub(crate) rows: Range<u64>,
    pub(crate) columns: Range<u64>,
}

impl Matrix {
    pub(crate) fn strip_of(kind: Type) -> u64 {
        BLOCK / kind.bytes()
    }

    pub(crate) fn vector(address: u64, kind: Type, elements: Range<u64>) -> Self {
        Self { address, kind, strip: None, pitch: 0, rows: 0..1, columns: elements }
    }

    pub(crate) fn height(&self) -> usize {
        (self.rows.end - self.rows.start) as usize
    }

    pub(crate) fn width(&self) -> usize {
        (self.columns.end - self.columns.start) as usize
    }

    pub(crate) fn at(&self, row: u64, column: u64) -> u64 {
        let element = match self.strip {
            None => row.wrapping_mul(self.pitch).wrapping_add(column),
            Some(strip) => (column / strip * self.pitch + row).wrapping_mul(strip).wrapping_add(column % strip),
        };
        self.address.wrapping_add(element.wrapping_mul(self.kind.bytes()))
    }

    /// The rectangle with the rest of its fractals.
    pub(crate) fn padded(&self) -> Self {
        let widen = |range: &Range<u64>, unit: u64| range.start / unit * unit..range.end.next_multiple_of(unit);
        match self.strip {
            None => self.clone(),
            Some(strip) => {
                Self { rows: widen(&self.rows, FRACTAL_ROWS), columns: widen(&self.columns, strip), ..self.clone() }
            }
        }
    }

    /// The bytes of the rectangle: its rows, or its whole strips.
    pub(crate) fn runs(&self) -> Rows {
        let (size, height, width) = (self.kind.bytes(), self.height() as u64, self.width() as u64);
        let address = self.at(self.rows.start, self.columns.start);
        match self.strip {
            None => Rows { address, pitch: self.pitch * size, bytes: width * size, count: height },
            Some(strip) => {
                let (row, count) = (strip * size, width.div_ceil(strip));
                Rows { address, pitch: self.pitch * row, bytes: height * row, count }
            }
        }
    }

    /// Its rows within each strip, and the first column of that in the rectangle. ND is one strip.
    pub(crate) fn strips(&self) -> impl Iterator<Item = (usize, Rows)> {
        let (size, Range { start, end }) = (self.kind.bytes(), self.columns.clone());
        let after = move |column: u64| self.strip.map_or(end, |strip| end.min((column / strip + 1) * strip));
        let (pitch, count) = (self.strip.unwrap_or(self.pitch) * size, self.height() as u64);
        std::iter::successors(Some(start), move |&column| Some(after(column)).filter(|&next| next < end)).map(
            move |column| {
                let rows = Rows {
                    address: self.at(self.rows.start, column),
                    pitch,
                    bytes: (after(column) - column) * size,
                    count,
                };
                ((column - start) as usize, rows)
            },
        )
    }

    /// Visits each stretch of adjacent elements with its row and first column in the rectangle, and its addresses.
    #[inline]
    pub(crate) fn stretches(&self, mut visit: impl FnMut(usize, usize, Range<u64>)) {
        for (column, Rows { address, pitch, bytes, count }) in self.strips() {
            for row in 0..count {
                visit(row as usize, column, address + row * pitch..address + row * pitch + bytes);
            }
        }
    }

    /// Which of the rectangle's rows, or else columns, have a byte in `holes`. Those are sorted.
    pub(crate) fn spoilt(&self, holes: &[Range<u64>], of_rows: bool) -> Vec<bool> {
        let (size, mut spoilt) = (self.kind.bytes(), vec![false; if of_rows { self.height() } else { self.width() }]);
        if holes.is_empty() {
            return spoilt;
        }
        self.stretches(|row, column, bytes| {
            let later = &holes[holes.partition_point(|hole| hole.end <= bytes.start)..];
            for hole in later.iter().take_while(|hole| hole.start < bytes.end) {
                let (start, end) = (hole.start.max(bytes.start) - bytes.start, hole.end.min(bytes.end) - bytes.start);
                let columns = column + (start / size) as usize..column + end.div_ceil(size) as usize;
                spoilt[if of_rows { row..row + 1 } else { columns }].fill(true);
            }
        });
        spoilt
    }
}
