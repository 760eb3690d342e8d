//! The stages of `scan`, on the registry that `CATALOG_BENCH_REGISTRY` names or the demonstration one.

use std::hint::black_box;
use std::path::PathBuf;

use criterion::{Criterion, Throughput};
use skill_catalog::internals::checks::{Checker, FileKind};
use skill_catalog::internals::model::Digest;
use skill_catalog::internals::rules::Policy;
use skill_catalog::internals::skill::{FrontMatter, Mmap, discover, read_file};
use skill_catalog::internals::text::decode;

const MOST_SKILLS: usize = 1000;

pub fn benches(criterion: &mut Criterion) {
    let root = std::env::var_os("CATALOG_BENCH_REGISTRY").map_or("data/demo".into(), PathBuf::from);
    let skills = discover(&root).expect("a folder of skills");
    let sample = skills.iter().step_by(skills.len().div_ceil(MOST_SKILLS));
    let paths: Vec<PathBuf> = sample.map(|skill| skill.dir.join(&skill.skill_md)).collect();
    let files: Vec<Vec<u8>> = paths.iter().filter_map(|path| std::fs::read(path).ok()).collect();
    let texts: Vec<_> = files.iter().map(|bytes| decode(bytes)).collect();
    let cache = tempfile::tempdir().expect("a temporary folder");
    let load = || Checker::new(Policy::default(), Some(cache.path())).expect("the built-in rules");
    let checker = load();

    let mut group = criterion.benchmark_group("scan");
    group.sample_size(10);
    group.bench_function("load rules", |bench| bench.iter(load));
    group.bench_function("discover", |bench| bench.iter(|| discover(&root)));
    group.throughput(Throughput::Bytes(files.iter().map(|bytes| bytes.len() as u64).sum()));
    let mut buffer = Vec::new();
    for mmap in [Mmap::Never, Mmap::Always] {
        let mut read =
            |path: &PathBuf| read_file(path, mmap, &mut buffer, |contents| contents.digest()).is_ok();
        group.bench_function(format!("read and hash, mmap {mmap}"), |bench| {
            bench.iter(|| paths.iter().all(&mut read))
        });
    }
    let mut stage = |name: &str, work: &dyn Fn(usize)| {
        group.bench_function(name, |bench| bench.iter(|| (0..files.len()).for_each(work)));
    };
    stage("hash", &|index| _ = black_box(Digest::of(&files[index])));
    stage("front matter", &|index| _ = black_box(FrontMatter::parse(&texts[index])));
    stage("prefilter and confirm", &|index| _ = black_box(checker.rules.find(&texts[index])));
    stage("every check", &|index| _ = black_box(checker.check_file(FileKind::SKILL_MD, &files[index])));
    group.finish();
}
