//! What a file is, by its first bytes.

use crate::text::looks_binary;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Zip,
    Tar,
    Gzip,
    Zstd,
    /// The container of `.deb` packages and static libraries.
    Ar,
    /// An archive that we cannot open, by name.
    OtherArchive(&'static str),
    Executable(&'static str),
    PythonBytecode,
    Pickle,
    /// An image, font, recording or document.
    Media,
    UnknownBinary,
}

impl Format {
    pub fn of(bytes: &[u8]) -> Self {
        let at =
            |offset: usize, magic: &[u8]| bytes.get(offset..).is_some_and(|rest| rest.starts_with(magic));
        let any = |magics: &[&[u8]]| magics.iter().any(|magic| at(0, magic));
        // These hold a byte that text cannot start with, or cannot hold.
        match bytes {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => return Self::Zip,
            [0x1F, 0x8B, 8, ..] => return Self::Gzip,
            [0x28, 0xB5, 0x2F, 0xFD, ..] => return Self::Zstd,
            [b'7', b'z', 0xBC, 0xAF, ..] => return Self::OtherArchive("7z"),
            [b'R', b'a', b'r', b'!', 0x1A, 7, ..] => return Self::OtherArchive("RAR"),
            [0xFD, b'7', b'z', b'X', b'Z', ..] => return Self::OtherArchive("xz"),
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', b'&', ..] => {
                return Self::OtherArchive("bzip2");
            }
            [0x7F, b'E', b'L', b'F', ..] => return Self::Executable("an ELF program"),
            [0xCE | 0xCF, 0xFA, 0xED, 0xFE, ..] | [0xFE, 0xED, 0xFA, 0xCE | 0xCF, ..] => {
                return Self::Executable("a Mach-O program");
            }
            [0xCA, 0xFE, 0xBA, 0xBE, ..] => return Self::Executable("a Java class or a Mach-O program"),
            [0, b'a', b's', b'm', ..] => return Self::Executable("a WebAssembly module"),
            [b'M', b'Z', 0x90 | 0, 0, ..] => return Self::Executable("a Windows program"),
            [0x89, b'P', b'N', b'G', ..] | [0xFF, 0xD8, 0xFF, ..] | [b'%', b'P', b'D', b'F', b'-', ..] => {
                return Self::Media;
            }
            [_, 0x0C..=0x0E, b'\r', b'\n', 0..=3, 0, 0, 0, ..] => return Self::PythonBytecode,
            _ if at(0, b"!<arch>\n") && at(66, b"`\n") => return Self::Ar,
            _ if at(257, b"ustar\0") || at(257, b"ustar  \0") || is_tar_header(bytes) => return Self::Tar,
            _ if is_lzma_header(bytes) => return Self::OtherArchive("LZMA"),
            [b'L', b'Z', b'I', b'P', 1, ..] => return Self::OtherArchive("lzip"),
            [4, 0x22, 0x4D, 0x18, ..] => return Self::OtherArchive("LZ4"),
            [0x1F, 0x9D, ..] => return Self::OtherArchive("compress"),
            [0xED, 0xAB, 0xEE, 0xDB, ..] => return Self::OtherArchive("RPM"),
            [b'M', b'S', b'C', b'F', 0, 0, ..] => return Self::OtherArchive("CAB"),
            [b'x', b'a', b'r', b'!', 0, ..] => return Self::OtherArchive("xar"),
            _ if !looks_binary(bytes) => return Self::Text,
            _ => {}
        }
        if at(0, b"MZ") {
            Self::Executable("a Windows program")
        } else if matches!(bytes, [0x80, 2..=5, ..]) {
            Self::Pickle
        } else if any(&[b"07070", b"\xC7\x71"]) {
            Self::OtherArchive("cpio")
        } else if at(0, b"hsqs") {
            Self::OtherArchive("SquashFS")
        } else if at(4, b"ftyp")
            || any(&[
                b"GIF8",
                b"RIFF",
                b"ID3",
                b"OggS",
                b"fLaC",
                b"OTTO",
                b"wOF",
                b"\0\x01\0\0",
                b"\x1AE\xDF\xA3",
                b"II*\0",
                b"MM\0*",
            ])
        {
            Self::Media
        } else {
            Self::UnknownBinary
        }
    }

    pub fn is_archive(self) -> bool {
        matches!(self, Self::Zip | Self::Tar | Self::Gzip | Self::Zstd | Self::Ar | Self::OtherArchive(_))
    }
}

/// An old tar has no signature, only a checksum in octal that counts its own place as spaces.
pub(super) fn is_tar_header(bytes: &[u8]) -> bool {
    let Some(header) = bytes.first_chunk::<512>() else { return false };
    let field = &header[148..156];
    let digits = std::str::from_utf8(field).unwrap_or_default().trim_matches([' ', '\0']);
    let sum = |bytes: &[u8]| bytes.iter().map(|byte| u32::from(*byte)).sum::<u32>();
    u32::from_str_radix(digits, 8).is_ok_and(|stated| stated == sum(header) - sum(field) + sum(&[b' '; 8]))
        && header.contains(&0)
}

/// `.lzma` has no signature either: a byte of settings, the dictionary's size, the length, and a zero.
fn is_lzma_header(bytes: &[u8]) -> bool {
    let [settings @ ..=224, a, b, c, d, length @ .., 0] = bytes.get(..14).unwrap_or_default() else {
        return false;
    };
    let dictionary = u32::from_le_bytes([*a, *b, *c, *d]);
    (dictionary >= 4096 && matches!(dictionary >> dictionary.trailing_zeros(), 1 | 3))
        && (length == [0xFF; 8] || *settings == 0x5D && length[5..] == [0; 3])
}
