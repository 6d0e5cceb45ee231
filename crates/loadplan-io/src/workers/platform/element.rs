//! The tags of a platform, with errors that say where they stand.

use std::fmt::Display;

use roxmltree::{Document, Node, NodeId};

use crate::error::excerpt;
use crate::{Error, ErrorKind};

/// Tags that only hold others, or say nothing about speeds.
const UNCHECKED: &str = "platform zone AS router config prop model_prop random trace trace_connect \
    disk storage storage_type mount actor process argument bypassRoute bypassZoneRoute bypassASroute";

/// The attributes that SimGrid allows, so that a slip such as `cores` is not passed over.
fn attributes_of(tag: &str) -> Option<&'static str> {
    Some(match tag {
        "host" => "id speed power core pstate coordinates speed_file availability_file state_file",
        "peer" => {
            "id speed power bw_in bw_out lat coordinates speed_file availability_file state_file"
        }
        "cabinet" => "id prefix suffix radical speed power bw lat",
        "cluster" => {
            "id prefix suffix radical speed power core bw lat sharing_policy topology \
             topo_parameters bb_bw bb_lat bb_sharing_policy router_id limiter_link loopback_bw \
             loopback_lat availability_file state_file"
        }
        "link" | "backbone" => {
            "id bandwidth latency sharing_policy bandwidth_file latency_file state_file"
        }
        "host_link" => "id up down",
        "link_ctn" => "id direction",
        "route" | "zoneRoute" | "ASroute" => "src dst gw_src gw_dst symmetrical",
        _ => return None,
    })
}

#[derive(Clone, Copy)]
pub(super) struct Element<'a>(Node<'a, 'a>);

impl<'a> Element<'a> {
    /// The `platform`, once every tag and attribute in it is known.
    pub fn root(document: &'a Document<'a>) -> Result<Self, Error> {
        let root = Self(document.root_element());
        if root.tag() != "platform" {
            let message = "this XML is no platform of SimGrid; give one, or a table of workers";
            return Err(root.error(ErrorKind::Format, message));
        }
        root.descendants().try_for_each(Self::check_names)?;
        Ok(root)
    }

    fn check_names(self) -> Result<(), Error> {
        let has = |list: &str, name: &str| list.split(' ').any(|known| known == name);
        let message = match (self.tag(), attributes_of(self.tag())) {
            (_, Some(known)) => {
                let mut names = self.0.attributes().map(|attribute| attribute.name());
                let Some(name) = names.find(|name| !has(known, name)) else { return Ok(()) };
                let (name, known) = (excerpt(name), known.replace(' ', ", "));
                format!("the attribute `{name}` is not known; give only {known}")
            }
            (tag, None) if has(UNCHECKED, tag) => return Ok(()),
            ("include", None) => "other files are not read; paste the file's tags here".into(),
            _ => "SimGrid's platforms have no such tag; correct it or remove it".into(),
        };
        Err(self.error(ErrorKind::Format, message))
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
