//! A unified diff that holds no secret.

use std::time::Duration;

use super::redact;

/// `names` head the two sides. After `time` the diff is still right, though perhaps not the shortest.
pub fn redacted_diff(texts: [&str; 2], names: [&str; 2], context_lines: usize, time: Duration) -> String {
    // Masked first: a key that spans lines would not be recognised with `+` before each.
    let [old, new] = texts.map(redact);
    let lines = similar::TextDiff::configure().timeout(time).diff_lines(&*old, &*new);
    lines.unified_diff().context_radius(context_lines).header(names[0], names[1]).to_string()
}
