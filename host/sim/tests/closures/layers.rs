//! The crate's folders import each other in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

type Imports = BTreeMap<String, BTreeSet<String>>;

/// The first names of the paths that start at the crate's root, in a file that lies `depth` modules below it.
fn roots(source: &str, depth: usize) -> BTreeSet<String> {
    let code: String = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let name = |path: &str| path.trim_start().chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
    let mut names = BTreeSet::new();
    for prefix in ["crate::", &"super::".repeat(depth)] {
        for path in code.split(prefix).skip(1) {
            names.insert(name(path));
            let mut braces = 0;
            for (at, c) in path.char_indices().take_while(|_| path.starts_with('{')) {
                braces += i32::from(c == '{') - i32::from(c == '}');
                match (braces, c) {
                    (0, _) => break,
                    (1, '{' | ',') => _ = names.insert(name(&path[at + 1..])),
                    _ => {}
                }
            }
        }
    }
    names.remove("");
    names
}

fn read(path: &Path, depth: usize) -> BTreeSet<String> {
    if path.is_file() {
        return roots(&fs::read_to_string(path).unwrap(), depth - usize::from(path.ends_with("mod.rs")));
    }
    fs::read_dir(path).unwrap().flat_map(|entry| read(&entry.unwrap().path(), depth + 1)).collect()
}

/// The modules that lie on a cycle, or import one.
fn tangled(mut imports: Imports) -> Imports {
    while let Some(lowest) = imports.iter().find(|(own, all)| all.iter().all(|it| it == *own)).map(|it| it.0.clone()) {
        imports.remove(&lowest);
        imports.values_mut().for_each(|all| _ = all.remove(&lowest));
    }
    imports
}

/// What `lib.rs` re-exports is no module, so an import of it stays tangled too: it would hide where it leads.
#[test]
fn no_folder_imports_itself_through_others() {
    let paths = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap().map(|entry| entry.unwrap().path());
    let module = |path: &Path| (path.file_stem().unwrap().to_string_lossy().into_owned(), read(path, 1));
    let imports: Imports = paths.filter(|path| !path.ends_with("lib.rs")).map(|path| module(&path)).collect();
    assert!(imports["engine"].contains("device"));
    assert_eq!(tangled(imports), Imports::new());
}

#[test]
fn a_cycle_is_found_however_it_is_written() {
    let imports = |back: &str| {
        let files = [("a", "use crate::b::B;"), ("b", "use crate::c::C;"), ("c", back)];
        files.map(|(name, source)| (name.to_owned(), roots(source, 2))).into()
    };
    assert!(tangled(imports("// crate::a\nuse super::a; use crate::c::D;")).is_empty());
    for back in ["use crate::a::A;", "use crate::{c::{D, E},\n a::A};", "fn f() { super::super::a::f() }"] {
        assert_eq!(tangled(imports(back)).len(), 3, "{back}");
    }
}
