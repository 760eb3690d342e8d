//! A model shared by threads. It is loaded only when a text needs it.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::prelude::*;

use super::download::download;
use super::onnx::{MOST_TOKENS, Session};
use super::settings::ModelSettings;
use crate::model::{AtPath, Digest, Error, Observer, Result};

/// Each holds its own copy of the weights.
const MOST_SESSIONS: usize = 32;
/// Loading a session costs about as much as embedding this many texts.
const TEXTS_PER_SESSION: usize = 16;
/// Far more than [`MOST_TOKENS`] can cover; it spares the tokenizer a huge input.
const MOST_BYTES: usize = MOST_TOKENS * 32;
/// Enough to share the cost of reading the weights; more no longer fits the processor's cache.
const BATCH_TOKENS: usize = 400;
const LANES: usize = 16;

/// What is learned by reading the model's files.
#[derive(Clone, Copy)]
struct Facts {
    id: Digest,
    reads_only_english: bool,
    /// It is quantised to the range of each batch, so a text's vector would depend on the others.
    scales_by_batch: bool,
}

pub struct Embedder {
    settings: ModelSettings,
    facts: OnceLock<Result<Facts>>,
    idle: Mutex<Vec<Session>>,
}

impl Embedder {
    /// The model if its files are here. This never downloads, and loads nothing yet: without ONNX
    /// Runtime, [`Self::embed`] fails.
    pub fn installed(settings: &ModelSettings) -> Option<Self> {
        settings.has_model().then(|| Self::new(settings))
    }

    /// The model, checked and ready, and downloaded first if need be.
    pub fn install(settings: &ModelSettings, observer: &dyn Observer) -> Result<Self> {
        settings.load_runtime()?;
        Self::fetch(settings, observer)
    }

    /// Makes sure of the model's files, which needs no runtime.
    pub fn fetch(settings: &ModelSettings, observer: &dyn Observer) -> Result<Self> {
        if let Some(whole) = Self::installed(settings).filter(|embedder| embedder.id().is_ok()) {
            return Ok(whole);
        }
        download(settings, observer)?;
        let embedder = Self::new(settings);
        embedder.id().map(|_| embedder)
    }

    fn new(settings: &ModelSettings) -> Self {
        Self { settings: settings.clone(), facts: OnceLock::new(), idle: Mutex::default() }
    }

    pub fn name(&self) -> &str {
        &self.settings.model.name
    }

    /// Covers all that a vector depends on, but for its text.
    pub fn id(&self) -> Result<Digest> {
        self.facts().map(|facts| facts.id)
    }

    pub fn reads_only_english(&self) -> Result<bool> {
        self.facts().map(|facts| facts.reads_only_english)
    }

    fn facts(&self) -> Result<Facts> {
        self.facts.get_or_init(|| self.read_facts()).clone()
    }

    fn read_facts(&self) -> Result<Facts> {
        let model = &self.settings.model;
        let files = self.read_files()?;
        let mut identity = format!("{MOST_TOKENS} {}", model.pooling.takes_first_token());
        for (file, bytes) in model.files().zip(&files) {
            let hash = blake3::hash(bytes);
            if !model.admits(file, hash) {
                return Err(Error::unfinished(format!("{file} of the model {} is damaged", model.name)));
            }
            identity.push_str(&hash.to_hex());
        }
        // A model for many languages has a large vocabulary; one for Chinese has its common words.
        let config: serde_json::Value = serde_json::from_slice(&files[2]).unwrap_or_default();
        let knows_more = config["vocab_size"].as_u64() >= Some(100_000)
            || memchr::memmem::find(&files[1], "据".as_bytes()).is_some();
        Ok(Facts {
            id: Digest::of(identity.as_bytes()),
            reads_only_english: !knows_more,
            scales_by_batch: memchr::memmem::find(&files[0], b"DynamicQuantize").is_some(),
        })
    }

    fn read_files(&self) -> Result<Vec<Vec<u8>>> {
        let dir = self.settings.model_dir()?;
        self.settings.model.files().map(|file| dir.join(file)).map(|path| fs::read(&path).at(&path)).collect()
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Session>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with_session<T>(&self, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let idle = self.idle().pop();
        let mut session = match idle {
            Some(session) => session,
            None => {
                self.settings.load_runtime()?;
                Session::new(&self.settings.model, self.read_files()?)?
            }
        };
        let outcome = work(&mut session);
        self.idle().push(session);
        outcome
    }

    /// The text's vector, of length 1.
    pub fn embed(&self, text: &str) -> Result<Vec<f32>> {
        Ok(self.embed_batch(&[head(text)])?.pop().unwrap_or_default())
    }

    fn embed_batch(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let vectors = self.with_session(|session| session.embed(texts))?;
        if vectors.len() == texts.len()
            && vectors.iter().all(|vector| (dot(vector, vector) - 1.0).abs() < 1e-3)
        {
            return Ok(vectors);
        }
        Err(Error::unfinished(format!("the model {} gave a zero or broken vector", self.name())))
    }

    /// The vector of each text, on all cores. The observer advances once for each.
    pub fn embed_all(&self, texts: &[&str], observer: &dyn Observer) -> Result<Vec<Vec<f32>>> {
        let batches = self.batches(texts)?;
        let workers = rayon::current_num_threads().min(MOST_SESSIONS);
        let workers = workers.min(texts.len().div_ceil(TEXTS_PER_SESSION));
        let next = AtomicUsize::new(0);
        let work = |_| {
            let mut done = Vec::new();
            while let Some(batch) = batches.get(next.fetch_add(1, Ordering::Relaxed)) {
                let heads: Vec<&str> = batch.iter().map(|at| head(texts[*at])).collect();
                done.extend(batch.iter().zip(self.embed_batch(&heads)?));
                observer.advance(batch.len() as u64);
            }
            Ok(done)
        };
        let shares: Vec<Vec<_>> =
            (0..workers).into_par_iter().with_max_len(1).map(work).collect::<Result<_>>()?;
        let mut vectors: Vec<_> = shares.into_iter().flatten().collect();
        vectors.sort_unstable_by_key(|(at, _)| **at);
        Ok(vectors.into_iter().map(|(_, vector)| vector).collect())
    }

    /// The texts' numbers, in batches of one length: nothing is padded, and no vector depends on another.
    fn batches(&self, texts: &[&str]) -> Result<Vec<Vec<usize>>> {
        if texts.len() < TEXTS_PER_SESSION || self.facts()?.scales_by_batch {
            return Ok((0..texts.len()).map(|at| vec![at]).collect());
        }
        let lengths: Vec<usize> =
            self.with_session(|session| texts.iter().map(|text| session.count_tokens(head(text))).collect())?;
        let mut order: Vec<usize> = (0..texts.len()).collect();
        order.sort_by_key(|at| lengths[*at]);
        let of_one_length = order.chunk_by(|a, b| lengths[*a] == lengths[*b]);
        let batches =
            of_one_length.flat_map(|same| same.chunks(BATCH_TOKENS.div_ceil(lengths[same[0]].max(1))));
        Ok(batches.map(<[usize]>::to_vec).collect())
    }
}

fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(MOST_BYTES)]
}

/// Summed in lanes, which the compiler keeps in vector registers, and in one fixed order.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// The cosine of two vectors of length 1. Rounding cannot take it past 1, nor keep a vector's
/// cosine with itself from being 1.
pub fn cosine(a: &[f32], b: &[f32]) -> f64 {
    match f64::from(dot(a, b)) {
        0.999_995.. => 1.0,
        product => product.max(-1.0),
    }
}
