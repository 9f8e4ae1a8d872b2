//! Lists what a failed build misses, each header or name once, and says whether the model lacks it or the user's code.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;
use regex_lite::Regex;

use super::source;
use crate::{Error, text};

/// How many of the compiler's errors are shown. Later ones mostly follow from those.
const SHOWN_ERRORS: usize = 8;
/// How the paths of the vendor's headers start.
const VENDORS_HEADERS: &str = "acl/ aclnn/ adv_api/ ascendc/ atvoss/ basic_api/ c_api/ exe_graph/ graph/ hccl/ hcom/ \
    kernel_operator kernel_tiling/ lib/matmul op_common/ opdev/ platform/ register/ simt_api/ tiling/platform/ \
    version/";

/// The vendor's calls and types that the headers leave out. A name that ends in `*` stands for all that start so.
const NOT_MODELLED: &str = "Mmad* LoadData* Load3D* Fixpipe* \
    InitConstValue SetFixPipe* Conv2D Conv3D* Gemm DataCopyEnhancedParams TSCM TopK* SoftMax* Softmax* SimpleSoftMax \
    LogSoftMax LayerNorm* RmsNorm* BatchNorm* DeepNorm* GroupNorm* GeGLU SwiGLU Swish ReGlu Erfc Power Frac Sign \
    Fmod Log2 Log10 Tan Asin Acos Atan Sinh Cosh Mean* Pad UnPad DropOut* AscendQuant* AscendAntiQuant* ReduceAny \
    ReduceAll ReduceProd ReduceMean ReduceXorSum SelectWithBytesMask CubeResGroupHandle Simt \
    copy_gm_to_* copy_ubuf_to_* copy_cbuf_to_* SetHF32* SetStoreAtomicConfig GetArchVersion FasterGeluV2 Clamp \
    SortConfig Dn2NzParams GetStoreAtomicConfig GetProgramCounter GetSpr ClearSpr TensorTrait complex32 complex64 \
    Acosh Asinh Atanh AntiQuantize Quantize Dequantize BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Digamma Lgamma Fma \
    Hypot IsFinite IsInf IsNan LogicalAnd* LogicalNot LogicalOr* LogicalXor Normalize PhiloxRandom Rint SinCos Where \
    TransData Welford* GetBroadcastTilingInfo BroadcastTiling ConfusionTranspose* GetShapeSize MarkStamp KfcWorkspace \
    CheckLocalMemoryIA* GetSsbufBaseAddr GetUintDivMagicAndShift SetSaturationStrategy GetSaturationStrategy Async \
    SetScalarCacheMode GetScalarCacheMode SetAippFunctions MakeTensor* MakeLayout st_atomic";

/// How g++ and clang say that a name is unknown.
const UNDECLARED: &str = concat!(
    r"'(\w+)' (?:was not declared|has not been declared|does not name a|is not a namespace-name)",
    r"|there are no arguments to '(\w+)'",
    r"|(?:use of undeclared identifier|unknown type name|no template named) '(\w+)'",
);
/// How they say that one of `NAMESPACES`, or a class in it, lacks the name.
const NO_MEMBER: &str = concat!(
    r"'(\w+)' (?:is not a member of|in namespace) 'NAMESPACES\b",
    r"|'NAMESPACES::(\w+)' has not been declared",
    r"|'(?:const )?(?:class|struct) NAMESPACES::[^']*'.* has no member named '(\w+)'",
    r"|no (?:member|type|template) named '(\w+)' in (?:namespace )?'NAMESPACES\b",
);
/// The vendor's, for kernels and for host code.
const NAMESPACES: &str = "(?:AscendC|ge|gert|fe|platform_ascendc|matmul_tiling|Ops::Base)";

/// Each thing that is missing, with the place of its first use. The keys say whether it is the user's to give.
#[derive(Default)]
struct Missing(BTreeMap<(bool, String), String>);

impl Missing {
    fn add(&mut self, is_users: bool, name: &str, place: &str) {
        if !self.0.contains_key(&(false, name.into())) {
            self.0.entry((is_users, name.into())).or_insert_with(|| place.into());
        }
    }

