//! A host function for an operator's folder, from its definition.

use std::collections::HashSet;

use anyhow::{Result, bail};
use hccl_sched_core::Platform;
use hccl_sched_cxx::{AttributeDefinition, Build, Definition, Presence, TensorDefinition, Value};

use super::{Args, Draft, platform_option};

/// What a tensor's variable cannot be called.
const TAKEN: &str = "rank std half auto bool break case char class const default delete do double else enum export \
    false float for if int long new operator private public register return short signed static struct switch \
    template this true union unsigned using void while";

pub(super) fn draft(args: &Args) -> Result<Draft> {
    let (platform, definition) = read(args)?;
    let target = args.output.clone().unwrap_or_else(|| format!("{}_check.cpp", definition.stem()).into());
    let options = [["--operator".into(), args.file.display().to_string()], platform_option(platform)].concat();
    Ok(Draft { target, text: host_file(&definition), options })
}

fn read(args: &Args) -> Result<(Platform, Definition)> {
    let platforms = args.platform.map_or(vec![Platform::A3, Platform::Ascend950, Platform::A2], |chosen| vec![chosen]);
    let on = |platform| {
        let build = args.include.iter().fold(Build::new(platform).operator(&args.file), Build::include);
        let types = build.operator_types()?;
        let definition = match (&args.kernel, &types[..]) {
            (Some(name), _) | (None, [name]) => build.definition(name)?,
            _ => bail!("there are several operators; choose one of {} with --type", types.join(", ")),
        };
        if !definition.is_built_for(platform) {
            bail!("{} is not built for {platform}, but for: {}", definition.name, definition.chips.join(", "));
        }
        Ok((platform, definition))
    };
    on(platforms[0]).or_else(|error| platforms[1..].iter().find_map(|&other| on(other).ok()).ok_or(error))
}

fn host_file(definition: &Definition) -> String {
    let mut body =
        vec!["// TODO: give each tensor its shape, and fill the inputs. Outputs are best left unwritten.".into()];
    let (mut tensors, mut names, mut variables) = (Vec::new(), HashSet::new(), HashSet::new());
    // An output that is named like an input is that input.
    for (position, tensor) in definition.tensors().enumerate().filter(|(_, tensor)| names.insert(&tensor.name)) {
        let mut variable = tensor.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        while TAKEN.split(' ').any(|word| word == variable) || !variables.insert(variable.clone()) {
            variable.push('_');
        }
        body.extend(declaration(tensor, &variable, position < definition.inputs.len()));
        let value = if tensor.presence == Presence::List { format!("{{{variable}}}") } else { variable };
        tensors.push(format!("{{{}, {value}}},", literal(&tensor.name)));
    }
    let attributes = definition.attributes.iter().map(|attribute| self::attribute(definition, attribute));

    body.extend(
        ["", "// A launch may meet what the one before has left in a window. Faults of that kind take three."]
            .map(String::from),
    );
    body.push("for (int launch = 0; launch < 3; launch++) {".into());
    body.extend([format!("    rank.Run({},", literal(&definition.name)), "        {".into()]);
    body.extend(tensors.into_iter().map(|line| format!("            {line}")));
    body.extend(["        },", "        {"].map(String::from));
    body.extend(attributes.map(|line| format!("            {line}")));
    body.extend(
        ["        });", "    // TODO: check the outputs with rank.Expect(condition, \"what it means\").", "}"]
            .map(String::from),
    );
    let body: String = body.iter().map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect();
    format!(
        "// The host side of a check of {}. It runs once on each rank.\n#include <cstring>\n#include <vector>\n\n\
         #include \"hccl_sched/host.h\"\n\nHCCL_SCHED_HOST(rank) {{\n{body}}}\n",
        definition.name
    )
}

fn declaration(tensor: &TensorDefinition, variable: &str, is_input: bool) -> Vec<String> {
    // The first types of all tensors go together.
    let element = tensor.types.first().filter(|element| element.cxx().is_some());
    let (name, cxx) =
        element.map_or(("DT_FLOAT16".into(), "half"), |one| (one.to_string(), one.cxx().unwrap_or_default()));
    let made = format!("rank.Tensor({}, {name}, {{rank.Count(), 256}})", literal(&tensor.name));
    if tensor.presence == Presence::Optional {
        return vec![format!("hccl_sched::Tensor {variable};  // optional: = {made}")];
    }
    let bytes = match tensor.types.first().and_then(|element| element.bits()) {
        Some(4) => "/ 2".into(),
        _ => format!("* sizeof({cxx})"),
    };
    let fill = is_input.then(|| format!("std::memset({variable}.Data<void>(), 0, {variable}.Count() {bytes});"));
    [format!("auto {variable} = {made};")].into_iter().chain(fill).collect()
}

fn attribute(
    definition: &Definition,
    AttributeDefinition { name, required, default, .. }: &AttributeDefinition,
) -> String {
    let list = |element: &str, items: Vec<String>| format!("std::vector<{element}>{{{}}}", items.join(", "));
    let plain = name.to_ascii_lowercase().replace('_', "");
    let is_like = |endings: &[&str]| *required && endings.iter().any(|ending| plain.ends_with(ending));
    let value = match default {
        Value::String(_) if *required && definition.groups.contains(name) => literal(name),
        Value::Int(_) if is_like(&["worldsize", "ranksize", "numranks"]) => "rank.Count()".into(),
        Value::Int(_) if is_like(&["rankid"]) => "rank.Id()".into(),
        Value::Int(number) => number.to_string(),
        Value::Bool(flag) => flag.to_string(),
        Value::Float(number) => format!("{:?}", *number as f32),
        Value::String(text) => literal(text),
        Value::ListInt(all) => list("int64_t", all.iter().map(i64::to_string).collect()),
        Value::ListBool(all) => list("int64_t", all.iter().map(|&flag| u8::from(flag).to_string()).collect()),
        Value::ListFloat(all) => list("double", all.iter().map(|&number| format!("{:?}", number as f32)).collect()),
        _ => "{}".into(),
    };
    format!("{{{}, {value}}},{}", literal(name), if *required { "  // TODO: required" } else { "" })
}

/// `text` as a C++ string.
fn literal(text: &str) -> String {
    let spell = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        _ if letter.is_ascii_control() => format!("\\{:03o}", u32::from(letter)),
        _ => letter.into(),
    };
    format!("\"{}\"", text.chars().map(spell).collect::<String>())
}
