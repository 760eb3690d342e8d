//! What is left of a text after it is reworded, shortened or translated, as a sample of hashes.

use crate::text::words::{for_each_word, is_common_in_english, stands_alone};

/// A trait is a channel's number, then so many bits of a hash.
pub const HASH_BITS: u32 = 28;
pub const HASH_MASK: u32 = (1 << HASH_BITS) - 1;
/// A longer text is known by its start.
const LONGEST_TEXT: usize = 256 << 10;
const SHORTEST_WORD: usize = 4;
/// The forms of a word mostly differ after so many bytes.
const STEM_BYTES: usize = 6;
/// In English prose, at least one word in so many is among the commonest.
const WORDS_PER_COMMON_WORD: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    /// Neighbouring tokens in fenced code.
    Code,
    /// What a translator leaves alone in prose: inline code, identifiers, addresses and numbers.
    Terms,
    Words,
    /// Neighbouring words.
    Phrases,
    /// The shapes of neighbouring sections.
    Outline,
    /// The digests of its other files.
    Files,
    /// The words of the name, title and description.
    Subject,
    /// The words of the name.
    Name,
    /// Those of them that the title or the description has too.
    Topic,
    /// One trait, if the prose is in English.
    English,
}

impl Channel {
    pub const ALL: [Self; 10] = [
        Self::Code,
        Self::Terms,
        Self::Words,
        Self::Phrases,
        Self::Outline,
        Self::Files,
        Self::Subject,
        Self::Name,
        Self::Topic,
        Self::English,
    ];

    /// A text keeps so many of its lowest hashes, which are a fair sample of them all.
    pub fn most(self) -> usize {
        match self {
            Self::Code | Self::Terms | Self::Phrases | Self::Subject => 64,
            Self::Words => 96,
            Self::Outline => 24,
            Self::Files | Self::Name | Self::Topic | Self::English => 12,
        }
    }

    /// So many of those are looked up in the index.
    fn clues(self) -> usize {
        match self {
            Self::Code | Self::Terms | Self::Phrases => 16,
            Self::Outline => 12,
            Self::Files | Self::Name => 4,
            Self::Words | Self::Subject | Self::Topic | Self::English => 0,
        }
    }

    pub fn start_in(self, traits: &[u32]) -> usize {
        traits.partition_point(|it| it >> HASH_BITS < self as u32)
    }

    /// This channel's part of a text's traits.
    pub fn of(self, traits: &[u32]) -> &[u32] {
        let rest = &traits[self.start_in(traits)..];
        &rest[..rest.partition_point(|it| it >> HASH_BITS == self as u32)]
    }
}

/// The traits by which a text's kin are looked for, ascending.
pub fn clues(traits: &[u32]) -> impl Iterator<Item = u32> {
    Channel::ALL.into_iter().flat_map(|channel| channel.of(traits).iter().take(channel.clues()).copied())
}

fn mix(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(23) ^ value).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

fn hash(bytes: &[u8]) -> u64 {
    bytes.iter().fold(1, |hash, byte| mix(hash, byte.to_ascii_lowercase().into()))
}

fn stems(text: &str) -> Vec<u64> {
    let mut stems = Vec::new();
    for_each_word(text, |word| stems.push(hash(word.strip_suffix('s').unwrap_or(word).as_bytes())));
    stems
}

/// Runs of ASCII letters and digits, with the marks that join the parts of a name or an address.
fn tokens(text: &str) -> impl Iterator<Item = &[u8]> {
    let runs = text
        .as_bytes()
        .split(|byte| !byte.is_ascii_alphanumeric() && !matches!(byte, b'_' | b'.' | b'-' | b'/'));
    runs.filter_map(|run| {
        Some(
            &run[run.iter().position(u8::is_ascii_alphanumeric)?
                ..=run.iter().rposition(u8::is_ascii_alphanumeric)?],
        )
    })
}

/// Whether no ordinary word, nor a step's number, is spelled so.
fn is_term(token: &[u8]) -> bool {
    let is_small_number = token.len() < 3 && token.iter().all(u8::is_ascii_digit);
    !is_small_number && token[1..].iter().any(|byte| !byte.is_ascii_lowercase() && *byte != b'-')
}

/// What a section holds, whatever its words are.
#[derive(Default)]
struct Shape {
    depth: u64,
    bullets: u64,
    steps: u64,
    rows: u64,
    fences: u64,
}

#[derive(Default)]
struct Reader {
    found: [Vec<u32>; Channel::ALL.len()],
    shape: Shape,
    shapes: Vec<u64>,
    words: usize,
    common_english_words: usize,
}

impl Reader {
    fn add(&mut self, channel: Channel, hash: u64) {
        self.found[channel as usize].push((mix(hash, hash >> 32) >> (64 - HASH_BITS)) as u32);
    }

    fn read_code(&mut self, line: &str) {
        let mut last = 0;
        for token in tokens(line).map(hash) {
            self.add(Channel::Code, mix(std::mem::replace(&mut last, token), token));
        }
    }

