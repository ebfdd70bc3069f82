//! The modules that `%import` knows.
//!
//! Lark orders the alternatives of a terminal by their lengths, down to the length of their regexes. So each terminal
//! here gives not only the language of Lark's own, but a regex of the same length and the same order of preference.

const COMMON: &str = r##"
    LCASE_LETTER: /[a-z]/
    UCASE_LETTER: /[A-Z]/
    LETTER: /(?:[A-Z]|[a-z])/
    WORD: LETTER+
    CNAME: (LETTER | "_") (LETTER | DIGIT | "_")*

    DIGIT: /[0-9]/
    HEXDIGIT: DIGIT | /[A-F]/ | /[a-f]/
    INT: DIGIT+
    DECIMAL: "." INT | INT "." [INT]
    _EXP: /(?:e|E)/ SIGNED_INT
    FLOAT: INT _EXP | DECIMAL [_EXP]
    NUMBER: INT | FLOAT
    _SIGN: ("-" | "+")?
    SIGNED_INT: _SIGN INT
    SIGNED_FLOAT: _SIGN FLOAT
    SIGNED_NUMBER: _SIGN NUMBER

    _STRING_INNER: /.*?/
    _STRING_ESC_INNER: /.*?(?<!\\)(\\\\)*?/
    ESCAPED_STRING: /"/ _STRING_ESC_INNER /"/

    CR: /\r/
    LF: /\n/
    NEWLINE: ([CR] LF)+
    WS_INLINE: ("\x20" | /\t/)+
    WS: /[\t\n\f\r ]/+

    C_COMMENT: /\u002F\*(.|\n)*?\*\u002F/
    CPP_COMMENT: /\/\/[^\n]*/
    SH_COMMENT: /#[^\n]*/
    SQL_COMMENT: /--[^\n]*/
"##;

const UNICODE: &str = r"
    WS_INLINE: /[\t \xA0]/+
    WS: /[\t\n\f\r \xA0]/+
";

/// The name and the text of a module.
pub(crate) fn module(name: &str) -> Option<(&'static str, &'static str)> {
    [("common", COMMON), ("unicode", UNICODE)].into_iter().find(|module| module.0 == name)
}
