//! One safetensors file in memory, with errors that name the file and the tensor.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use memmap2::MmapMut;
use safetensors::Dtype;
use safetensors::tensor::Metadata;

use crate::quant::DType;
use crate::{Error, pages};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) stored_type: Dtype,
    pub(super) shape: Vec<i64>,
    pub(super) range: Range<usize>,
}

impl Entry {
    pub(super) fn dtype(&self) -> DType {
        match self.stored_type {
            Dtype::I8 => DType::Int8,
            Dtype::I32 => DType::Int32,
            Dtype::I64 => DType::Int64,
            Dtype::U64 => DType::Uint64,
            Dtype::F16 => DType::Float16,
            Dtype::BF16 => DType::Bf16,
            Dtype::F32 => DType::Float,
            _ => DType::Other,
        }
    }

    /// As in "`x1` is I8 [4, 8]".
    pub(super) fn describe(&self) -> String {
        format!("`{}` is {} {:?}", self.name.escape_debug(), self.stored_type, self.shape)
    }
}

/// The data is read and not mapped, so that a file which changes during a run cannot crash it.
#[derive(Debug)]
pub(super) struct Container {
    pub(super) path: PathBuf,
    pub(super) entries: Vec<Entry>,
    pub(super) data: MmapMut,
    header: Metadata,
}

pub(super) fn file_error(path: &Path, problem: impl Display) -> Error {
    Error::File { path: path.to_owned(), problem: problem.to_string() }
}

impl Container {
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let unreadable = |error| file_error(path, error);
        let about = fs::metadata(path).map_err(unreadable)?;
        if !about.is_file() {
            return Err(file_error(path, "not a regular file"));
        }
        let mut file = File::open(path).map_err(unreadable)?;
        let Some(rest) = about.len().checked_sub(8) else {
            return Err(file_error(path, format!("truncated: {} bytes cannot hold a safetensors header", about.len())));
        };
        let mut length = [0; 8];
        file.read_exact(&mut length).map_err(unreadable)?;
        let length = u64::from_le_bytes(length);
        if length > MAX_HEADER_BYTES {
            return Err(file_error(path, "not a safetensors file; write it with safetensors' `save_file`"));
        }
        let Some(data_bytes) = rest.checked_sub(length) else {
            return Err(file_error(path, format!("truncated: the header needs {length} bytes, but {rest} are left")));
        };
        let mut text = vec![0; length as usize];
        file.read_exact(&mut text).map_err(unreadable)?;
        let header: Metadata = serde_json::from_slice(&text)
            .map_err(|error| file_error(path, format!("not a valid safetensors header: {error}")))?;

        let mut entries = Vec::new();
        for (name, info) in header.tensors() {
            let shape = info.shape.iter().map(|&length| i64::try_from(length).unwrap_or(i64::MAX)).collect();
            entries.push(Entry {
                name,
                stored_type: info.dtype,
                shape,
                range: info.data_offsets.0..info.data_offsets.1,
            });
        }
        entries.sort_by(|a, b| (a.range.end, &a.name).cmp(&(b.range.end, &b.name)));
        if let Some(cut) = entries.iter().find(|entry| entry.range.end as u64 > data_bytes) {
            let (name, missing) = (cut.name.escape_debug(), cut.range.end as u64 - data_bytes);
            return Err(file_error(path, format!("truncated: tensor `{name}` lacks its last {missing} bytes")));
        }
        if let surplus @ 1.. = data_bytes - header.data_len() as u64 {
            return Err(file_error(path, format!("damaged: {surplus} bytes follow the last tensor")));
        }
        let mut data = pages::zeroed(data_bytes).map_err(|error| file_error(path, error))?;
        file.read_exact(&mut data).map_err(unreadable)?;
        Ok(Self { path: path.to_owned(), entries, data, header })
    }

    pub(super) fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    /// A value of the file's `__metadata__`.
    pub(super) fn metadata(&self, key: &str) -> Option<&str> {
        self.header.metadata().as_ref()?.get(key).map(String::as_str)
    }

    pub(super) fn error(&self, problem: impl Display) -> Error {
        file_error(&self.path, problem)
    }
}
