//! One run at a time on a machine, so that two cannot spoil each other's timings.

use super::Observer;
use crate::interrupt;
use anyhow::{Context, Result};
use std::io::ErrorKind;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::Duration;

/// Runs wait only for those that have the same value here.
pub const LOCK_VARIABLE: &str = "LABRUN_LOCK";

/// An abstract socket's name: every user sees it, it leaves no file, and it is freed however its holder ends.
pub struct Turn {
    _name: UnixDatagram,
}

impl Turn {
    pub fn take(observer: &mut dyn Observer) -> Result<Turn> {
        let key = blake3::hash(std::env::var_os(LOCK_VARIABLE).unwrap_or_default().as_encoded_bytes());
        let address = SocketAddr::from_abstract_name(format!("labrun-{key}"))?;
        let mut told = false;
        loop {
            match UnixDatagram::bind_addr(&address) {
                Err(error) if error.kind() == ErrorKind::AddrInUse => {}
                bound => return Ok(Turn { _name: bound.context("cannot take the lock that keeps runs apart")? }),
            }
            if !std::mem::replace(&mut told, true) {
                observer.notice("another labrun is measuring on this machine: waiting for it to finish");
            }
            interrupt::check()?;
            std::thread::sleep(Duration::from_millis(250));
        }
    }
}
