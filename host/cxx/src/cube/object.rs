//! What a `Matmul` or `MatmulImpl` holds. It lies in the C++ object, so it is part of its core's stack.

use std::ops::Range;

use hccl_sched_core::Platform;

use super::matrix::FRACTAL_ROWS;
use super::{Factor, Matrix};
use crate::fault::{Judged, broken, intact, refused};
use crate::local::{BLOCK, Bank, Type};

/// `CubeFormat`'s values.
const ND: u8 = 0;
const NZ: u8 = 1;
const ND_ALIGN: u8 = 5;
/// The operands of one block are copied, so there is a limit to them. Shapes on a device stay far below it.
const MAX_OPERAND_ELEMENTS: u64 = 1 << 28;

/// A `MatmulType`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Side {
    pub(crate) kind: u8,
    pub(crate) position: u8,
    pub(crate) format: u8,
    pub(crate) may_transpose: u8,
}

/// What the template's arguments say. `hccl_sched/ascendc/matmul.h` has the same struct.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Form {
    /// A, B, C and the bias.
    pub(crate) sides: [Side; 4],
    /// An `IterateOrder`.
    pub(crate) order: u8,
    pub(crate) takes_bias: u8,
    pub(crate) relu: u8,
    pub(crate) is_client: u8,
}

/// The start of a `TCubeTiling`, which is all that results depend on.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tiling {
    pub(crate) cores: i32,
    /// M, N, Ka and Kb.
    pub(crate) whole: [i32; 4],
    /// These count along m, n and k.
    pub(crate) single: [i32; 3],
    pub(crate) base: [i32; 3],
    pub(crate) depths: [i32; 2],
    pub(crate) steps: [i32; 2],
    pub(crate) has_bias: i32,
    pub(crate) scratch: i32,
    pub(crate) order: i32,
}

/// What the `Set` methods have given. A client holds a second one, for what it has not sent yet.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Setters {
    /// The addresses of A and B, or 0.
    pub(crate) operands: [u64; 2],
    pub(crate) bias: u64,
    /// The word of all columns, or the address of a word for each.
    pub(crate) scale: u64,
    /// 0 without a scale, 1 for a word and 2 for an address.
    pub(crate) scaling: u8,
    pub(crate) transposed: [u8; 2],
    pub(crate) has_tail: u8,
    pub(crate) tail: [i32; 3],
    pub(crate) has_shape: u32,
    /// The arguments of `SetOrgShape`.
    pub(crate) shape: [i32; 5],
}

/// A client's view of its server.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Session {
    pub(crate) unsent: Setters,
    /// The `SetWorkspace` area.
    pub(crate) workspace: u64,
    /// Its place in `REGIST_MATMUL_OBJ`, from 1 on.
    pub(crate) number: u32,
    /// The answers that the server has been asked for, and those that the client has taken.
    pub(crate) asked: u32,
    pub(crate) taken: u32,
    /// The calls of `Iterate` and of `GetTensorC` since the iteration began.
    pub(crate) iterated: u32,
    pub(crate) fetched: u32,
    /// The calls of `Iterate` that are due, if the server has stored all blocks in the workspace, or else 0.
    pub(crate) stored: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Object {
    pub(crate) form: Form,
    pub(crate) tiling: Tiling,
    /// C's pitch, or 0 for N.
    pub(crate) c_pitch: i32,
    /// The blocks that `Iterate` has computed since the iteration began.
    pub(crate) done: u32,
    pub(crate) set: Setters,
    pub(crate) session: Session,
}

// The header reserves this much.
const _: () = assert!(size_of::<Object>() <= 320);

/// The rows and columns of C that one `Iterate` computes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub(crate) rows: Range<u64>,
    pub(crate) columns: Range<u64>,
}

impl Block {
    pub(crate) fn shape(&self) -> (usize, usize) {
        ((self.rows.end - self.rows.start) as usize, (self.columns.end - self.columns.start) as usize)
    }
}

impl Object {
    /// The element type of A, B, C or the bias.
    pub(crate) fn kind(&self, side: usize) -> Judged<Type> {
        intact(Type::from_raw(self.form.sides[side].kind.into()))
    }

    /// Takes over what was set. Only the bias goes back to none.
    pub(crate) fn apply(&mut self, new: Setters) {
        if let Some([m, n, ka, kb, kc]) = (new.has_shape != 0).then_some(new.shape) {
            (self.tiling.whole, self.c_pitch) = ([m, n, ka, kb], kc);
        }
        for side in (0..2).filter(|&side| new.operands[side] != 0) {
            (self.set.operands[side], self.set.transposed[side]) = (new.operands[side], new.transposed[side]);
            self.done = 0;
        }
        if new.scaling != 0 {
            (self.set.scaling, self.set.scale) = (new.scaling, new.scale);
        }
        for (own, tail) in self.tiling.single.iter_mut().zip(new.tail) {
            *own = if new.has_tail == 0 || tail == -1 { *own } else { tail };
        }
        self.set.bias = new.bias;
    }

