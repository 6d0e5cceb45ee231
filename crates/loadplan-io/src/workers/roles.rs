//! The columns of a table of workers.

use crate::table::Quantity::*;
use crate::table::{Ask, Role, Several};

pub(super) const NAME: Role = Role::text(
    "name",
    "a worker's name",
    "name workername hostname hostnames nodename machinename worker host node machine server clustername cluster \
     workerid id nodelist instancetype machinetype type instance",
)
.several(Several::EarliestNameCounts);

/// Words that say that something is counted, but not what.
pub(super) const NUMBER_OF: &str = "n num of noof numberof";

pub(super) const COUNT: Role = Role::text(
    "count",
    "the number of equal workers",
    "count quantity qty hosts workers nodes machines servers instances \
     hostcount workercount nodecount machinecount servercount instancecount",
)
.also("", NUMBER_OF)
.of(&[], "")
.asked(Ask::IfAbsent, "hosts workers nodes machines servers instances replicas copies");

const SPEED: &str = "how fast a worker computes";

pub(super) const THROUGHPUT: Role = Role::text("throughput", SPEED, "throughput")
    .of(&[BytesPerTime, LoadPerTime, PerTime], "MB/s")
    .asked(Ask::IfAbsent, "throughput speed")
    .required();

pub(super) const COMPUTE_RATE: Role = Role::text("compute_rate", SPEED, "computerate")
    .of(&[TimePerByte, TimePerLoad, Time], "s/byte")
    .asked(Ask::IfAbsent, "computerate")
    .required();

pub(super) const FLOPS: Role = Role::text("flops", SPEED, "flops")
    .also("speed _", "")
    .of(&[Flops], "GFLOP/s")
    .asked(Ask::IfAbsent, "flops speed")
    .required();

const LINK: &str = "how fast a worker receives";

pub(super) const BANDWIDTH: Role =
    Role::text("bandwidth", LINK, "bandwidth bw linkspeed networkspeed")
        .also("_", "link network")
        .of(&[BytesPerTime], "Mbit/s")
        .needing_unit()
        .asked(
            Ask::IfAbsent,
            "bandwidth bw bytespersecond link linkspeed linkrate uplink nic net network netspeed",
        );

pub(super) const TRANSFER_RATE: Role = Role::text("transfer_rate", LINK, "transferrate")
    .of(&[TimePerByte, TimePerLoad, Time], "s/byte")
    .asked(Ask::IfAbsent, "transfer communication comm");

pub(super) const STARTUP: Role =
    Role::text("startup", "a time per message", "startup startuptime startupcost")
        .of(&[Time], "ms")
        .asked(Ask::UntilDeclared, "startup setup overhead");

pub(super) const LATENCY: Role =
    Role::text("latency", "a link's latency", "latency linklatency networklatency")
        .of(&[Time], "ms")
        .asked(Ask::UntilDeclared, "latency latencies lat delay rtt ping");

pub(super) const BOOT: Role = Role::text(
    "boot",
    "the time until a worker is ready",
    "boot boottime availableat availableafter readyat",
)
.of(&[Time], "s")
.asked(Ask::UntilDeclared, "boot provisioning coldstart time");

pub(super) const COMPUTE_STARTUP: Role = Role::text(
    "compute_startup",
    "a time before computing starts",
    "computestartup warmup warmuptime modelload modelloadtime",
)
.of(&[Time], "s")
.asked(Ask::UntilDeclared, "computestartup warmup modelload");

pub(super) const BILLING_STEP: Role = Role::text(
    "billing_step",
    "the step of billing",
    "billingstep billingincrement billingperiod billing",
)
.of(&[Time], "s")
.asked(Ask::UntilDeclared, "billing billed");

/// A price in watts makes the cost an energy.
pub(super) const PRICE: Role = Role::text("price", "a price", "price")
    .also("cost _", "")
    .of(&[Price, Money, PerTime, Power], "$/h")
    .asked(Ask::UntilDeclared, "price cost");

/// `total_memory` is not among the names, since it could be that of a row's workers together.
pub(super) const MEMORY: Role = Role::text(
    "memory",
    "how much one worker holds",
    "memory mem ram buffer",
)
.also(
    "",
    "max available size limit capacity perhost perworker pernode permachine perserver perinstance",
)
.of(&[Bytes, Load], "GB")
.asked(Ask::IfAbsent, "memory mem ram buffer")
.required();

/// Every reader knows every role, so that a billing step is not taken for a start-up. It reads those for
/// which `is_used` holds, of the three that only some plans depend on.
pub(super) fn all(is_used: impl Fn(&str) -> bool) -> Vec<Role> {
    let optional = [BILLING_STEP, PRICE, MEMORY]
        .map(|role| if is_used(role.name) { role } else { role.unread() });
    let times = [BOOT, STARTUP, LATENCY, COMPUTE_STARTUP];
    [
        &[NAME, COUNT, THROUGHPUT, COMPUTE_RATE, FLOPS][..],
        &times,
        &optional,
        &[BANDWIDTH, TRANSFER_RATE],
    ]
    .concat()
}
