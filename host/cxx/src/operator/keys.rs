//! Unpacks a tiling key into the template arguments of a kernel, by the notes that `template_keys.h` leaves.

use bstr::ByteSlice;
use hccl_sched_core::KernelType;

use super::types::ElementType;
use crate::text::{self, Call};

/// `ASCENDC_TPL_UI_LIST`.
const LIST: u64 = 1;
/// More than any key has room for.
const MAX_VALUES: u64 = 1 << 16;

/// The instance of a kernel that a key selects.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Instance {
    pub(super) arguments: Vec<String>,
    pub(super) kernel_type: Option<KernelType>,
    pub(super) tiling_type: Option<String>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Unselected {
    /// The vendor's build makes no kernel for the key.
    NotBuilt(String),
    Unreadable(String),
}

fn number(text: &[u8]) -> Result<u64, Unselected> {
    let spelt = text.to_str_lossy().to_ascii_lowercase();
    let digits = spelt.trim_matches(['(', ')', ' ']);
    let digits = if digits.starts_with(char::is_numeric) { digits.trim_end_matches(['u', 'l']) } else { digits };
    let value = match digits {
        "true" | "false" => Ok((digits == "true").into()),
        _ => digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16)),
    };
    value.map_err(|_| Unselected::Unreadable(format!("`{}` in an ASCENDC_TPL_* macro is no number", text.as_bstr())))
}

/// The values that a kind and the numbers after it stand for.
fn values(arguments: &[&[u8]]) -> Result<Vec<u64>, Unselected> {
    let numbers = arguments.iter().map(|text| number(text)).collect::<Result<Vec<_>, _>>()?;
    match &numbers[..] {
        [LIST, all @ ..] => Ok(all.into()),
        [_, ranges, rest @ ..] if *ranges <= rest.len() as u64 / 2 => {
            let (ranges, singles) = rest.split_at(2 * *ranges as usize);
            let ranged = ranges.chunks(2).flat_map(|range| (range[0]..=range[1]).take(MAX_VALUES as usize));
            Ok(ranged.chain(singles.iter().copied()).collect())
        }
        _ => Err(Unselected::Unreadable("an ASCENDC_TPL_UINT_* macro has fewer ranges than it counts".into())),
    }
}

/// The vendor's numbers for template keys leave a gap after the first two.
fn kernel_type(code: u64) -> Option<KernelType> {
    KernelType::from_raw(u32::try_from(code).ok().map(|code| if code < 2 { code } else { code - 2 })?)
}

fn nested<'a>(call: &Call<'a>) -> impl Iterator<Item = Call<'a>> {
    call.arguments.iter().filter_map(|argument| Call::at(argument, 0))
}

/// `fields` and `selections` are the notes of `ASCENDC_TPL_ARGS_DECL` and `ASCENDC_TPL_SEL`.
pub(super) fn select(fields: &Call, selections: &[Call], key: u64) -> Result<Instance, Unselected> {
    let (mut instance, mut chosen, mut rest) = (Instance::default(), Vec::new(), key);
    for field in nested(fields) {
        let name = text::unquoted(field.argument(0));
        let bits = match field.name {
            b"uint" => number(field.argument(1))?.min(63),
            b"bit" => 1,
            _ => 8,
        };
        let mut value = rest % (1 << bits);
        rest >>= bits;
        if field.name == b"uint" {
            let declared = values(field.arguments.get(2..).unwrap_or_default())?.get(value as usize).copied();
            value = declared
                .ok_or_else(|| Unselected::NotBuilt(format!("it gives {} no declared value", name.as_bstr())))?;
        }
        instance.kernel_type = instance.kernel_type.or(kernel_type(value).filter(|_| field.name == b"cores"));
        let spelt = ElementType(value as u32).cxx().filter(|_| field.name == b"type");
        instance.arguments.push(spelt.map_or_else(|| value.to_string(), |name| name.replace("int4b", "int4x2")));
        chosen.push((name, value));
    }
    if rest != 0 {
        return Err(Unselected::NotBuilt("it has more bits than ASCENDC_TPL_ARGS_DECL".into()));
    }
    for group in selections.iter().flat_map(nested) {
        let mut holds = true;
        for list in
            nested(&group).filter(|entry| entry.name == b"values" && !entry.arguments.contains(&&b"hccl_sched_any"[..]))
        {
            let listed = values(list.arguments.get(1..).unwrap_or_default())?;
            holds &=
                chosen.iter().all(|(name, value)| *name != text::unquoted(list.argument(0)) || listed.contains(value));
        }
        if holds {
            let entry = |name: &[u8]| nested(&group).find(|entry| entry.name == name);
            let cores = entry(b"cores").map(|cores| number(cores.argument(0))).transpose()?;
            let kernel_type = cores.and_then(kernel_type).or(instance.kernel_type);
            return Ok(Instance {
                kernel_type,
                tiling_type: entry(b"tiling").map(|tiling| tiling.rest(0)),
                ..instance
            });
        }
    }
    let chosen: Vec<_> = chosen.iter().map(|(name, value)| format!("{} = {value}", name.as_bstr())).collect();
    match selections {
        [] => Ok(instance),
        _ => Err(Unselected::NotBuilt(format!("no ASCENDC_TPL_ARGS_SEL has {}", chosen.join(", ")))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_holds_the_index_of_a_number_and_the_code_of_a_type() {
        let fields = Call::at(br#"f(uint("N", 4, 2, 1, 3, 5, 0x10UL), bit("B"), type("T"),)"#, 0).unwrap();
        let groups = br#"s(group(values("N", 1, 3), cores(7)), group(values("N", 0, 1, 5, 16), values("B", 1, 1), tiling(A<1, 2>)))"#;
        let select = |key| select(&fields, &[Call::at(groups, 0).unwrap()], key);
        let instance = |arguments: [&str; 3], kernel_type, tiling: Option<&str>| {
            Ok(Instance {
                arguments: arguments.map(String::from).into(),
                kernel_type,
                tiling_type: tiling.map(String::from),
            })
        };
        assert_eq!(select(0), instance(["3", "0", "float"], Some(KernelType::MixAic12), None));
        assert_eq!(select(3 | 1 << 4 | 1 << 5), instance(["16", "1", "half"], None, Some("A<1, 2>")));
        assert_eq!(select(3), Err(Unselected::NotBuilt("no ASCENDC_TPL_ARGS_SEL has N = 16, B = 0, T = 0".into())));
        assert_eq!(select(4), Err(Unselected::NotBuilt("it gives N no declared value".into())));
        assert!(matches!(select(u64::MAX << 13), Err(Unselected::NotBuilt(_))));
    }
}
