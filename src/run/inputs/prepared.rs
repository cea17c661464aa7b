//! One fixture as it lies on the disk, ready for samples.

use crate::arm::Input;
use crate::fixture::Survey;
use crate::model::Storage;
use crate::record::FixtureFacts;
use crate::run::notes::CacheNotes;
use crate::{cache, host};
use anyhow::Result;
use std::path::PathBuf;

pub struct Prepared {
    pub survey: Survey,
    pub input: Input,
    pub facts: FixtureFacts,
    pub cache: CacheNotes,
    /// No arm can change it, so any change is another process's.
    pub is_read_only: bool,
    /// It changed, and cannot be had again.
    pub why_lost: Option<String>,
}

impl Prepared {
    /// A tree's files are listed in `list`.
    pub fn new(survey: Survey, blake3: String, list: PathBuf) -> Result<Prepared> {
        let storage = host::storage_under(&survey.root);
        Prepared::on(storage, survey, blake3, list)
    }

    /// A copy of this fixture on the same file system, which may since have been changed.
    pub fn with_survey(&self, survey: Survey, list: PathBuf) -> Result<Prepared> {
        let mut copy = Prepared::on(self.facts.storage.clone(), survey, String::new(), list)?;
        copy.facts.has_holes = self.facts.has_holes;
        Ok(copy)
    }

    fn on(storage: Storage, survey: Survey, blake3: String, list: PathBuf) -> Result<Prepared> {
        let input = if survey.is_tree() {
            Input::tree(&survey.root, survey.files.iter().zip(&survey.sizes), list)?
        } else {
            Input::File { path: survey.root.clone(), size: survey.sizes[0] }
        };
        let files = survey.files.len() as u64;
        let facts =
            FixtureFacts { bytes: survey.bytes(), files, blake3, has_holes: false, links: survey.links, storage };
        Ok(Prepared { survey, input, facts, cache: CacheNotes::default(), is_read_only: false, why_lost: None })
    }

    pub(super) fn look_for_holes(&mut self) -> Result<()> {
        // Blocks that were allocated and never written show as holes only while they are not cached.
        cache::evict(&self.survey.files)?;
        self.facts.has_holes = self.survey.has_holes();
        Ok(())
    }

    /// Hashes it again only if its times or its inodes have changed.
    pub(super) fn has_its_bytes(&mut self) -> Result<bool> {
        if self.survey.is_untouched() {
            return Ok(true);
        }
        self.cache.forget();
        let Ok(survey) = Survey::of(&self.survey.root) else { return Ok(false) };
        match survey.hash() {
            Ok(hash) if hash == self.facts.blake3 => {
                self.survey = survey;
                Ok(true)
            }
            // A file of the user's that cannot be read has not been shown to have changed.
            Err(error) if self.is_read_only && survey.is_untouched() => Err(error),
            _ => Ok(false),
        }
    }
}
