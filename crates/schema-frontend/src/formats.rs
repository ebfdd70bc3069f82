//! The values of `format`, as regexes.
//!
//! Validators disagree at the edges of a format, and some formats are not regular. So each has two regexes: a narrow
//! one, whose members are all valid, for generating; and a wide one, which holds all that is valid, for excluding.

use std::sync::{Arc, OnceLock};

use gbnf_frontend::Count;
use gbnf_frontend::regular::{Automaton, Regex, built_in};

/// Which way to err where a set is not known exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bias {
    /// Only values that surely belong.
    Narrow,
    /// All values that may belong.
    Wide,
}

impl Bias {
    pub fn opposite(self) -> Self {
        if self == Self::Narrow { Self::Wide } else { Self::Narrow }
    }
}

/// A known format. Its regexes and automata are built when first needed, once for the process.
#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    /// A bound that narrow members obey besides their regex.
    pub length: Count,
    narrow: fn() -> String,
    wide: &'static str,
    regex: OnceLock<Arc<Regex>>,
    automata: [OnceLock<Arc<Automaton>>; 2],
}

impl Format {
    const fn new(name: &'static str, narrow: fn() -> String, wide: &'static str) -> Self {
        Self {
            name,
            length: Count::ANY,
            narrow,
            wide,
            regex: OnceLock::new(),
            automata: [const { OnceLock::new() }; 2],
        }
    }

    const fn at_most(mut self, length: u64) -> Self {
        self.length = Count::between(0, length);
        self
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name == name)
    }

    /// The narrow regex.
    pub fn regex(&self) -> &Arc<Regex> {
        self.regex.get_or_init(|| Arc::new(parse(&(self.narrow)())))
    }

    pub fn automaton(&self, bias: Bias) -> &Arc<Automaton> {
        self.automata[bias as usize].get_or_init(|| {
            Arc::new(built_in(|budget| match bias {
                Bias::Narrow => self.regex().automaton(budget),
                Bias::Wide => parse(&format!("(?s){}", self.wide)).automaton(budget),
            }))
        })
    }
}

fn parse(pattern: &str) -> Regex {
    built_in(|_| Regex::whole(pattern))
}

