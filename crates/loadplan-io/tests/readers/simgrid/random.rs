//! Random platforms with every kind of zone, nested up to three deep.

use crate::dice::Dice;

/// The XML of a platform in which every host can reach every other, and its hosts.
pub fn platform(seed: u64) -> (String, Vec<String>) {
    let mut writer = Writer { dice: Dice(seed), names: 0 };
    let Zone { xml, hosts, .. } = writer.zone(2);
    let header =
        "<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">";
    (format!("{header}\n<platform version='4.1'>\n{xml}</platform>\n"), hosts)
}

/// A zone, or a host or router as a member of one.
struct Zone {
    name: String,
    xml: String,
    hosts: Vec<String>,
    gateways: Vec<String>,
}

struct Writer {
    dice: Dice,
    names: usize,
}

impl Writer {
    fn name(&mut self, kind: &str) -> String {
        self.names += 1;
        format!("{kind}{}_", self.names)
    }

    fn bandwidth(&mut self) -> String {
        format!(
            "{}{}",
            1 + self.dice.below(99),
            self.dice.pick(&["MBps", "MiBps", "Gbps", "e6Bps"])
        )
    }

    fn latency(&mut self) -> String {
        format!("{}{}", 1 + self.dice.below(99), self.dice.pick(&["ms", "us", "e-4s"]))
    }

    fn speed(&mut self) -> String {
        format!("{}{}", 1 + self.dice.below(99), self.dice.pick(&["Gf", ".5Mf", "gigaflops"]))
    }

    fn link(&mut self, tag: &str, name: &str) -> String {
        format!(
            "<{tag} id='{name}' bandwidth='{}' latency='{}'/>\n",
            self.bandwidth(),
            self.latency()
        )
    }

    fn zone(&mut self, levels: usize) -> Zone {
        match self.dice.below(if levels > 0 { 14 } else { 7 }) {
            0 | 1 => self.cluster(),
            2 => self.star(),
            3 => self.peers(),
            4..=6 => {
                let members = Vec::from_iter(
                    (0..2 + self.dice.below(7)).map(|index| self.host_or_router(index)),
                );
                let routing = self.dice.pick(&["Full", "Floyd", "Dijkstra", "DijkstraCache"]);
                self.routed(routing, &members, false)
            }
            _ => {
                let members =
                    Vec::from_iter((0..2 + self.dice.below(3)).map(|_| self.zone(levels - 1)));
                let routing = self.dice.pick(&["Full", "Floyd"]);
                self.routed(routing, &members, true)
            }
        }
    }

    fn host_or_router(&mut self, index: usize) -> Zone {
        let name = self.name("n");
        let (xml, hosts) = if index % 3 == 2 {
            (format!("<router id='{name}'/>\n"), Vec::new())
        } else {
            let (speeds, pstate) = (self.speed() + "," + &self.speed(), self.dice.below(2));
            let core = 1 + self.dice.below(4);
            (
                format!("<host id='{name}' speed='{speeds}' pstate='{pstate}' core='{core}'/>\n"),
                vec![name.clone()],
            )
        };
        Zone { gateways: vec![name.clone()], name, xml, hosts }
    }

    fn cluster(&mut self) -> Zone {
        let name = self.name("c");
        let backbone = format!("bb_bw='{}' bb_lat='{}'", self.bandwidth(), self.latency());
        let (count, wiring) = self.dice.pick(&[
            (3, ""),
            (3, &backbone),
            (4, &backbone),
            (20, "topology='TORUS' topo_parameters='5,4'"),
            (12, "topology='FAT_TREE' topo_parameters='3;2,3,2;1,2,1;1,1,2'"),
            (24, "topology='DRAGONFLY' topo_parameters='2,2;2,1;3,2;2'"),
        ]);
        let limiter = self.dice.pick(&["", "limiter_link='40MBps'"]);
        let xml = format!(
            "<cluster id='{name}' prefix='{name}' suffix='' radical='1-{count}' speed='{}' core='2' bw='{}' lat='{}' {wiring} {limiter}/>\n",
            self.speed(),
            self.bandwidth(),
            self.latency()
        );
        let hosts = Vec::from_iter((1..=count).map(|number| format!("{name}{number}")));
        let gateways = if count > 4 { hosts.clone() } else { vec![format!("{name}{name}_router")] };
        Zone { name, xml, hosts, gateways }
    }

