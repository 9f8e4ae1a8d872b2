//! How the rows are cut into tiles.

use core::fmt;
use core::str::FromStr;

/// Why a plan cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlanError {
    /// The text is not of the form `512,4x896`.
    Syntax,
    /// There is no tile, or a tile has no rows.
    Empty,
    /// There are more than [`Plan::MAX_TILES`].
    TooManyTiles,
    /// The tiles do not add up to the problem.
    WrongRows {
        /// Rows in all tiles.
        planned: u64,
        /// Rows of the problem.
        m: u32,
    },
}

impl fmt::Display for PlanError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax => f.write_str("a plan is one or two groups of [COUNTx]ROWS, such as 512,4x896"),
            Self::Empty => f.write_str("a plan needs at least one tile, and every tile at least one row"),
            Self::TooManyTiles => write!(f, "a plan may have at most {} tiles", Plan::MAX_TILES),
            Self::WrongRows { planned, m } => write!(f, "the plan covers {planned} rows, but m is {m}"),
        }
    }
}

impl core::error::Error for PlanError {}

/// Consecutive rows that are computed, and then sent, together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tile {
    /// Its position in the plan.
    pub index: u8,
    /// Its first row.
    pub start: u64,
    /// Its number of rows.
    pub rows: u32,
}

/// `tile_count` tiles of `tile_rows` rows, then `tail_count` of `tail_rows`. Written as `512,4x896`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// Tiles in the first group (`tileCnt`).
    pub tile_count: u8,
    /// Rows of each (`tileM`).
    pub tile_rows: u32,
    /// Tiles in the second group (`tailCnt`); may be 0.
    pub tail_count: u8,
    /// Rows of each (`tailM`).
    pub tail_rows: u32,
}

impl Plan {
    /// The most tiles that the vendor's kernel takes.
    pub const MAX_TILES: u8 = 16;

    /// A plan of these two groups.
    ///
    /// # Errors
    /// The first group is empty, a tile has no rows, or there are too many tiles.
    pub fn new(tile_count: u32, tile_rows: u32, tail_count: u32, tail_rows: u32) -> Result<Self, PlanError> {
        if tile_count == 0 || tile_rows == 0 || (tail_count != 0 && tail_rows == 0) {
            return Err(PlanError::Empty);
        }
        if tile_count.saturating_add(tail_count) > u32::from(Self::MAX_TILES) {
            return Err(PlanError::TooManyTiles);
        }
        let tail_rows = if tail_count == 0 { 0 } else { tail_rows };
        Ok(Self { tile_count: tile_count as u8, tile_rows, tail_count: tail_count as u8, tail_rows })
    }

    /// The number of tiles.
    pub const fn count(&self) -> u8 {
        self.tile_count.saturating_add(self.tail_count)
    }

    /// Rows in all tiles.
    pub fn rows(&self) -> u64 {
        self.tile(self.tile_count).start + u64::from(self.tail_count) * u64::from(self.tail_rows)
    }

    /// The tiles, in the order in which they run.
    pub fn tiles(self) -> impl Iterator<Item = Tile> + Clone {
        (0..self.count()).map(move |index| self.tile(index))
    }

    pub(super) fn tile(&self, index: u8) -> Tile {
        let rows = if index < self.tile_count { self.tile_rows } else { self.tail_rows };
        Tile { index, start: self.sum_before(index, u64::from), rows }
    }

    /// The sum of `size(rows)` over the tiles before `index`.
    pub(super) fn sum_before(&self, index: u8, size: impl Fn(u32) -> u64) -> u64 {
        let first = index.min(self.tile_count);
        u64::from(first) * size(self.tile_rows) + u64::from(index - first) * size(self.tail_rows)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (separator, count, rows) in [("", self.tile_count, self.tile_rows), (",", self.tail_count, self.tail_rows)]
        {
            match count {
                0 => {}
                1 => write!(f, "{separator}{rows}")?,
                _ => write!(f, "{separator}{count}x{rows}")?,
            }
        }
        Ok(())
    }
}

impl FromStr for Plan {
    type Err = PlanError;

    fn from_str(text: &str) -> Result<Self, PlanError> {
        let number = |text: &str| text.trim().parse::<u32>().map_err(|_| PlanError::Syntax);
        let group = |text: &str| {
            let (count, rows) = text.split_once(['x', 'X', '×']).unwrap_or(("1", text));
            Ok((number(count)?, number(rows)?))
        };
        let (tiles, tail) = text.split_once(',').unwrap_or((text, "0x0"));
        let (tiles, tail) = (group(tiles)?, group(tail)?);
        Self::new(tiles.0, tiles.1, tail.0, tail.1)
    }
}
