//! Which case or parameter a user means. Claims, `--only` and notes all name them in this one way.

use super::{Case, Param};
use crate::units::parse_size;

impl Param {
    /// `wanted` is its value, as written, as shown, or as any spelling of the same size.
    pub fn has_value(&self, wanted: &str) -> bool {
        let is_same_size = || parse_size(wanted).is_ok_and(|size| self.value.as_u64() == Some(size.bytes.0));
        self.written == wanted || self.shown == wanted || is_same_size()
    }

    pub fn any_has(params: &[Param], key: &str, wanted: &str) -> bool {
        params.iter().any(|param| param.key == key && param.has_value(wanted))
    }
}

impl Case {
    /// `name` is its id, or its arm with any of its parameters, as in `chunked` or `chunked chunk=64k`.
    pub fn is_called(&self, name: &str) -> bool {
        let name = name.trim();
        let pairs = name.strip_prefix(&self.arm).filter(|rest| rest.is_empty() || rest.starts_with(' '));
        let holds =
            |pair: &str| pair.split_once('=').is_some_and(|(key, value)| Param::any_has(&self.params, key, value));
        self.id == name || pairs.is_some_and(|pairs| pairs.split_whitespace().all(holds))
    }
}
