//! Files of results as text, however they were saved.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use crate::disk::read_limited;
use crate::model::{AtPath, Result};
use crate::text::decode_surely;

/// For a file that must be held whole: Markdown, or a table in UTF-16.
const LARGEST_DOCUMENT: u64 = 256 << 20;
const HEAD_BYTES: u64 = 64 << 10;
const CHUNK_BYTES: u64 = 1 << 20;
const LONGEST_LINE: u64 = 16 << 20;

pub fn read_text(path: &Path) -> Result<String> {
    Ok(decode_surely(&read_limited(path, LARGEST_DOCUMENT).at_input(path)?).at_input(path)?.into_owned())
}

/// The first bytes of a regular file.
pub fn head(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut bytes)).at_input(path)?;
    Ok(bytes)
}

/// A file of any size as UTF-8 with `\n` line ends.
pub fn open_text(path: &Path) -> Result<Box<dyn BufRead>> {
    // Wide encodings cannot be cut at a byte that looks like a line end.
    if head(path)?.contains(&0) {
        return Ok(Box::new(Cursor::new(read_text(path)?)));
    }
    let file = BufReader::new(File::open(path).at_input(path)?);
    Ok(Box::new(BufReader::new(Decoder { file, decoded: Cursor::default() })))
}

/// Decodes whole lines, a chunk at a time.
struct Decoder {
    file: BufReader<File>,
    decoded: Cursor<String>,
}

impl Read for Decoder {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.decoded.position() == self.decoded.get_ref().len() as u64 {
            let mut chunk = Vec::new();
            self.file.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)?;
            if self.file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut chunk)? as u64 == LONGEST_LINE {
                return Err(io::Error::other(format!(
                    "a line is longer than the limit of {LONGEST_LINE} bytes"
                )));
            }
            self.decoded = Cursor::new(decode_surely(&chunk).map_err(io::Error::other)?.into_owned());
        }
        self.decoded.read(out)
    }
}
