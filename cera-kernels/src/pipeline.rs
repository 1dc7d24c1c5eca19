//! What every pipeline needs besides its kernels: checked sizes, and samples that come in pieces.
//!
//! ```
//! use cera_kernels::pipeline::{check_range, pieces_of, until_failure, word};
//!
//! let mut read = pieces_of(&[1.0, 2.0, 3.0]);
//! let pairs = until_failure(|| Ok(Some(read(2)?).filter(|piece| !piece.is_empty())));
//! assert_eq!(word(pairs.count())?, 2);
//! assert!(check_range("hop", 0, 1..=512).is_err());
//! # Ok::<(), cera_kernels::Error>(())
//! ```

use std::ops::RangeInclusive;

use crate::{Error, Result};

/// Narrows a size to a kernel's param.
pub fn word(size: usize) -> Result<u32> {
    u32::try_from(size)
        .map_err(|_| Error::Setting(format!("a size of {size} does not fit in 32 bits")))
}

/// Refuses a setting outside `range`.
pub fn check_range(name: &str, value: u32, range: RangeInclusive<u32>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    let (least, most) = range.into_inner();
    Err(Error::Setting(format!("{name} is {value}, and must be from {least} to {most}")))
}

/// Hands out `samples` as a reader does a file's: the next `count`, or fewer at the end.
pub fn pieces_of(mut samples: &[f32]) -> impl FnMut(usize) -> Result<Vec<f32>> {
    move |count| {
        let piece;
        (piece, samples) = samples.split_at(count.min(samples.len()));
        Ok(piece.to_vec())
    }
}

/// What `next` gives, up to its first `None` or error.
pub fn until_failure<T>(
    mut next: impl FnMut() -> Result<Option<T>>,
) -> impl Iterator<Item = Result<T>> {
    let mut is_over = false;
    std::iter::from_fn(move || {
        let item = if is_over { None } else { next().transpose() };
        is_over = !matches!(item, Some(Ok(_)));
        item
    })
}
