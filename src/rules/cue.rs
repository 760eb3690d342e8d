//! Small regexes that judge the text around a hit. Each is compiled when first needed.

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
    placeholder, secret_name, role_mailbox, reserved_domain, phone_label, generic_user,
    says_when, vague, first_person, names_failure,
}