    fn star(&mut self) -> Zone {
        let [name, rack, up, down, spine, router] =
            ["z", "rack", "l", "l", "l", "r"].map(|kind| self.name(kind));
        let host = self.host_or_router(0);
        let cabinet = format!(
            "<cabinet id='{rack}' prefix='{rack}' suffix='' radical='1,3' speed='{}' bw='{}' lat='{}'/>",
            self.speed(),
            self.bandwidth(),
            self.latency()
        );
        let links =
            self.link("link", &up) + &self.link("link", &down) + &self.link("backbone", &spine);
        let xml = format!(
            "<zone id='{name}' routing='Cluster'>{}{cabinet}<router id='{router}'/>{links}<host_link id='{}' up='{up}' down='{down}'/></zone>\n",
            host.xml, host.name
        );
        Zone {
            name,
            xml,
            hosts: vec![host.name, format!("{rack}1"), format!("{rack}3")],
            gateways: vec![router],
        }
    }

    fn peers(&mut self) -> Zone {
        let (name, hosts) = (self.name("z"), Vec::from_iter((0..3).map(|_| self.name("p"))));
        let peer = |peer: &String| {
            let [x, y, height] = [0; 3].map(|_| self.dice.below(50));
            format!(
                "<peer id='{peer}' speed='{}' bw_in='{}' bw_out='{}' lat='1ms' coordinates='{x} -{y} {height}'/>\n",
                self.speed(),
                self.bandwidth(),
                self.bandwidth()
            )
        };
        let xml = format!(
            "<zone id='{name}' routing='Vivaldi'>{}</zone>\n",
            String::from_iter(hosts.iter().map(peer))
        );
        Zone { name, xml, gateways: hosts.clone(), hosts }
    }

    /// Routes of one or two links make many chains equally long.
    fn routed(&mut self, routing: &str, members: &[Zone], has_zones: bool) -> Zone {
        let [route, bypass] =
            if has_zones { ["zoneRoute", "bypassZoneRoute"] } else { ["route", "bypassRoute"] };
        let mut wanted = Vec::new();
        for (index, to) in members.iter().enumerate().skip(1) {
            let parent = self.dice.below(index);
            for (other, from) in members[..index].iter().enumerate() {
                match self.dice.below(6) {
                    2.. if routing != "Full" && other != parent => {}
                    0 => wanted.extend(
                        [[from, to], [to, from]].map(|ends| (route, ends, "symmetrical='NO'")),
                    ),
                    _ => wanted.push((route, [from, to], "")),
                }
            }
        }
        // Where a bypass has a host as its gateway, SimGrid sends that host's data to it twice.
        let has_router = |zone: &Zone| zone.gateways.iter().all(|name| !zone.hosts.contains(name));
        let ends = Vec::from_iter(members.iter().filter(|zone| !has_zones || has_router(zone)));
        if let [from, .., to] = ends[..] {
            wanted.push((bypass, [from, to], ""));
        }
        let (mut links, mut routes) = (String::new(), String::new());
        for (tag, [from, to], symmetry) in wanted {
            let gateways = format!(
                "gw_src='{}' gw_dst='{}'",
                self.dice.pick(&from.gateways),
                self.dice.pick(&to.gateways)
            );
            let gateways = if has_zones { &gateways } else { "" };
            routes +=
                &format!("<{tag} src='{}' dst='{}' {gateways} {symmetry}>", from.name, to.name);
            for _ in 0..self.dice.pick(&[1, 1, 2]) {
                let link = self.name("l");
                links += &self.link("link", &link);
                routes += &format!("<link_ctn id='{link}'/>");
            }
            routes += &format!("</{tag}>\n");
        }
        let (name, inside) =
            (self.name("z"), String::from_iter(members.iter().map(|member| &*member.xml)));
        Zone {
            xml: format!(
                "<zone id='{name}' routing='{routing}'>\n{inside}{links}{routes}</zone>\n"
            ),
            name,
            hosts: members.iter().flat_map(|member| member.hosts.clone()).collect(),
            gateways: members.iter().flat_map(|member| member.gateways.clone()).collect(),
        }
    }
}
