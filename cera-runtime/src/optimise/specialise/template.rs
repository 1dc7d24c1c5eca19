//! What the specialised pipelines of one general pipeline are made from.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, OnceLock};

use cera_contract::{Contract, Program, Word};

use super::Special;
use super::history::History;
use super::trial::Subject;
use crate::device::{Device, unique_id};
use crate::error::Result;
use crate::launch::{Layout, Pipeline, Recipe};

pub(super) struct Template {
    pub(super) id: u64,
    /// That of the general pipeline, so the loop counters are off only where they are off in it.
    recipe: Recipe,
    /// The layout of a pinned launch. Absent if none is ever pinned.
    pub(super) pinned: Option<Layout>,
    wgsl: Cow<'static, str>,
    pub(super) subject: Subject,
    /// At most 64, so that a set of them is a `u64`.
    words: Box<[Word]>,
    /// For each word, the words that `Where:` computes from it.
    pub(super) followers: Box<[u64]>,
    pub(super) history: Mutex<History>,
}

/// The values that one launch gives to the words of a template.
pub(super) struct Signature {
    pub(super) template: Arc<Template>,
    pub(super) values: Box<[u32]>,
    /// The pipeline that fixes them all, once it has a verdict.
    pub(super) exact: OnceLock<Arc<Special>>,
}

impl Template {
    /// `None` if the `general` pipeline of `program` is never specialised.
    pub fn new(
        device: &Device,
        program: &Program,
        general: &Pipeline,
    ) -> Result<Option<Arc<Self>>> {
        let Some(source) = &program.specialisable else { return Ok(None) };
        let Some(subject) = Subject::of(program) else {
            tracing::debug!(
                kernel = &*general.name,
                "not specialised: no trial can copy a texture"
            );
            return Ok(None);
        };
        let contract = &program.contract;
        let words: Box<[Word]> = source.words.iter().copied().take(64).collect();
        let bit = |symbol: &str| {
            let (_, offset) = contract.locate(symbol)?;
            words.iter().position(|word| word.offset == offset)
        };
        let mut followers = vec![0; words.len()];
        for (follower, sources) in sources(contract) {
            if let Some(follower) = bit(follower) {
                sources.into_iter().filter_map(bit).for_each(|at| followers[at] |= 1 << follower);
            }
        }
        Ok(Some(Arc::new(Template {
            id: unique_id(),
            recipe: general.recipe.clone(),
            pinned: Layout::pinned(device, program)?,
            wgsl: general.adapt(device, source.wgsl.clone())?,
            subject,
            followers: followers.into(),
            words,
            history: Mutex::default(),
        })))
    }

    /// The signature of a launch with these packed params.
    pub fn signature(self: &Arc<Self>, params: &[u8]) -> Option<Signature> {
        let value = |word: &Word| {
            Some(u32::from_le_bytes(*params.get(word.offset as usize..)?.first_chunk()?))
        };
        let values = self.words.iter().map(value).collect::<Option<_>>()?;
        Some(Signature { template: Arc::clone(self), values, exact: OnceLock::new() })
    }

    /// A pipeline in which each word that has a value is fixed.
    pub(super) fn compile(
        &self,
        device: &wgpu::Device,
        values: &[Option<u32>],
        pinned: bool,
    ) -> wgpu::ComputePipeline {
        let fixed = self.words.iter().zip(values).filter_map(|(word, value)| {
            Some([(word.fixed_id, 1.0), (word.value_id, f64::from((*value)?))])
        });
        let twin = self.pinned.as_ref().filter(|_| pinned).map(|it| self.recipe.with_layout(it));
        let recipe = twin.as_ref().unwrap_or(&self.recipe);
        recipe.compile(device, &self.wgsl, &fixed.flatten().collect::<Vec<_>>())
    }
}

/// Each definition, and every symbol that its value depends on.
fn sources(contract: &Contract) -> Vec<(&str, Vec<&str>)> {
    let mut all: Vec<(&str, Vec<&str>)> = Vec::new();
    for definition in &contract.definitions {
        let mut sources: Vec<_> = definition.value.symbols().collect();
        let earlier = all.iter().filter(|(name, _)| sources.contains(name));
        sources.extend(earlier.flat_map(|(_, theirs)| theirs.clone()).collect::<Vec<_>>());
        sources.sort_unstable();
        sources.dedup();
        all.push((&definition.name, sources));
    }
    all
}
