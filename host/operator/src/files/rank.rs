//! One rank's file: which tensor is which operand, and what a broken rule means in the file's terms.

use std::path::Path;

use super::container::{Container, Entry};
use crate::quant::{Arguments, DType, Group, Invalid, TensorDesc, WeightLayout};
use crate::{Error, Executor, Operand, Settings};

/// The tensor of each of [`Operand::ALL`].
const NAMES: [&str; 8] =
    ["x1", "x2", "bias", "x3", "dequant_scale", "pertoken_scale", "comm_quant_scale1", "comm_quant_scale2"];
/// A file cannot hold strides, so a transposed x2 is stored as the n x k matrix under this name.
const TRANSPOSED: &str = "x2_transposed";

/// The input tensors of one rank.
#[derive(Debug)]
pub struct RankInputs {
    pub(super) file: Container,
    entries: [Option<Entry>; 8],
    x2_shape: Vec<i64>,
    x2_strides: Vec<i64>,
    x2_nz: bool,
    output_shape: Vec<i64>,
}

impl RankInputs {
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let file = Container::read(path)?;
        check_names(&file)?;
        let mut entries = NAMES.map(|name| file.entry(name).cloned());
        let transposed = file.entry(TRANSPOSED).cloned();
        let is_transposed = transposed.is_some();
        let x2 = &mut entries[Operand::X2 as usize];
        if is_transposed && std::mem::replace(x2, transposed).is_some() {
            return Err(file.error(format!("has both `x2` and `{TRANSPOSED}`; keep one")));
        }
        // NumPy and PyTorch save a plain number with no axes.
        if let Some(scale) = entries[Operand::DequantScale as usize].as_mut().filter(|scale| scale.shape.is_empty()) {
            scale.shape.push(1);
        }
        let required = |operand: Operand| {
            let missing = || file.error(format!("tensor `{}` is missing", NAMES[operand as usize]));
            entries[operand as usize].as_ref().ok_or_else(missing)
        };
        let (x1, x2, _) = (required(Operand::X1)?, required(Operand::X2)?, required(Operand::DequantScale)?);

        let x2_nz = x2.shape.len() == 4;
        let x2_shape = match *x2.shape {
            [n, k] if is_transposed => vec![k, n],
            _ if x2_nz => nz_view(&file, x1, x2)?,
            _ => x2.shape.clone(),
        };
        let x2_strides = x2_shape.first().filter(|_| is_transposed).map_or(Vec::new(), |&k| vec![1, k]);
        let mut output_shape = x1.shape.clone();
        output_shape.pop();
        output_shape.extend(x2_shape.last());
        Ok(Self { file, entries, x2_shape, x2_strides, x2_nz, output_shape })
    }

    /// An operand's view and its storage, unless it is absent.
    pub fn tensor(&self, operand: Operand) -> Option<(TensorDesc<'_>, &[u8])> {
        let entry = self.entry(operand)?;
        let desc = match operand {
            Operand::X2 => {
                TensorDesc::new(entry.dtype(), &self.x2_shape).with_strides(&self.x2_strides).with_nz(self.x2_nz)
            }
            _ => TensorDesc::new(entry.dtype(), &entry.shape),
        };
        Some((desc, &self.file.data[entry.range.clone()]))
    }

    fn entry(&self, operand: Operand) -> Option<&Entry> {
        self.entries[operand as usize].as_ref()
    }

    /// As in "`x1` is I8 [4, 8]" or "`x3` is absent".
    pub(super) fn describe(&self, operand: Operand) -> String {
        self.entry(operand).map_or_else(|| format!("`{}` is absent", NAMES[operand as usize]), Entry::describe)
    }

    /// The scale's type decides the output's.
    pub(super) fn output(&self) -> TensorDesc<'_> {
        let bf16 = self.entry(Operand::DequantScale).is_some_and(|scale| scale.dtype() == DType::Bf16);
        TensorDesc::new(if bf16 { DType::Bf16 } else { DType::Float16 }, &self.output_shape)
    }

    pub(super) fn executor(&self, ranks: u32, settings: &Settings) -> Result<Executor, Error> {
        let mut arguments = Arguments::new(Group::Ranks(ranks));
        for operand in Operand::ALL {
            *operand.slot(&mut arguments) = self.tensor(operand).map(|(desc, _)| desc);
        }
        arguments.output = Some(self.output());
        Executor::new(&arguments, settings).map_err(|error| match error {
            Error::Invalid(invalid) => self.explain(invalid),
            other => other,
        })
    }

    fn explain(&self, invalid: Invalid) -> Error {
        let Some(operand) = Operand::ALL.into_iter().find(|operand| operand.argument() == invalid.argument) else {
            return self.file.error(invalid);
        };
        let output = self.output();
        let context = match invalid.rule {
            3 | 6 if operand != Operand::Bias => {
                format!("; {}, which makes the output {}", self.describe(Operand::DequantScale), output.dtype)
            }
            9 => format!("; {}. Name an (n, k) weight `{TRANSPOSED}`", self.describe(Operand::X1)),
            11 | 12 => format!("; the output's shape is {:?}", output.shape),
            13 => "; a 4-D weight is FRACTAL_NZ, which only A2 takes".into(),
            17 => "; pack each float32 as (bits & 0xFFFFE000) | 1 << 46".into(),
            _ => String::new(),
        };
        self.file.error(format!("tensor {}, but {invalid}{context}", self.describe(operand)))
    }
}

/// An unknown tensor is an error: a misspelt optional one would else be left out of the result without a word.
fn check_names(file: &Container) -> Result<(), Error> {
    let known: Vec<&str> = NAMES.into_iter().chain([TRANSPOSED]).collect();
    let Some(Entry { name, .. }) = file.entries.iter().find(|entry| !known.contains(&entry.name.as_str())) else {
        return Ok(());
    };
    let distance = |known: &str| strsim::damerau_levenshtein(&name.to_lowercase(), known);
    let unused = known.iter().filter(|known| name.len() < 64 && file.entry(known).is_none());
    let advice = match unused.min_by_key(|known| distance(known)).filter(|known| distance(known) <= known.len() / 2) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("the operator takes {}", known.join(", ")),
    };
    Err(file.error(format!("unknown tensor `{}`; {advice}", name.escape_debug())))
}

/// The (k, n) view of a `FRACTAL_NZ` weight. Padding hides n, so it comes from the metadata or another tensor.
fn nz_view(file: &Container, x1: &Entry, x2: &Entry) -> Result<Vec<i64>, Error> {
    let columns = |name| file.entry(name)?.shape.last().copied();
    let n = match file.metadata("n") {
        Some(text) => text.trim().parse().ok(),
        None => ["bias", "x3", "comm_quant_scale1"]
            .into_iter()
            .find_map(columns)
            .or(columns("dequant_scale").filter(|n| *n > 1)),
    };
    let Some(n @ 0..) = n else {
        let problem = format!("tensor {}, a FRACTAL_NZ weight; give its n as the metadata entry \"n\"", x2.describe());
        return Err(file.error(problem));
    };
    let k = x1.shape.last().copied().unwrap_or(0);
    let expected = WeightLayout::new(k as u64, n as u64, x2.name == TRANSPOSED, true).nz_shape();
    if !x2.shape.iter().map(|&length| length as u64).eq(expected) {
        return Err(
            file.error(format!("tensor {}, but FRACTAL_NZ for k = {k}, n = {n} is {expected:?}", x2.describe()))
        );
    }
    Ok(vec![k, n])
}
