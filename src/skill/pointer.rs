//! Small files that stand for content which is elsewhere: Git LFS pointers and submodules.

const LARGEST_POINTER: usize = 1024;
const LFS_VERSIONS: [&str; 3] = [
    "version https://git-lfs.github.com/spec/",
    "version https://hawser.github.com/spec/",
    "version http://git-media.io/v/",
];
const SUBMODULE: &str = "Subproject commit ";
/// How the reason in the `files` row of a submodule starts.
pub const SUBMODULE_REASON: &str = "a submodule";
const UNKNOWN_COMMIT: &str = "unknown";
/// What a scan would not read even if it were there.
const MEDIA: &str = "png jpg jpeg gif webp avif heic bmp ico icns tif tiff psd pdf \
                     mp3 wav ogg flac m4a aac opus mp4 mov webm mkv avi ttf otf ttc woff woff2 eot \
                     glb fbx blend safetensors gguf onnx parquet";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pointer<'a> {
    Lfs,
    Submodule { commit: &'a str },
}

impl<'a> Pointer<'a> {
    pub fn of(bytes: &'a [u8]) -> Option<Self> {
        if bytes.len() > LARGEST_POINTER {
            return None;
        }
        // Git LFS trims a pointer before it reads it.
        let text = std::str::from_utf8(bytes).ok()?.trim();
        if LFS_VERSIONS.iter().any(|version| text.starts_with(version)) {
            return text.contains("\noid ").then_some(Self::Lfs);
        }
        let commit = text.strip_prefix(SUBMODULE)?;
        let is_id = matches!(commit.len(), 40 | 64) && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_id || commit == UNKNOWN_COMMIT).then_some(Self::Submodule { commit })
    }

    /// Why a skill that holds this under `name` was not read in full. `None` for an image or the like.
    pub fn why_unread(self, name: &str) -> Option<String> {
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        match self {
            Self::Lfs if MEDIA.split(' ').any(|media| media.eq_ignore_ascii_case(extension)) => None,
            Self::Lfs => Some("a Git LFS pointer: the file itself is not here".into()),
            Self::Submodule { commit } => Some(format!(
                "{SUBMODULE_REASON} (commit {}) whose files are not here",
                &commit[..commit.len().min(12)]
            )),
        }
    }
}

/// The file that stands for a submodule in a digest or a copy. It is the line that `git diff` shows.
pub fn for_submodule(commit: Option<&str>) -> String {
    format!("{SUBMODULE}{}\n", commit.unwrap_or(UNKNOWN_COMMIT))
}
