//! Turns the vendor's extensions of C++ that no macro can handle into C++, in the preprocessed text. Lines keep their
//! numbers.

use bstr::ByteSlice;

/// What prelude.h puts around the statement that `__vector__` and its kin stand for.
const MOVE_START: &str = "hccl_sched_move_start";
const MOVE_END: &str = "hccl_sched_move_end";

/// Moves each marked statement into the body of its function, or drops it from a declaration that has none.
pub(super) fn move_kernel_types(text: &mut Vec<u8>) {
    while let Some(start) = text.rfind(MOVE_START) {
        let Some(length) = text[start..].find(MOVE_END) else { return };
        let marked: Vec<_> = text.drain(start..start + length + MOVE_END.len()).collect();
        let mut depth = 0;
        let end = text[start..].iter().position(|&byte| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            depth == 0 && matches!(byte, b'{' | b';')
        });
        if let Some(body) = end.map(|end| start + end + 1).filter(|&body| text[body - 1] == b'{') {
            text.splice(body..body, marked[MOVE_START.len()..length].iter().copied());
        }
    }
}

/// Turns `kernel<<<configuration>>>(arguments)` into `kernel, hccl_sched_direct_launch(arguments)`.
pub(super) fn replace_launches(text: &mut Vec<u8>) {
    for start in text.rfind_iter("<<<").collect::<Vec<_>>() {
        let line = &text[text[..start].rfind_byte(b'\n').map_or(0, |at| at + 1)..start];
        let is_code = line.find_iter("\"").count().is_multiple_of(2) && !line.ends_with_str("operator");
        let rest = &text[start..];
        let statement = &rest[..rest.find_byteset(";\"").unwrap_or(rest.len())];
        let Some((configuration, call)) = statement.split_once_str(">>>") else { continue };
        if is_code && call.trim_ascii_start().starts_with(b"(") {
            let lines = "\n".repeat(configuration.find_iter("\n").count());
            let end = start + configuration.len() + ">>>".len();
            text.splice(start..end, format!(",{lines} hccl_sched_direct_launch").into_bytes());
        }
    }
}
