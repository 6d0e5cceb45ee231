//! Platforms of SimGrid.

use dlt_star::Worker;
use loadplan_io::{ErrorKind, WorkerTable};

/// Two clusters, each behind a backbone, and a front end.
const SITE: &str = r#"<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <!-- <host id="retired" speed="1Gf"/> -->
  <zone id="site" routing="Floyd">
    <cluster id="a" prefix="a" suffix=".org" radical="1-2,7" speed="2Gf" bw="100MBps" lat="1ms"
      bb_bw="1GBps" bb_lat="2ms"/>
    <zone id="b" routing="Cluster">
      <cabinet id="rack" prefix="b" suffix="" radical="0" speed="4Gf" bw="50MBps" lat="4ms"/>
      <host id="big" speed="1Gf" core="8"><prop id="ram" value="1TB"/></host>
      <link id="fibre" bandwidth="400MBps" latency="8ms" sharing_policy="SPLITDUPLEX"/>
      <host_link id="big" up="fibre_UP" down="fibre_DOWN"/>
      <router id="gate"/>
      <backbone id="spine" bandwidth="200MBps" latency="16ms"/>
    </zone>
    <link id="wan" bandwidth="80MBps" latency="32ms"/>
    <zoneRoute src="a" dst="b" gw_src="aa_router.org" gw_dst="gate"><link_ctn id="wan"/></zoneRoute>
  </zone>
</platform>"#;

/// The route from x to z has more links than the way through y.
const HOSTS: &str = r#"<platform version="4.1"><zone id="lab" routing="Full">
  <host id="x" speed="1Gf"/> <host id="y" speed="2Gf"/> <host id="z" speed="4Gf,1Gf" pstate="1"/>
  <link id="fast" bandwidth="100MBps" latency="1ms"/> <link id="slow" bandwidth="10MBps" latency="4ms"/>
  <route src="x" dst="x"><link_ctn id="slow"/></route>
  <route src="y" dst="x"><link_ctn id="fast"/></route>
  <route src="y" dst="z"><link_ctn id="fast"/></route>
  <route src="x" dst="z"><link_ctn id="fast"/><link_ctn id="slow"/><link_ctn id="fast"/></route>
</zone></platform>"#;

fn table() -> WorkerTable {
    WorkerTable::default().with_flop_per_byte(1.0)
}

/// Each worker's name, Gflop/s, MB/s and milliseconds.
fn summary(table: WorkerTable, text: &str) -> Vec<String> {
    let line = |worker: &Worker| {
        let (name, startup) = (worker.name().unwrap(), 1e3 * worker.startup());
        let (speed, bandwidth) = (1e-9 / worker.compute_rate(), 1e-6 / worker.transfer_rate());
        format!("{name} {speed:.0} {bandwidth:.0} {startup:.0}")
    };
    table.parse(text).unwrap().iter().map(line).collect()
}

/// A hundred hosts that can take more than their backbone gives.
const CLUSTER: &str = r#"<cluster id="c" prefix="n" suffix="" radical="0-99" speed="1Gf" bw="125MBps" lat="1ms"
    bb_bw="2.25GBps" bb_lat="2ms"/>"#;

/// Two clusters with fast links, and a slow one between them.
const TWO_SITES: &str = r#"<platform version="4.1"><zone id="world" routing="Full">
  <cluster id="a" prefix="a" suffix="" radical="1-2" speed="1Gf" bw="1GBps" lat="0" router_id="ra"/>
  <cluster id="b" prefix="b" suffix="" radical="1-2" speed="1Gf" bw="1GBps" lat="0" router_id="rb"/>
  <link id="wan" bandwidth="4MBps" latency="100ms"/>
  <zoneRoute src="a" dst="b" gw_src="ra" gw_dst="rb"><link_ctn id="wan"/></zoneRoute>
</zone></platform>"#;

fn platform(tags: &str) -> String {
    format!("<platform version='4.1'><zone id='all' routing='Full'>{tags}</zone></platform>")
}

