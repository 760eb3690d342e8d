//! A marketplace: a list of plugins, each in a folder beside it or hosted elsewhere.

use std::path::Path;

use serde_json::Value;

use super::kind::{Home, Kind, Listed, Listing, Located, Remote, Use};
use super::parse::{Finder, parse_config};
use crate::disk::confined_relative;
use crate::model::PackageKind;
use crate::text::Locator;

pub(super) const KIND: Kind = Kind {
    label: PackageKind::Marketplace,
    markers: &[
        ".claude-plugin/marketplace.json",
        ".cursor-plugin/marketplace.json",
        ".agents/plugins/marketplace.json",
        ".github/plugin/marketplace.json",
        ".plugin/marketplace.json",
        BARE,
    ],
    used_as: Some(Use::Config),
    claim,
};
const BARE: &str = "marketplace.json";

fn claim(found: &mut Located, listing: &Listing) -> bool {
    let text = listing.text(&found.path);
    // The checks report a file that does not parse.
    let root = parse_config(&text).unwrap_or_default();
    let entries = root["plugins"].as_array().map_or(&[][..], Vec::as_slice);
    let (mut finder, locator) = (Finder::new(&text), Locator::new(&text));
    finder.seek("plugins");
    for (number, entry) in entries.iter().enumerate() {
        let name = entry["name"].as_str().map_or_else(|| format!("#{}", number + 1), str::to_owned);
        finder.seek("name");
        let line = locator.line_and_column(finder.seek(&name).start).0;
        let home = home(&entry["source"], root["metadata"]["pluginRoot"].as_str(), &found.folder, listing);
        found.listed.push(Listed { name, line, home });
    }
    found.path != found.folder.join(BARE) || entries.iter().any(|entry| !entry["source"].is_null())
}

fn home(source: &Value, plugin_root: Option<&str>, folder: &Path, listing: &Listing) -> Home {
    let field = |key: &str| source[key].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let git = |repository| {
        let subfolder = field("path").filter(|path| !is_top(path));
        Home::Git(Remote { repository, commit: field("sha"), reference: field("ref"), subfolder })
    };
    let local = |path: &str| {
        let places = plugin_root.map(|root| format!("{root}/{path}")).into_iter().chain([path.to_owned()]);
        let inside = |place: String| {
            if is_top(&place) { Some(folder.into()) } else { Some(folder.join(confined_relative(&place)?)) }
        };
        let found = places.filter_map(inside).find(|place| listing.has(place));
        found
            .map_or_else(|| Home::Elsewhere(format!("`{path}` is no folder of the marketplace")), Home::Local)
    };
    match (source.as_str(), field("source").as_deref(), field("repo").or_else(|| field("url")), field("path"))
    {
        (Some(url), ..) if url.contains("://") => git(url.into()),
        (Some(path), ..) => local(path),
        (_, Some("github" | "url" | "git" | "git-subdir") | None, Some(repository), _) => git(repository),
        (_, Some("local") | None, _, Some(path)) => local(&path),
        (_, Some(other), ..) => Home::Elsewhere(format!("a source of the kind `{other}` is not fetched")),
        _ => Home::Elsewhere("it names no source".into()),
    }
}

fn is_top(path: &str) -> bool {
    !path.starts_with('/') && path.split('/').all(|part| matches!(part, "" | "."))
}
