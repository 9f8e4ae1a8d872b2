//! From places in the code to the user's source lines. Nothing is parsed until a report needs one.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use gimli::{EndianRcSlice, LittleEndian};
use hccl_sched_sim::Location;
use object::{Object, ObjectSection};
use rustc_hash::FxHashSet;

use super::Image;

pub(super) type Reader = EndianRcSlice<LittleEndian>;
pub(super) type Lines = addr2line::Context<Reader>;

/// Which files are the user's, and how to spell them.
#[derive(Clone)]
pub(crate) struct Sources {
    pub(crate) ours: PathBuf,
    pub(crate) system: FxHashSet<PathBuf>,
    /// Where the compiler ran.
    pub(crate) folder: PathBuf,
    /// Whether the user gave paths relative to that.
    pub(crate) relative: bool,
}

impl Sources {
    fn users_name(&self, file: &str) -> Option<PathBuf> {
        let path = self.folder.join(file);
        let name = path.strip_prefix(&self.folder).ok().filter(|_| self.relative).unwrap_or(&path);
        let plain = name.components().filter(|part| part.as_os_str() != Path::new("."));
        (!path.starts_with(&self.ours) && !self.system.contains(&path)).then(|| plain.collect())
    }
}

impl Image {
    /// The parts of this range of offsets that stand on the user's lines.
    pub(super) fn rows(&self, code: &Range<u64>) -> Vec<(Range<u64>, Location)> {
        let lines = self.lines.get_or_init(|| Lines::from_dwarf(dwarf(&self.bytes)?).ok());
        let rows = lines.iter().filter_map(|lines| lines.find_location_range(code.start, code.end).ok()).flatten();
        let users = |(start, bytes, at): (u64, u64, addr2line::Location)| {
            let location = Location::new(self.sources.users_name(at.file?)?, at.line?, 0);
            (bytes > 0).then_some((start..start + bytes, location))
        };
        rows.filter_map(users).collect()
    }

    /// The user's frames at an offset from the base, innermost first. There are several where code was inlined.
    pub(crate) fn locate(&self, offset: u64) -> Vec<Location> {
        let lines = self.lines.get_or_init(|| Lines::from_dwarf(dwarf(&self.bytes)?).ok());
        lines.as_ref().map(|lines| frames_at(lines, &self.sources, offset)).unwrap_or_default()
    }
}

/// The user's frames at these addresses of a program that is not loaded.
pub(crate) fn locate_in(program: &[u8], sources: &Sources, addresses: &[u64]) -> Vec<Location> {
    let Some(lines) = dwarf(program).and_then(|dwarf| Lines::from_dwarf(dwarf).ok()) else { return Vec::new() };
    addresses.iter().filter(|&&address| address != 0).flat_map(|&address| frames_at(&lines, sources, address)).collect()
}

fn frames_at(lines: &Lines, sources: &Sources, offset: u64) -> Vec<Location> {
    let mut found = Vec::new();
    if let Ok(mut frames) = lines.find_frames(offset).skip_all_loads() {
        while let Ok(Some(frame)) = frames.next() {
            // Columns are those of the preprocessed text, so they are left out.
            found.extend(frame.location.and_then(|at| Some(Location::new(sources.users_name(at.file?)?, at.line?, 0))));
        }
    }
    found
}

pub(super) fn dwarf(bytes: &[u8]) -> Option<gimli::Dwarf<Reader>> {
    let file = object::File::parse(bytes).ok()?;
    let section = |id: gimli::SectionId| {
        let data = file.section_by_name(id.name()).map(|section| section.data()).transpose()?;
        Ok::<_, object::Error>(EndianRcSlice::new(Rc::from(data.unwrap_or_default()), LittleEndian))
    };
    gimli::Dwarf::load(section).ok()
}
