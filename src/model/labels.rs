//! Enums that are spelled the same in JSON, Parquet, `catalog.toml` and flags.

/// Declares an enum, ordered as written, with one spelling per variant.
macro_rules! labels {
    (
        $(#[$meta:meta])*
        $vis:vis enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $label:literal),* $(,)? }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis enum $name {
            $($(#[$variant_meta])* $variant),*
        }

        impl $name {
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $label),*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> std::result::Result<Self, String> {
                let spelled = |label: &Self| label.as_str().eq_ignore_ascii_case(text.trim());
                Self::ALL.iter().copied().find(spelled).ok_or_else(|| {
                    format!("`{text}` is not one of {}", [$($label),*].join(", "))
                })
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
                to.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl $crate::model::column::Column for $name {
            fn data_type() -> arrow_schema::DataType {
                arrow_schema::DataType::Utf8
            }

            fn to_array<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> arrow_array::ArrayRef {
                $crate::model::column::text_array(values.map(|value| value.map(|label| label.as_str())))
            }

            fn read(array: &dyn arrow_array::Array, row: usize) -> Option<Self> {
                $crate::model::column::text_cell(array, row)?.parse().ok()
            }
        }
    };
}

pub(crate) use labels;

labels! {
    pub enum Severity {
        Info = "info",
        Low = "low",
        Medium = "medium",
        High = "high",
        Critical = "critical",
    }
}

impl Severity {
    pub fn rank(self) -> i64 {
        self as i64
    }

    /// What a finding of this severity is reported as, when we are only so sure of it.
    pub fn at(self, confidence: Confidence) -> Self {
        let steps = Confidence::High as usize - confidence as usize;
        Self::ALL[(self as usize).saturating_sub(steps)]
    }
}

labels! {
    /// How sure we are that a finding is an order, and not a mention.
    pub enum Confidence {
        Low = "low",
        Medium = "medium",
        High = "high",
    }
}

labels! {
    /// What a skill could do to its user, from best to worst.
    pub enum Verdict {
        Safe = "safe",
        Caution = "caution",
        Incomplete = "incomplete",
        Dangerous = "dangerous",
    }
}

impl Verdict {
    /// For a person to read, who would not know what null means.
    pub fn name_of(verdict: Option<Self>) -> &'static str {
        verdict.map_or("not judged", Self::as_str)
    }
}

labels! {
    pub enum CheckId {
        Schema = "schema",
        Unicode = "unicode",
        Secrets = "secrets",
        Pii = "pii",
        Security = "security",
        License = "license",
        Lint = "lint",
        Quality = "quality",
    }
}

impl CheckId {
    /// Whether this check's findings set the verdict.
    pub fn judges_harm(self) -> bool {
        matches!(self, Self::Unicode | Self::Secrets | Self::Security)
    }
}

labels! {
    pub enum CheckStatus {
        Passed = "passed",
        Failed = "failed",
        Incomplete = "incomplete",
        Skipped = "skipped",
    }
}

labels! {
    pub enum FileStatus {
        Scanned = "scanned",
        Binary = "binary",
        Excluded = "excluded",
        Unreadable = "unreadable",
        TooLarge = "too_large",
        Link = "link",
    }
}
