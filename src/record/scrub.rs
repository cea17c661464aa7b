//! Takes this machine's names, places and secrets out of text that is bound for evidence.

use super::Inherited;
use std::path::Path;

/// The most bytes of captured text that a record keeps in one field.
const KEPT: usize = 2000;
const HOME: &str = "~";
const HOST: &str = "<host>";
const USER: &str = "<user>";

#[derive(Clone, Debug, Default)]
pub struct Scrubber {
    /// Directories and what stands for them, longest first.
    places: Vec<(String, String)>,
    names: Vec<(String, &'static str)>,
    pub inherited: Inherited,
}

impl Scrubber {
    /// Knows the home directory, the user's name, the host's name and the secrets in the environment.
    pub fn for_this_user() -> Self {
        let mut scrubber = Scrubber { inherited: Inherited::from_environment(), ..Scrubber::default() };
        // A static glibc that looks for a network user loads the host's own modules, which need not fit it.
        let asks = !cfg!(target_feature = "crt-static") || std::env::var_os("USER").is_none();
        let user = asks.then(|| nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten()).flatten();
        for home in std::env::home_dir().iter().chain(user.iter().map(|user| &user.dir)) {
            scrubber.hide_place(home, HOME);
        }
        let host = nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
        scrubber.hide_name(&host, HOST);
        scrubber.hide_name(host.split('.').next().unwrap_or_default(), HOST);
        let logins = ["USER", "LOGNAME", "SUDO_USER"].into_iter().flat_map(std::env::var);
        for name in user.map(|user| user.name).into_iter().chain(logins) {
            scrubber.hide_name(&name, USER);
        }
        scrubber
    }

    pub fn hide_place(&mut self, place: &Path, instead: &str) {
        let place = place.to_string_lossy();
        let place = place.trim_end_matches('/');
        if place.starts_with('/') {
            self.places.push((place.to_owned(), instead.to_owned()));
            self.places.sort_by_key(|(place, _)| std::cmp::Reverse(place.len()));
        }
    }

    fn hide_name(&mut self, name: &str, instead: &'static str) {
        if !name.is_empty() && self.names.iter().all(|(known, _)| known != name) {
            self.names.push((name.to_owned(), instead));
        }
    }

    /// For what the user wrote: only home paths change, so an arm may share its name with the user.
    pub fn written(&self, text: &str) -> String {
        let text = self.homes().fold(text.to_owned(), |text, home| replace_whole(&text, home, HOME));
        self.names
            .iter()
            .fold(text, |text, (name, instead)| text.replace(&format!("/{name}/"), &format!("/{instead}/")))
    }

    /// For what programs and the kernel printed: every known secret, place and name goes, and only the end of a long text stays.
    pub fn captured(&self, text: &str) -> String {
        // Secrets go first: one may hold a path or a name.
        let text = self.without_places(&self.inherited.hide(text));
        let text = self.names.iter().fold(text, |text, (name, instead)| replace_whole(&text, name, instead));
        text[text.ceil_char_boundary(text.len().saturating_sub(KEPT))..].to_owned()
    }

    pub fn without_places(&self, text: &str) -> String {
        self.places.iter().fold(text.to_owned(), |text, (place, instead)| replace_whole(&text, place, instead))
    }

    pub fn has_hidden_a_name(text: &str) -> bool {
        text.contains(HOST) || text.contains(USER) || text.contains("<$")
    }

    fn homes(&self) -> impl Iterator<Item = &str> {
        self.places.iter().filter(|(_, instead)| instead == HOME).map(|(place, _)| place.as_str())
    }

    /// The number of the first line of `text` that names a home directory, anyone's.
    pub fn home_path_line(&self, text: &str) -> Option<usize> {
        let homes: Vec<&str> = self.homes().chain(["/home", "/Users", "/root", "/var/home"]).collect();
        text.lines()
            .position(|line| homes.iter().any(|home| replace_whole(line, home, "") != line))
            .map(|index| index + 1)
    }
}

/// Replaces `word` where it is not part of a longer word. `ada_cache` has a name in it, but `/home/ada_b` is not her home.
fn replace_whole(text: &str, word: &str, instead: &str) -> String {
    let joins = |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() || c == '_' && word.starts_with('/'));
    let (mut result, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(word) {
        let (before, end) = (&text[..start], start + word.len());
        // A path may be glued to a short option, as in `-I/home/me`.
        let after_option = word.starts_with('/')
            && before.rsplit(' ').next().is_some_and(|last| last.len() == 2 && last.starts_with('-'));
        if (after_option || !joins(before.chars().next_back())) && !joins(text[end..].chars().next()) {
            result += &text[copied..start];
            result += instead;
            copied = end;
        }
    }
    result + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrubber() -> Scrubber {
        let mut scrubber = Scrubber::default();
        scrubber.hide_place(Path::new("/home/ada"), "~");
        scrubber.hide_place(Path::new("/home/ada/labs/"), "<lab>");
        scrubber.hide_name("ada", "<user>");
        scrubber
    }

    #[test]
    fn captured_text_loses_places_and_names_but_not_longer_words() {
        let text = "ada: /home/ada/labs/a.py -I/home/ada/x /home/adam adapter ada_cache";
        assert_eq!(scrubber().captured(text), "<user>: <lab>/a.py -I~/x /home/adam adapter <user>_cache");
    }

    #[test]
    fn written_text_loses_only_paths() {
        assert_eq!(scrubber().written("ada reads /data/ada/x"), "ada reads /data/<user>/x");
    }

    #[test]
    fn a_home_path_is_found_by_line() {
        assert_eq!(scrubber().home_path_line("url = 'https://example.org/home/x'\npath = '/home/bo/x'"), Some(2));
        assert_eq!(scrubber().home_path_line("path = 'data/Users/x'"), None);
    }
}
