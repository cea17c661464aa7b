//! How a setting is declared. Parsing, refusals, the schema, the record and every table derive from the declaration.

use super::Settings;
use crate::model::{Form, Key};
use serde_json::Value;

/// A case with every value that it was offered, before it is known which of them it takes.
pub struct Draft {
    pub settings: Settings,
    pub has_fixture: bool,
}

pub struct Setting {
    pub key: Key,
    pub takes: fn(&Draft) -> bool,
    /// Completes "it applies to". `None` is every arm of its group.
    pub takers: Option<&'static str>,
    /// A default that depends on the settings declared before it.
    pub default: fn(&Draft) -> Option<Value>,
    /// Whether a case that goes without the value that it was offered does another job than its neighbours.
    pub changes_job: fn(&Settings) -> bool,
    /// It says what kind of arm this is. An arm has one such.
    pub names_the_arm: bool,
    /// A report's table of arms has it.
    pub is_reported: bool,
}

impl Setting {
    pub const fn of(form: Form) -> Setting {
        Setting {
            key: Key { name: "", form, help: "" },
            takes: |_| true,
            takers: None,
            default: |_| None,
            changes_job: |_| false,
            names_the_arm: false,
            is_reported: true,
        }
    }

    pub const fn applies_to(self, takers: &'static str, takes: fn(&Draft) -> bool) -> Setting {
        Setting { takers: Some(takers), takes, ..self }
    }

    pub const fn default_by(self, default: fn(&Draft) -> Option<Value>) -> Setting {
        Setting { default, ..self }
    }

    pub const fn changes_job(self, changes_job: fn(&Settings) -> bool) -> Setting {
        Setting { changes_job, ..self }
    }

    pub const fn names_the_arm(self) -> Setting {
        Setting { names_the_arm: true, ..self }
    }

    pub const fn unreported(self) -> Setting {
        Setting { is_reported: false, ..self }
    }

    pub(super) const fn named(self, name: &'static str, help: &'static str) -> Setting {
        Setting { key: Key { name, form: self.key.form, help }, ..self }
    }
}

/// The settings that one kind of arm has, or several kinds share.
pub trait Group {
    fn declared(&self) -> &'static [&'static Setting];
    /// Does nothing if the setting is not of this group.
    fn set(&mut self, setting: &Setting, value: &Value) -> serde_json::Result<()>;
    /// Those that are not at their default, and the one that names the arm.
    fn values(&self) -> Vec<(&'static Setting, Value)>;
}

/// Declares a group. Each line gives a setting's help, name, type, default and [`Setting`], which becomes a constant of
/// the same name. Fields after `also` are not settings.
macro_rules! settings {
    (
        $(#[$about:meta])*
        pub struct $group:ident {
            $( $(#[doc = $help:literal])+ $name:ident: $type:ty = $default:expr => $setting:expr; )+
        }
        $( also { $( $(#[$note:meta])* $other:ident: $other_type:ty; )+ } )?
    ) => {
        $(#[$about])*
        pub struct $group {
            $( $(#[doc = $help])+ pub $name: $type, )+
            $($( $(#[$note])* pub $other: $other_type, )+)?
        }

        impl Default for $group {
            fn default() -> $group {
                $group { $( $name: $default, )+ $($( $other: Default::default(), )+)? }
            }
        }

        #[allow(non_upper_case_globals)]
        impl $group {
            $( pub const $name: &Setting = &$setting.named(stringify!($name), concat!($($help),+).trim_ascii()); )+
            pub const DECLARED: &[&Setting] = &[$( $group::$name ),+];
        }

        impl $crate::model::settings::declare::Group for $group {
            fn declared(&self) -> &'static [&'static Setting] {
                $group::DECLARED
            }

            fn set(&mut self, setting: &Setting, value: &serde_json::Value) -> serde_json::Result<()> {
                match setting.key.name {
                    $( stringify!($name) => self.$name = serde::Deserialize::deserialize(value)?, )+
                    _ => {}
                }
                Ok(())
            }

            fn values(&self) -> Vec<(&'static Setting, serde_json::Value)> {
                let (defaults, mut values) = ($group::default(), Vec::new());
                $(
                    if self.$name != defaults.$name || $group::$name.names_the_arm {
                        values.push(($group::$name, serde_json::json!(self.$name)));
                    }
                )+
                values.retain(|(_, value)| !value.is_null());
                values
            }
        }
    };
}

/// Declares a type that is one of a few words. The first is the default.
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $first:ident $(, $rest:ident)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, strum::Display, strum::VariantArray)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum $name { #[default] $first $(, $rest)* }
    };
}

pub(super) use {choice, settings};
