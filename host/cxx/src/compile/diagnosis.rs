//! Tells a part of Ascend C that the model lacks from an ordinary compile error.

use regex_lite::Regex;

use crate::Error;

/// The vendor's calls and types that the headers leave out. A name that ends in `*` stands for all that start so.
const NOT_MODELLED: &str = "Matmul* matmul CubeFormat REGIST_MATMUL_OBJ Mmad* LoadData* Load3D* Fixpipe* \
    InitConstValue SetFixPipe* Conv2D Conv3D* Gemm DataCopyEnhancedParams TSCM TopK* SoftMax* Softmax* SimpleSoftMax \
    LogSoftMax LayerNorm* RmsNorm* BatchNorm* DeepNorm* GroupNorm* GeGLU SwiGLU Swish ReGlu Erfc Power Frac Sign \
    Fmod Log2 Log10 Tan Asin Acos Atan Sinh Cosh Mean* Pad UnPad DropOut* AscendQuant* AscendAntiQuant* ReduceAny \
    ReduceAll ReduceProd ReduceMean ReduceXorSum SelectWithBytesMask CubeResGroupHandle GetSysWorkSpacePtr Simt \
    copy_gm_to_* copy_ubuf_to_* copy_cbuf_to_* SetHF32* SetStoreAtomicConfig GetArchVersion FasterGeluV2 Clamp \
    SortConfig Dn2NzParams GetStoreAtomicConfig GetProgramCounter GetSpr ClearSpr TensorTrait complex32 complex64 \
    DumpAccChkPoint PrintTimeStamp";

/// How g++ and clang say that a name is unknown.
const UNDECLARED: &str = concat!(
    r"error: (?:'(\w+)' (?:was not declared|has not been declared|does not name a|is not a namespace-name)",
    r"|there are no arguments to '(\w+)'",
    r"|(?:use of undeclared identifier|unknown type name|no template named) '(\w+)')",
);
/// How they say that our namespace, or one of its classes, lacks it.
const NO_MEMBER: &str = concat!(
    r"error: (?:'(\w+)' (?:is not a member of|in namespace) 'AscendC",
    r"|'AscendC::(\w+)' has not been declared",
    r"|'(?:const )?(?:class|struct) AscendC::[^']*'.* has no member named '(\w+)'",
    r"|no (?:member|type|template) named '(\w+)' in (?:namespace )?'AscendC)",
);

/// Turns a compile error into [`Error::NotModelled`] where that is its cause.
pub(super) fn explain(error: Error) -> Error {
    let Error::Compile(output) = error else { return error };
    let unknown = |pattern| {
        let matches = Regex::new(pattern).expect("the pattern is valid");
        let name = |groups: regex_lite::Captures| Some(groups.iter().skip(1).flatten().next()?.as_str().to_owned());
        matches.captures_iter(&output).filter_map(name).collect::<Vec<_>>()
    };
    let undeclared = unknown(UNDECLARED).into_iter().filter(|name| is_vendors(name));
    let mut names: Vec<_> = undeclared.chain(unknown(NO_MEMBER)).map(|name| format!("`{name}`")).collect();
    if output.contains("HCCL_SCHED_TILING") {
        names.push("GET_TILING_DATA without a type (give it with -D HCCL_SCHED_TILING=TYPE)".into());
    }
    names.sort();
    names.dedup();
    if names.is_empty() { Error::Compile(output) } else { Error::NotModelled { names, output } }
}

fn is_vendors(name: &str) -> bool {
    NOT_MODELLED
        .split_whitespace()
        .any(|entry| entry.strip_suffix('*').map_or(name == entry, |start| name.starts_with(start)))
}
