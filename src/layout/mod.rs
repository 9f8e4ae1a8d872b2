//! The vendor's structures, as byte offsets. Not part of the stable interface.
//!
//! Each is declared once with its field types and the offsets that were measured. The compiler lays the types out
//! as C does and refuses to build if an offset or size differs.

pub mod aicpu;
pub mod ccu;
pub mod context;
pub mod tiling;

/// A structure under its vendor name, for comparison with measured layouts.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The vendor's name.
    pub name: &'static str,
    /// `sizeof`.
    pub bytes: usize,
    /// The vendor's name, the offset and the size of each field.
    pub fields: &'static [(&'static str, usize, usize)],
}

/// Every structure that the model reads or writes.
pub fn all() -> impl Iterator<Item = Layout> {
    [tiling::ALL, context::ALL, aicpu::ALL, ccu::ALL].into_iter().flatten().copied()
}

/// Defines a module for each structure, with its size as `BYTES` and each field's offset as a constant.
macro_rules! layouts {
    ($($module:ident = $name:literal, $bytes:literal { $($offset:literal $field:ident $vendor:literal: $type:ty,)* })*) => {
        $(
            #[doc = concat!("`", $name, "`.")]
            pub mod $module {
                #[repr(C)]
                #[allow(dead_code, non_snake_case)]
                pub(super) struct Fields {
                    $($field: $type,)*
                }

                /// The size.
                pub const BYTES: usize = $bytes;
                static_assertions::const_assert_eq!(size_of::<Fields>(), BYTES);
                $(
                    #[doc = concat!("`", $vendor, "`.")]
                    pub const $field: usize = $offset;
                    static_assertions::const_assert_eq!(core::mem::offset_of!(Fields, $field), $field);
                )*

                pub(super) const LAYOUT: $crate::layout::Layout = $crate::layout::Layout {
                    name: $name,
                    bytes: BYTES,
                    fields: &[$(($vendor, $field, size_of::<$type>())),*],
                };
            }
        )*

        pub(super) const ALL: &[$crate::layout::Layout] = &[$($module::LAYOUT),*];
    };
}
use layouts;

/// The slots of either server's ring.
pub const SLOTS: usize = 64;
/// The most tasks of one object in one launch.
pub const MAX_TASKS: usize = 63;
/// The message area starts at the workspace's address rounded up to this.
pub const AREA_ALIGN: u64 = 512;

/// The address `offset` bytes behind `base`. Addresses come from kernels, so they wrap and never panic.
#[inline]
pub const fn at(base: u64, offset: usize) -> u64 {
    base.wrapping_add(offset as u64)
}
