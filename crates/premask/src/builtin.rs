//! The grammars of the `grammars` folder, by name.

macro_rules! builtins {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../grammars/", $name, ".gbnf")))),*] };
}

/// The name and the GBNF of each built-in grammar.
pub(crate) const BUILTINS: &[(&str, &str)] =
    builtins!["json", "json_arr", "arithmetic", "c", "chess", "japanese", "list"];
