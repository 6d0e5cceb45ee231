//! The tags of a platform, with errors that say where they stand.

use std::fmt::Display;

use roxmltree::{Document, Node, NodeId};

use crate::error::{Error, ErrorKind, excerpt};

/// Tags about disks, programs, properties and the simulator, whose attributes are not checked. A
/// `trace` has no effect without a `trace_connect`.
const UNCHECKED_TAGS: &str = "platform config prop model_prop random trace disk storage \
    storage_type mount gpu actor process argument";

/// Attributes that make a host or a link change with time.
const PROFILES: [&str; 5] =
    ["state_file", "speed_file", "availability_file", "bandwidth_file", "latency_file"];
const NO_PROFILES: &str = "a plan needs hosts and links that stay as they are, so remove it";

/// The attributes of SimGrid's DTD in versions 3 to 4.1, apart from the [`PROFILES`].
fn attributes_of(tag: &str) -> Option<&'static str> {
    Some(match tag {
        "zone" | "AS" => "id routing",
        "host" => "id speed power core pstate coordinates availability state",
        "peer" => "id speed power bw_in bw_out lat coordinates",
        "router" => "id coordinates",
        "cabinet" => "id prefix suffix radical speed power bw lat",
        "cluster" => {
            "id prefix suffix radical speed power core bw lat sharing_policy topology \
             topo_parameters bb_bw bb_lat bb_sharing_policy router_id limiter_link loopback_bw \
             loopback_lat"
        }
        "link" | "backbone" => "id bandwidth latency sharing_policy state",
        "host_link" => "id up down",
        "link_ctn" => "id direction",
        "route" | "zoneRoute" | "ASroute" => "src dst gw_src gw_dst symmetrical",
        "bypassRoute" | "bypassZoneRoute" | "bypassASroute" => "src dst gw_src gw_dst",
        _ => return None,
    })
}

#[derive(Clone, Copy)]
pub(super) struct Element<'a>(Node<'a, 'a>);

impl<'a> Element<'a> {
    /// The `platform`, once it is sure to hold nothing that the reader would drop.
    pub fn root(document: &'a Document<'a>) -> Result<Self, Error> {
        let root = Self(document.root_element());
        // Before version 3, units and routes meant something else.
        let is_old =
            root.optional("version").is_some_and(|version| version.starts_with(['0', '1', '2']));
        if is_old || root.tag() == "platform_description" {
            return Err(
                root.refuse("version", "bring the file up to date with `simgrid_update_xml`")
            );
        }
        if root.tag() != "platform" {
            let message = "this XML is no platform of SimGrid; give one, or a table of workers";
            return Err(root.error(ErrorKind::Format, message));
        }
        root.descendants().try_for_each(Self::check)?;
        Ok(root)
    }

    fn check(self) -> Result<(), Error> {
        let message = match (self.tag(), attributes_of(self.tag())) {
            (_, Some(known)) => return self.check_attributes(known),
            (tag, None) if is_listed(tag, UNCHECKED_TAGS) => return Ok(()),
            ("trace_connect", None) => NO_PROFILES,
            ("include", None) => "other files are not read; paste the file's tags here",
            _ => "SimGrid's platforms have no such tag; correct it or remove it",
        };
        Err(self.error(ErrorKind::Format, message))
    }

    fn check_attributes(self, known: &str) -> Result<(), Error> {
        if let Some(profile) = PROFILES.iter().find(|name| self.optional(name).is_some()) {
            return Err(self.refuse(profile, NO_PROFILES));
        }
        let mut names = self.0.attributes().map(|attribute| attribute.name());
        if let Some(name) = names.find(|name| !is_listed(name, known) && !PROFILES.contains(name)) {
            let (name, known) = (excerpt(name), known.replace(' ', ", "));
            let message = format!("the attribute `{name}` is not known; give only {known}");
            return Err(self.error(ErrorKind::Format, message));
        }
        match self.optional("state") {
            None | Some("ON") => Ok(()),
            Some(_) => Err(self.refuse("state", "give ON, or remove what is off")),
        }
    }

    /// In the file's order, from the element itself.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        self.0.descendants().filter(Node::is_element).map(Self)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.0.children().filter(Node::is_element).map(Self)
    }

    pub fn parent(self) -> Self {
        self.0.parent_element().map_or(self, Self)
    }

    /// Whether `other` is this element or stands within it.
    pub fn contains(self, other: Self) -> bool {
        self.0.range().contains(&other.0.range().start)
    }

    pub fn key(self) -> NodeId {
        self.0.id()
    }

    pub fn tag(self) -> &'a str {
        self.0.tag_name().name()
    }

    /// SimGrid takes an empty attribute for one that is absent.
    pub fn optional(self, name: &str) -> Option<&'a str> {
        self.0.attribute(name).map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn required(self, name: &str) -> Result<&'a str, Error> {
        self.optional(name).ok_or_else(|| self.refuse(name, "give it a value"))
    }

    /// Which of `words` the attribute is, in any letter case. The first is the default.
    pub fn one_of(self, name: &str, words: &[&'static str]) -> Result<&'static str, Error> {
        let value = self.optional(name).unwrap_or(words[0]);
        let word = words.iter().find(|word| word.eq_ignore_ascii_case(value));
        word.copied().ok_or_else(|| self.refuse(name, format!("give one of {}", words.join(", "))))
    }

    /// An error that quotes an attribute as it is written.
    pub fn refuse(self, name: &str, remedy: impl Display) -> Error {
        let value = self.0.attribute(name);
        let value = value.map_or("missing".into(), |value| format!("{:?}", excerpt(value)));
        self.error(ErrorKind::Value, format!("`{name}` is {value}; {remedy}"))
    }

    pub fn error(self, kind: ErrorKind, message: impl Display) -> Error {
        let line = self.0.document().text_pos_at(self.0.range().start).row;
        let id = self.optional("id").map(|id| format!(" id={:?}", excerpt(id)));
        let subject = format!("<{}{}>", excerpt(self.tag()), id.unwrap_or_default());
        Error::new(kind, message).on_line(line as usize).about(subject)
    }
}

fn is_listed(name: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}