    /// Checks the shapes, which the other methods then rely on.
    pub(crate) fn validate(&self, platform: Platform) -> Judged<()> {
        let Tiling { whole, single: [m, n, k], base: [base_m, base_n, _], .. } = self.tiling;
        if base_m <= 0 || base_n <= 0 {
            return broken!(BadTiling, "Matmul has base blocks of {base_m} x {base_n}: it needs Init with a tiling");
        }
        let (sums, room) = (4 * base_m as u64 * base_n as u64, Bank::L0C.capacity(platform));
        if sums > room.into() {
            return broken!(
                BadTiling,
                "a base block of {base_m} x {base_n} takes {sums} bytes of L0C, which has {room}"
            );
        }
        if m <= 0 || n <= 0 || k <= 0 {
            return broken!(OutOfBounds, "Matmul has a single shape of m = {m}, n = {n}, k = {k}, and takes 1 or more");
        }
        if let Some(pitch) = whole.into_iter().chain([self.c_pitch]).find(|&pitch| pitch < 0) {
            return broken!(OutOfBounds, "Matmul has an original shape with an extent of {pitch}");
        }
        let elements = (m.min(base_m) + n.min(base_n)) as u64 * k as u64;
        if elements > MAX_OPERAND_ELEMENTS || self.grid().iter().product::<u64>() > u32::MAX.into() {
            return refused!("a single shape of m = {m}, n = {n}, k = {k} passes the model's limits");
        }
        Ok(())
    }

    /// The blocks along m and along n.
    fn grid(&self) -> [u64; 2] {
        [0, 1].map(|axis| (self.tiling.single[axis] as u64).div_ceil(self.tiling.base[axis] as u64))
    }

    pub(crate) fn blocks(&self) -> u32 {
        self.grid().iter().product::<u64>() as u32
    }

    /// The elements of a whole base block.
    pub(crate) fn slot(&self) -> u64 {
        self.tiling.base[0] as u64 * self.tiling.base[1] as u64
    }

    /// Blocks go band by band. Order 0 has bands of `stepN` block columns, and walks across one before it goes down.
    pub(crate) fn block(&self, index: u32) -> Block {
        let order = if self.form.order < 2 { self.form.order.into() } else { self.tiling.order };
        let (grid, across) = (self.grid(), usize::from(order == 0));
        let (step, length) = (self.tiling.steps[across].max(1) as u64, grid[1 - across]);
        let (band, within) = (u64::from(index) / (step * length), u64::from(index) % (step * length));
        let width = step.min(grid[across].saturating_sub(band * step)).max(1);
        let mut place = [within / width; 2];
        place[across] = band * step + within % width;
        let [rows, columns] = [0, 1].map(|axis| {
            let base = self.tiling.base[axis] as u64;
            place[axis] * base..((place[axis] + 1) * base).min(self.tiling.single[axis] as u64)
        });
        Block { rows, columns }
    }

    /// The part of A, or else of B, that a block needs.
    pub(crate) fn factor(&self, is_left: bool, block: &Block) -> Judged<Factor> {
        let (side, name) = if is_left { (0, "A") } else { (1, "B") };
        let (Side { format, may_transpose, .. }, kind) = (self.form.sides[side], self.kind(side)?);
        let (address, transposed) = (self.set.operands[side], self.set.transposed[side] != 0);
        if address == 0 {
            let dropped = if self.form.is_client == 0 { "" } else { ", after SetOrgShape" };
            return broken!(OutOfBounds, "Matmul has no {name}: it needs SetTensor{name}{dropped}");
        }
        if transposed && may_transpose == 0 {
            return broken!(UnsupportedCall, "SetTensor{name} transposes, and the MatmulType of {name} lacks isTrans");
        }
        let ([m, n, ka, kb], depth) = (self.tiling.whole.map(|extent| extent as u64), 0..self.tiling.single[2] as u64);
        let mut axes =
            if is_left { [(block.rows.clone(), m), (depth, ka)] } else { [(depth, kb), (block.columns.clone(), n)] };
        axes.rotate_left(transposed.into());
        let [(rows, height), (columns, width)] = axes;
        let (strip, pitch) = match format {
            ND => (None, width),
            NZ => (Some(Matrix::strip_of(kind)), height.next_multiple_of(FRACTAL_ROWS)),
            _ => return refused!("the model has no Matmul whose {name} is neither ND nor NZ"),
        };
        Ok(Factor { matrix: Matrix { address, kind, strip, pitch, rows, columns }, transposed })
    }

    /// The bias of a block, if one counts.
    pub(crate) fn bias(&self, block: &Block) -> Judged<Option<Matrix>> {
        if self.set.bias == 0 || self.tiling.has_bias == 0 || self.form.takes_bias == 0 {
            return Ok(None);
        }
        match (self.kind(0)?, self.kind(3)?) {
            (Type::Int8, kind @ Type::Int32)
            | (Type::Half, kind @ Type::Half)
            | (Type::Bfloat16, kind @ Type::Bfloat16)
            | (Type::Half | Type::Bfloat16 | Type::Float, kind @ Type::Float) => {
                Ok(Some(Matrix::vector(self.set.bias, kind, block.columns.clone())))
            }
            (operands, bias) => broken!(UnsupportedType, "a product of {operands} takes no bias of {bias}"),
        }
    }

    /// Where a block goes in the C at `address`.
    pub(crate) fn target(&self, block: &Block, address: u64, is_sequential: bool) -> Judged<Matrix> {
        let (kind, [m, n, ..]) = (self.kind(2)?, self.tiling.whole);
        let Block { mut rows, mut columns } = block.clone();
        let (mut height, mut width) = (m as u64, if self.c_pitch == 0 { n } else { self.c_pitch } as u64);
        if is_sequential {
            (height, width) = (rows.end - rows.start, columns.end - columns.start);
            (rows, columns) = (0..height, 0..width);
        }
        let (strip, pitch) = match self.form.sides[2].format {
            ND => (None, width),
            ND_ALIGN => (None, width.next_multiple_of(BLOCK / kind.bytes())),
            NZ => (Some(Matrix::strip_of(kind).max(FRACTAL_ROWS)), height.next_multiple_of(FRACTAL_ROWS)),
            _ => return refused!("the model has no Matmul whose C is neither ND, ND_ALIGN nor NZ"),
        };
        Ok(Matrix { address, kind, strip, pitch, rows, columns })
    }
}
