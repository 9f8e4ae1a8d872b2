//! Large zeroed buffers, straight from the operating system.

use memmap2::MmapMut;

use crate::Error;

/// Page-aligned zeroes. Unlike a `Vec`, too large a request is an error and not an abort.
pub(crate) fn zeroed(bytes: u64) -> Result<MmapMut, Error> {
    let pages = MmapMut::map_anon(usize::try_from(bytes).unwrap_or(usize::MAX))
        .map_err(|error| Error::Launch(format!("cannot allocate {} MiB: {error}", bytes >> 20)))?;
    // Only a hint. Faulting in small pages takes longer than all the arithmetic outside the matmul.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    Ok(pages)
}
