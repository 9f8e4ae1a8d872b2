//! The element types of tensors, as `ge::DataType` numbers them.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

/// Code, name, bits, and the type that `DTYPE_*` stands for.
const TYPES: &[(u32, &str, u64, &str)] = &[
    (0, "DT_FLOAT", 32, "float"),
    (1, "DT_FLOAT16", 16, "half"),
    (2, "DT_INT8", 8, "int8_t"),
    (3, "DT_INT32", 32, "int32_t"),
    (4, "DT_UINT8", 8, "uint8_t"),
    (6, "DT_INT16", 16, "int16_t"),
    (7, "DT_UINT16", 16, "uint16_t"),
    (8, "DT_UINT32", 32, "uint32_t"),
    (9, "DT_INT64", 64, "int64_t"),
    (10, "DT_UINT64", 64, "uint64_t"),
    (11, "DT_DOUBLE", 64, "double"),
    (12, "DT_BOOL", 8, "bool"),
    (27, "DT_BF16", 16, "bfloat16_t"),
    (29, "DT_INT4", 4, "int4b_t"),
    (34, "DT_HIFLOAT8", 8, "hifloat8_t"),
    (35, "DT_FLOAT8_E5M2", 8, "fp8_e5m2_t"),
    (36, "DT_FLOAT8_E4M3FN", 8, "fp8_e4m3fn_t"),
    (37, "DT_FLOAT8_E8M0", 8, "fp8_e8m0_t"),
    (40, "DT_FLOAT4_E2M1", 4, "fp4x2_e2m1_t"),
    (41, "DT_FLOAT4_E1M2", 4, "fp4x2_e1m2_t"),
];

/// An element type. It is shown and serialised by its name, such as `DT_FLOAT16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct ElementType(pub(crate) u32);

impl ElementType {
    fn row(self) -> Option<&'static (u32, &'static str, u64, &'static str)> {
        TYPES.iter().find(|row| row.0 == self.0)
    }

    /// The size of an element. `None` for a type that no tensor of a check can have.
    pub fn bits(self) -> Option<u64> {
        self.row().map(|row| row.2)
    }

    /// The C++ type of an element, if the model has one.
    pub fn cxx(self) -> Option<&'static str> {
        self.row().map(|row| row.3)
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.row() {
            Some(row) => f.write_str(row.1),
            None => write!(f, "{}", self.0),
        }
    }
}

impl Serialize for ElementType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_headers_have_the_same_codes_and_sizes() {
        let header = |name| hccl_sched_ascendc::files().find(|(path, _)| path.ends_with(name)).unwrap().1;
        for (code, name, bits, _) in super::TYPES {
            assert!(header("/codes.h").contains(&format!("#define {name} {code}\n")), "{name}");
            assert!(header("hccl_sched/graph.h").contains(&format!("X({name}, {code}, {bits})")), "{name}");
        }
    }
}
