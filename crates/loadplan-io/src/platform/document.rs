//! From the text of a platform to its network.

use roxmltree::{Document, ParsingOptions};

use super::element::Element;
use super::network::Network;
use crate::error::{Error, ErrorKind, malformed, too_large};

/// The parsed tree takes up to 30 times its text.
const MAX_BYTES: usize = 64 << 20;

/// Looks beyond the first `<`, since a Markdown table may start with markup too.
#[cfg(feature = "star")]
pub(crate) fn is_xml(text: &str) -> bool {
    let start = without_padding(text);
    start.starts_with("<?xml") || (start.starts_with('<') && start.contains("<platform"))
}

/// Hands the network to `finish`. The line of any error counts from the start of `text`.
pub(super) fn read<T>(
    text: &str,
    finish: impl FnOnce(&Network<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    let xml = without_padding(text);
    let lines_above = text[..text.len() - xml.len()].matches('\n').count();
    let outcome = document(xml).and_then(|document| finish(&network(Element::root(&document)?)?));
    outcome.map_err(|error| match error.line() {
        Some(line) => error.on_line(line + lines_above),
        None => error,
    })
}

fn without_padding(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim_start()
}

fn document(xml: &str) -> Result<Document<'_>, Error> {
    if xml.len() > MAX_BYTES {
        let message = format!("the platform is larger than the limit of {} MiB", MAX_BYTES >> 20);
        return Err(too_large(message));
    }
    // Entities can expand without bound.
    if xml.contains("<!ENTITY") {
        let message =
            "the platform declares entities; expand them with `xmllint --noent --dropdtd`";
        return Err(malformed(message));
    }
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Document::parse_with_options(xml, options).map_err(|error| match error {
        roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
            malformed("the file is cut short, or a tag does not close")
        }
        _ => {
            let cause = error.to_string();
            let message = format!("this is not XML: {}", &cause[..cause.floor_char_boundary(400)]);
            malformed(message).on_line(error.pos().row as usize)
        }
    })
}

fn network(platform: Element<'_>) -> Result<Network<'_>, Error> {
    let mut network = Network::new(platform)?;
    platform.descendants().try_for_each(|element| network.add_points(element))?;
    if network.hosts.is_empty() {
        let message = "it has no hosts; add a `host`, a `cluster` or a `cabinet`";
        return Err(platform.error(ErrorKind::Format, message));
    }
    platform.descendants().try_for_each(|element| network.add_connection(element))?;
    Ok(network)
}
