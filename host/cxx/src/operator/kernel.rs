//! Builds an operator's kernel for one tiling key and one set of types, with what the vendor's build would generate.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;

use bstr::ByteSlice;
use hccl_sched_core::{CoreKind, KernelType};

use super::call::Call;
use super::definition::Definition;
use super::folder::{self, Folder};
use super::keys::{self, Instance, Unselected};
use super::{body, headers};
use crate::Error;
use crate::compile::{Toolchain, Unit, in_parallel, undefined};
use crate::image::{Builds, Images};
use crate::text;

/// The calls and classes that need the cube unit.
const CUBE_CALLS: [&str; 6] = ["Matmul", "MatmulImpl", "MatmulClient", "Mmad", "LoadData", "Fixpipe"];
/// The kernel's headers have these tiling structs already.
const BUILT_IN: [&str; 3] = ["Mc2InitTiling", "Mc2CcTiling", "TCubeTiling"];
/// What the headers leave in the preprocessed text.
const STRUCTS: &str = "hccl_sched_tiling_structs";
const DEFAULT_TYPE: &str = "hccl_sched_default_tiling";
const KEYED_TYPE: &str = "hccl_sched_tiling_if";
const TYPE: &str = "hccl_sched_tiling_type";
const FIELDS: &str = "hccl_sched_key_fields";
const SELECTION: &str = "hccl_sched_key_instances";

#[derive(Clone, Copy)]
pub(crate) struct Kernel {
    pub(crate) builds: Builds,
    /// The address of its `hccl_sched::Entry`.
    pub(crate) entry: u64,
    /// The type that its template key declares.
    pub(crate) selected_type: Option<KernelType>,
    pub(crate) default_type: KernelType,
}

/// The macros that a build of the kernel depends on.
pub(super) fn macros(definition: &Definition, call: &Call, key: u64) -> Vec<String> {
    let mut macros = vec!["HCCL_SCHED_OPERATOR".into(), format!("TILING_KEY_VAR={key}UL")];
    for (position, (tensor, layout)) in definition.tensors().zip(&call.layouts).enumerate() {
        let is_reference = definition.inputs.iter().take(position).any(|input| input.name == tensor.name);
        let name = tensor.name.to_ascii_uppercase() + if is_reference { "_REF" } else { "" };
        if let Some((element, format)) = layout.filter(|_| name.bytes().all(text::is_word)) {
            macros.extend(element.cxx().map(|cxx| format!("DTYPE_{name}={cxx}")));
            macros.extend([format!("ORIG_DTYPE_{name}={}", element.0), format!("FORMAT_{name}={format}")]);
        }
    }
    macros
}

pub(super) struct Recipe<'a> {
    pub(super) folder: &'a Folder,
    pub(super) definition: &'a Definition,
    pub(super) key: u64,
    pub(super) macros: &'a [String],
    /// `--kernel-type`.
    pub(super) chosen_type: Option<KernelType>,
}

