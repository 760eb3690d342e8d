//! A token count that needs no model.

/// About four ASCII characters to a token, and one token for any other character.
pub fn estimate_tokens(text: &str) -> i64 {
    if text.is_ascii() {
        return text.len().div_ceil(4) as i64;
    }
    let characters = text.chars().count();
    let ascii = super::runs::count_bytes(text.as_bytes(), |byte| byte.is_ascii());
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
