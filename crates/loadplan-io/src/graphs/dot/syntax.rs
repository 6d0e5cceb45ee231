//! The productions of DOT's grammar that do not nest: names, keywords, ports and lists of
//! attributes. Each parser also takes the blanks and comments that follow what it reads.

use std::borrow::Cow;

use winnow::combinator::{
    alt, cut_err, delimited, eof, fail, not, opt, peek, preceded, repeat, separated_pair,
    terminated,
};
use winnow::error::{ContextError, ErrMode};
use winnow::prelude::*;
use winnow::token::{any, one_of, take_till, take_until, take_while};

/// The context of an error is a sentence that says what to write instead.
pub(super) type Fault = ErrMode<ContextError<&'static str>>;
type Parsed<T> = Result<T, Fault>;

/// A name, a number or a string. DOT treats them alike, except in labels.
pub(super) struct Id<'a> {
    pub text: Cow<'a, str>,
    pub is_html: bool,
}

const KEYWORDS: [&str; 6] = ["digraph", "edge", "graph", "node", "strict", "subgraph"];

/// Everything up to the graph's opening brace. Says whether the graph is strict.
pub(super) fn header(input: &mut &str) -> Parsed<bool> {
    let is_strict = preceded(blanks, opt(keyword("strict"))).parse_next(input)?.is_some();
    let undirected = "the edges of a `graph` have no direction; write `digraph` and `->`";
    expect(not(keyword("graph")), undirected).parse_next(input)?;
    expect(keyword("digraph"), "start the text with `digraph {`").parse_next(input)?;
    (opt(id), opening_brace).parse_next(input)?;
    Ok(is_strict)
}

/// Everything after the graph's closing brace.
pub(super) fn footer(input: &mut &str) -> Parsed<()> {
    let remedy = "the graph has ended; give one graph, and check its braces";
    (opt(symbol(";")), expect(eof, remedy)).void().parse_next(input)
}

/// Everything up to a subgraph's opening brace. Gives its name, if it has one.
pub(super) fn subgraph_header<'a>(input: &mut &'a str) -> Parsed<Option<Id<'a>>> {
    let with_keyword = delimited(keyword("subgraph"), opt(id), opening_brace);
    alt((with_keyword, symbol("{").map(|()| None))).parse_next(input)
}

fn opening_brace(input: &mut &str) -> Parsed<()> {
    expect(symbol("{"), "write `{` here, or put the whole name in quotes").parse_next(input)
}

/// A statement such as `rankdir=LR` or `graph [bgcolor=white]`, which only concerns drawing.
pub(super) fn graph_attributes(input: &mut &str) -> Parsed<()> {
    let listed = preceded(keyword("graph"), defaults);
    alt((listed.void(), (id, symbol("="), value).void())).parse_next(input)
}

/// The lists that follow the keyword `graph`, `node` or `edge`.
pub(super) fn defaults<'a>(input: &mut &'a str) -> Parsed<Vec<(Id<'a>, Id<'a>)>> {
    let remedy = "a keyword needs `[` after it; as a task's name, it needs quotes";
    preceded(expect(peek("["), remedy), attributes).parse_next(input)
}

/// Any number of lists such as `[a=1, b=2]`, joined.
pub(super) fn attributes<'a>(input: &mut &'a str) -> Parsed<Vec<(Id<'a>, Id<'a>)>> {
    const REMEDY: &str = "write attributes as `[name=value, name=value]`";
    let separator = opt(alt((symbol(","), symbol(";"))));
    let pair = terminated(separated_pair(id, expect(symbol("="), REMEDY), value), separator);
    let list = delimited(symbol("["), repeat(0.., pair), expect(symbol("]"), REMEDY));
    repeat(0.., list).map(|lists: Vec<Vec<_>>| itertools::concat(lists)).parse_next(input)
}

fn value<'a>(input: &mut &'a str) -> Parsed<Id<'a>> {
    expect(id, "give a value, in quotes unless it is a plain word or number").parse_next(input)
}

/// A node's name. Its ports, as in `a:out:n`, only concern drawing.
pub(super) fn node<'a>(input: &mut &'a str) -> Parsed<Id<'a>> {
    let remedy = "write a task's name here, in quotes unless it is a plain word or number";
    let ports = repeat::<_, _, (), _, _>(0..=2, (symbol(":"), value));
    terminated(expect(id, remedy), ports).parse_next(input)
}

pub(super) fn arrow(input: &mut &str) -> Parsed<()> {
    let undirected = expect(not("--"), "this edge has no direction; write `->`");
    preceded(undirected, symbol("->")).parse_next(input)
}