#[test]
fn joined_zones_are_reached_from_the_first_host() {
    assert_eq!(
        summary(table(), TWO_SITES),
        ["a1 1 inf 0", "a2 1 1000 0", "b1 1 4 100", "b2 1 4 100"]
    );
    let version_3 = SITE.replace("speed", "power").replace("zoneRoute", "ASroute");
    for text in [
        SITE.into(),
        format!("\u{feff}\n{}", SITE.replace('\n', "\r\n").replace("1-2,7", "1 - 2; 7")),
        version_3.replace("zone", "AS").replace("4.1", "3").replace("core", "state='ON' core"),
    ] {
        assert_eq!(table().parse(&text), table().with_sender("a1.org").parse(SITE), "{text}");
    }
    assert_eq!(summary(table().with_extra_startup(0.05), SITE)[1], "a2.org 2 100 54");
}

#[test]
fn the_load_enters_a_lone_cluster_at_its_router() {
    let first = |tags: &str| summary(table(), &platform(tags)).remove(0);
    assert_eq!(first(CLUSTER), "n0 1 125 3");
    assert_eq!(first(&CLUSTER.replace("2.25G", "50M")), "n0 1 50 3");
    assert_eq!(first(&CLUSTER.replace("bb_bw", "limiter_link='60MBps' bb_bw")), "n0 1 60 3");
    let apart =
        format!("{CLUSTER}<zone id='apart' routing='Full'><host id='h' speed='1f'/></zone>");
    assert_eq!(table().parse(&platform(&apart)), table().parse(&platform(CLUSTER)));
    let error = table().with_sender("n0").parse(&platform(&apart)).unwrap_err();
    assert!(error.to_string().contains("no route leads from \"n0\" to \"h\""), "{error}");
}

#[test]
fn a_bypass_replaces_the_route_one_way() {
    let bypass = r#"<bypassRoute src="x" dst="y"><link_ctn id="slow"/></bypassRoute></zone>"#;
    let text = HOSTS.replace("</zone>", bypass);
    assert_eq!(summary(table(), &text)[1], "y 2 10 4");
    assert_eq!(summary(table().with_sender("y"), &text)[0], "x 1 100 1");
}

#[test]
fn latency_follows_hops_and_coordinates() {
    for (wiring, host, expected) in [
        ("topology='TORUS' topo_parameters='10,10'", 59, "n59 1 125 6"),
        ("topology='FAT_TREE' topo_parameters='2;10,10;1,2;1,1'", 10, "n10 1 125 4"),
        ("topology='DRAGONFLY' topo_parameters='2,1;5,1;5,1;2'", 99, "n99 1 125 6"),
    ] {
        let text = platform(&CLUSTER.replace("bb_bw", &format!("{wiring} bb_bw")));
        assert_eq!(summary(table().with_sender("n0"), &text)[host], expected);
        assert_eq!(table().parse(&text), table().with_sender("nc_router").parse(&text));
    }
    let peers = r#"<platform><zone id="net" routing="Vivaldi">
        <peer id="p" speed="1Gf" bw_in="9MBps" bw_out="2MBps" coordinates="0 0 1"/>
        <peer id="q" speed="1Gf" bw_in="8MBps" bw_out="1MBps" coordinates="30 -40 2"/></zone></platform>"#;
    assert_eq!(summary(table(), peers), ["p 1 inf 0", "q 1 2 53"]);
}

