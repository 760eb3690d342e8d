//! Reads OSV records from folders and archives, and keeps the digested form for the next run.

use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use super::Advisories;
use super::record::Record;
use crate::disk::{read_derived, read_limited, state_of_files, write_derived};
use crate::model::{AdvisoryStock, AtPath, Digest, Error, Result};

pub const LARGEST_ARCHIVE: u64 = 512 << 20;
const LARGEST_RECORD: u64 = 16 << 20;
const MOST_UNPACKED: u64 = 4 << 30;
const MOST_RECORDS: usize = 1_000_000;
const DEEPEST_FOLDER: usize = 8;
const MOST_WARNINGS: usize = 5;
/// Fewer bytes are read faster than they are cached.
const SMALLEST_CACHED: u64 = 1 << 20;

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn list(path: &Path, depth: usize, files: &mut Vec<PathBuf>) -> Result<()> {
    if !path.metadata().at_input(path)?.is_dir() {
        files.push(path.into());
        return Ok(());
    }
    if depth > DEEPEST_FOLDER || files.len() > MOST_RECORDS {
        return Err(format!("past the limit of {DEEPEST_FOLDER} levels or {MOST_RECORDS} records"))
            .at_input(path);
    }
    for entry in fs::read_dir(path).at_input(path)? {
        let entry = entry.at_input(path)?;
        let (path, is_hidden) = (entry.path(), entry.file_name().as_encoded_bytes().starts_with(b"."));
        if !is_hidden && (has_extension(&path, "json") || has_extension(&path, "zip") || path.is_dir()) {
            list(&path, depth + 1, files)?;
        }
    }
    Ok(())
}

fn open_archive(path: &Path) -> Result<zip::ZipArchive<BufReader<File>>> {
    let metadata = path.metadata().at_input(path)?;
    if !metadata.is_file() || metadata.len() > LARGEST_ARCHIVE {
        let limit = LARGEST_ARCHIVE >> 20;
        return Err(format!(
            "not a file within the limit of {limit} MiB. Use the archives of PyPI and npm alone"
        ))
        .at_input(path);
    }
    let archive = zip::ZipArchive::new(BufReader::new(File::open(path).at_input(path)?));
    let archive =
        archive.map_err(|cause| format!("not a zip archive of OSV records: {cause}")).at_input(path)?;
    if archive.len() > MOST_RECORDS
        || archive.decompressed_size().is_some_and(|size| size > MOST_UNPACKED.into())
    {
        return Err(too_much()).at_input(path);
    }
    Ok(archive)
}

fn too_much() -> String {
    format!("past the limit of {MOST_RECORDS} records, or {} GiB unpacked", MOST_UNPACKED >> 30)
}

/// Whether it opens and, with `is_thorough`, holds records.
pub fn check_archive(path: &Path, is_thorough: bool) -> Result<()> {
    if is_thorough { Advisories::read(&[path.into()], path).map(drop) } else { open_archive(path).map(drop) }
}

#[derive(Default)]
struct Reader {
    advisories: Advisories,
    bytes: u64,
    passed_over: usize,
}

impl Reader {
    fn add(&mut self, name: &str, bytes: std::io::Result<Vec<u8>>) {
        self.bytes += bytes.as_ref().map_or(LARGEST_RECORD, |bytes| bytes.len() as u64);
        let parse = |bytes: Vec<u8>| {
            serde_json::from_str::<Record>(&crate::text::decode(&bytes)).map_err(|cause| cause.to_string())
        };
        match bytes.map_err(|cause| cause.to_string()).and_then(parse) {
            Ok(record) => {
                let stock = self.advisories.stock.get_or_insert(AdvisoryStock { records: 0, newest: None });
                (stock.records, stock.newest) = (stock.records + 1, stock.newest.max(Some(record.modified)));
                for (ecosystem, name, affected) in record.into_affected() {
                    self.advisories
                        .by_package
                        .entry(ecosystem)
                        .or_default()
                        .entry(name)
                        .or_default()
                        .push(affected);
                }
            }
            Err(cause) => {
                self.passed_over += 1;
                let warning = (self.passed_over <= MOST_WARNINGS)
                    .then(|| format!("{name} is no OSV record, and is passed over: {cause}"));
                self.advisories.warnings.extend(warning);
            }
        }
    }

    fn add_archive(&mut self, path: &Path) -> Result<()> {
        let mut archive = open_archive(path)?;
        for index in 0..archive.len() {
            let member = archive.by_index(index).at_input(path)?;
            let name = String::from_utf8_lossy(member.name_raw()).into_owned();
            if !has_extension(name.as_ref(), "json") {
                continue;
            }
            let mut bytes = Vec::new();
            member
                .take(LARGEST_RECORD + 1)
                .read_to_end(&mut bytes)
                .map_err(|cause| format!("{name}: {cause}"))
                .at_input(path)?;
            if bytes.len() as u64 > LARGEST_RECORD {
                return Err(format!("{name} is larger than the limit of {} MiB", LARGEST_RECORD >> 20))
                    .at_input(path);
            }
            self.add(&name, Ok(bytes));
            if self.bytes > MOST_UNPACKED {
                return Err(too_much()).at_input(path);
            }
        }
        Ok(())
    }
}

impl Advisories {
    /// Each path is a record, an archive of them, or a folder of either.
    pub fn load(paths: &[PathBuf], cache_dir: Option<&Path>) -> Result<Self> {
        let Some(first) = paths.first() else { return Ok(Self::default()) };
        let mut files = Vec::new();
        paths.iter().try_for_each(|path| list(path, 0, &mut files))?;
        files.sort();
        let size: u64 = files.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum();
        let Some(cache) = cache_dir.filter(|_| size >= SMALLEST_CACHED).map(|dir| dir.join("advisories"))
        else {
            return Self::read(&files, first);
        };
        let state = state_of_files(files.iter().cloned().chain(std::env::current_exe()))?.0;
        if let Some((_, kept)) = read_derived::<([u8; 32], Self)>(&cache).filter(|(known, _)| *known == state)
        {
            return Ok(kept);
        }
        let advisories = Self::read(&files, first)?;
        // A cache that cannot be written only costs time.
        let _ = write_derived(&cache, &(state, &advisories));
        Ok(advisories)
    }

    fn read(files: &[PathBuf], named: &Path) -> Result<Self> {
        let mut reader = Reader::default();
        for file in files {
            if has_extension(file, "json") {
                reader.add(
                    &file.file_name().unwrap_or_default().to_string_lossy(),
                    read_limited(file, LARGEST_RECORD),
                );
            } else {
                reader.add_archive(file)?;
            }
        }
        let mut advisories = reader.advisories;
        if advisories.stock.is_none() {
            let why = advisories.warnings.first().map(|why| format!(": {why}")).unwrap_or_default();
            return Err(format!("there is no OSV record here{why}")).at_input(named);
        }
        if let more @ 1.. = reader.passed_over.saturating_sub(MOST_WARNINGS) {
            advisories.warnings.push(format!("{more} more files are no OSV records"));
        }
        advisories
            .by_package
            .values_mut()
            .flat_map(|packages| packages.values_mut())
            .for_each(|records| records.sort());
        let listing = postcard::to_stdvec(&advisories.by_package).map_err(Error::unfinished)?;
        Ok(Self { digest: Some(Digest::of(&listing).to_string()), ..advisories })
    }
}
