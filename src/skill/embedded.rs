//! Finds an archive that starts in the middle of a file: behind a script, an image or another archive.

use std::io::{ErrorKind, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::format::{Format, is_tar_header};

const TAR_MAGIC_OFFSET: usize = 257;
const MOST_TRIALS: usize = 256;
pub(super) const TRIAL_INPUT: usize = 256 << 10;
const TRIAL_OUTPUT: usize = 4096;

static SIGNATURE: LazyLock<Regex> = LazyLock::new(|| {
    let signatures = [
        // Zip, with a version and a method that exist.
        r"PK\x03\x04[\x00-\x3F]...[\x00-\x63]\x00",
        r"\x1F\x8B\x08[\x00-\x1F]",
        r"\x28\xB5\x2F\xFD",
        r"ustar(?:\x00|  \x00)",
        r"!<arch>\n.{58}`\n",
        r"\xFD7zXZ\x00\x00",
        r"7z\xBC\xAF\x27\x1C\x00",
        r"Rar!\x1A\x07(?:\x00|\x01\x00)",
        r"BZh[1-9]1AY&SY",
        // A stream of LZMA, as its tools write it.
        r"\x5D\x00\x00..\xFF{8}\x00",
    ];
    Regex::new(&format!("(?s-u){}", signatures.join("|"))).expect("the signatures are valid")
});

/// Where the first archive in `bytes` starts.
pub fn find(bytes: &[u8]) -> Option<usize> {
    if Format::of(bytes).is_archive() { Some(0) } else { search(bytes) }
}

/// By signatures that are long enough to be believed at any offset.
pub(super) fn search(bytes: &[u8]) -> Option<usize> {
    let mut trials = 0;
    SIGNATURE.find_iter(bytes).find_map(|found| {
        let rest = &bytes[found.start()..];
        let input = &rest[..rest.len().min(TRIAL_INPUT)];
        let is_real = match rest[0] {
            b'u' => {
                let start = found.start().checked_sub(TAR_MAGIC_OFFSET)?;
                return is_tar_header(&bytes[start..]).then_some(start);
            }
            // Chance does not make so many. Opening this one fails, so the file counts as unread.
            _ if trials == MOST_TRIALS => true,
            0x1F => unpacks(flate2::bufread::GzDecoder::new(input), input),
            0x28 => zstd::Decoder::with_buffer(input).is_ok_and(|it| unpacks(it.single_frame(), input)),
            _ => true,
        };
        trials += 1;
        is_real.then_some(found.start())
    })
}

/// A signature of four bytes turns up by chance in any large image, but what follows it is no stream.
fn unpacks(decoder: impl Read, input: &[u8]) -> bool {
    let mut output = Vec::new();
    match decoder.take(TRIAL_OUTPUT as u64).read_to_end(&mut output) {
        Ok(_) => true,
        Err(error) if error.kind() == ErrorKind::UnexpectedEof && input.len() == TRIAL_INPUT => true,
        // Tools write out what they have unpacked before they complain of a checksum.
        Err(_) => output.len() >= 16 && std::str::from_utf8(&output).is_ok(),
    }
}
