//! Broken rules, as numbers and as text.

use core::{
    ffi::c_char,
    fmt::{self, Write},
    mem::MaybeUninit,
};

use hccl_sched_core::{Observer, Violation};

use crate::abi::{self, HcclSchedStatus, Outcome, Storage};

/// What `hccl_sched_finding_text` prints from.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct HcclSchedEvidence {
    opaque: [MaybeUninit<u64>; 9],
}

impl Storage for HcclSchedEvidence {
    type Value = Violation;
    const TAG: u64 = u64::from_le_bytes(*b"hcclrule");
}

/// The error that a function returns, or else its first warning.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct HcclSchedFinding {
    /// A `HCCL_SCHED_RULE_` value. It is 0 if nothing was found.
    pub rule: u32,
    /// Whether it is an error.
    pub error: bool,
    /// In a schedule, the rank; else -1.
    pub rank: i32,
    /// In a schedule, the index of the line at fault; else -1.
    pub line: i32,
    /// In a schedule, the index of the line that it conflicts with; else -1.
    pub other_line: i32,
    /// For `hccl_sched_finding_text`.
    pub evidence: HcclSchedEvidence,
}

impl Default for HcclSchedFinding {
    fn default() -> Self {
        let evidence = HcclSchedEvidence { opaque: [MaybeUninit::new(0); 9] };
        Self { rule: 0, error: false, rank: -1, line: -1, other_line: -1, evidence }
    }
}

/// Logs what is found, and fills the caller's finding if there is one.
pub(crate) struct Report<'a>(Option<&'a mut HcclSchedFinding>);

impl Report<'_> {
    pub(crate) unsafe fn new(finding: *mut HcclSchedFinding) -> Outcome<Self> {
        // SAFETY: passes the contract on.
        Ok(Self(unsafe { abi::optional(finding) }?.map(|finding| finding.write(HcclSchedFinding::default()))))
    }

    /// Returns the finding if this violation went into it.
    #[inline(never)]
    pub(crate) fn note(&mut self, violation: &Violation) -> Option<&mut HcclSchedFinding> {
        #[cfg(feature = "defmt")]
        if violation.is_error() {
            defmt::error!("{}", violation);
        } else {
            defmt::warn!("{}", violation);
        }
        let finding = self.0.as_deref_mut().filter(|finding| finding.rule == 0 || violation.is_error())?;
        (finding.rule, finding.error) = (violation.rule as u32 + 1, violation.is_error());
        // SAFETY: the pointer comes from a reference.
        unsafe { Storage::fill(&raw mut finding.evidence, *violation) }.ok().map(|()| finding)
    }

    pub(crate) fn fail(&mut self, violation: &Violation) -> HcclSchedStatus {
        self.note(violation);
        HcclSchedStatus::BrokenRule
    }
}

impl Observer for Report<'_> {
    fn warn(&mut self, violation: Violation) {
        self.note(&violation);
    }
}

/// Writes a finding as one line, such as `error[too-many-tasks]: ...`, cut to `bytes` with its terminator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_finding_text(
    finding: *const HcclSchedFinding,
    text: *mut c_char,
    bytes: usize,
) -> HcclSchedStatus {
    abi::status(|| {
        // SAFETY: the crate's contract.
        let (mut evidence, text) = unsafe { (abi::input(finding)?.evidence, abi::slice_mut(text.cast(), bytes)?) };
        // SAFETY: the pointer comes from a reference.
        let violation = unsafe { Storage::with(&raw mut evidence, |violation| Ok(*violation)) }?;
        write_text(text, format_args!("{violation:?}"))
    })
}

pub(crate) fn write_text(buffer: &mut [MaybeUninit<u8>], text: fmt::Arguments<'_>) -> Outcome {
    struct Cursor<'a>(core::slice::IterMut<'a, MaybeUninit<u8>>);

    impl Write for Cursor<'_> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            text.bytes().zip(&mut self.0).for_each(|(byte, place)| *place = MaybeUninit::new(byte));
            Ok(())
        }
    }

    buffer.fill(MaybeUninit::new(0));
    let (_terminator, room) = abi::known(buffer.split_last_mut())?;
    abi::known(Cursor(room.iter_mut()).write_fmt(text).ok())
}
