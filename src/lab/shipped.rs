//! The labs that come inside the binary, for `labrun new`.

use crate::record::LabFiles;
use include_dir::{Dir, include_dir};

static LABS: Dir = include_dir!("$CARGO_MANIFEST_DIR/labs");
const STARTER: &str = include_str!("starter.toml");

pub fn names() -> Vec<&'static str> {
    LABS.files().filter_map(|file| file.path().to_str()?.strip_suffix(".toml")).collect()
}

/// A commented lab that runs at once.
pub fn starter(name: &str) -> LabFiles {
    [(format!("{name}.toml"), STARTER.into())].into()
}

/// A shipped lab under a new name, with its notes and the scripts that it names.
pub fn copy(shipped: &str, name: &str) -> Option<LabFiles> {
    let text = LABS.get_file(format!("{shipped}.toml"))?.contents_utf8()?;
    let (old_notes, new_notes) = (format!("{shipped}.md"), format!("{name}.md"));
    let mut files = LabFiles::new();
    for file in LABS.files() {
        let file_name = file.path().to_str()?;
        if text.contains(&format!("\"{file_name}")) {
            files.insert(
                if file_name == old_notes { new_notes.clone() } else { file_name.into() },
                file.contents().into(),
            );
        }
    }
    let text = text.replace(&format!("\"{old_notes}\""), &toml::Value::from(new_notes).to_string());
    files.insert(format!("{name}.toml"), text.into());
    Some(files)
}
