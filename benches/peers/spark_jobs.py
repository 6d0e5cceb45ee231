"""Runs jobs on real Spark in local mode, on seeded input, and keeps their event logs.

    spark_jobs.py FOLDER input     makes the input of the timed jobs, 5 GB, in FOLDER/input
    spark_jobs.py FOLDER growth    word count, sort and a join, on that input and on a third of it
    spark_jobs.py FOLDER shuffle   word count and sort at many numbers of mappers and reducers

The logs are FOLDER/<job>-x1.json, <job>-x3.json and <job>-shuffle.json. Only `growth` is timed, so
only it needs an idle machine. Names of jobs after the step limit it to those jobs.
"""

import itertools
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pyspark.sql import DataFrame, SparkSession  # type: ignore[import-not-found]
from pyspark.sql import functions as sql

Characters = NDArray[np.uint8]

# The files of each kind in the smaller input. With these, each job takes over 20 s on two cores.
FILES = {"words": 10, "records": 8, "orders": 6, "customers": 3}
WORDS_PER_FILE = 10_000_000
RECORDS_PER_FILE = 1_000_000
ORDERS_PER_FILE = 2_000_000
CUSTOMERS_PER_FILE = 1_000_000
VOCABULARY = 200_000
# Section 8.4.1 of Rizvandi's thesis trains on this grid and tests on 30 other settings.
TRAINING = list(itertools.product(range(4, 33, 4), repeat=2))
TEST_SETTINGS = 30


def words(seed: int, count: int) -> bytes:
    """Lines of ten words, whose frequencies follow Zipf's law."""
    spelling = np.random.default_rng(0)
    vocabulary = spelling.integers(ord("a"), ord("z") + 1, (VOCABULARY, 10), dtype=np.uint8)
    vocabulary[np.arange(10) >= spelling.integers(3, 10, (VOCABULARY, 1))] = 0
    ranks = (VOCABULARY ** np.random.default_rng(seed).random(count)).astype(np.int64) - 1
    text = vocabulary[ranks]
    text[:, -1] = ord(" ")
    text[9::10, -1] = ord("\n")
    return bytes(text[text != 0].tobytes())


def records(seed: int, count: int) -> bytes:
    """Lines of 100 bytes, as TeraSort has: a random key of ten letters, then filler."""
    rng = np.random.default_rng(seed)
    letters = rng.integers(ord("A"), ord("Z") + 1, (count, 20), dtype=np.uint8)
    lines = letters.repeat([1] * 10 + [9] * 10, axis=1)
    lines[:, -1] = ord("\n")
    return lines.tobytes()


def two_columns(keys: NDArray[np.int64], values: NDArray[np.int64]) -> bytes:
    """CSV lines of a key of eight digits and a value of three."""
    lines = np.full((len(keys), 13), ord(","), dtype=np.uint8)
    for place in range(8):
        lines[:, 7 - place] = keys // 10**place % 10 + ord("0")
    for place in range(3):
        lines[:, 11 - place] = values // 10**place % 10 + ord("0")
    lines[:, -1] = ord("\n")
    return lines.tobytes()


def orders(number: int) -> bytes:
    """Each third of the orders belongs to the customers of the same third."""
    rng = np.random.default_rng(number)
    per_third = FILES["customers"] * CUSTOMERS_PER_FILE
    customer = rng.integers(0, per_third, ORDERS_PER_FILE) + number // FILES["orders"] * per_third
    return two_columns(customer, rng.integers(0, 1000, ORDERS_PER_FILE))


def customers(number: int) -> bytes:
    rng = np.random.default_rng(1000 + number)
    customer = rng.permutation(CUSTOMERS_PER_FILE) + number * CUSTOMERS_PER_FILE
    return two_columns(customer, rng.integers(0, 1000, CUSTOMERS_PER_FILE))


