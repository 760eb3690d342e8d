//! What a release promises: a name goes only where users gain, with an upgrade step in the changelog,
//! and the files that it wrote stay readable. See docs/compatibility.md.

mod names;
mod newer;
mod promise;
mod released;
mod replies;
mod tour;

const HOW_TO_RECORD: &str = "CATALOG_RECORD=1 scripts/test.sh compatibility";

fn is_recording() -> bool {
    std::env::var_os("CATALOG_RECORD").is_some()
}
