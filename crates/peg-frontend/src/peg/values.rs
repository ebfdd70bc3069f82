//! Parsers for JSON and Python values. Each is a rule, named like its method with `-` for `_`.

use gbnf_frontend::Count;

use super::op::char_set;
use super::{Builder, IntoPeg, Peg};

/// The characters that must not follow a number.
pub const NUMBER_CHARS: &str = "0123456789.eE+-";

impl Builder {
    /// Any JSON value, as the rule `json-value`. No value takes the space around it.
    pub fn json(&self) -> Peg<'_> {
        self.rule_with("json-value", || {
            let containers = self.json_object() | self.json_array();
            containers | self.json_string() | self.json_number() | self.json_bool() | self.json_null()
        })
    }

    /// A JSON object.
    pub fn json_object(&self) -> Peg<'_> {
        self.rule_with("json-object", || {
            self.container("{", self.json_string() << ":" << self.json(), self.space() + ",", "}")
        })
    }

    /// A JSON array.
    pub fn json_array(&self) -> Peg<'_> {
        self.rule_with("json-array", || self.container("[", self.json(), self.space() + ",", "]"))
    }

    /// A JSON string, with its quotes.
    pub fn json_string(&self) -> Peg<'_> {
        self.rule_with("json-string", || self.quoted("\""))
    }

    /// A JSON number, where no further character of a number follows.
    pub fn json_number(&self) -> Peg<'_> {
        self.rule_with("json-number", || {
            let one_of = |members| self.class(char_set(members), Count::between(1, 1));
            let digits = |min| self.class(char_set("0123456789"), Count::at_least(min));
            let whole = self.optional("-") + ("0" | (one_of("123456789") + digits(0)));
            let exponent = one_of("eE") + self.optional(one_of("+-")) + digits(1);
            whole + self.optional("." + digits(1)) + self.optional(exponent) + self.negate(one_of(NUMBER_CHARS))
        })
    }

    /// `true` or `false`.
    pub fn json_bool(&self) -> Peg<'_> {
        self.rule_with("json-bool", || self.choice(["true", "false"]))
    }

    /// `null`.
    pub fn json_null(&self) -> Peg<'_> {
        self.rule_with("json-null", || self.literal("null"))
    }

    /// The member `key` of a JSON object, with `value` after its colon. It is not a rule.
    pub fn json_member(&self, key: &str, value: impl IntoPeg) -> Peg<'_> {
        self.literal(&serde_json::Value::from(key).to_string()) << ":" << value
    }

    /// A string in `"`.
    pub fn double_quoted_string(&self) -> Peg<'_> {
        self.rule_with("double-quoted-string", || self.quoted("\""))
    }

    /// A string in `'`.
    pub fn single_quoted_string(&self) -> Peg<'_> {
        self.rule_with("single-quoted-string", || self.quoted("'"))
    }

    /// A string in either kind of quote.
    pub fn quoted_string(&self) -> Peg<'_> {
        self.rule_with("quoted-string", || self.double_quoted_string() | self.single_quoted_string())
    }

    /// Any Python literal of the kinds that JSON has.
    pub fn python_value(&self) -> Peg<'_> {
        self.rule_with("python-value", || {
            let containers = self.python_dict() | self.python_array();
            containers | self.python_string() | self.python_number() | self.python_bool() | self.python_null()
        })
    }

    /// A dict with string keys, and the space after it.
    pub fn python_dict(&self) -> Peg<'_> {
        self.rule_with("python-dict", || {
            let item = self.python_string() << ":" << self.python_value();
            self.container("{", item, self.space() + ",", "}") + self.space()
        })
    }

    /// A list, and the space after it. No space may come between a scalar and its comma.
    pub fn python_array(&self) -> Peg<'_> {
        self.rule_with("python-array", || {
            self.container("[", self.python_value(), self.literal(","), "]") + self.space()
        })
    }

    /// A string in either kind of quote.
    pub fn python_string(&self) -> Peg<'_> {
        self.rule_with("python-string", || self.double_quoted_string() | self.single_quoted_string())
    }

    /// The rule `json-number`.
    pub fn python_number(&self) -> Peg<'_> {
        self.json_number()
    }

    /// `True` or `False`.
    pub fn python_bool(&self) -> Peg<'_> {
        self.rule_with("python-bool", || self.choice(["True", "False"]))
    }

    /// `None`, as the rule `python-none`.
    pub fn python_null(&self) -> Peg<'_> {
        self.rule_with("python-none", || self.literal("None"))
    }

    fn quoted(&self, quote: &str) -> Peg<'_> {
        quote + self.string_body(quote.as_bytes()[0]) + quote
    }

    fn container<'b>(&'b self, open: &str, item: Peg<'b>, comma: Peg<'b>, close: &str) -> Peg<'b> {
        self.literal(open) << (close | ((item + self.zero_or_more(comma << item)) << close))
    }
}