    /// `advice` is for what the user has to give.
    fn into_error(self, advice: &str, details: &str) -> Error {
        let line = |((is_users, name), place): (&(bool, String), &String)| {
            format!(
                "  {place}: `{name}` {}\n",
                if *is_users { advice } else { "is the vendor's, and hccl-sched lacks it" }
            )
        };
        let output = (self.0.iter().map(line).collect::<String>() + details).trim_end().to_owned();
        let ours = self.0.keys().filter(|(is_users, _)| !is_users);
        let names: Vec<_> = ours.map(|(_, name)| format!("`{name}`")).collect();
        if names.is_empty() { Error::Compile(output) } else { Error::NotModelled { names, output } }
    }
}

/// Puts the list of undeclared names before the errors in the `preprocessed` text.
pub(super) fn explain(error: Error, preprocessed: &[u8]) -> Error {
    let Error::Compile(output) = error else { return error };
    let mut missing = Missing::default();
    for (pattern, is_member) in [(&*NO_MEMBER.replace("NAMESPACES", NAMESPACES), true), (UNDECLARED, false)] {
        let pattern = Regex::new(&format!(r"(?m)^(.+?:\d+):\d+: error: (?:{pattern})")).expect("the pattern is valid");
        for found in pattern.captures_iter(&output) {
            let name = found.iter().skip(2).flatten().next().map_or("", |name| name.as_str());
            let is_users = !is_member && !is_vendors(name);
            if !(is_users && seems_declared(name, preprocessed)) && name != "HCCL_SCHED_TILING" {
                missing.add(is_users, name, &found[1]);
            }
        }
    }
    let mut errors = output.match_indices(": error: ").map(|(at, _)| output[..at].rfind('\n').unwrap_or(0));
    let shown = errors.nth(SHOWN_ERRORS).map_or(&*output, |end| &output[..end]);
    let error = missing.into_error("is declared neither in your code nor in hccl-sched's headers", shown);
    if !output.contains("HCCL_SCHED_TILING") {
        return error;
    }
    let untyped = "GET_TILING_DATA without a type (give it with -D HCCL_SCHED_TILING=TYPE)".into();
    match error {
        Error::NotModelled { names, output } => Error::NotModelled { names: [names, vec![untyped]].concat(), output },
        _ => Error::NotModelled { names: vec![untyped], output: shown.into() },
    }
}

/// A variable whose type is missing counts as undeclared too, and would only lengthen the list.
fn seems_declared(name: &str, code: &[u8]) -> bool {
    text::words(code, name).any(|at| match text::last_word(&code[..at]) {
        b"" => code[..at].trim_ascii_end().strip_suffix(b">").is_some_and(|before| !before.ends_with(b"-")),
        word => !["case", "const", "else", "return"].iter().any(|keyword| word == keyword.as_bytes()),
    } && !code[..at].trim_end_with(|letter| letter == ' ').ends_with(b"\n"))
}

fn is_vendors(name: &str) -> bool {
    NOT_MODELLED
        .split_whitespace()
        .any(|entry| entry.strip_suffix('*').map_or(name == entry, |start| name.starts_with(start)))
}

/// The error for the headers that do not exist, of those in the `rule` that `-M -MG` has printed.
pub(super) fn missing_headers(rule: &[u8]) -> Option<Error> {
    let rule = rule.replace("\\\n", "").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    let names: Vec<_> =
        rule.split_once_str(": ")?.1.fields_with(char::is_whitespace).map(|name| name.replace("\0", " ")).collect();
    let (found, absent): (Vec<_>, Vec<_>) =
        names.iter().map(|name| Path::new(OsStr::from_bytes(name))).partition(|path| path.is_file());
    let mut missing = Missing::default();
    for file in found.iter().filter(|_| !absent.is_empty()) {
        let code = text::without_comments(&source::read_text(file).unwrap_or_default());
        for (line, name, _) in text::includes(&code).filter(|(_, name, _)| absent.contains(&Path::new(name))) {
            let is_users = !VENDORS_HEADERS.split_whitespace().any(|start| name.starts_with(start));
            missing.add(is_users, name, &format!("{}:{line}", file.display()));
        }
    }
    (!missing.0.is_empty()).then(|| missing.into_error("is yours, and was not found: give its folder with -I", ""))
}