def make_input(folder: Path) -> None:
    makers: dict[str, Callable[[int], bytes]] = {
        "words": lambda number: words(number + 1, WORDS_PER_FILE),
        "records": lambda number: records(number, RECORDS_PER_FILE),
        "orders": orders,
        "customers": customers,
    }
    (folder / "input").mkdir(exist_ok=True)
    for kind, make in makers.items():
        for number in range(3 * FILES[kind]):
            (folder / "input" / f"{kind}-{number}").write_bytes(make(number))


@contextmanager
def logged_session(name: str, log: Path) -> Iterator[SparkSession]:
    with tempfile.TemporaryDirectory(dir=log.parent) as scratch:
        spark = (
            SparkSession.Builder()
            .master("local[2]")
            .appName(name)
            .config("spark.ui.enabled", "false")
            .config("spark.ui.showConsoleProgress", "false")
            .config("spark.log.level", "ERROR")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.driver.memory", "2g")
            .config("spark.eventLog.enabled", "true")
            .config("spark.eventLog.compress", "false")
            .config("spark.eventLog.rolling.enabled", "false")
            .config("spark.eventLog.dir", Path(scratch).as_uri())
            .getOrCreate()
        )
        written = Path(scratch) / spark.sparkContext.applicationId
        try:
            yield spark
        finally:
            spark.stop()
        written.replace(log)


def query(spark: SparkSession, job: str, files: Callable[[str], list[str]]) -> DataFrame:
    if job == "wordcount":
        lines = spark.read.text(files("words"))
        return lines.select(sql.explode(sql.split("value", " "))).groupBy("col").count()
    if job == "sort":
        return spark.read.text(files("records")).orderBy("value")
    sales = spark.read.csv(files("orders"), schema="customer long, amount int")
    buyers = spark.read.csv(files("customers"), schema="customer long, region int")
    return sales.join(buyers, "customer").groupBy("region").sum("amount")


def run(result: DataFrame) -> None:
    """Computes every row and writes none, so that the speed of the disk matters less."""
    result.write.format("noop").mode("overwrite").save()


def run_timed(folder: Path, job: str, factor: int) -> None:
    def files(kind: str) -> list[str]:
        return [str(folder / "input" / f"{kind}-{n}") for n in range(factor * FILES[kind])]

    with logged_session(job, folder / f"{job}-x{factor}.json") as spark:
        run(query(spark, job, files))


def run_grid(folder: Path, job: str) -> None:
    """Runs the training settings and then the test settings, all in one application."""
    unseen = sorted(set(itertools.product(range(4, 33), repeat=2)) - set(TRAINING))
    text = words(1, 300_000) if job == "wordcount" else records(1, 30_000)
    file = folder / f"{job}-shuffle.txt"
    file.write_bytes(text)
    with logged_session(job, folder / f"{job}-shuffle.json") as spark:
        spark.conf.set("spark.sql.adaptive.enabled", "false")
        spark.conf.set("spark.sql.files.openCostInBytes", "0")
        for mappers, reducers in TRAINING + random.Random(8).sample(unseen, TEST_SETTINGS):
            spark.conf.set("spark.sql.files.maxPartitionBytes", str(len(text) // mappers + 1))
            spark.conf.set("spark.sql.shuffle.partitions", str(reducers))
            run(query(spark, job, lambda _: [str(file)]))
    file.unlink()


def main() -> None:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    folder, step, jobs = Path(sys.argv[1]).resolve(), sys.argv[2], sys.argv[3:]
    folder.mkdir(parents=True, exist_ok=True)
    if step == "input":
        make_input(folder)
    elif step == "growth":
        # Each run gets a JVM of its own, so that each pays for warming up as a user's job does.
        for job, factor in itertools.product(jobs or ["wordcount", "sort", "join"], "13"):
            subprocess.run([sys.executable, __file__, folder, "once", job, factor], check=True)
    elif step == "once":
        run_timed(folder, jobs[0], int(jobs[1]))
    elif step == "shuffle":
        for job in jobs or ["wordcount", "sort"]:
            run_grid(folder, job)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main()
