//! Finds long runs of one class of bytes without looking at most of the text.

use std::ops::Range;

const BLOCK: usize = 128;
/// Wherever it starts, a run this long fills two neighbouring words of eight bytes.
const FILLS_TWO_WORDS: usize = 23;

/// Each run of at least `shortest` bytes that `is_member` accepts. It is fastest if `is_member` has no
/// branch and no table.
pub fn long_runs(
    bytes: &[u8],
    shortest: usize,
    is_member: impl Fn(u8) -> bool,
) -> impl Iterator<Item = Range<usize>> {
    let (mut start, mut next_block) = (0, 0);
    std::iter::from_fn(move || {
        loop {
            if start >= next_block && shortest >= FILLS_TWO_WORDS {
                next_block = start + BLOCK - FILLS_TWO_WORDS;
                if bytes[start..].first_chunk().is_some_and(|block| !fills_two_words(block, &is_member)) {
                    start = next_block;
                    continue;
                }
            }
            // Looking back from the far end of a window lets one stray byte rule out the whole of it.
            match bytes.get(start..start + shortest)?.iter().rposition(|byte| !is_member(*byte)) {
                Some(stray) => start += stray + 1,
                None => break,
            }
        }
        let length = shortest + bytes[start + shortest..].iter().take_while(|byte| is_member(**byte)).count();
        start += length;
        Some(start - length..start)
    })
}

/// Written without an early exit, so that the compiler uses wide registers.
fn fills_two_words(block: &[u8; BLOCK], is_member: impl Fn(u8) -> bool) -> bool {
    let mut marks = [0; BLOCK];
    for (mark, byte) in marks.iter_mut().zip(block) {
        *mark = 0u8.wrapping_sub(is_member(*byte).into());
    }
    let is_full = |pair: &[[u8; 8]]| u64::from_ne_bytes(pair[0]) & u64::from_ne_bytes(pair[1]) == u64::MAX;
    marks.as_chunks().0.windows(2).fold(false, |any, pair| any | is_full(pair))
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

    #[test]
    fn a_run_is_found_whole_wherever_it_lies_in_a_block() {
        for (start, length) in (0..300).flat_map(|start| [22, 23, 24, 150].map(|length| (start, length))) {
            let text = [" ".repeat(start), "7".repeat(length), " ".repeat(200)].concat();
            let found = super::long_runs(text.as_bytes(), 23, |byte| byte == b'7').next();
            assert_eq!(found, (length >= 23).then_some(start..start + length));
        }
    }
}
