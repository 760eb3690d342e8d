//! Finds long runs of one class of bytes without looking at most of the text.

use std::ops::Range;

/// Each run of at least `shortest` bytes that `is_member` accepts.
pub fn long_runs(
    bytes: &[u8],
    shortest: usize,
    is_member: impl Fn(u8) -> bool,
) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        // Looking back from the far end of a window lets one stray byte rule out the whole of it.
        while let Some(stray) = bytes.get(start..start + shortest)?.iter().rposition(|byte| !is_member(*byte))
        {
            start += stray + 1;
        }
        let length = shortest + bytes[start + shortest..].iter().take_while(|byte| is_member(**byte)).count();
        start += length;
        Some(start - length..start)
    })
}

pub(super) fn count_bytes(bytes: &[u8], is_counted: impl Fn(u8) -> bool) -> usize {
    // Narrow counters let the compiler use wide registers.
    let in_block =
        |block: &[u8]| block.iter().fold(0u8, |count, byte| count.wrapping_add(is_counted(*byte).into()));
    bytes.chunks(192).map(|block| usize::from(in_block(block))).sum()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_long_runs_are_found() {
        let runs: Vec<_> = super::long_runs(b"123 12 1234x123", 3, |byte| byte.is_ascii_digit()).collect();
        assert_eq!(runs, [0..3, 7..11, 12..15]);
    }
}
