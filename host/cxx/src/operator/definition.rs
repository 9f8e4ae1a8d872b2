//! What an operator's `OpDef` says. `device/ascendc/tiler/definitions.h` writes it down.

use hccl_sched_core::Platform;
use serde::{Deserialize, Serialize};

use super::{ElementType, chip};
use crate::text;

/// An operator's definition, on one platform.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Definition {
    /// The type, as `OP_ADD` registers it.
    #[serde(default, rename = "type")]
    pub name: String,
    /// In the order of the kernel's parameters.
    pub inputs: Vec<TensorDefinition>,
    /// They follow the inputs.
    pub outputs: Vec<TensorDefinition>,
    /// In the order by which the tiling function asks for them.
    pub attributes: Vec<AttributeDefinition>,
    /// The attributes that name the groups of contexts 0 and 1.
    pub groups: Vec<String>,
    /// The chips that it is configured for, by the vendor's names.
    pub chips: Vec<String>,
    /// The kernel's file and function, where they are not named after the type.
    #[serde(skip_serializing)]
    pub(super) file: String,
    #[serde(skip_serializing)]
    pub(super) function: String,
    /// The inputs whose values the tiling function reads, besides those that are `value_dependent`.
    #[serde(skip_serializing)]
    pub(super) value_inputs: Vec<usize>,
    #[serde(skip_serializing)]
    pub(super) has_tiling: bool,
    #[serde(skip_serializing)]
    pub(super) classes: Vec<TilingClass>,
}

/// An input or an output.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TensorDefinition {
    /// What `Run` calls it.
    pub name: String,
    /// Whether it may be left out.
    pub presence: Presence,
    /// The lists of all tensors run in parallel, and each position is one combination that is built.
    pub types: Vec<ElementType>,
    /// Each of `types` goes with every combination.
    pub any_type: bool,
    #[serde(skip_serializing)]
    pub(super) formats: Vec<u32>,
    #[serde(skip_serializing)]
    pub(super) any_format: bool,
    /// The input whose type an output has, if it lists none.
    #[serde(skip_serializing)]
    pub(super) follows: String,
    #[serde(skip_serializing)]
    pub(super) value_dependent: bool,
}

/// How many tensors stand for one input or output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Presence {
    /// One.
    Required,
    /// One or none.
    Optional,
    /// Any number.
    List,
}

/// An attribute.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AttributeDefinition {
    /// What `Run` calls it.
    pub name: String,
    /// Whether `Run` must give it.
    pub required: bool,
    /// Its kind, and the value that it has if it is left out.
    #[serde(flatten)]
    pub default: Value,
}

/// The value of an attribute.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "default", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are those of the vendor's setters")]
pub enum Value {
    Int(i64),
    Bool(bool),
    Float(f64),
    String(String),
    ListInt(Vec<i64>),
    ListBool(Vec<bool>),
    ListFloat(Vec<f64>),
}

impl Value {
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Int(_) => "an integer",
            Self::Bool(_) => "a bool",
            Self::Float(_) => "a float",
            Self::String(_) => "a string",
            Self::ListInt(_) => "a list of integers",
            Self::ListBool(_) => "a list of bools",
            Self::ListFloat(_) => "a list of floats",
        }
    }

    /// This value in the kind of `model`, if nothing is lost that way.
    pub(super) fn like(&self, model: &Self) -> Option<Self> {
        let bit = |&number: &i64| (0..=1).contains(&number).then_some(number == 1);
        match (self, model) {
            (Self::Int(number), Self::Float(_)) => Some(Self::Float(*number as f64)),
            (Self::Int(number), Self::Bool(_)) => bit(number).map(Self::Bool),
            (Self::Bool(flag), Self::Int(_)) => Some(Self::Int((*flag).into())),
            (Self::ListInt(all), Self::ListBool(_)) => all.iter().map(bit).collect::<Option<_>>().map(Self::ListBool),
            (Self::ListInt(all), Self::ListFloat(_)) => Some(Self::ListFloat(all.iter().map(|&n| n as f64).collect())),
            _ => (self.kind() == model.kind()).then(|| self.clone()),
        }
    }
}

/// One use of `REGISTER_TILING_DATA_CLASS`.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct TilingClass {
    pub(super) registered_as: String,
    /// The nested structs, and last the class itself.
    pub(super) structs: Vec<TilingStruct>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct TilingStruct {
    pub(super) name: String,
    /// As C++.
    pub(super) fields: String,
}

impl Definition {
    /// The inputs, then the outputs.
    pub fn tensors(&self) -> impl Iterator<Item = &TensorDefinition> {
        self.inputs.iter().chain(&self.outputs)
    }

    /// The type in snake case, as files spell it.
    pub fn stem(&self) -> String {
        text::snake_case(&self.name)
    }

    /// Whether `chips` has this platform.
    pub fn is_built_for(&self, platform: Platform) -> bool {
        self.chips.iter().any(|name| chip::names(platform).contains(&&**name))
    }

    /// Whether the tiling function reads the values of the tensor at this position.
    pub(crate) fn reads_values(&self, position: usize) -> bool {
        self.inputs.get(position).is_some_and(|input| input.value_dependent || self.value_inputs.contains(&position))
    }
}
