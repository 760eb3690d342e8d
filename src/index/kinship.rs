//! Whether two texts descend from one, judged from their traits.

use super::rarity::{Rarity, reach};
use super::traits::{Channel, HASH_MASK};

/// Added to what a share is taken of, so that one or two traits in common count for little.
const DOUBT: f32 = 1.5;
const FULL_WEIGHT: f32 = u8::MAX as f32;
/// Texts that share more of their words are in one language.
const MOST_WORDS_IN_TRANSLATION: f32 = 0.35;
const EVIDENCE: [(Channel, &str); 6] = [
    (Channel::Code, "code"),
    (Channel::Terms, "terms"),
    (Channel::Words, "words"),
    (Channel::Phrases, "phrases"),
    (Channel::Outline, "outline"),
    (Channel::Files, "files"),
];
const WORTH_TELLING: f32 = 0.25;

/// A text's traits, and what each weighs.
pub struct Weighed<'a> {
    traits: &'a [u32],
    weights: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Kinship {
    /// The mean of the channels that decided, from 0 to 1.
    pub score: f64,
    shares: [f32; EVIDENCE.len()],
    has_same_name: bool,
}

impl Kinship {
    /// What the two have in common, such as `code 0.96`.
    pub fn evidence(&self) -> Vec<String> {
        let telling = EVIDENCE.iter().zip(self.shares).filter(|(_, share)| *share >= WORTH_TELLING);
        let shares = telling.map(|((_, title), share)| format!("{title} {share:.2}"));
        shares.chain(self.has_same_name.then(|| "name".into())).collect()
    }
}

/// The mean of the `count` highest.
fn best<const N: usize>(count: usize, mut shares: [f32; N]) -> f32 {
    shares.sort_unstable_by(f32::total_cmp);
    shares[N - count..].iter().sum::<f32>() / count as f32
}

/// Two samples of one channel, cut to the hashes that both cover.
fn comparable<'a>(channel: Channel, a: &'a [u32], b: &'a [u32]) -> [&'a [u32]; 2] {
    let reach = reach(channel, a).min(reach(channel, b));
    [a, b].map(|sample| &sample[..sample.partition_point(|it| *it <= reach)])
}

/// The sum of `weight` over the places in `a` of the traits that `b` has too.
fn shared(a: &[u32], b: &[u32], weight: impl Fn(usize) -> u32) -> u32 {
    let (mut i, mut j, mut sum) = (0, 0, 0);
    while i < a.len() && j < b.len() {
        let (x, y) = (a[i], b[j]);
        sum += u32::from(x == y) * weight(i);
        i += usize::from(x <= y);
        j += usize::from(y <= x);
    }
    sum
}

/// Whether two texts have enough in common to be weighed. It depends on the two alone, so it can be kept.
pub fn may_be_kin(a: &[u32], b: &[u32]) -> bool {
    let is_alike = |(channel, _): &&(Channel, &str)| {
        let [a, b] = comparable(*channel, channel.of(a), channel.of(b));
        shared(a, b, |_| 1) as f32 / (((a.len() * b.len()) as f32).sqrt() + DOUBT) >= WORTH_TELLING
    };
    let is_same_name = Channel::Name.of(a) == Channel::Name.of(b);
    let telling = EVIDENCE.iter().filter(|(channel, _)| is_same_name || *channel != Channel::Words);
    telling.filter(is_alike).nth(1).is_some()
}

/// What two skills' names say of them.
#[derive(PartialEq)]
enum Names {
    Same,
    /// One was renamed, or adds a word to the other.
    Compatible,
    /// Each says that it is about something that the other's name lacks.
    Rival,
    /// The same, with a word in common: `create-x` and `update-x`.
    Siblings,
}

fn lacks(traits: &[u32], channel: Channel, word: u32) -> bool {
    channel.of(traits).iter().all(|it| it & HASH_MASK != word & HASH_MASK)
}

