//! Says when to build again, and how to link.

use std::env;

fn main() {
    // Both folders are embedded in the binary.
    println!("cargo::rerun-if-changed=labs");
    println!("cargo::rerun-if-changed=templates");

    // Each sample starts labrun again, so the loader's work counts. A static program is linked by other flags.
    let is_dynamic = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| !features.contains("crt-static"));
    if is_dynamic && env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|library| library == "gnu") {
        // At a fixed address there are no relocations to apply, and no pages to copy for them.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With the unwinder built in, libgcc_s is not loaded.
        println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive");
    }
}
