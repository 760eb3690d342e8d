//! A token count that needs no model.

/// About four ASCII characters to a token, and one token for any other character.
pub fn estimate_tokens(text: &str) -> i64 {
    if text.is_ascii() {
        return text.len().div_ceil(4) as i64;
    }
    let characters = text.chars().count();
    // Narrow counters let the compiler use wide registers.
    let count_ascii = |block: &[u8]| block.iter().map(|byte| u8::from(byte.is_ascii())).sum::<u8>();
    let ascii: usize = text.as_bytes().chunks(128).map(|block| usize::from(count_ascii(block))).sum();
    (ascii.div_ceil(4) + characters - ascii) as i64
}

#[cfg(test)]
mod tests {
    #[test]
    fn wide_characters_cost_a_token_each() {
        assert_eq!(super::estimate_tokens("sort rows"), 3);
        assert_eq!(super::estimate_tokens("sort 表格"), 4);
    }
}
