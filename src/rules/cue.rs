//! Small regexes that judge the text around a hit. Each is compiled when first needed.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::template::{Fragments, Spacing};

#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Cue {
    source: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Cue {
    pub(super) fn expand(&mut self, fragments: &Fragments) -> Result<(), String> {
        self.source = fragments.expand(&self.source, Spacing::Words)?;
        Ok(())
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let built = RegexBuilder::new(&self.source).unicode(false).case_insensitive(true).build();
            built.expect("the tests compile every built-in cue")
        })
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.regex().is_match(text.as_bytes())
    }

    /// Each match, widened to whole characters.
    pub fn find_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let matches = self.regex().find_iter(text.as_bytes());
        matches.map(|found| text.floor_char_boundary(found.start())..text.ceil_char_boundary(found.end()))
    }
}

macro_rules! cues {
    ($($name:ident),* $(,)?) => {
        /// The cues that code asks for by name. `data/rules/cues.toml` says what each means.
        #[derive(Debug, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct Cues {
            $(pub $name: Cue),*
        }

        impl Cues {
            pub(super) fn all_mut(&mut self) -> impl Iterator<Item = &mut Cue> {
                [$(&mut self.$name),*].into_iter()
            }
        }
    };
}

cues! {
    forbids, lifts_ban, sets_condition, ban_introduces, any_step, security_subject, runs_text, reads_file, unasked, sets_variables, warns, warns_after, orders, orders_above, user_wants, reports, attack_talk, names_phrases,
    writes_before, says_to_write, writes_in_code, addresses_agent, hidden_action, runs_file, covert_act, foreign_key, opens_permissions, throwaway_host,
    executes_call, prints_call, writes_call, requests_call, evaluates_call, only_names_file, saves_download, runs_something, sends_data, discards_call,
    placeholder, secret_name, role_mailbox, reserved_domain, phone_label, generic_user,
    says_when, vague, first_person, names_failure,
}
