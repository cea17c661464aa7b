//! Tells what looks like a password, a key or a token: by its name, by its shape, or by the flag before it.

/// Last words of a name that holds a secret whatever its value looks like.
const PASSWORD_WORDS: [&str; 7] = ["password", "passwd", "passphrase", "secret", "apikey", "credential", "credentials"];
/// Last words that need another before them, since a `token` may be a lexer's and a `pass` a compiler's.
const TOKEN_WORDS: [&str; 5] = ["token", "pass", "pwd", "auth", "pat"];
/// What makes a `key` more than a dictionary's.
const KEY_KINDS: [&str; 9] =
    ["api", "access", "secret", "private", "license", "auth", "account", "encryption", "signing"];
/// What makes a `token` a lexer's or a language model's, and a `pass` a loop's.
const HARMLESS_KINDS: [&str; 20] = [
    "eos", "bos", "pad", "unk", "sep", "cls", "mask", "next", "last", "first", "second", "start", "end", "stop", "per",
    "one", "two", "single", "multi", "old",
];
/// How services start their tokens, and the least length of one.
const TOKEN_SHAPES: [(&str, usize); 18] = [
    ("AKIA", 20),
    ("ASIA", 20),
    ("AIza", 35),
    ("ghp_", 24),
    ("gho_", 24),
    ("ghs_", 24),
    ("ghu_", 24),
    ("github_pat_", 30),
    ("glpat-", 20),
    ("hf_", 30),
    ("npm_", 30),
    ("pypi-", 40),
    ("sk-", 24),
    ("sk_live_", 20),
    ("xoxb-", 20),
    ("xoxp-", 20),
    ("xoxa-", 20),
    ("eyJ", 40),
];
/// Programs, and the short flag with which each takes a password.
const PASSWORD_FLAGS: [(&str, &str); 6] =
    [("mysql", "-p"), ("mariadb", "-p"), ("sshpass", "-p"), ("redis-cli", "-a"), ("7z", "-p"), ("zip", "-P")];
/// In these languages a bare word is a variable, and only quoted text is a value.
const CODE_ENDINGS: [&str; 14] = ["py", "rs", "c", "h", "cc", "cpp", "go", "java", "js", "ts", "rb", "pl", "lua", "jl"];
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The words of `DB_PASSWORD`, `dbPassword` or `--db-password`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars() {
        if c.is_uppercase() && after_lower {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
        after_lower = c.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// A variable, key or flag of this name holds a secret, if `value` is its value.
pub fn is_named_as_secret(name: &str, value: &str) -> bool {
    let words = words(name);
    let Some((last, before)) = words.split_last() else { return false };
    let kind = before.last().map(String::as_str);
    if matches!(kind, Some("no" | "ask" | "has" | "use")) {
        return false;
    }
    if PASSWORD_WORDS.iter().any(|word| last.ends_with(word)) {
        return true;
    }
    if last == "key" {
        return kind.is_some_and(|kind| KEY_KINDS.contains(&kind)) || looks_random(value);
    }
    let is_qualified = kind.is_some_and(|kind| !HARMLESS_KINDS.contains(&kind));
    let is_announced = last == "token" && (name.starts_with("--") || name == "TOKEN");
    TOKEN_WORDS.contains(&last.as_str()) && (is_qualified || is_announced || looks_random(value))
}

/// Long, in one piece, and a mix of letters and digits.
pub fn looks_random(value: &str) -> bool {
    value.len() >= 12
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "-_+=".contains(c))
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
}

/// It is a secret itself, and not a switch, a path or a pointer to one.
pub fn is_literal(value: &str) -> bool {
    let switches = ["true", "false", "none", "null", "nil", "yes", "no", "on", "off", "0", "1"];
    value.contains(char::is_alphanumeric)
        && !value.starts_with(['$', '{', '<', '%', '/', '(', '-'])
        && !["./", "~/", "env:", "file:"].iter().any(|start| value.starts_with(start))
        && !switches.contains(&value.to_lowercase().as_str())
}

/// What looks like a secret on this line of the file `file`. The answer never quotes the secret.
pub fn in_line(file: &str, line: &str) -> Option<String> {
    let line = line.replace("\\\"", "\"");
    if let Some(what) = by_shape(&line) {
        return Some(what.to_owned());
    }
    let name = assigned(file, &line).or_else(|| after_flag(&line))?;
    Some(format!("the value of `{name}`"))
}

/// A secret that is known by its looks alone.
pub fn by_shape(text: &str) -> Option<&'static str> {
    let is_token = |word: &str| {
        TOKEN_SHAPES.iter().any(|(start, least)| word.starts_with(start) && word.len() >= *least)
            && word.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
    };
    if text.contains("-----BEGIN") && text.contains("PRIVATE KEY") {
        Some("a private key")
    } else if password_in_address(text).is_some() {
        Some("a password in an address")
    } else if has_authorization(text) {
        Some("an authorization header")
    } else if text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).any(is_token) {
        Some("an access token")
    } else {
        None
    }
}

