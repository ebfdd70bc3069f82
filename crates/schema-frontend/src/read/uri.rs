//! As much of RFC 3986 as references need. Schemas hold many ids that are not valid URIs, so nothing is rejected.

/// The part before `#` and the part after it.
pub fn split_fragment(uri: &str) -> (&str, &str) {
    uri.split_once('#').unwrap_or((uri, ""))
}

/// Resolves `reference` against `base`. Neither has a fragment.
pub fn join(base: &str, reference: &str) -> String {
    let (base_scheme, base_authority, base_path, _) = components(base);
    let (scheme, authority, path, query) = components(reference);
    let (scheme, authority, path) = match (scheme, authority, path) {
        ("", "", "") if query.is_empty() => return base.into(),
        ("", "", "") => (base_scheme, base_authority, base_path.into()),
        ("", "", _) if path.starts_with('/') => (base_scheme, base_authority, path.into()),
        ("", "", _) => {
            let root = if base_authority.is_empty() { "" } else { "/" };
            let folder = base_path.rfind('/').map_or(root, |last| &base_path[..=last]);
            (base_scheme, base_authority, [folder, path].concat())
        }
        ("", ..) => (base_scheme, authority, path.into()),
        _ => (scheme, authority, path.into()),
    };
    [scheme, authority, &without_dot_segments(&path), query].concat()
}

/// The scheme, the authority, the path and the query, each with its punctuation.
fn components(uri: &str) -> (&str, &str, &str, &str) {
    let (rest, query) = uri.split_at(uri.find('?').unwrap_or(uri.len()));
    let colon = rest.find([':', '/']).filter(|&at| rest[at..].starts_with(':'));
    let (scheme, rest) = rest.split_at(colon.map_or(0, |at| at + 1));
    let authority_length = rest.strip_prefix("//").map_or(0, |after| 2 + after.find('/').unwrap_or(after.len()));
    let (authority, path) = rest.split_at(authority_length);
    (scheme, authority, path, query)
}

/// A relative path keeps the `..` that lead out of it, so that whoever supplies documents can follow them.
fn without_dot_segments(path: &str) -> String {
    let mut kept = Vec::new();
    for segment in path.split('/') {
        match (segment, &kept[..]) {
            (".", _) | ("..", [""]) => {}
            ("..", [.., last]) if *last != ".." => drop(kept.pop()),
            _ => kept.push(segment),
        }
    }
    kept.join("/")
}

/// Replaces each `%XX` with its byte.
pub fn percent_decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece[2..].bytes())),
            None => bytes.extend("%".bytes().chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn references_resolve_as_in_rfc_3986() {
        for (base, reference, expected) in [
            ("http://a/b/c/d?q", "g", "http://a/b/c/g"),
            ("http://a/b/c/d?q", "./g/", "http://a/b/c/g/"),
            ("http://a/b/c/d?q", "../../../g", "http://a/g"),
            ("http://a/b/c/d?q", "/g?y", "http://a/g?y"),
            ("http://a/b/c/d?q", "//g", "http://g"),
            ("http://a/b/c/d?q", "?y", "http://a/b/c/d?y"),
            ("http://a/b/c/d?q", "", "http://a/b/c/d?q"),
            ("http://a", "g", "http://a/g"),
            ("http://a/b", "urn:x:y", "urn:x:y"),
            ("", "../shared/a.json", "../shared/a.json"),
            ("../shared/a.json", "b.json", "../shared/b.json"),
        ] {
            assert_eq!(super::join(base, reference), expected);
        }
    }
}