    fn read_prose(&mut self, line: &str) {
        for (piece, is_code) in line.split('`').zip([false, true].into_iter().cycle()) {
            for token in tokens(piece).filter(|token| is_code || is_term(token)) {
                self.add(Channel::Terms, hash(token));
            }
        }
        let (mut last, mut last_character) = (None, None);
        let mut read_word = |word: &str| {
            self.words += 1;
            self.common_english_words += usize::from(is_common_in_english(word));
            // Two such characters stand in for a word.
            let word = match !word.is_ascii() && word.starts_with(stands_alone) {
                true => {
                    last_character.replace(hash(word.as_bytes())).map(|last| mix(last, hash(word.as_bytes())))
                }
                false => (word.len() >= SHORTEST_WORD)
                    .then(|| hash(&word.as_bytes()[..word.len().min(STEM_BYTES)])),
            };
            let Some(word) = word else { return };
            self.add(Channel::Words, word);
            last.replace(word).into_iter().for_each(|last| self.add(Channel::Phrases, mix(last, word)));
        };
        for_each_word(line, &mut read_word);
    }

    fn end_section(&mut self) {
        let Shape { depth, bullets, steps, rows, fences } = std::mem::take(&mut self.shape);
        self.shapes.push([depth, bullets, steps, rows, fences].into_iter().fold(1, mix));
    }

    fn read_shape(&mut self, line: &str) {
        let (marker, _) = line.split_once(' ').unwrap_or((line, ""));
        match marker.as_bytes() {
            [b'#', ..] if marker.bytes().all(|byte| byte == b'#') => {
                self.end_section();
                self.shape.depth = marker.len() as u64;
            }
            [b'-' | b'*' | b'+'] => self.shape.bullets += 1,
            [b'0'..=b'9', .., b'.' | b')'] => self.shape.steps += 1,
            [b'|', ..] => self.shape.rows += 1,
            _ => {}
        }
    }

    /// Gives the title.
    fn read_body<'a>(&mut self, body: &'a str) -> &'a str {
        let (mut open_fence, mut title) = (None::<&str>, None);
        for line in body.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let fence = ["```", "~~~"].into_iter().find(|fence| line.starts_with(fence));
            let fence = fence
                .map(|fence| &line[..line.bytes().take_while(|byte| *byte == fence.as_bytes()[0]).count()]);
            match (open_fence, fence) {
                (Some(open), Some(fence)) if fence == line && fence.starts_with(open) => open_fence = None,
                (Some(_), _) => self.read_code(line),
                (None, Some(fence)) if !line[fence.len()..].contains('`') => {
                    open_fence = Some(fence);
                    self.shape.fences += 1;
                }
                (None, _) => {
                    title = title.or(line.strip_prefix("# "));
                    self.read_shape(line);
                    self.read_prose(line);
                }
            }
        }
        self.end_section();
        for shapes in std::mem::take(&mut self.shapes).windows(3) {
            self.add(Channel::Outline, shapes.iter().copied().fold(1, mix));
        }
        title.unwrap_or_default()
    }
}

/// Sorted, and so by channel. `files` are the digests of the skill's scripts and other files.
pub fn traits_of<'a>(
    name: &str,
    description: &str,
    body: &str,
    files: impl Iterator<Item = &'a str>,
) -> Vec<u32> {
    let mut reader = Reader::default();
    let title = reader.read_body(&body[..body.floor_char_boundary(LONGEST_TEXT)]);
    if reader.common_english_words * WORDS_PER_COMMON_WORD > reader.words {
        reader.add(Channel::English, 0);
    }
    files.for_each(|digest| reader.add(Channel::Files, hash(digest.as_bytes())));
    let said = [stems(title), stems(description)].concat();
    for word in stems(name) {
        reader.add(Channel::Name, word);
        said.contains(&word).then(|| reader.add(Channel::Topic, word));
    }
    let mut subject = [stems(name), said].concat();
    subject.truncate(Channel::Subject.most());
    subject.into_iter().for_each(|word| reader.add(Channel::Subject, word));

    let mut traits = Vec::new();
    for (channel, mut hashes) in Channel::ALL.into_iter().zip(reader.found) {
        traits.extend(
            lowest(&mut hashes, channel.most()).iter().map(|hash| (channel as u32) << HASH_BITS | hash),
        );
    }
    traits
}

/// The `count` lowest distinct hashes, ascending. It sorts no more of them than it must.
fn lowest(hashes: &mut [u32], count: usize) -> Vec<u32> {
    let (mut rest, mut found) = (hashes, Vec::new());
    while found.len() < count && !rest.is_empty() {
        let next = rest.len().min(2 * count);
        rest.select_nth_unstable(next - 1);
        let low;
        (low, rest) = rest.split_at_mut(next);
        low.sort_unstable();
        found.extend_from_slice(low);
        found.dedup();
    }
    found.truncate(count);
    found
}