static FORMATS: [Format; 24] = [
    Format::new("date-time", || format!("{DATE}[Tt]{TIME}"), r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d.*"),
    Format::new("date", || DATE.into(), r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"),
    Format::new("time", || TIME.into(), r"\d\d:\d\d:\d\d.*"),
    Format::new("duration", duration, r"[+-]?P.+"),
    Format::new("email", || email(""), ".*@.*"),
    Format::new("idn-email", || email(LETTERS), ".*@.*"),
    Format::new("hostname", || format!(r"{LABEL}(\.{LABEL})*"), r"[\w.\-\x80-\u{10FFFF}]+").at_most(253),
    Format::new("idn-hostname", idn_hostname, r"[\w.\-\x80-\u{10FFFF}]+").at_most(63),
    Format::new("ipv4", ipv4, r"\d{1,3}(\.\d{1,3}){3}"),
    Format::new("ipv6", ipv6, r"[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*"),
    Format::new("uri", || uri("", false), "[A-Za-z][A-Za-z0-9+.-]*:[!-~]*"),
    Format::new("uri-reference", || uri("", true), "[!-~]*"),
    Format::new("iri", || uri(&international(), false), r"[A-Za-z][A-Za-z0-9+.-]*:[^\x00- ]*"),
    Format::new("iri-reference", || uri(&international(), true), r"[^\x00- ]*"),
    Format::new("uri-template", uri_template, ".*"),
    Format::new("json-pointer", || POINTER.into(), POINTER),
    Format::new("relative-json-pointer", || format!(r"(0|[1-9]\d?)(#|{POINTER})"), r"\d.*"),
    Format::new("regex", regex, ".*"),
    Format::new("uuid", || uuid(HEX, HEX), WIDE_UUID),
    Format::new("uuid1", || uuid("1", UUID_VARIANT), WIDE_UUID),
    Format::new("uuid2", || uuid("2", UUID_VARIANT), WIDE_UUID),
    Format::new("uuid3", || uuid("3", UUID_VARIANT), WIDE_UUID),
    Format::new("uuid4", || uuid("4", UUID_VARIANT), WIDE_UUID),
    Format::new("uuid5", || uuid("5", UUID_VARIANT), WIDE_UUID),
];

/// Days of the Gregorian calendar from the year 1, with February 29 only in leap years.
const DATE: &str = concat!(
    r"(([1-9]\d\d\d|0[1-9]\d\d|00[1-9]\d|000[1-9])-",
    r"((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)",
    r"|(\d\d(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)-02-29)",
);
/// There is no leap second, since most parsers refuse one.
const TIME: &str = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?([Zz]|[+-]([01]\d|2[0-3]):[0-5]\d)";
const HEX: &str = "[0-9A-Fa-f]";
/// Hyphens in the third and fourth places are reserved for Punycode, whose validity is not regular.
const LABEL: &str = "(?![^.]{2}--)[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?";
/// Letters that IDNA allows in any position and any mix: lower-case Latin-1, Greek and Cyrillic, kana, CJK and Hangul.
const LETTERS: &str =
    r"\xE0-\xF6\xF8-\xFF\u03B1-\u03C9\u0430-\u044F\u3041-\u3096\u30A1-\u30FA\u4E00-\u9FA5\uAC00-\uD7A3";
const POINTER: &str = "(/([^/~]|~[01])*)*";
const UUID_VARIANT: &str = "[89ABab]";
const WIDE_UUID: &str = "[0-9A-Fa-f-]{32,40}";

/// RFC 3339, appendix A, with few enough digits for the duration types of ordinary libraries.
fn duration() -> String {
    let time = r"T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S)";
    format!(r"P((\d+Y(\d+M(\d+D)?)?|\d+M(\d+D)?|\d+D)({time})?|{time}|\d+W)")
        .replace(r"\d+S", r"\d{1,9}S")
        .replace(r"\d+", r"\d{1,5}")
}

/// RFC 5321's `Dot-string "@" Domain`, for a domain that ends in a top-level name and has no reserved `--`.
fn email(more_letters: &str) -> String {
    let atom = format!("[A-Za-z0-9!#$%&'*+/=?^_`{{|}}~{more_letters}-]+");
    let word = format!("[A-Za-z0-9{more_letters}]+");
    let label = format!("{word}(-{word})*");
    format!(r"{atom}(\.{atom})*@({label}\.)+[A-Za-z{more_letters}]+")
}

/// A label with other letters than ASCII is kept short, so that its Punycode form is sure to fit in 63 bytes.
fn idn_hostname() -> String {
    let label = format!("([A-Za-z0-9]+(-[A-Za-z0-9]+)*|[a-z0-9{LETTERS}]{{1,10}})");
    format!(r"{label}(\.{label}){{0,3}}")
}

fn ipv4() -> String {
    let octet = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)";
    format!(r"{octet}(\.{octet}){{3}}")
}

/// RFC 3986's `IPv6address`.
fn ipv6() -> String {
    let group = format!("{HEX}{{1,4}}");
    let before_gap =
        |most: usize| if most == 0 { String::new() } else { format!("({group}(:{group}){{0,{}}})?", most - 1) };
    let heads: Vec<_> = (0..=5).map(|most| format!("{}::({group}:){{{}}}", before_gap(most), 5 - most)).collect();
    let (heads, ipv4) = (heads.join("|"), ipv4());
    format!("((({group}:){{6}}|{heads})({group}:{group}|{ipv4})|{}::{group}|{}::)", before_gap(6), before_gap(7))
}

/// RFC 3987's `ucschar`, as the inside of a class.
fn international() -> String {
    let planes = (1..=13).map(|plane| format!(r"\u{{{plane:X}0000}}-\u{{{plane:X}FFFD}}"));
    planes.fold(r"\xA0-\uD7FF\uF900-\uFDCF\uFDF0-\uFFEF".into(), |class, plane| class + &plane)
}

/// RFC 3986's `URI` or `URI-reference`, with `more` among the unreserved characters.
fn uri(more: &str, may_be_relative: bool) -> String {
    let one_of = |others: &str| format!("([A-Za-z0-9._~!$&'()*+,;={more}{others}-]|%{HEX}{HEX})");
    let (user, host, path) = (one_of(":"), one_of(""), one_of(":@/"));
    let authority = format!(r"//({user}*@)?(\[{}\]|{host}*)(:\d*)?(/{path}*)?", ipv6());
    let scheme = "[A-Za-z][A-Za-z0-9+.-]*:";
    let start = one_of(":@");
    let head = if may_be_relative {
        format!("({scheme})?({authority}|/({start}{path}*)?|)|{scheme}{start}{path}*|{}+(/{path}*)?", one_of("@"))
    } else {
        format!("{scheme}({authority}|/?({start}{path}*)?)")
    };
    format!(r"({head})(\?{tail}*)?(#{tail}*)?", tail = one_of(":@/?"))
}

/// RFC 6570.
fn uri_template() -> String {
    let variable = r"\w+(\.\w+)*(:[1-9]\d{0,2}|\*)?";
    let literal = format!(r"[!#$&(-;=?-\[\]_a-z~{}]|%{HEX}{HEX}", international());
    format!(r"({literal}|\{{[+#./;?&]?{variable}(,{variable})*\}})*")
}

/// A part of ECMA-262 that other dialects read too, with groups two deep.
fn regex() -> String {
    let escape = r"\\[dDsSwWnrt$()*+./?\[\\\]^{|}]";
    let class = format!(r"\[\^?([\w !#$%'()*+,./:;<=>?@]|a-[f-z]|A-[F-Z]|[01]-[1-9]|{escape})+-?\]");
    let bounds = r"\d\d?,?|\d,[1-9]\d\d?|[01],[1-9]|2,[2-9]|3,[3-9]|4,[4-9]|[5-8],[89]";
    let repeat = format!(r"([*+?]\??|\{{({bounds})\}})?");
    let plain = format!(r##"[\w !"#%&',/:;<=>@`~.-]|{escape}|{class}"##);
    let nest = |inner: String| format!(r"(({plain}|\((\?:)?{inner}\)){repeat}|[$^|])*");
    nest(nest(format!("(({plain}){repeat}|[$^|])*")))
}

fn uuid(version: &str, variant: &str) -> String {
    format!("{HEX}{{8}}-{HEX}{{4}}-{version}{HEX}{{3}}-{variant}{HEX}{{3}}-{HEX}{{12}}")
}

#[cfg(test)]
mod tests {
    use gbnf_frontend::regular::Budget;

    use super::*;

    #[test]
    fn each_wide_regex_holds_its_narrow_one() {
        for format in &FORMATS {
            let narrow = format.automaton(Bias::Narrow);
            let stray = narrow.difference(format.automaton(Bias::Wide), &mut Budget::default()).unwrap();
            assert!(!narrow.is_empty() && stray.is_empty(), "{}", format.name);
        }
    }
}