impl Recipe<'_> {
    /// The kernel, or else why the vendor's build makes none for this key.
    pub(super) fn build(&self, tools: &Toolchain, images: &Images) -> Result<Result<Kernel, String>, Error> {
        let file = self.file()?;
        let mut options: Vec<OsString> = self.macros.iter().map(|define| format!("-D{define}").into()).collect();
        options.extend(["-include", "hccl_sched/operator_prelude.h"].map(OsString::from));
        options.extend(headers::find(tools, self.folder, file)?.options);
        let mut units = in_parallel(&[CoreKind::Aiv, CoreKind::Aic], |&kind| tools.preprocess(kind, file, &options))?;
        let mut selected_type = None;
        for unit in &mut units {
            match self.complete(unit, file) {
                Ok(instance) => selected_type = selected_type.or(instance.kernel_type),
                Err(Unselected::NotBuilt(reason)) => return Ok(Err(reason)),
                Err(Unselected::Unreadable(reason)) => {
                    return Err(Error::Operator(format!("{}: {reason}", file.display())));
                }
            }
        }
        let texts: Vec<_> = units.iter().map(|unit| &unit.users[..]).collect();
        if let Some(reason) = body::left_out(&folder::code(file)?, &texts, &self.named(&self.definition.function)) {
            return Ok(Err(reason));
        }
        for unit in &mut units {
            undefined::excuse(&mut unit.text, |tensor| self.folder.has_neighbour_with(tensor));
        }
        // Code for AICs is compiled only if something could make them run.
        let names_aics = |unit: &Unit| {
            ["KERNEL_TYPE_AIC_", "KERNEL_TYPE_MIX_AIC_"].iter().any(|start| unit.users.contains_str(start))
                || CUBE_CALLS.iter().any(|name| text::words(&unit.users, name).next().is_some())
        };
        let has_aics = selected_type.or(self.chosen_type).is_some_and(|kernel_type| kernel_type.cores(1).0 > 0);
        if !(units[0].tells_kinds_apart(&units[1]) && (has_aics || units.iter().any(names_aics))) {
            units.truncate(1);
        }
        let built = tools.load(&units.into_iter().map(|unit| vec![unit]).collect::<Vec<_>>())?;
        // Unoptimised code has a function for each call that it can make.
        let multiplies = built.iter().any(|image| CUBE_CALLS.iter().any(|name| image.symbols.mention(name)));
        let default_type = if multiplies { KernelType::MixAic12 } else { KernelType::MixAiv10 };
        let entry = built[0].address_of("hccl_sched_entry").ok_or_else(|| Error::load("it has no entry"))?;
        Ok(Ok(Kernel { builds: images.add(built)?, entry, selected_type, default_type }))
    }

    fn named(&self, setting: &str) -> String {
        if setting.is_empty() { self.definition.stem() } else { setting.into() }
    }

    fn file(&self) -> Result<&Path, Error> {
        let (operator, stem) = (&self.definition.name, self.named(&self.definition.file));
        self.folder.kernel_file(&stem).ok_or_else(|| {
            let kernels = self.folder.path.join("op_kernel");
            Error::Operator(format!(
                "the kernel of {operator} belongs in {stem}.cpp, and {} has no such file",
                kernels.display()
            ))
        })
    }

    /// Puts code in place of the notes, and adds the entry.
    fn complete(&self, unit: &mut Unit, file: &Path) -> Result<Instance, Unselected> {
        let function = self.named(&self.definition.function);
        if text::calls(&unit.users, &function).next().is_none() {
            let operator = &self.definition.name;
            return Err(Unselected::Unreadable(format!("the entry of {operator} must be called `{function}`")));
        }
        let notes = |name| text::calls(&unit.text, name).collect::<Vec<_>>();
        let select = |fields: &text::Call| keys::select(fields, &notes(SELECTION), self.key);
        let instance = notes(FIELDS).first().map(select).transpose()?.unwrap_or_default();

        let default_type = instance.tiling_type.clone().or_else(|| Some(notes(DEFAULT_TYPE).first()?.rest(0)));
        let default_type =
            default_type.or_else(|| self.registered_class()).unwrap_or("hccl_sched_no_tiling_is_registered".into());
        let tiling_type = notes(KEYED_TYPE).iter().rfold(default_type, |others, note| {
            let condition = text::unquoted(note.argument(0)).replace("TILING_KEY_VAR", format!("{}UL", self.key));
            format!("std::conditional_t<bool({}), {}, {others}>", condition.as_bstr(), note.rest(1))
        });
        let structs = self.structs(&unit.users);
        let mut edits = Vec::new();
        for (name, code) in [
            (STRUCTS, &*structs),
            (TYPE, &tiling_type),
            (DEFAULT_TYPE, ""),
            (KEYED_TYPE, ""),
            (FIELDS, ""),
            (SELECTION, ""),
        ] {
            edits.extend(notes(name).into_iter().map(|note| (note.span, code)));
        }
        edits.sort_by_key(|(span, _)| usize::MAX - span.start);
        for (span, code) in edits {
            // Lines keep their numbers.
            let kept = unit.text[span.clone()].lines_with_terminator().skip(1);
            let kept: Vec<_> =
                kept.map(|line| if line.starts_with(b"# ") { line.trim_ascii_end() } else { b"" }).collect();
            let lines = bstr::join("\n", [code.replace('\n', " ").as_bytes()].into_iter().chain(kept));
            unit.text.splice(span, lines);
        }
        let arguments =
            if instance.arguments.is_empty() { String::new() } else { format!("<{}>", instance.arguments.join(", ")) };
        let name = file.file_name().unwrap_or_default().to_string_lossy().replace(['"', '\\', '\n'], "_");
        let entry = format!("extern \"C\" const hccl_sched::Entry hccl_sched_entry(&{function}{arguments});");
        unit.text.extend(format!("\n# 1 \"<the entry of {name}>\"\n{entry}\n").bytes());
        Ok(instance)
    }

    /// The class that the host code has registered for this key, or else for the operator.
    fn registered_class(&self) -> Option<String> {
        let Definition { name, classes, .. } = self.definition;
        let named = |wanted: &str| classes.iter().find(|class| class.registered_as == wanted);
        Some(named(&format!("{name}_{}", self.key)).or_else(|| named(name))?.structs.last()?.name.clone())
    }

    /// The operator's tiling classes as plain structs, but for those that the kernel defines itself.
    fn structs(&self, users: &[u8]) -> String {
        let Definition { name: operator, classes, .. } = self.definition;
        let is_own =
            |name: &str| name.strip_prefix(&**operator).is_some_and(|key| key.is_empty() || key.starts_with('_'));
        let is_defined = |name: &str| {
            text::words(users, name).any(|at| {
                matches!(text::last_word(&users[..at]), b"struct" | b"class")
                    && users[at + name.len()..].trim_ascii_start().starts_with(b"{")
            })
        };
        let (mut code, mut written) = (String::new(), BUILT_IN.to_vec());
        for one in classes.iter().filter(|class| is_own(&class.registered_as)).flat_map(|class| &class.structs) {
            if !written.contains(&&*one.name) && !is_defined(&one.name) {
                _ = write!(code, "struct alignas(8) {} {{ {}}}; ", one.name, one.fields);
                written.push(&one.name);
            }
        }
        code
    }
}
