//! Reads the tags that join a network's points: routes, bypasses, backbones and private links.

use super::element::Element;
use super::network::{Network, PointId, Route};
use crate::error::{Error, ErrorKind};

impl<'a> Network<'a> {
    /// Adds the connection that this one tag makes, if any. All points have been read before.
    pub fn add_connection(&mut self, element: Element<'a>) -> Result<(), Error> {
        match element.tag() {
            "host_link" => {
                let [up, down] = ["up", "down"].map(|end| self.links.named_by(element, end));
                self.plug_in(self.named_by(element, "id")?, [up?, down?]);
            }
            "backbone" => {
                let (zone, link) =
                    (self.zone_around(element)?, self.links.named_by(element, "id")?);
                self.zones.entry(zone).and_modify(|zone| zone.backbone = Some(link));
            }
            "route" | "zoneRoute" | "ASroute" => self.add_route(element)?,
            "bypassRoute" | "bypassZoneRoute" | "bypassASroute" => {
                let (ends, route) = self.read_route(element)?;
                self.bypasses.insert((self.zone_around(element)?, ends), route);
            }
            _ => {}
        }
        Ok(())
    }

    fn add_route(&mut self, element: Element<'_>) -> Result<(), Error> {
        let ([from, to], route) = self.read_route(element)?;
        let zone = self.zone_around(element)?;
        if !self.zones[&zone].routing.takes_routes() {
            let message = "its zone's members are joined by private links, so it takes no routes";
            return Err(element.error(ErrorKind::Format, message));
        }
        for (end, attribute) in [(from, "src"), (to, "dst")] {
            if self.points[end].zone != zone {
                let remedy = "a route joins members of its own zone; join zones with a `zoneRoute`";
                return Err(element.refuse(attribute, remedy));
            }
            let next = self.mentions.len();
            self.mentions.entry(end).or_insert(next);
        }
        if self.routes.insert([from, to], route.clone()).is_some_and(|earlier| !earlier.is_mirrored)
        {
            return Err(element.refuse("dst", "an earlier route has the same ends; keep one"));
        }
        if element.one_of("symmetrical", &["YES", "NO"])? == "YES" {
            let gateways = [route.gateways[1], route.gateways[0]];
            let links = route.links.iter().map(|&link| self.links.opposite(link)).collect();
            self.routes.entry([to, from]).or_insert(Route { gateways, links, is_mirrored: true });
        }
        Ok(())
    }

    /// A route or a bypass, with the hosts, routers or zones that it joins.
    fn read_route(&self, element: Element<'_>) -> Result<([PointId; 2], Route), Error> {
        let (from, first_gateway) = self.read_end(element, "src", "gw_src")?;
        let (to, last_gateway) = self.read_end(element, "dst", "gw_dst")?;
        let links = element.children().map(|step| self.links.named_by(step, "id"));
        let links = links.collect::<Result<_, _>>()?;
        Ok((
            [from, to],
            Route { gateways: [first_gateway, last_gateway], links, is_mirrored: false },
        ))
    }

    /// One end of a route, and its gateway. A host or a router is its own gateway.
    fn read_end(
        &self,
        route: Element<'_>,
        end: &str,
        gateway: &str,
    ) -> Result<(PointId, PointId), Error> {
        if route.optional(gateway).is_none() && matches!(route.tag(), "route" | "bypassRoute") {
            return self.named_by(route, end).map(|point| (point, point));
        }
        let (name, point) = (route.required(end)?, self.named_by(route, gateway)?);
        // A host or a router may stand beside zones, and be joined to them.
        let zone = self.zones_by_name.get(name).copied();
        let zone = zone.or(self.host_or_router(name).filter(|&named| named == point));
        let zone = zone.ok_or_else(|| route.refuse(end, "give the `id` of a zone or a cluster"))?;
        if !self.points[zone].element.contains(self.points[point].element) {
            return Err(route.refuse(gateway, format!("give a host or a router within `{end}`")));
        }
        Ok((zone, point))
    }

    fn named_by(&self, element: Element<'_>, attribute: &str) -> Result<PointId, Error> {
        let point = self.host_or_router(element.required(attribute)?);
        point.ok_or_else(|| element.refuse(attribute, "give the name of a host or a router"))
    }
}
