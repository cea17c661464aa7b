//! `labs/` and `templates/` are embedded in the binary, so a change to either must rebuild it.

fn main() {
    println!("cargo::rerun-if-changed=labs");
    println!("cargo::rerun-if-changed=templates");
}
