//! Stage one: every trigger in one Hyperscan database, cached between runs.

use std::fs;
use std::path::Path;

use hyperscan::prelude::{BlockDatabase, Builder, Matching, Pattern, Patterns};
use hyperscan::{PatternFlags, SerializedDatabase};

use crate::disk::{create_private_dir, write_atomically};
use crate::model::{Error, Result};

pub struct Prefilter {
    database: BlockDatabase,
    pub was_cached: bool,
}

pub struct Scratch(hyperscan::Scratch);

fn failure(error: impl std::fmt::Display) -> Error {
    Error::unfinished(format!("Hyperscan: {error}"))
}

impl Prefilter {
    /// A cache that is missing, damaged or cannot be written only costs the compile.
    pub fn new(triggers: &[&str], cache_dir: Option<&Path>) -> Result<Self> {
        let path = cache_dir.map(|dir| dir.join(format!("rules-{}.hsdb", cache_key(triggers))));
        if let Some(database) = path.as_deref().and_then(load) {
            return Ok(Self { database, was_cached: true });
        }
        let numbered = triggers.iter().enumerate().map(|(id, trigger)| {
            Pattern::with_flags(*trigger, PatternFlags::CASELESS)
                .map(|pattern| Pattern { id: Some(id), ..pattern })
        });
        let patterns = Patterns(numbered.collect::<Result<_, _>>().map_err(failure)?);
        let database: BlockDatabase = patterns.build().map_err(failure)?;
        if let (Some(dir), Some(path), Ok(bytes)) = (cache_dir, path, database.serialize()) {
            let sealed = [blake3::hash(&bytes).as_bytes(), &*bytes].concat();
            let _ = create_private_dir(dir).and_then(|()| write_atomically(&path, &sealed));
        }
        Ok(Self { database, was_cached: false })
    }

    pub fn scratch(&self) -> Result<Scratch> {
        self.database.alloc_scratch().map(Scratch).map_err(failure)
    }

    /// Calls `on_hit` with a trigger's number and each offset where it ends. It must not panic.
    pub fn scan(&self, text: &[u8], scratch: &Scratch, mut on_hit: impl FnMut(usize, usize)) -> Result<()> {
        let report = |id: u32, _from: u64, to: u64, _flags: u32| {
            on_hit(id as usize, to as usize);
            Matching::Continue
        };
        self.database.scan(text, &scratch.0, report).map_err(failure)
    }
}

/// A database is good only for the library version and the processor that compiled it.
fn cache_key(triggers: &[&str]) -> String {
    #[cfg(target_arch = "x86_64")]
    let features = [
        is_x86_feature_detected!("avx2"),
        is_x86_feature_detected!("avx512bw"),
        is_x86_feature_detected!("avx512vbmi"),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let features = [false; 0];
    let identity =
        format!("{:?} {} {features:?} {triggers:?}", hyperscan::version_str(), std::env::consts::ARCH);
    blake3::hash(identity.as_bytes()).to_hex()[..32].to_owned()
}

fn load(path: &Path) -> Option<BlockDatabase> {
    let sealed = fs::read(path).ok()?;
    let (checksum, bytes) = sealed.split_first_chunk::<32>()?;
    let database: BlockDatabase = (blake3::hash(bytes) == *checksum).then(|| bytes.deserialize().ok())??;
    database.alloc_scratch().is_ok().then_some(database)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ends(prefilter: &Prefilter) -> Vec<(usize, usize)> {
        let mut hits = Vec::new();
        prefilter.scan(b"a NEEDLE", &prefilter.scratch().unwrap(), |id, end| hits.push((id, end))).unwrap();
        hits
    }

    #[test]
    fn the_database_is_cached_and_a_damaged_one_is_replaced() {
        let dir = tempfile::tempdir().unwrap();
        let open = || Prefilter::new(&["hay", "needle"], Some(dir.path())).unwrap();
        assert!(!open().was_cached);
        assert!(open().was_cached);
        assert_eq!(ends(&open()), [(1, 8)]);

        let path = fs::read_dir(dir.path()).unwrap().next().unwrap().unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        bytes[100] ^= 1;
        fs::write(&path, bytes).unwrap();
        let recompiled = open();
        assert!(!recompiled.was_cached);
        assert_eq!(ends(&recompiled), [(1, 8)]);
        assert!(open().was_cached);
        assert!(!Prefilter::new(&["other"], Some(dir.path())).unwrap().was_cached);
    }
}
