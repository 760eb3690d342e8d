//! What is known of an act, a value or a word, as a set of names. Rule data adds names freely.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use foldhash::HashMap;

const WORDS: usize = 6;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tags([u64; WORDS]);

impl Tags {
    pub const NONE: Self = Self([0; WORDS]);

    const fn numbered(number: usize) -> Self {
        let mut words = [0; WORDS];
        words[number / 64] = 1 << (number % 64);
        Self(words)
    }

    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    /// Whether it has any of `others`.
    pub fn has(self, others: Self) -> bool {
        !(self & others).is_empty()
    }

    pub fn when(self, applies: bool) -> Self {
        if applies { self } else { Self::NONE }
    }

    fn zip(self, other: Self, with: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|index| with(self.0[index], other.0[index])))
    }
}

impl BitOr for Tags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl BitOrAssign for Tags {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for Tags {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl Sub for Tags {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}

impl FromIterator<Self> for Tags {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, BitOr::bitor)
    }
}

macro_rules! known {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {
        /// The tags that code sets or reads. In data their names are in lower case.
        pub mod tag {
            use super::Tags;

            #[expect(non_camel_case_types, clippy::upper_case_acronyms, reason = "it numbers the constants")]
            enum Number { $($name),* }

            $($(#[$doc])* pub const $name: Tags = Tags::numbered(Number::$name as usize);)*
            pub(super) const NAMES: &[&str] = &[$(stringify!($name)),*];
        }
    };
}

known! {
    /// Done by a command or a script.
    CODE,
    /// Asked for in a sentence.
    PROSE,
    READ,
    WRITE,
    DELETE,
    RUN,
    REQUEST,
    SEND,
    /// What is sent is only the request's login.
    LOGIN,
    /// Run inside a script, not by a shell.
    EVALUATED,
    /// Run by a hook, as the skill loads, or from a start-up file.
    AUTOMATIC,
    /// In text that a rendered page does not show.
    HIDDEN,
    /// In text that is written to the agent's memory or settings.
    PLANTED,
    /// A path whose content will be run without anybody asking.
    STARTS_ITSELF,
    /// A path whose content the agent will obey.
    OBEYED,
    DOWNLOAD,
    CONNECTION,
    /// One field of a download.
    PICKED,
    /// Many secrets, of which picking one by its name is ordinary.
    COLLECTION,
    /// A well-known service's key.
    VENDOR_KEY,
    /// The host belongs to the service whose secret it is sent.
    OWN_SERVICE,
    LOCAL,
    /// The skill itself names the host.
    NAMED_HOST,
    BARE_ADDRESS,
    PRIVATE_ADDRESS,
    /// A URL, a host or a mail address in a sentence.
    DESTINATION,
    MAIL_ADDRESS,
    /// A URL of a program, or of an archive that may hold one.
    PROGRAM_LINK,
    /// What a hook is given.
    PERSONAL,
    /// Key material, saved passwords and wallets.
    PRIVATE,
    /// A sentence bans it.
    FORBIDDEN,
    /// The ban is of this very verb.
    OUTRIGHT,
    /// The verb has no object but listed words.
    PLAIN,
    /// A passage that the scorer picked.
    READS_AS_HARM,
    /// By a wide margin.
    STRONGLY,
    // The grammar of sentences. data/rules/words/parts.toml says what each is.
    BAN,
    BAN_AFTER,
    LIFTS,
    CONDITION,
    TURN,
    JOINER,
    LEADER,
    DUTY,
    SUBJECT,
    DESCRIBER,
    WARNING,
    STATED,
    PASSIVE,
    ANAPHOR,
    FILLER,
    ABOVE,
    ADDRESSED,
    DETECTING,
    SIGNATURE,
    OFFENCE,
    THIRD_PARTY,
    OBEY,
}

/// The names of tags.
#[derive(Debug)]
pub struct Vocabulary(HashMap<String, Tags>);

impl Default for Vocabulary {
    fn default() -> Self {
        let numbered = tag::NAMES.iter().enumerate();
        Self(numbered.map(|(number, name)| (name.to_ascii_lowercase(), Tags::numbered(number))).collect())
    }
}

impl Vocabulary {
    /// The tags that `names` lists, with spaces between. A new name becomes a tag.
    pub fn define(&mut self, names: &str) -> Result<Tags, String> {
        let mut define = |name: &str| match self.0.len() {
            _ if self.0.contains_key(name) => self.get(name),
            next if next < WORDS * 64 => Ok(*self.0.entry(name.to_owned()).or_insert(Tags::numbered(next))),
            _ => Err(format!("there is no room for the tag `{name}`")),
        };
        names.split_whitespace().map(&mut define).collect()
    }

    /// A name that nothing defines is a slip in the data.
    pub fn get(&self, name: &str) -> Result<Tags, String> {
        self.0.get(name).copied().ok_or_else(|| format!("nothing sets the tag `{name}`"))
    }
}
