//! The cache state is what the lab asked for, or the case says why not.

use crate::workspace::{Workspace, samples};
use std::fs::File;

const LAB: &str = "work = 'touch'\n[fixtures]\ndata = { size = '8MiB' }\n[arms]\ncold = { cache = 'cold' }\nwarm = { cache = 'warm' }\nsteady = { cache = 'steady' }";

#[test]
fn cold_reads_everything_from_storage_and_warm_is_loaded_again_after_it() {
    let space = Workspace::with_lab(LAB);
    let ran = space.labrun(&["lab.toml", "--json", "--rounds", "6"]).exits(0);
    if !space.can_be_cold() {
        return ran.ended("cold", "unsupported", "cold");
    }
    assert_eq!(ran.ok("cold")["resident_before"], 0.0);
    assert!(ran.ok("cold")["storage_read_bytes"].as_u64().unwrap() >= 8 << 20);
    assert!(["warm", "steady"].iter().all(|arm| ran.ok(arm)["resident_before"].as_f64().unwrap() > 0.99));
    let samples = samples(&space.only_run());
    let after_another: Vec<_> =
        samples.windows(2).filter(|pair| pair[0]["case"] != 1 && pair[1]["case"] == 1).collect();
    assert!(!after_another.is_empty() && after_another.iter().all(|pair| pair[1]["cache"]["warming_ns"].is_u64()));
}

#[test]
fn cold_direct_and_recipes_are_refused_on_tmpfs() {
    let (space, scratch) = (
        Workspace::with_lab(&format!("{LAB}\ndirect = {{ direct = true }}\nsmall = {{ warm_by = 'small-pages' }}")),
        tempfile::tempdir_in("/dev/shm").unwrap(),
    );
    let ran =
        space.labrun(&["lab.toml", "--json", "--rounds", "2", "--scratch", scratch.path().to_str().unwrap()]).exits(0);
    for arm in ["cold", "direct", "small"] {
        ran.ended(arm, "unsupported", if arm == "direct" { "direct I/O" } else { "tmpfs" });
    }
    ran.ok("warm");
}

#[test]
fn a_fixture_that_another_process_has_mapped_cannot_be_cold() {
    let space = Workspace::with_lab(&LAB.replace("size = '8MiB'", "path = 'own'"));
    space.write("own", vec![1; 1 << 20]);
    let _pinned =
        labrun::sys::map_file(&File::open(space.path("own")).unwrap(), memmap2::MmapOptions::new().populate()).unwrap();
    let ran = space.run().exits(0).says("will be evicted");
    ran.ended("cold", "unsupported", "cannot be made cold");
    ran.ok("warm");
}

#[test]
fn a_sample_whose_fixture_is_evicted_under_it_never_counts() {
    let evicts = format!("{} cache -e {{file}}; cat {{file}}", crate::workspace::LABRUN);
    let space = Workspace::with_lab(&format!("{LAB}\nevicted = {{ command = '{evicts}', shell = true }}"));
    let ran = space.run().exits(0);
    if space.can_be_cold() {
        ran.ended("evicted", "unsupported", "was not warm");
    }
    assert!(ran.ok("warm")["storage_read_bytes"].as_u64().unwrap() < 2 << 20);
}

#[test]
fn small_pages_cost_a_mapping_at_least_as_many_faults_as_huge_ones() {
    let space = Workspace::with_lab(
        "work = 'touch'\n[fixtures]\ndata = { size = '16MiB' }\n[arms]\nmmap = { method = 'mmap', warm_by = ['small-pages', 'huge-pages'] }",
    );
    let ran = space.run();
    let faults = |case| {
        samples(&space.only_run()).iter().rfind(|sample| sample["case"] == case).unwrap()["measured"]["minor_faults"]
            .as_u64()
    };
    match (faults(0), faults(1)) {
        (Some(small), Some(huge)) => assert!(small >= 16 && huge < small, "{small} {huge}"),
        _ => ran.ended("mmap warm_by=huge-pages", "unsupported", "huge"),
    }
}

#[test]
fn a_file_larger_than_memory_cannot_be_warm_or_read_whole() {
    let space = Workspace::with_lab(
        "work = 'none'\nmemory_limit = '16MiB'\n[fixtures]\ndata = { size = '24MiB' }\n[arms]\nwarm = {}\nall = { method = 'read-all', cache = 'steady' }",
    );
    let ran = space.run().exits(1);
    ran.ended("all", "unsupported", "`read-all` needs 24.0 MiB");
    if space.can_be_cold() {
        ran.ended("warm", "unsupported", "steady");
    }
}
