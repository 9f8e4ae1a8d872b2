//! clang announces only accesses of 1, 2, 4, 8 and 16 bytes. This adds a hook to its loads and stores of other vectors.

use regex_lite::Regex;

/// Whether a source can have such a vector, which is worth a second run of the compiler.
pub(super) fn may_occur(preprocessed: &[u8]) -> bool {
    ["vector_size", "ext_vector_type"].iter().any(|word| memchr::memmem::find(preprocessed, word.as_bytes()).is_some())
}

/// Takes and gives LLVM's assembly text.
pub(super) fn announce(module: &str) -> String {
    let access =
        r"^  (?:(store)|%\S+ = load) (?:volatile )?<(\d+) x (\w+)>.*, (<\d+ x \w+>\*|ptr) ([%@]\S+), align \d+";
    let access = Regex::new(&format!(r"{access}(, !dbg !\d+)?")).expect("the pattern is valid");
    let mut result = String::new();
    for (number, line) in module.lines().enumerate() {
        if let Some(found) = line.contains(" x ").then(|| access.captures(line)).flatten() {
            let bits = match &found[3] {
                "half" | "bfloat" => 16,
                "float" => 32,
                integer => integer.trim_start_matches('i').parse().unwrap_or(64),
            };
            let bytes = (found[2].parse::<u64>().unwrap_or(0) * bits).div_ceil(8);
            if bytes > 16 || !bytes.is_power_of_two() {
                let (writes, place) = (u8::from(found.get(1).is_some()), found.get(6).map_or("", |it| it.as_str()));
                result += &format!("  %wide.{number} = ptrtoint {} {} to i64\n", &found[4], &found[5]);
                result +=
                    &format!("  call void @hccl_sched_wide(i64 %wide.{number}, i64 {bytes}, i64 {writes}){place}\n");
            }
        }
        result += line;
        result.push('\n');
    }
    result + "declare void @hccl_sched_wide(i64, i64, i64)\n"
}