/// Whether `a` is about something that is not in that channel of `b`.
fn has_topic_beyond(a: &[u32], b: &[u32], channel: Channel) -> bool {
    Channel::Topic.of(a).iter().any(|word| lacks(b, channel, *word))
}

impl Names {
    fn of(a: &[u32], b: &[u32]) -> Self {
        let (one, other) = (Channel::Name.of(a), Channel::Name.of(b));
        let common = shared(one, other, |_| 1) as usize;
        let rivals = [(a, b), (b, a)].map(|(a, b)| has_topic_beyond(a, b, Channel::Name));
        if one == other && !one.is_empty() {
            Self::Same
        } else if (1..one.len().min(other.len())).contains(&common) && rivals.contains(&true) {
            Self::Siblings
        } else if rivals == [true; 2] {
            Self::Rival
        } else {
            Self::Compatible
        }
    }
}

impl<'a> Weighed<'a> {
    pub fn new(traits: &'a [u32], rarity: Rarity) -> Self {
        Self { traits, weights: traits.iter().map(|it| (rarity.weight(*it) * FULL_WEIGHT) as u8).collect() }
    }

    /// The cosine of the two in one channel.
    fn share(&self, other: &Self, channel: Channel) -> f32 {
        let [a, b] = comparable(channel, channel.of(self.traits), channel.of(other.traits));
        let own = &self.weights[channel.start_in(self.traits)..][..a.len()];
        let theirs = &other.weights[channel.start_in(other.traits)..][..b.len()];
        let total = |weights: &[u8]| weights.iter().map(|weight| u32::from(*weight)).sum::<u32>() as f32;
        // Any two texts have a few words in common.
        let doubt = if matches!(channel, Channel::Words | Channel::Phrases) { 2.0 * DOUBT } else { DOUBT };
        shared(a, b, |at| own[at].into()) as f32 / ((total(own) * total(theirs)).sqrt() + doubt * FULL_WEIGHT)
    }

    /// `None` if they are no kin.
    pub fn kinship(&self, other: &Self) -> Option<Kinship> {
        let (a, b) = (self.traits, other.traits);
        let (names, shares) = (Names::of(a, b), EVIDENCE.map(|(channel, _)| self.share(other, channel)));
        let [code, terms, words, phrases, outline, files] = shares;
        let in_english = [a, b].iter().filter(|traits| !Channel::English.of(traits).is_empty()).count();

        let untranslated = best(2, [code, terms, outline, files]);
        let is_translation = words < MOST_WORDS_IN_TRANSLATION
            && untranslated >= 0.5
            && terms >= 0.2
            && match names {
                Names::Same => true,
                Names::Compatible => in_english < 2,
                Names::Rival => in_english == 1,
                Names::Siblings => false,
            };

        let (whole, subject) = (best(3, shares), self.share(other, Channel::Subject));
        let is_rewording = match names {
            // Two people who write of one library share its terms, but not their phrases or examples.
            Names::Same => whole >= 0.5 || (whole >= 0.38 && (phrases >= 0.25 || code >= 0.4)),
            // A template gives an outline and terms to skills that have nothing else in common.
            Names::Compatible => {
                let goes_past_template = phrases >= 0.2 || code >= 0.4 || subject >= 0.6;
                whole >= 0.5 && words >= MOST_WORDS_IN_TRANSLATION && subject >= 0.35 && goes_past_template
            }
            Names::Rival | Names::Siblings => {
                let differ_in_subject =
                    [(a, b), (b, a)].iter().all(|(a, b)| has_topic_beyond(a, b, Channel::Subject));
                whole >= 0.6 && phrases >= 0.5 && subject >= 0.6 && !differ_in_subject
            }
        };
        let score = if is_translation { untranslated } else { whole };
        let score = (f64::from(score) * 1000.0).round() / 1000.0;
        (is_translation || is_rewording).then_some(Kinship {
            score,
            shares,
            has_same_name: names == Names::Same,
        })
    }
}
