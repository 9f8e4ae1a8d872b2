//! Matches what a host function gives `Run` with the operator's definition.

use super::definition::{Definition, Presence, TensorDefinition, Value};
use super::types::ElementType;

const FORMAT_ND: u32 = 2;

#[derive(Clone, Debug)]
pub(crate) struct Tensor {
    pub(crate) address: u64,
    pub(crate) bytes: u64,
    pub(crate) element: ElementType,
    pub(crate) format: u32,
    pub(crate) shape: Vec<i64>,
    pub(crate) storage_shape: Vec<i64>,
    /// Its content, if the tiling function reads that.
    pub(crate) values: Vec<u8>,
}

/// One `Run`, with everything in the definition's order.
pub(crate) struct Call {
    /// For each input and then each output, the tensors that stand there.
    pub(crate) tensors: Vec<Vec<Tensor>>,
    pub(super) attributes: Vec<Value>,
    /// The type and format of each of `tensors`. One that is left out has those of the combination that is built.
    pub(super) layouts: Vec<Option<(ElementType, u32)>>,
}

/// "a, b and c", for a message.
pub(super) fn listed(items: impl IntoIterator<Item = impl ToString>, last_joint: &str) -> String {
    let mut distinct = Vec::new();
    for item in items.into_iter().map(|item| item.to_string()) {
        if !distinct.contains(&item) {
            distinct.push(item);
        }
    }
    match distinct.split_last() {
        None => "none".into(),
        Some((only, [])) => only.clone(),
        Some((last, others)) => format!("{} {last_joint} {last}", others.join(", ")),
    }
}

impl Call {
    pub(crate) fn bind(
        definition: &Definition,
        tensors: &[(String, Vec<Tensor>)],
        attributes: &[(String, Value)],
    ) -> Result<Self, String> {
        let tensors = bind_tensors(definition, tensors)?;
        Ok(Self {
            layouts: layouts(definition, &tensors)?,
            attributes: bind_attributes(definition, attributes)?,
            tensors,
        })
    }

    /// The names of the groups of contexts 0 and 1.
    pub(crate) fn groups(&self, definition: &Definition) -> [Option<String>; 2] {
        [0, 1].map(|context| {
            let attribute = definition.groups.get(context)?;
            match &self.attributes[definition.attributes.iter().position(|one| one.name == *attribute)?] {
                Value::String(name) if !name.is_empty() => Some(name.clone()),
                _ => None,
            }
        })
    }

    /// Every attribute that could name a group.
    pub(crate) fn strings(&self) -> impl Iterator<Item = &str> {
        self.attributes.iter().filter_map(|value| if let Value::String(text) = value { Some(&**text) } else { None })
    }
}

/// An output that is named like an input is that input, unless the name is given a second time.
fn bind_tensors(definition: &Definition, given: &[(String, Vec<Tensor>)]) -> Result<Vec<Vec<Tensor>>, String> {
    let (operator, names) = (&definition.name, || definition.tensors().map(|tensor| &tensor.name));
    for (name, _) in given {
        match names().filter(|known| *known == name).count() {
            0 => return Err(format!("{operator} has no tensor `{name}`; it has {}", listed(names(), "and"))),
            places if given.iter().filter(|other| other.0 == *name).count() > places => {
                return Err(format!("the tensor `{name}` of {operator} is given twice"));
            }
            _ => {}
        }
    }
    let bind = |(position, TensorDefinition { name, presence, .. }): (usize, &TensorDefinition)| {
        let mut namesakes = given.iter().filter(|(given, _)| given == name);
        let found = if position < definition.inputs.len() { namesakes.next() } else { namesakes.next_back() };
        match (presence, found.map_or(&[][..], |(_, tensors)| tensors)) {
            (Presence::Required, []) => Err(format!("{operator} needs the tensor `{name}`")),
            (Presence::Required | Presence::Optional, [_, _, ..]) => {
                Err(format!("`{name}` of {operator} is one tensor, not a list"))
            }
            (_, tensors) => Ok(tensors.to_vec()),
        }
    };
    definition.tensors().enumerate().map(bind).collect()
}

fn bind_attributes(definition: &Definition, given: &[(String, Value)]) -> Result<Vec<Value>, String> {
    let (operator, names) = (&definition.name, || definition.attributes.iter().map(|attribute| &attribute.name));
    for (index, (name, _)) in given.iter().enumerate() {
        if !names().any(|known| known == name) {
            return Err(format!("{operator} has no attribute `{name}`; it has {}", listed(names(), "and")));
        }
        if given[..index].iter().any(|(earlier, _)| earlier == name) {
            return Err(format!("the attribute `{name}` of {operator} is given twice"));
        }
    }
    let attributes = definition.attributes.iter().map(|attribute| {
        let (name, default) = (&attribute.name, &attribute.default);
        match given.iter().find(|(given, _)| given == name) {
            Some((_, value)) => value.like(default).ok_or_else(|| {
                format!("the attribute `{name}` of {operator} is {}, not {}", default.kind(), value.kind())
            }),
            None if attribute.required => Err(format!("{operator} needs the attribute `{name}`")),
            None => Ok(default.clone()),
        }
    });
    attributes.collect()
}

/// What a list of types or formats allows in one combination. An empty one allows anything.
fn allowed<T>(list: &[T], any: bool, combination: usize) -> &[T] {
    if any { list } else { list.get(combination..=combination).unwrap_or(list) }
}

fn layouts(definition: &Definition, tensors: &[Vec<Tensor>]) -> Result<Vec<Option<(ElementType, u32)>>, String> {
    let operator = &definition.name;
    let given = || definition.tensors().zip(tensors).flat_map(|(place, all)| all.iter().map(move |one| (place, one)));
    for (TensorDefinition { name, types, .. }, Tensor { element, .. }) in given() {
        if !types.is_empty() && !types.contains(element) {
            return Err(format!("`{name}` of {operator} is {element} here, and must be {}", listed(types, "or")));
        }
    }
    let has_types = |&combination: &usize| {
        given().all(|(place, tensor)| {
            place.types.is_empty() || allowed(&place.types, place.any_type, combination).contains(&tensor.element)
        })
    };
    let lacks_formats = |&combination: &usize| {
        given().any(|(place, tensor)| !allowed(&place.formats, place.any_format, combination).contains(&tensor.format))
    };
    let combinations = definition.tensors().map(|place| place.types.len()).max().unwrap_or(0).max(1);
    let Some(combination) = (0..combinations).filter(has_types).min_by_key(lacks_formats) else {
        let types = given().map(|(place, tensor)| format!("`{}` {}", place.name, tensor.element));
        return Err(format!("{operator} is not defined for these types together: {}", listed(types, "and")));
    };
    let layout = |(place, tensors): (&TensorDefinition, &Vec<Tensor>)| {
        let followed = || given().find(|(other, _)| other.name == place.follows).map(|(_, tensor)| tensor);
        tensors.first().or_else(followed).map(|tensor| (tensor.element, tensor.format)).or_else(|| {
            let format = allowed(&place.formats, place.any_format, combination).first().unwrap_or(&FORMAT_ND);
            Some((*allowed(&place.types, place.any_type, combination).first()?, *format))
        })
    };
    Ok(definition.tensors().zip(tensors).map(layout).collect())
}
