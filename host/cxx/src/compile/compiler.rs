//! Runs g++ or clang++.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::{env, fs, io};

use regex_lite::Regex;

use super::cache::{Cache, Key};
use super::{diagnosis, undefined, wide};
use crate::Error;

/// Unoptimised, because an optimiser hoists a plain load out of a polling loop. Access control is off, because the
/// vendor's own examples need that.
const USER: &str = "-std=gnu++17 -O0 -g -gz=none -fPIC -fvisibility=hidden -fno-builtin -fno-access-control \
    -fsigned-char -ffp-contract=off -fno-omit-frame-pointer -fstack-clash-protection -fno-stack-protector \
    -U_FORTIFY_SOURCE -fsanitize=thread,bounds,integer-divide-by-zero -fsanitize-coverage=trace-pc";
/// g++ instruments no struct that is passed or returned by value, unless it has to call the copy constructor.
const GCC: &str = "-fpermissive -Wno-narrowing -fmax-errors=200 -fno-gnu-unique -fno-elide-constructors \
    --param=tsan-distinguish-volatile=1 --param=tsan-instrument-func-entry-exit=0";
/// g++ would leave a poll's last value in one of these, where nothing tells that it is dead. clang uses the stack anyway.
const NO_SAVED_REGISTERS: &str =
    if cfg!(target_arch = "x86_64") { "-ffixed-rbx -ffixed-r12 -ffixed-r13 -ffixed-r14 -ffixed-r15" } else { "" };
const CLANG: &str = "-fno-sanitize=local-bounds -Wno-everything -ferror-limit=200 -gdwarf-4 -fstandalone-debug \
    -fsanitize-coverage=no-prune -fno-strict-return -mllvm -tsan-distinguish-volatile -mllvm \
    -tsan-instrument-func-entry-exit=0 -mllvm -tsan-instrument-read-before-write";
const RUNTIME: &str = "-std=gnu++17 -O2 -fPIC -fvisibility=hidden -fno-builtin -fno-omit-frame-pointer \
    -fno-stack-protector -U_FORTIFY_SOURCE";
/// Signed return addresses would spoil the frame walk.
const MACHINE: &str = if cfg!(target_arch = "aarch64") { "-mbranch-protection=none" } else { "" };
const LINK: &str = "-shared -Wl,-z,defs,-z,now,-z,noexecstack,-Bsymbolic";
/// An operator's host code. Each function has a section, so that the linker misses only what can be reached.
const PLAIN: &str = "-std=gnu++17 -O0 -gdwarf-4 -g1 -gz=none -fPIC -fpermissive -Wno-narrowing -fsigned-char \
    -ffunction-sections -fdata-sections";
/// At a fixed address, so that the frames of a crash are places in the file.
const LINK_TILER: &str = "-no-pie -pthread -Wl,--gc-sections,--no-demangle";

#[derive(Clone)]
pub(super) struct Compiler {
    command: Vec<OsString>,
    /// Its predefined macros, which name its kind, version and target.
    macros: String,
    /// Whether it builds code that runs apart from the check, without hooks.
    is_plain: bool,
}

impl Compiler {
    /// The command may have arguments, as in `ccache g++`.
    pub(super) fn find(chosen: Option<OsString>) -> Result<Self, Error> {
        let given = chosen.or_else(|| env::var_os("CXX")).filter(|given| !given.to_string_lossy().trim().is_empty());
        let given = given.unwrap_or_else(|| "c++".into());
        let command = match given.to_str().filter(|text| !Path::new(text).is_file()) {
            Some(text) => text.split_whitespace().map(OsString::from).collect(),
            None => vec![given],
        };
        let mut compiler = Self { command, macros: String::new(), is_plain: false };
        compiler.macros = compiler.answer("-dM -E -x c++ /dev/null")?;
        if !compiler.macros.contains("__GNUC__") {
            return Err(compiler.missing(io::Error::other("it answers as neither GCC nor clang does")));
        }
        Ok(compiler)
    }

    pub(super) fn plain(&self) -> Self {
        Self { is_plain: true, ..self.clone() }
    }

