//! Hosts that share a machine or a file server would spoil each other's timings, so they take turns.

use super::message::Resource;
use std::sync::Mutex;

/// What is in use, and by which host.
#[derive(Default)]
pub struct Turns(Mutex<Vec<(Resource, String)>>);

pub struct Turn<'a> {
    turns: &'a Turns,
    uses: Vec<Resource>,
}

impl Turns {
    /// Takes all of `uses`, or says why the host must wait.
    pub(super) fn take(&self, host: &str, uses: &[Resource]) -> Result<Turn<'_>, String> {
        let mut taken = self.0.lock().expect("no holder panics");
        match taken.iter().find(|(resource, _)| uses.contains(resource)) {
            Some((Resource::Machine(_), other)) => {
                Err(format!("it is the same machine as {other}, so they take turns"))
            }
            Some((Resource::NetworkStorage, other)) => Err(format!(
                "it and {other} both test a network file system, so they take turns. --scratch can name a local disk"
            )),
            None => {
                taken.extend(uses.iter().map(|resource| (resource.clone(), host.to_owned())));
                Ok(Turn { turns: self, uses: uses.to_vec() })
            }
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.turns.0.lock().expect("no holder panics").retain(|(resource, _)| !self.uses.contains(resource));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_wait_only_for_what_they_share() {
        let (turns, machine) = (Turns::default(), |name: &str| Resource::Machine(name.into()));
        let first = turns.take("a", &[machine("1"), Resource::NetworkStorage]);
        let second = turns.take("b", &[machine("2")]);
        assert!(first.is_ok() && second.is_ok());
        let third = [machine("3"), Resource::NetworkStorage];
        assert!(turns.take("c", &third).is_err_and(|why| why.starts_with("it and a both test a network")));
        drop(first);
        assert!(turns.take("c", &third).is_ok() && turns.take("d", &[machine("2")]).is_err());
    }
}