/// The `secret` of `scheme://user:secret@host`.
pub fn password_in_address(text: &str) -> Option<&str> {
    text.split("://").skip(1).find_map(|rest| {
        let authority = rest.split(|c: char| c == '/' || c.is_whitespace() || QUOTES.contains(&c)).next()?;
        let (_, password) = authority.rsplit_once('@')?.0.split_once(':')?;
        is_literal(password).then_some(password)
    })
}

fn has_authorization(text: &str) -> bool {
    let lower = text.to_lowercase();
    let Some((_, rest)) = lower.split_once("authorization") else { return false };
    let after = |scheme: &str| Some(first_word(rest.split_once(scheme)?.1));
    ["bearer ", "basic ", "token "].into_iter().filter_map(after).any(is_literal)
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| c.is_whitespace() || QUOTES.contains(&c) || ",;&".contains(c)).next().unwrap_or_default()
}

/// The name in `NAME=secret`, `name = "secret"`, `"name": "secret"` or `name: str = "secret"`.
fn assigned<'a>(file: &str, line: &'a str) -> Option<&'a str> {
    let ending = file.rsplit('.').next().unwrap_or_default();
    let (is_code, is_prose) = (CODE_ENDINGS.contains(&ending), ["md", "txt"].contains(&ending));
    for (place, sign) in line.match_indices(['=', ':']) {
        let (before, after) = (&line[..place], &line[place + 1..]);
        let is_in_string = QUOTES.iter().any(|quote| before.matches(*quote).count() % 2 == 1);
        let is_glued = sign == "=" && !before.ends_with(' ') && !after.starts_with(' ');
        let rest = after.trim_start().trim_start_matches('[').trim_start();
        let rest = rest.strip_prefix(['b', 'r']).filter(|rest| rest.starts_with(QUOTES)).unwrap_or(rest);
        let closes_string =
            is_in_string && is_code && after.starts_with(QUOTES) && after[1..].starts_with([' ', ')', ',']);
        let name = last_name(before);
        let is_setting = !is_code && !is_prose && before.trim() == name;
        let is_header = is_in_string && name.to_lowercase().starts_with("x-");
        let value = match rest.strip_prefix(QUOTES) {
            _ if closes_string || after.starts_with('=') => continue,
            Some(quoted) if sign == "=" || !is_in_string => first_word(quoted),
            None if is_glued && (is_in_string || !is_code) || is_setting || is_header => first_word(rest),
            _ => continue,
        };
        if is_literal(value) && is_named_as_secret(name, value) {
            return Some(name);
        }
    }
    None
}

/// The name that `text` ends with, past any quote, bracket or type.
fn last_name(text: &str) -> &str {
    let mut text = text.trim_end();
    for annotation in [": str", ": bytes", ": &str", ": string", "[]", ":"] {
        text = text.trim_suffix(annotation).trim_end();
    }
    let text = text.trim_end_matches(['"', '\'', ']']);
    text.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).next().unwrap_or_default()
}

