//! An owner's name starts with whoever vouches for it, so that nobody can pose as another's.

/// `host/account` for a repository's address, and the host alone for an address with no account.
pub fn owner_of_url(url: &str) -> Option<String> {
    let url = match url.split_once(':') {
        Some((login, path)) if !path.starts_with("//") && login.contains('@') => {
            format!("ssh://{login}/{path}")
        }
        _ => url.into(),
    };
    let url = url::Url::parse(&url).ok()?;
    let parts: Vec<&str> = url.path_segments()?.filter(|part| !part.is_empty()).collect();
    let account = parts.split_last().and_then(|(_, above)| above.first());
    let owner: Vec<&str> = [url.host_str()?].into_iter().chain(account.copied()).collect();
    Some(owner.join("/").to_lowercase())
}

/// A collection of other people's skills keeps each one's in a folder `@owner` or `owner@repository`.
pub fn owner_in_path(path: &str) -> Option<&str> {
    path.split('/').find_map(|folder| match folder.split_once('@')? {
        ("", owner) => Some(owner).filter(|owner| !owner.is_empty()),
        (owner, rest) => {
            let is_version =
                rest.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()) && rest.contains('.');
            (!is_version).then_some(owner)
        }
    })
}