#[test]
fn factors_of_the_file_scale_links_and_hosts() {
    let config = r#"<config><prop id="network/bandwidth-factor" value="0.5"/>
        <prop id="network/latency_factor" value="10"/><prop id="tracing" value="yes"/></config><zone"#;
    let text = HOSTS.replace("<zone", config).replace(r#""2Gf""#, r#""2Gf" availability="0.5""#);
    assert_eq!(summary(table(), &text)[1], "y 1 50 10");
}

#[test]
fn a_sender_reaches_hosts_over_their_routes() {
    assert_eq!(
        summary(table().with_sender("a1.org"), SITE),
        ["a1.org 2 inf 0", "a2.org 2 100 4", "a7.org 2 100 4", "b0 4 50 55", "big 8 80 59"]
    );
    let renamed = SITE.replace("bb_bw", r#"router_id="top" bb_bw"#).replace("aa_router.org", "top");
    assert_eq!(
        summary(table().with_sender("top"), &renamed)[2..4],
        ["a7.org 2 100 3", "b0 4 50 52"]
    );
}

#[test]
fn hosts_without_private_links_are_reached_from_the_first() {
    assert_eq!(summary(table(), HOSTS), ["x 1 inf 0", "y 2 100 1", "z 1 10 6"]);
    assert_eq!(summary(table(), &HOSTS.replace("Full", "Floyd"))[2], "z 1 100 2");
    assert_eq!(summary(table().with_sender("z"), HOSTS), ["x 1 10 6", "y 2 100 1", "z 1 inf 0"]);
    let one_way = HOSTS.replace(r#"src="y" dst="x""#, r#"src="y" dst="x" symmetrical="NO""#);
    assert_eq!(summary(table(), &one_way.replace("Full", "Floyd"))[1], "y 2 10 7");
    let unlinked = r#"<platform><host id="x" speed="1Gf"/><host id="y" speed="2Gf"/></platform>"#;
    assert_eq!(summary(table(), unlinked), ["x 1 inf 0", "y 2 inf 0"]);
}

#[test]
fn units_become_flops_bytes_and_seconds() {
    for (speed, flops, bandwidth, bytes, latency, seconds) in [
        ("5.2E9f", 5.2e9, "1.25E8Bps", 1.25e8, "1.0E-4s", 1e-4),
        ("5e9", 5e9, "1000", 1e3, "0", 0.0),
        ("2Ef", 2e18, "1Gbps", 1.25e8, "50us", 5e-5),
        ("3gigaflops", 3e9, "2KiBps", 2048.0, "2m", 120.0),
        ("1.5 Mf", 1.5e6, "8Mibps", 1048576.0, "250ns", 2.5e-7),
        ("1kf, 0f", 1e3, "3kBps", 3e3, "", 0.0),
    ] {
        let text = format!(
            r#"<platform><peer id="p" speed="{speed}" bw_in="{bandwidth}" bw_out="1Bps" lat="{latency}"/></platform>"#
        );
        let worker = Worker::builder().name("p").flops(flops).flop_per_byte(1.0);
        let worker = worker.bytes_per_second(bytes).latency(seconds).build().unwrap();
        assert_eq!(table().parse(&text), Ok(vec![worker]), "{text}");
    }
}

#[test]
fn faults_say_where() {
    for (text, old, new, words) in [
        (
            SITE,
            "2Gf",
            "2GHz",
            r#"line 6, <cluster id="a">: `speed` is "2GHz"; give a number above"#,
        ),
        (&format!("\n\n{SITE}"), "2Gf", "0f", "line 8, "),
        (SITE, "2Gf", "2,5Gf", "with a decimal point"),
        (SITE, "2Gf", "NaN", "`speed` is \"NaN\""),
        (SITE, "100MBps", "100MB/s", "`bw` is \"100MB/s\""),
        (SITE, " bw=\"100MBps\"", "", "`bw` is missing"),
        (SITE, "1ms", "-1ms", "`lat` is \"-1ms\"; give a time of 0 or more"),
        (SITE, "1-2,7", "2-1", "give numbers and rising ranges"),
        (SITE, "1-2,7", "1-2,2", "two hosts or routers are called \"a2.org\""),
        (SITE, "1-2,7", "0-4000000000", "past the limit of 2000000 workers"),
        (SITE, "\"b\" suffix=\"", &format!("\"b\" suffix=\"{}", "x".repeat(256)), "256 bytes"),
        (SITE, "core=\"8", "core=\"0", "`core` is \"0\"; give a whole number of 1 or more"),
        (SITE, "core", "cores", "the attribute `cores` is not known"),
        (
            SITE,
            "<cabinet",
            "<cabinets",
            "line 9, <cabinets id=\"rack\">: SimGrid's platforms have no",
        ),
        (SITE, "<router", "<include", "other files are not read"),
        (SITE, "fibre_DOWN", "copper", "`down` is \"copper\"; give the `id` of a link"),
        (SITE, "id=\"wan\" b", "id=\"fibre\" b", "an earlier link is called so too"),
        (SITE, "</platform>", "", "cut short"),
        (SITE, "</host>", "", "line 15: this is not XML"),
        (SITE, "dtd\">", "dtd\" [<!ENTITY a 'b'>]>", "declares entities"),
        (HOSTS, "pstate=\"1", "pstate=\"2", "`pstate` is \"2\"; give 0 to 1"),
        (HOSTS, "dst=\"z\"", "dst=\"w\"", "`dst` is \"w\"; give the name of a host or a router"),
        (HOSTS, "<link ", "<host id='w' speed='1f'/><link ", "no route leads from \"x\" to \"w\""),
        (HOSTS, "Full", "RuleBased", "`routing` is \"RuleBased\"; give one of Full, Floyd"),
        (HOSTS, "Full", "Cluster", "takes no routes"),
        (HOSTS, "src=\"y\" dst=\"z\"", "src='y' dst='x'", "an earlier route has the same ends"),
        (HOSTS, "4.1", "2", "`simgrid_update_xml`"),
        (
            HOSTS,
            "<host ",
            "<host state_file='off.txt' ",
            "`state_file` is \"off.txt\"; a plan needs",
        ),
        (HOSTS, "<host ", "<host speed_file='a' ", "`speed_file`"),
        (HOSTS, "<host ", "<host availability_file='a' ", "`availability_file`"),
        (HOSTS, "<host ", "<host state='OFF' ", "`state` is \"OFF\""),
        (HOSTS, "<link ", "<link bandwidth_file='a' ", "`bandwidth_file`"),
        (HOSTS, "<link ", "<link latency_file='a' ", "`latency_file`"),
        (HOSTS, "<link ", "<link sharing_policy='WIFI' ", "`sharing_policy` is \"WIFI\""),
        (
            HOSTS,
            "<link ",
            "<trace_connect trace='t' element='x'/><link ",
            "<trace_connect>: a plan needs",
        ),
        (SITE, "bb_bw", "state_file='a' bb_bw", "`state_file`"),
        (SITE, "bb_bw", "topology='TORUS' topo_parameters='2,2' bb_bw", "a TORUS with the 3 hosts"),
        (SITE, "gw_dst=\"gate", "gw_dst=\"a1.org", "give a host or a router within `dst`"),
        (SITE, "dst=\"b", "dst=\"c", "give the `id` of a zone"),
        (
            SITE,
            "<router",
            "<host id='h' speed='1f'/><router",
            "no route leads from \"a1.org\" to \"h\"",
        ),
        ("<platform/>", "", "", "it has no hosts"),
        ("<?xml version='1.0'?><Workbook/>", "", "", "this XML is no platform of SimGrid"),
    ] {
        let error = table().parse(&text.replacen(old, new, 1)).expect_err(words);
        assert!(error.to_string().contains(words), "{words}: {error}");
    }
}

#[test]
fn options_must_fit_the_file() {
    for (table, text, words) in [
        (WorkerTable::default(), SITE, "with_flop_per_byte"),
        (table().with_sender("a9"), SITE, "the sender is \"a9\"; name a host or a router"),
        (table().with_sender("a"), "name,flops\na,1", "a table has no routes"),
    ] {
        let error = table.parse(text).expect_err(words);
        assert!(error.kind() == ErrorKind::Options && error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_table_below_markup_is_still_a_table() {
    let text = "<!-- our lab -->\n| name | flops |\n| --- | --- |\n| a | 1e9 |";
    assert_eq!(summary(table(), text), ["a 1 inf 0"]);
}

#[cfg(feature = "memory")]
#[test]
fn a_platform_has_no_memory() {
    let error = table().parse_with_memory(SITE).unwrap_err();
    assert!(error.to_string().contains("a SimGrid platform gives no memory"), "{error}");
}

#[test]
fn deep_nesting_needs_no_stack() {
    let (open, close) = ("<zone id='z' routing='Full'>".repeat(100_000), "</zone>".repeat(100_000));
    let text = format!("<platform version='4.1'>{open}<host id='h' speed='1f'/>{close}</platform>");
    let reader = WorkerTable::default().with_flop_per_byte(1.0).with_sender("h");
    assert_eq!(reader.parse(&text).unwrap().len(), 1);
}

#[cfg(feature = "fleet")]
mod as_fleets {
    use dlt_fleet::{Fleet, Source};
    use loadplan_core::Budget;

    use super::*;

    fn megabytes_per_second(fleet: &Fleet) -> Vec<f64> {
        let speeds = fleet.workers().iter().map(|worker| 1e-6 / worker.machine().transfer_rate());
        speeds.map(f64::round).collect()
    }

    #[test]
    fn the_backbone_is_the_source() {
        let fleet = table().parse_fleet(&platform(CLUSTER)).unwrap();
        assert_eq!(fleet.source(), Source::shared_bytes_per_second(2.25e9));
        assert_eq!(megabytes_per_second(&fleet), [125.0; 100]);
        let budget = Budget::default().with_target_gap(0.02);
        let seconds = dlt_fleet::min_makespan(&fleet, 1e12, &budget).unwrap().objective();
        assert!((444.4..455.0).contains(&seconds), "{seconds}");
        let error = table().parse_fleet_workers(&platform(CLUSTER)).unwrap_err();
        assert!(error.to_string().contains("call `read_fleet`"), "{error}");
    }

    #[test]
    fn a_backbone_that_cannot_be_filled_is_no_source() {
        for roomy in [
            CLUSTER.replace("2.25G", "20G"),
            CLUSTER.replace("bb_bw", "bb_sharing_policy='FATPIPE' bb_bw"),
        ] {
            assert_eq!(table().parse_fleet(&platform(&roomy)).unwrap().source(), Source::Unlimited);
            assert_eq!(table().parse_fleet_workers(&platform(&roomy)).unwrap().len(), 100);
        }
    }

    #[test]
    fn other_shared_links_are_divided_by_flops() {
        // The two hosts behind the slow link leave the rest of the sender's link to the third.
        let fleet = table().parse_fleet(TWO_SITES).unwrap();
        assert_eq!(fleet.source(), Source::Unlimited);
        assert_eq!(megabytes_per_second(&fleet), [f64::INFINITY, 996.0, 2.0, 2.0]);
        let fleet = table().parse_fleet(&SITE.replace("100MBps", "96MBps")).unwrap();
        assert_eq!(megabytes_per_second(&fleet), [f64::INFINITY, 12.0, 12.0, 24.0, 48.0]);
    }

    #[test]
    fn the_link_of_a_sender_that_hardly_computes_is_the_source() {
        let text = platform(&format!(
            r#"<zone id="front" routing="Full"><host id="master" speed="1kf"/></zone>{CLUSTER}
            <link id="up" bandwidth="1GBps"/>
            <zoneRoute src="front" dst="c" gw_src="master" gw_dst="nc_router"><link_ctn id="up"/></zoneRoute>"#
        ));
        let fleet = table().parse_fleet(&text).unwrap();
        assert_eq!(fleet.source(), Source::shared_bytes_per_second(1e9));
        assert_eq!(megabytes_per_second(&fleet)[1..], [125.0; 100]);
    }
}
