//! A job laid over its files: the route of each thread, and where each output goes. The arm and its checks share it.

use super::filler::Filler;
use super::input::{Input, InputFile};
use super::job::BuiltInJob;
use super::route::Route;
use crate::fault::Result;
use crate::model::{BuiltIn, Work, Workload};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The most that a work without a `chunk` writes in one call.
const LARGEST_PIECE: u64 = 256 << 10;

pub struct Layout<'a> {
    pub job: &'a BuiltInJob,
    /// Without a fixture, one that is empty.
    pub files: Vec<InputFile>,
    /// How many threads fetch or write. For a work that needs its bytes in order, the others only help with each piece.
    pub lanes: usize,
    /// The workload as one file meets it: each file of a tree has one thread.
    of_one_file: Workload,
}

impl<'a> Layout<'a> {
    pub fn of(job: &'a BuiltInJob) -> Result<Layout<'a>> {
        let files = match &job.input {
            Some(input) => input.files()?,
            None => vec![InputFile { path: PathBuf::new(), size: 0 }],
        };
        let lanes = if job.workload.work.is_ordered() { 1 } else { job.workload.how.threads };
        let threads = if matches!(job.input, Some(Input::Tree { .. })) { 1 } else { lanes };
        let of_one_file = Workload { how: BuiltIn { threads, ..job.workload.how.clone() }, ..job.workload.clone() };
        Ok(Layout { job, files, lanes: lanes as usize, of_one_file })
    }

    /// `None` unless the fixture is a tree.
    pub fn root(&self) -> Option<&'a Path> {
        match &self.job.input {
            Some(Input::Tree { root, .. }) => Some(root),
            _ => None,
        }
    }

    /// Through one file, before threads share it out.
    pub fn route(&self, file: usize) -> Result<Route> {
        Route::new(&self.of_one_file, self.files[file].size, file, self.job.seeds)
    }

    /// The routes that the threads took through one file. `steps` is how far each got, under a `duration`.
    pub fn routes_taken(&self, file: usize, steps: &[u64]) -> Result<Vec<Route>> {
        Ok(shares(&self.route(file)?, self.of_one_file.how.threads as usize, steps))
    }

    /// The same for a metadata work, through `count` names.
    pub fn names_taken(&self, count: usize, steps: &[u64]) -> Vec<Route> {
        shares(&Route::over_names(&self.job.workload, count, self.job.seeds), self.lanes, steps)
    }

    pub fn output_of(&self, file: usize) -> PathBuf {
        let output = &self.job.output;
        self.job.input.as_ref().map_or_else(|| output.clone(), |input| input.copy_of(&self.files[file].path, output))
    }

    pub fn outputs(&self) -> Vec<PathBuf> {
        (0..self.files.len()).map(|file| self.output_of(file)).collect()
    }

    /// The files of a tree, by their paths inside it.
    pub fn names(&self) -> Vec<&Path> {
        let root = self.root().unwrap_or(Path::new(""));
        self.files.iter().map(|file| file.path.strip_prefix(root).unwrap_or(&file.path)).collect()
    }

    /// The folders that lead to those files, parents first. The root is `.`.
    pub fn folders(&self) -> Vec<&Path> {
        let inner: BTreeSet<&Path> = self.names().into_iter().flat_map(|name| name.ancestors().skip(1)).collect();
        [Path::new(".")].into_iter().chain(inner.into_iter().filter(|folder| !folder.is_empty())).collect()
    }

    pub fn filler(&self) -> Filler {
        let workload = &self.job.workload;
        let parts = || self.files.iter().map(|file| workload.part_of(file.size));
        let piece = parts().max().unwrap_or(0).clamp(1, LARGEST_PIECE);
        let chunk = workload.how.chunk.filter(|_| workload.work != Work::Copy).map_or(piece, |chunk| chunk.0);
        Filler::new(workload, chunk, parts().fold(0, u64::saturating_add), self.job.seeds.lab)
    }
}

fn shares(route: &Route, lanes: usize, steps: &[u64]) -> Vec<Route> {
    let taken = |lane| match steps.get(lane) {
        Some(steps) => route.share(lane, lanes).cut_to(*steps),
        None => route.share(lane, lanes),
    };
    (0..lanes).map(taken).collect()
}