    pub(super) fn answer(&self, question: &str) -> Result<String, Error> {
        let output = self.with(&[question]).output().map_err(|cause| self.missing(cause))?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn missing(&self, cause: io::Error) -> Error {
        Error::NoCompiler { compiler: self.command.join(OsStr::new(" ")).to_string_lossy().into_owned(), cause }
    }

    fn is_clang(&self) -> bool {
        self.macros.contains("__clang__")
    }

    /// All that compiled code depends on, apart from its source.
    pub(super) fn key(&self, cache: &Cache) -> Key {
        let key = self.command.iter().fold(Key::default(), |key, word| key.and(word.as_encoded_bytes()));
        let key = [&self.macros, USER, GCC, NO_SAVED_REGISTERS, CLANG, RUNTIME, MACHINE, LINK, PLAIN, LINK_TILER]
            .iter()
            .fold(key, Key::and);
        let key = key.and([self.is_plain.into()]);
        key.and(cache.headers.as_os_str().as_encoded_bytes())
    }

    fn start(&self) -> Command {
        let mut command = Command::new(&self.command[0]);
        // The messages are searched for undeclared names, so they must be the English ones.
        command.args(&self.command[1..]).env("LC_ALL", "C").stdin(Stdio::null());
        command
    }

    fn with(&self, flags: &[&str]) -> Command {
        let mut command = self.start();
        command.args(flags.iter().flat_map(|flags| flags.split_whitespace()));
        command
    }

    fn for_user_code(&self) -> Command {
        match self.is_plain {
            true => self.with(&[PLAIN]),
            false => self.with(&[USER, MACHINE, if self.is_clang() { CLANG } else { GCC }]),
        }
    }

    fn run(&self, command: &mut Command) -> Result<Output, Error> {
        let output = command.output().map_err(|cause| self.missing(cause))?;
        match String::from_utf8_lossy(&output.stderr).trim_end() {
            _ if output.status.success() => Ok(output),
            "" => Err(Error::Compile(format!("the compiler ended with {}", output.status))),
            printed => Err(Error::Compile(printed.to_owned())),
        }
    }

    pub(super) fn preprocess(&self, options: &[OsString], file: &OsStr) -> Result<Vec<u8>, Error> {
        let run = |mode: &[&str]| {
            let mut command = self.for_user_code();
            if !self.is_clang() {
                // Lets U+00A0 through, which g++ would reject as part of a name.
                command.arg("-fno-extended-identifiers");
            }
            command.args(options).args(mode).args(["-x", "c++"]).arg(file);
            command
        };
        if let Ok(Output { mut stdout, stderr, .. }) = self.run(&mut run(&["-E", "-Wundef"])) {
            stdout.extend(undefined::marks(&String::from_utf8_lossy(&stderr)).bytes());
            return Ok(stdout);
        }
        // Preprocessing stops at the first header that is missing. Listing the dependencies does not.
        let rule = run(&["-w", "-M", "-MG"]).output().map_err(|cause| self.missing(cause))?.stdout;
        diagnosis::missing_headers(&rule).map_or(Ok(()), Err)?;
        self.run(&mut run(&["-w", "-E"])).map(|output| output.stdout)
    }

    pub(super) fn compile(&self, cache: &Cache, preprocessed: &[u8]) -> Result<Vec<u8>, Error> {
        if self.is_clang() && !self.is_plain && wide::may_occur(preprocessed) {
            let module =
                self.produce(cache, self.for_user_code().args(["-w", "-S", "-emit-llvm"]), "ii", &[preprocessed])?;
            let module = wide::announce(&String::from_utf8_lossy(&module));
            return self.produce(cache, &mut self.with(&["-w -c -O0 -fPIC -gz=none"]), "ll", &[module]);
        }
        // That instruction needs rbx.
        let is_free = self.is_clang() || self.is_plain || memchr::memmem::find(preprocessed, b"cpuid").is_some();
        let registers = NO_SAVED_REGISTERS.split_whitespace().filter(|_| !is_free);
        self.produce(cache, self.for_user_code().args(registers).args(["-w", "-c", "-pipe"]), "ii", &[preprocessed])
    }

    pub(super) fn compile_runtime(&self, cache: &Cache) -> Result<Vec<u8>, Error> {
        let mut command = self.with(&[RUNTIME, MACHINE, "-c -pipe -I"]);
        command.arg(cache.headers.join("include")).arg(cache.headers.join("runtime/runtime.cpp"));
        self.produce(cache, &mut command, "", &[] as &[&[u8]])
    }

    pub(super) fn compile_tiler(&self, cache: &Cache) -> Result<Vec<u8>, Error> {
        let mut command = self.with(&[PLAIN, "-w -c -pipe"]);
        for folder in ["op_host", "include"] {
            command.arg("-I").arg(cache.headers.join(folder));
        }
        self.produce(cache, command.arg(cache.headers.join("tiler/main.cpp")), "", &[] as &[&[u8]])
    }

    pub(super) fn link(&self, cache: &Cache, objects: &[Vec<u8>]) -> Result<Vec<u8>, Error> {
        self.produce(cache, self.with(&[LINK]).args(wraps("runtime/")), "o", objects)
    }

    pub(super) fn link_tiler(&self, cache: &Cache, objects: &[&[u8]]) -> Result<Vec<u8>, Error> {
        self.produce(cache, self.with(&[LINK_TILER]).args(wraps("tiler/")), "o", objects)
    }

    /// Runs `command` on files with these contents, and returns its output file.
    fn produce(
        &self,
        cache: &Cache,
        command: &mut Command,
        extension: &str,
        inputs: &[impl AsRef<[u8]>],
    ) -> Result<Vec<u8>, Error> {
        let scratch = cache.scratch()?;
        for (number, input) in inputs.iter().enumerate() {
            let path = scratch.path().join(format!("{number}.{extension}"));
            fs::write(&path, input).map_err(Error::cache(&path))?;
            command.arg(path);
        }
        let output = scratch.path().join("output");
        self.run(command.arg("-o").arg(&output).env("TMPDIR", scratch.path()))?;
        fs::read(&output).map_err(Error::cache(&output))
    }
}

/// The options that send a call of `f` to `__wrap_f`, for each such name in one of our folders.
fn wraps(folder: &str) -> Vec<String> {
    let wrapper = Regex::new(r"__wrap_(\w\w+)").expect("the pattern is valid");
    let files = hccl_sched_ascendc::files().filter(|(path, _)| path.starts_with(folder));
    let lines = files.flat_map(|(_, text)| text.lines().filter(|line| line.contains("__wrap_")));
    lines.flat_map(|line| wrapper.captures_iter(line)).map(|name| format!("-Wl,--wrap={}", &name[1])).collect()
}
