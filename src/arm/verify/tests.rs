//! A real sample passes its check, and fails it once its output or its story has been spoiled.

use super::*;
use crate::arm::{Input, Seeds, builtin};
use crate::model::{BuiltIn, Kind, Method, Pattern, Workload};
use crate::units::{Bytes, Nanos};
use std::collections::HashSet;
use std::fs;

const SIZE: u64 = 40_001;

fn job(dir: &Path, work: Work, how: BuiltIn) -> BuiltInJob {
    let input = if work.is_metadata() {
        let root = dir.join("tree");
        fs::create_dir_all(root.join("inner")).unwrap();
        let files = ["a", "inner/b", "inner/c"].map(|name| root.join(name));
        files.iter().for_each(|file| fs::write(file, [7; 600]).unwrap());
        Input::tree(&root, files.iter().zip(&[600; 3]), dir.join("list")).unwrap()
    } else {
        fs::write(dir.join("data"), vec![7; SIZE as usize]).unwrap();
        Input::File { path: dir.join("data"), size: SIZE }
    };
    let workload = Workload { work, how, ..Workload::default() };
    BuiltInJob {
        workload,
        input: Some(input),
        output: dir.join("out"),
        seeds: Seeds::default(),
        effort: Default::default(),
    }
}

fn sample(job: &BuiltInJob) -> Measured {
    builtin::sample(job, Kind::Timed, || Ok(())).unwrap()
}

fn is_wrong(job: &BuiltInJob, steps: &[u64]) -> bool {
    match Output::of(job).unwrap().verify(steps) {
        Ok(()) => false,
        Err(Fault::Wrong(_)) => true,
        Err(other) => panic!("{other}"),
    }
}

fn flip(path: &Path, offset: u64) {
    let (file, mut byte) = (File::options().read(true).write(true).open(path).unwrap(), [0]);
    file.read_exact_at(&mut byte, offset).unwrap();
    file.write_all_at(&[!byte[0]], offset).unwrap();
}

#[test]
fn a_changed_byte_is_found_whether_or_not_the_sample_wrote_there() {
    let few = BuiltIn { chunk: Some(Bytes(5000)), pattern: Pattern::Uniform, reads: Some(4), ..BuiltIn::default() };
    let onto = |target| (Work::Write, BuiltIn { target: Some(target), ..few.clone() });
    let mixed = (Work::Mixed, BuiltIn { read_share: Some(0.5), ..few.clone() });
    for (work, how) in [onto(Target::New), onto(Target::Reserved), onto(Target::Written), mixed] {
        let dir = tempfile::tempdir().unwrap();
        let job = job(dir.path(), work, how);
        sample(&job);
        for offset in (0..fs::metadata(&job.output).unwrap().len()).step_by(2500) {
            assert!(!is_wrong(&job, &[]));
            flip(&job.output, offset);
            assert!(is_wrong(&job, &[]), "{:?} at {offset}", job.workload);
            flip(&job.output, offset);
        }
    }
}

#[test]
fn one_lost_write_is_found_after_going_round() {
    for pattern in [Pattern::Sequential, Pattern::Random, Pattern::Uniform] {
        let dir = tempfile::tempdir().unwrap();
        let (chunk, duration) = (Some(Bytes(20_001)), Some(Nanos(20_000_000)));
        let job = job(
            dir.path(),
            Work::Write,
            BuiltIn { chunk, duration, pattern, target: Some(Target::Written), ..BuiltIn::default() },
        );
        let steps = sample(&job).steps[0];
        assert!(!is_wrong(&job, &[steps]) && is_wrong(&job, &[steps + 1]), "{pattern}");
    }
}

#[test]
fn a_mixed_arm_is_wrong_as_soon_as_it_reads_what_it_should_not() {
    for method in [Method::Read, Method::Mmap] {
        let dir = tempfile::tempdir().unwrap();
        let how = BuiltIn { method, chunk: Some(Bytes(4096)), read_share: Some(1.0), ..BuiltIn::default() };
        let job = job(dir.path(), Work::Mixed, how);
        let spoil = || {
            flip(&job.output, 9000);
            Ok(())
        };
        let ending = builtin::sample(&job, Kind::Timed, spoil);
        std::assert_matches!(&ending, Err(Fault::Wrong(why)) if why.contains("byte 8192"));
    }
}

#[test]
fn a_tree_with_a_file_too_many_or_a_wrong_one_is_wrong() {
    for work in [Work::Create, Work::Unlink, Work::Replace] {
        let dir = tempfile::tempdir().unwrap();
        let job = job(dir.path(), work, BuiltIn::default());
        sample(&job);
        assert!(!is_wrong(&job, &[]));
        fs::write(job.output.join("inner/left-over"), "").unwrap();
        assert!(is_wrong(&job, &[]), "{work}");
        fs::remove_file(job.output.join("inner/left-over")).unwrap();
        fs::copy(dir.path().join("tree/a"), job.output.join("a")).unwrap();
        assert!(is_wrong(&job, &[]), "{work}");
    }
}

/// What a compressor needs is a run of bytes that it has seen before.
#[test]
fn no_run_of_written_bytes_repeats_at_any_chunk() {
    for chunk in [16, 112, 512, 2304, 4096, 256 << 10] {
        let dir = tempfile::tempdir().unwrap();
        let mut job = job(dir.path(), Work::Write, BuiltIn { chunk: Some(Bytes(chunk)), ..BuiltIn::default() });
        job.workload.length = Some(Bytes(if chunk < 512 { 128 << 10 } else { 1 << 20 }));
        sample(&job);
        let bytes = fs::read(&job.output).unwrap();
        assert_eq!(bytes.chunks(16).collect::<HashSet<_>>().len(), bytes.len() / 16, "{chunk}");
    }
}

#[test]
fn a_reflink_is_a_clone_where_no_blocks_can_be_seen_and_a_real_copy_is_not() {
    // tmpfs has no FIEMAP, like ZFS and NFS.
    let dir = tempfile::tempdir_in("/dev/shm").unwrap();
    let mut job = job(dir.path(), Work::Copy, BuiltIn { method: Method::Sendfile, ..BuiltIn::default() });
    let measured = sample(&job);
    assert_eq!(sys::shares_blocks(&File::open(&job.output).unwrap()), None);
    assert!(!Output::of(&job).unwrap().is_clone(&measured).unwrap());
    job.workload.how.method = Method::Reflink;
    assert!(Output::of(&job).unwrap().is_clone(&measured).unwrap());
    assert!(!Output::of(&job).unwrap().is_clone(&Measured { fell_back: true, ..measured }).unwrap());
}