pub(super) fn symbol<'a>(text: &'static str) -> impl Parser<&'a str, (), Fault> {
    preceded(text, blanks)
}

pub(super) fn keyword<'a>(name: &'static str) -> impl Parser<&'a str, (), Fault> {
    preceded(word.verify(move |word: &str| word.eq_ignore_ascii_case(name)), blanks)
}

/// Ends the parse with `remedy` unless `parser` succeeds or has a remedy of its own.
fn expect<'a, T>(
    mut parser: impl Parser<&'a str, T, Fault>,
    remedy: &'static str,
) -> impl Parser<&'a str, T, Fault> {
    move |input: &mut &'a str| {
        alt((parser.by_ref(), cut_err(fail.context(remedy)))).parse_next(input)
    }
}

fn id<'a>(input: &mut &'a str) -> Parsed<Id<'a>> {
    alt((unquoted.map(|text| Id { text: text.into(), is_html: false }), joined_strings))
        .parse_next(input)
}

/// Graphviz would make two names of `1a`, `task-1` or `v1.2`, which nobody means.
fn unquoted<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    let is_name = |word: &str| !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(word));
    let start = *input;
    let text = alt((word.verify(is_name), numeral)).parse_next(input)?;
    let dash = ("-", not(one_of(['>', '-'])));
    if opt(alt((word.void(), ".".void(), dash.void()))).parse_next(input)?.is_some() {
        *input = start;
        let remedy = "DOT would split this name or number; put quotes around it, as in \"task-1\" \
                      and \"1e9\"";
        return expect(fail, remedy).parse_next(input);
    }
    blanks.value(text).parse_next(input)
}

fn word<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    let is_letter =
        |c: char| c.is_ascii_alphabetic() || c == '_' || !(c.is_ascii() || c.is_whitespace());
    let rest = take_while(0.., move |c: char| is_letter(c) || c.is_ascii_digit());
    (one_of(is_letter), rest).take().parse_next(input)
}

fn numeral<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    let digits = |least: usize| take_while(least.., '0'..='9');
    let unsigned = alt(((digits(1), opt((".", digits(0)))).void(), (".", digits(1)).void()));
    (opt("-"), unsigned).take().parse_next(input)
}

/// One string, or several with `+` between them.
fn joined_strings<'a>(input: &mut &'a str) -> Parsed<Id<'a>> {
    let mut first = string(input)?;
    while opt(symbol("+")).parse_next(input)?.is_some() {
        let next = expect(string, "`+` joins only quoted strings").parse_next(input)?;
        first.text.to_mut().push_str(&next.text);
    }
    Ok(first)
}

fn string<'a>(input: &mut &'a str) -> Parsed<Id<'a>> {
    let quoted = quoted.map(|text| Id { text: text.into(), is_html: false });
    let html = html.map(|text| Id { text: text.into(), is_html: true });
    terminated(alt((quoted, html)), blanks).parse_next(input)
}

/// A backslash escapes only a quote or a line's end. Any other stays, with what follows it.
fn quoted(input: &mut &str) -> Parsed<String> {
    let piece = alt((
        take_till(1.., ['"', '\\']),
        "\\\"".value("\""),
        ("\\", alt(("\r\n", "\n", "\r"))).value(""),
        ("\\", any).take(),
    ));
    let text = repeat(0.., piece).fold(String::new, |text, piece| text + piece);
    peek("\"").parse_next(input)?;
    expect(delimited("\"", text, "\""), "this string does not close; add `\"`").parse_next(input)
}

/// The text between `<` and the `>` that matches it.
fn html<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    peek("<").parse_next(input)?;
    let mut depth = 0;
    let is_last = |c: char| {
        depth += i64::from(c == '<') - i64::from(c == '>');
        depth == 0
    };
    let Some(end) = input.find(is_last) else {
        return expect(fail, "this HTML string does not close; add `>`").parse_next(input);
    };
    let text = &input[1..end];
    *input = &input[end + 1..];
    Ok(text)
}

fn blanks(input: &mut &str) -> Parsed<()> {
    let spaces = take_while(1.., [' ', '\t', '\r', '\n', '\u{feff}']);
    let line_comment = preceded(alt(("//", "#")), take_till(0.., ['\r', '\n']));
    let body = expect(take_until(0.., "*/"), "this comment does not close; add `*/`");
    repeat(0.., alt((spaces, line_comment, delimited("/*", body, "*/")))).parse_next(input)
}
