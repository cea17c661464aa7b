//! A scratch copy of a lab's folder, for a lab that came from evidence or from another machine.

use crate::lab::{self, Lab};
use crate::record::{Folder, LAB_DIR};
use crate::run::Scratch;
use anyhow::Result;
use std::path::Path;

/// Writes the lab's files into `scratch`, and makes that its folder. The copy lasts as long as what is returned.
pub fn unpack(lab: &mut Lab, scratch: &Path) -> Result<Scratch> {
    let copy = Scratch::claim(scratch)?;
    let folder = Folder::new(copy.path().join(LAB_DIR));
    for (name, bytes) in &lab.files {
        folder.write_durably(name, bytes)?;
    }
    lab.dir = folder.path().to_owned();
    Ok(copy)
}

/// Makes the places that a lab does not carry start at `base`, instead of in the copy.
pub fn anchor(lab: &mut Lab, base: &Path, is_built: impl Fn(&lab::Place, &Path) -> bool) -> Result<()> {
    for place in lab.places() {
        let path = std::path::absolute(lab::place(base, &place.written))?;
        if !(place.may_be_built && is_built(&place, &path)) {
            lab.elsewhere.insert(place.written, path);
        }
    }
    Ok(())
}
