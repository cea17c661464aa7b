//! Says when to build again, and how to link.

use std::env;

fn main() {
    // Both folders are embedded in the binary.
    println!("cargo::rerun-if-changed=labs");
    println!("cargo::rerun-if-changed=templates");

    // Each sample starts labrun again. At a fixed address it has no relocations to apply, which spares each worker
    // about a hundred page faults. A static program is linked by other flags, which this one would contradict.
    let is_dynamic = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| !features.contains("crt-static"));
    if is_dynamic && env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|library| library == "gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
