//! The cache and the client together, against a small Hub on the loopback interface.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use tempfile::TempDir;

use super::*;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// The status with any headers, and the body, for a request's path.
fn answer(path: &str, is_authorized: bool) -> (&'static str, String) {
    let info = format!(r#"{{"sha": "{COMMIT}"}}"#);
    match path.replace(COMMIT, "COMMIT").as_str() {
        "/api/models/o/open/revision/main" | "/api/models/o/open/revision/refs%2Fpr%2F1" => ("200 OK", info),
        "/api/models/o/empty/revision/main" | "/api/models/o/older/revision/main" => ("200 OK", info),
        "/api/models/o/gated/revision/main" if is_authorized => ("200 OK", info),
        "/api/models/o/gated/revision/main" => ("401 Unauthorized", String::new()),
        "/api/models/o/odd/revision/main" => ("200 OK", r#"{"sha": "../elsewhere"}"#.into()),
        "/api/models/o/down/revision/main" => ("503 Service Unavailable", String::new()),
        "/o/open/resolve/COMMIT/config.json" => ("200 OK", "config".into()),
        "/o/open/resolve/COMMIT/tokenizer.json" => ("307 Temporary Redirect\r\nLocation: /content", String::new()),
        "/o/gated/resolve/COMMIT/tokenizer.json" if is_authorized => ("200 OK", "tokens".into()),
        "/content" | "/o/older/resolve/COMMIT/tokenizer.model" => ("200 OK", "tokens".into()),
        path if path.starts_with("/o/hidden/") => ("404 Not Found\r\nX-Error-Code: RepoNotFound", String::new()),
        _ => ("404 Not Found", String::new()),
    }
}

struct Hub {
    settings: Settings,
    requests: Receiver<String>,
    cache: TempDir,
}

impl Hub {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let (log, requests) = channel();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                let path = head[0].split(' ').nth(1).unwrap();
                let (status, body) = answer(path, head.iter().any(|line| line.ends_with("Bearer secret")));
                log.send(path.to_owned()).unwrap();
                let length = body.len();
                write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}")
                    .unwrap();
            }
        });
        let cache = TempDir::new().unwrap();
        let settings = Settings { endpoint, cache_folder: cache.path().into(), access_token: None, is_offline: false };
        Self { settings, requests, cache }
    }

    /// Expects the tokenizer, or an error with this text, after this many requests.
    #[track_caller]
    fn check(&self, id: &str, expected: Result<(), &str>, request_count: usize) {
        match (fetch(HubId::parse(id).unwrap(), &self.settings), expected) {
            (Ok(path), Ok(())) => assert_eq!(fs::read_to_string(path).unwrap(), "tokens"),
            (Err(error), Err(text)) => assert!(error.to_string().contains(text), "{error}"),
            (actual, _) => panic!("{id} gave {actual:?}"),
        }
        let requests: Vec<String> = self.requests.try_iter().collect();
        assert_eq!(requests.len(), request_count, "{requests:?}");
    }
}

#[test]
fn a_model_is_downloaded_once_into_the_shared_layout() {
    let hub = Hub::start();
    hub.check("o/open", Ok(()), 6);
    hub.check("o/open", Ok(()), 0);
    hub.check(&format!("o/open@{COMMIT}"), Ok(()), 0);
    hub.check("o/open@refs/pr/1", Ok(()), 1);

    let read = |path: &str| fs::read_to_string(hub.cache.path().join("models--o--open").join(path)).unwrap();
    assert_eq!(read("refs/main"), COMMIT);
    assert_eq!(read(&format!("snapshots/{COMMIT}/config.json")), "config");
    assert_eq!(read(&format!(".no_exist/{COMMIT}/generation_config.json")), "");
}

#[test]
fn a_partly_cached_model_serves_offline_and_is_completed_online() {
    let mut hub = Hub::start();
    hub.check("o/open", Ok(()), 6);
    fs::remove_file(hub.cache.path().join(format!("models--o--open/snapshots/{COMMIT}/config.json"))).unwrap();
    hub.settings.is_offline = true;
    hub.check("o/open", Ok(()), 0);
    hub.check("o/other", Err("HF_HUB_OFFLINE is set"), 0);
    hub.settings.is_offline = false;
    hub.check("o/open", Ok(()), 1);
}

#[test]
fn a_model_without_a_tokenizer_json_offers_its_next_best_file() {
    let mut hub = Hub::start();
    hub.check("o/older", Ok(()), 7);
    hub.check("o/older", Ok(()), 0);
    fs::remove_dir_all(hub.cache.path().join("models--o--older/.no_exist")).unwrap();
    hub.settings.is_offline = true;
    hub.check("o/older", Ok(()), 0);
}

#[test]
fn a_gated_model_needs_the_access_token() {
    let mut hub = Hub::start();
    hub.check("o/gated", Err("answers 401"), 1);
    hub.settings.access_token = Some("secret".into());
    hub.check("o/gated", Ok(()), 5);
}

#[test]
fn failures_name_their_cause() {
    let hub = Hub::start();
    hub.check("o/missing", Err("answers 404"), 1);
    hub.check(&format!("o/hidden@{COMMIT}"), Err("answers 404"), 1);
    hub.check("o/odd", Err("the answer names no commit"), 1);
    hub.check("o/down", Err("503 Service Unavailable"), 1);
    assert_eq!(hub.cache.path().read_dir().unwrap().count(), 0);
    hub.check("o/empty", Err("found no tokenizer.json"), 4 + TOKENIZER_FILES.len());
}
