//! A model shared by threads. It is loaded only when a text needs it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::prelude::*;

use super::download::download;
use super::facts::{Facts, read_files};
use super::onnx::{MOST_TOKENS, Session};
use super::settings::ModelSettings;
use crate::model::{Digest, Error, Observer, Result};

/// Each holds its own copy of the weights.
const MOST_SESSIONS: usize = 32;
/// Loading a session costs about as much as embedding a third of this many texts.
const TEXTS_PER_SESSION: usize = 64;
/// Far more than [`MOST_TOKENS`] can cover; it spares the tokenizer a huge input.
const MOST_BYTES: usize = MOST_TOKENS * 32;
const LANES: usize = 16;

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
        self.facts().map(|facts| Digest(facts.id))
    }

    pub fn reads_only_english(&self) -> Result<bool> {
        self.facts().map(|facts| facts.reads_only_english)
    }

    fn facts(&self) -> Result<Facts> {
        self.facts.get_or_init(|| Facts::of(&self.settings)).clone()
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
                Session::new(&self.settings.model, read_files(&self.settings)?)?
            }
        };
        let outcome = work(&mut session);
        self.idle().push(session);
        outcome
    }

    /// The text's vector, of length 1.
    pub fn embed(&self, text: &str) -> Result<Vec<f32>> {
        let text = [self.facts()?.prefix(), &text[..text.floor_char_boundary(MOST_BYTES)]].concat();
        let vector = self.with_session(|session| session.embed(&text))?;
        if (dot(&vector, &vector) - 1.0).abs() < 1e-3 {
            return Ok(vector);
        }
        Err(Error::unfinished(format!("the model {} gave a zero or broken vector", self.name())))
    }

    /// The vector of each text, on all cores. The observer advances once for each.
    pub fn embed_all(&self, texts: &[&str], observer: &dyn Observer) -> Result<Vec<Vec<f32>>> {
        let workers = rayon::current_num_threads().min(MOST_SESSIONS);
        let workers = workers.min(texts.len().div_ceil(TEXTS_PER_SESSION));
        let next = AtomicUsize::new(0);
        let work = |_| {
            let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let embed = |at: usize| Ok((at, self.embed(texts[at])?));
            turns.take_while(|at| *at < texts.len()).map(embed).inspect(|_| observer.advance(1)).collect()
        };
        let shares: Vec<Vec<_>> =
            (0..workers).into_par_iter().with_max_len(1).map(work).collect::<Result<_>>()?;
        let mut vectors: Vec<_> = shares.into_iter().flatten().collect();
        vectors.sort_unstable_by_key(|(at, _)| *at);
        Ok(vectors.into_iter().map(|(_, vector)| vector).collect())
    }
}

/// Summed in lanes, which the compiler keeps in vector registers, and in one fixed order.
#[multiversion::multiversion(targets("x86_64+avx2"))]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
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
