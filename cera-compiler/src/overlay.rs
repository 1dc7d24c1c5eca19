//! The texts that an editor holds, in front of the files on the disk.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use crate::source::{ReadError, SourceFile};

/// Where a shader and its includes are read. By default that is the disk alone.
#[derive(Clone, Debug, Default)]
pub struct Overlay(Option<Arc<Layer>>);

#[derive(Debug)]
struct Layer {
    /// By each file's [`identity`].
    texts: HashMap<PathBuf, Arc<str>>,
    answers: Mutex<Vec<Answer>>,
    /// Folders, and files that are no sources, that were read too, each with the time of its last change.
    settings: Mutex<HashMap<PathBuf, Option<SystemTime>>>,
}

/// A path that was asked for, and what it held, unless it could not be read.
type Answer = (PathBuf, Option<Arc<SourceFile>>);

/// The same for every path that leads to one file, also before that file is first saved.
pub fn identity(path: &Path) -> PathBuf {
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
}

impl Overlay {
    /// An overlay in which each path holds its text. It remembers what is read through it.
    pub fn new<'a>(texts: impl IntoIterator<Item = (&'a Path, Arc<str>)>) -> Self {
        let texts = texts.into_iter().map(|(path, text)| (identity(path), text)).collect();
        Overlay(Some(Arc::new(Layer {
            texts,
            answers: Mutex::default(),
            settings: Mutex::default(),
        })))
    }

    /// Another one, which has `texts` in front of this one's.
    pub(crate) fn with<'a>(&'a self, texts: impl Iterator<Item = (&'a Path, Arc<str>)>) -> Self {
        let own = self.0.iter().flat_map(|layer| &layer.texts);
        Self::new(own.map(|(path, text)| (&**path, Arc::clone(text))).chain(texts))
    }

    /// Whether the disk alone is read.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// As [`SourceFile::read`].
    pub fn read(&self, path: &Path) -> Result<Arc<SourceFile>, ReadError> {
        let Some(layer) = &self.0 else { return SourceFile::read(path) };
        let file = layer.read(path);
        let (answer, mut answers) =
            ((path.to_owned(), file.as_ref().ok().cloned()), layer.answers());
        if !answers.contains(&answer) {
            answers.push(answer);
        }
        file
    }

    /// Remembers that settings or folders were read at `paths`, as they are on the disk.
    pub fn depend_on(&self, paths: &[PathBuf]) {
        for layer in self.0.iter() {
            layer.settings().extend(paths.iter().map(|path| (path.clone(), saved(path))));
        }
    }

    /// The files that have been read.
    pub fn files(&self) -> Vec<Arc<SourceFile>> {
        let answers = self.0.iter().flat_map(|layer| layer.answers().clone());
        answers.filter_map(|(_, file)| file).collect()
    }

    /// Every path that has been asked for or depended on, whether or not it exists.
    pub fn paths(&self) -> Vec<PathBuf> {
        let Some(layer) = &self.0 else { return Vec::new() };
        let read: Vec<_> = layer.answers().iter().map(|(path, _)| path.clone()).collect();
        read.into_iter().chain(layer.settings().keys().cloned()).collect()
    }

    /// Whether all that was read through this overlay would be the same through `later`.
    pub fn holds_in(&self, later: &Overlay) -> bool {
        let mut answers = self.0.iter().flat_map(|layer| layer.answers().clone());
        let mut settings = self.0.iter().flat_map(|layer| layer.settings().clone());
        answers.all(|(path, file)| later.read(&path).ok() == file)
            && settings.all(|(path, time)| saved(&path) == time)
    }
}

impl Layer {
    fn read(&self, path: &Path) -> Result<Arc<SourceFile>, ReadError> {
        match self.texts.get(&identity(path)) {
            Some(text) => SourceFile::decode(path, text.as_bytes().to_vec()),
            None => SourceFile::read(path),
        }
    }

    fn answers(&self) -> MutexGuard<'_, Vec<Answer>> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn settings(&self) -> MutexGuard<'_, HashMap<PathBuf, Option<SystemTime>>> {
        self.settings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn saved(path: &Path) -> Option<SystemTime> {
    std::fs::metadata(path).and_then(|file| file.modified()).ok()
}