/// The flag in `--password secret`, `mysql -psecret` or `curl -u user:secret`.
fn after_flag(line: &str) -> Option<&str> {
    let is_gap = |c: char| c.is_whitespace() || QUOTES.contains(&c) || c == ',';
    let words: Vec<&str> = line.split(is_gap).filter(|word| !word.is_empty()).collect();
    let runs = |program: &str, place: usize| {
        words[..place].iter().any(|word| word.rsplit('/').next().is_some_and(|name| name.starts_with(program)))
    };
    for (place, word) in words.iter().enumerate().filter(|(_, word)| word.starts_with('-')) {
        let next = words.get(place + 1).copied().unwrap_or_default();
        // `add_argument("--password", help=...)` declares the flag, and gives it no value.
        let is_value = is_literal(next) && !line.contains("add_argument") && !line.contains(".option(");
        if word.starts_with("--") && !word.contains('=') && is_value && is_named_as_secret(word, next) {
            return Some(word);
        }
        let password = next.split_once(':').map(|(_, password)| password);
        let is_login = ["-u", "--user"].contains(word) && runs("curl", place) || word.starts_with("-pass");
        if is_login && !next.starts_with("env:") && password.is_some_and(is_literal) {
            return Some(word);
        }
        for (program, flag) in PASSWORD_FLAGS.into_iter().filter(|(program, _)| runs(program, place)) {
            // After a `-p` on its own, MySQL asks for the password, and the next word is the database.
            let takes_next = !["mysql", "mariadb", "7z"].contains(&program);
            match word.strip_prefix(flag) {
                Some("") if takes_next && is_value => return Some(flag),
                Some(glued) if is_literal(glued) => return Some(flag),
                _ => {}
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_found_by_name_flag_and_shape_and_never_quoted() {
        let token = format!("x = '{}{}'", "ghp_", "madeup00".repeat(4));
        let key = format!("-----BEGIN OPENSSH {} KEY-----", "PRIVATE");
        for (file, line) in [
            ("a.toml", r#"env = { LC_ALL = "C", PGPASSWORD = "madeup" }"#),
            ("a.toml", r#"env = { MY_TOKEN = ["madeup", "b"] }"#),
            ("a.toml", r#"a = { command = "db --password=madeup {file}" }"#),
            ("a.toml", r#"a = { command = "db --password=\"madeup\" {file}" }"#),
            ("a.toml", r#"a = { command = "db --api-key madeup" }"#),
            ("a.toml", r#"a = { command = "db --token madeup" }"#),
            ("a.toml", r#"prepare = "mysql -u me -pmadeup db""#),
            ("a.toml", r#"prepare = "sshpass -p madeup ssh db""#),
            ("a.toml", r#"prepare = "openssl enc -pass pass:madeup""#),
            ("a.toml", r#"command = "curl -u me:madeup localhost""#),
            ("a.toml", r#"command = "curl -H 'Authorization: Bearer madeup' localhost""#),
            ("a.toml", r#"command = "curl -H 'X-Api-Key: madeup' localhost""#),
            ("a.toml", r#"command = "psql postgres://me:madeup@localhost/db""#),
            ("a.sh", "export AWS_SECRET_ACCESS_KEY=madeup"),
            ("a.py", r#"PASSWORD: str = "madeup""#),
            ("a.py", r#"os.environ["DB_PASS"] = 'madeup'"#),
            ("a.py", r#"connect("host=db password=madeup")"#),
            ("a.py", r#"login({"apiKey": "madeup"})"#),
            ("a.c", r#"const char password[] = "madeup";"#),
            ("a.yaml", "  password: madeup"),
            ("a.md", &token),
            ("id", &key),
        ] {
            let found = in_line(file, line).unwrap_or_else(|| panic!("nothing in {line}"));
            assert!(!found.contains("madeup"), "{found}");
        }
    }

    #[test]
    fn references_and_ordinary_code_are_not_secrets() {
        for (file, line) in [
            ("a.toml", r#"env = { PGPASSWORD = "{$PGPASSWORD}" }"#),
            ("a.toml", r#"command = "db --password=$PGPASSWORD --password-file pw.txt --no-password db""#),
            ("a.toml", r#"command = "sort --key=2 --key 3 {file}""#),
            ("a.toml", r#"command = "mysql -p db; mkdir -p x""#),
            ("a.toml", r#"title = "Password hashing: bcrypt against argon2""#),
            ("a.toml", r#"two-pass = { command = "sh a.sh" }"#),
            ("a.toml", r#"params = { max_tokens = 500, key = "name", token = "the" }"#),
            ("a.py", r#"password = os.environ["PGPASSWORD"]"#),
            ("a.py", "connect(password=password, api_key=key)"),
            ("a.py", r#"if token == "the": eos_token = "end""#),
            ("a.py", r#"parser.add_argument("--password", help="yours")"#),
            ("a.py", r#"password = getpass("Password: ")"#),
            ("a.md", "The secret: it never copies. See https://example.org:8080/a@b."),
        ] {
            assert_eq!(in_line(file, line), None, "{line}");
        }
    }
}
