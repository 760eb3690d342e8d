//! Paired trials with and without a skill. The only code that runs a skill.
