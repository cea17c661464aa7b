//! Settings in `run.json`: one flat object, with the keys of a lab.

use super::{Arm, Setting, Settings};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value, json};

const SHARED_PARAMS: &str = "shared_params";

impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let values = self.values().into_iter().map(|(setting, value)| (setting.key.name, value));
        let shared = self.own_code().map(|own| &own.shared_params).filter(|names| !names.is_empty());
        serializer.collect_map(values.chain(shared.map(|names| (SHARED_PARAMS, json!(names)))))
    }
}

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Settings, D::Error> {
        let stored = Map::<String, Value>::deserialize(deserializer)?;
        let has = |setting: &&Setting| stored.contains_key(setting.key.name);
        let arm = Settings::all_declared().filter(|setting| setting.names_the_arm).find(has).map(Arm::named_by);
        let mut settings = Settings::of(arm.ok_or_else(|| D::Error::custom("a case is of no known kind"))?);
        for setting in settings.declared().filter(has) {
            settings.set(setting, &stored[setting.key.name]).map_err(D::Error::custom)?;
        }
        if let (Some(own), Some(names)) = (settings.own_code_mut(), stored.get(SHARED_PARAMS)) {
            own.shared_params = Deserialize::deserialize(names).map_err(D::Error::custom)?;
        }
        Ok(settings)
    }
}
