//! Patterns that are not findings by themselves, but facts that checks build on.

use crate::model::labels;

labels! {
    /// `data/rules/signals.toml` says what each matches.
    pub enum Signal {
        Url = "url",
        RelativeLink = "relative_link",
        ProgramLink = "program_link",
        AddressName = "address_name",
        Evaluates = "evaluates",
        Escapes = "escapes",
        SplitWord = "split_word",
        JoinedStrings = "joined_strings",
        HiddenText = "hidden_text",
        LoadTimeCommand = "load_time_command",
        RunsFile = "runs_file",
        Shell = "shell",
        FileWrite = "file_write",
        Install = "install",
        PackageCommand = "package_command",
        LicenseHeader = "license_header",
    }
}
