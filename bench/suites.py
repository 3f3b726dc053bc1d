"""The fixed suites. A label names what is not float32, with uniform int64 indices."""

import random
import re
from collections.abc import Callable, Iterable
from functools import partial

from bench.cases import (
    Case,
    compress,
    concat,
    gather,
    gather_elements,
    nonzero,
    quantized,
    scatter,
    scatter_elements,
)
from bench.cliffs import cliff_cases
from bench.drawn import drawn_cases
from bench.graphs import graph_cases
from bench.programs import program_cases
from bench.sorting import sorting_cases
from bench.spellings import spelling_cases
from bench.views import view_cases

# Under 1 MB: a decoding step, a detector's output, and a mini-batch of a graph.
SMALL = [
    gather("32 token embeddings of 1024 float16", (32_000, 1024), (32, 1), "float16"),
    scatter("write 32 rows of a cache in place", "set", 32, (8192, 1024), "float16", in_place=True),
    concat("append a step to 12 heads of keys", [(12, n, 64) for n in (200, 1)], 1, "float16"),
    gather_elements("the top 50 of 32 rows of logits", (32, 32_000), 50),
    nonzero("300 × 80 scores over a threshold", (300, 80), "bool", 0.01),
    nonzero("a mask of 640 × 480", (480, 640), "bool", 0.03),
    compress("8400 boxes, 2% kept", (8400, 4), 0.02),
    concat("boxes, scores and classes", [(8400, n) for n in (4, 1, 1)], 1),
    gather("features of 1000 sampled nodes", (170_000, 100), (1000, 1)),
    scatter("max of 2000 messages of 64", "max", 2000, (500, 64)),
    scatter("degrees from 10,000 edges, int64", "add", 10_000, (2500,), "int64"),
    concat("node features of 32 graphs", [(20 + 7 * n % 31, 64) for n in range(32)], 0),
]

# 1 to 64 MB: the same programs, on a prompt, an image and a larger batch.
MIDDLING = [
    gather("2048 token embeddings of 4096 float16", (32_000, 4096), (2048, 1), "float16"),
    scatter(
        "write 4000 rows of a cache in place", "set", 4000, (32_768, 1024), "float16", in_place=True
    ),
    concat("append a step to a batch of keys", [(96, n, 128) for n in (1000, 1)], 1, "float16"),
    gather_elements("the top 1000 of 512 rows of logits", (512, 32_000), 1000),
    nonzero("a mask of 1080p", (1080, 1920), "bool", 0.05),
    nonzero("16 × 8400 × 80 scores over a threshold", (16, 8400, 80), "bool", 0.001),
    compress("600,000 points of a scan, 40% kept", (600_000, 4), 0.4),
    compress("3M pixels, 30% kept", (3_000_000,), 0.3),
    concat("4 inputs of 4 MB", [1_000_000] * 4, 0),
    concat("two feature maps by channel", [(8, n, 56, 56) for n in (64, 96)], 1),
    gather("features of 60,000 sampled nodes", (170_000, 100), (60_000, 1)),
    scatter("max of 100,000 messages of 64", "max", 100_000, (10_000, 64)),
    scatter("degrees from 1M edges, int64", "add", 1_000_000, (170_000,), "int64"),
]

# Float sums, which dpops makes reproducible by default and its peers on a GPU do not.
SUMS = [
    scatter("add 1M into 100,000", "add", 1_000_000, (100_000,)),
    scatter("add 5M into 1000", "add", 5_000_000, (1000,)),
    scatter("add 5M into 400,000, Zipf", "add", 5_000_000, (400_000,), skew="zipf"),
    scatter("add 50M into 3M", "add", 50_000_000, (3_000_000,)),
    scatter("add 10,000 rows of 16", "add", 10_000, (2000, 16)),
    scatter("add 100,000 rows of 64", "add", 100_000, (10_000, 64)),
    scatter("add 100,000 rows of 100, Zipf", "add", 100_000, (20_000, 100), skew="zipf"),
    scatter("add 2M rows of 128", "add", 2_000_000, (170_000, 128)),
]

# Up to 2 GB, to fill a discrete GPU.
HUGE = [
    nonzero("2^28 bool, 1%", 2**28, "bool", 0.01),
    nonzero("2^28 bool, 50%", 2**28, "bool", 0.5),
    nonzero("2^26 float32 in 4-D, 10%", (64, 64, 128, 128), "float32", 0.1),
    compress("2^27 float32, 50%", (2**27,), 0.5),
    gather("2^22 rows of 64", (2**22, 64), (2**22, 1)),
    gather("2^26 elements, k = 2", (8192, 8192), (2**26, 2)),
    scatter("set 2^22 rows of 64, with duplicates", "set", 2**22, (2**22, 64), skew="uniform"),
    scatter("add 2^26 into 1024, any order", "add", 2**26, (1024,), deterministic=False),
    scatter("add 2^26 into 2^24, any order", "add", 2**26, (2**24,), deterministic=False),
    scatter("add 2^26 into 1024", "add", 2**26, (1024,)),
    scatter("add 2^26 into 2^24", "add", 2**26, (2**24,)),
    scatter("add 2^22 rows of 64 into 2^18", "add", 2**22, (2**18, 64)),
    concat("2 inputs of 512 MB", [2**27] * 2, 0),
    concat("2^24 rows of 3+5+7+2", [(2**24, n) for n in (3, 5, 7, 2)], 1),
    concat("1000 inputs of 1 MB", [2**18] * 1000, 0),
]

MAIN = [
    nonzero("2^24 bool, 1%", 2**24, "bool", 0.01),
    nonzero("2^24 bool, 50%", 2**24, "bool", 0.5),
    nonzero("2^24 float32 in 4-D, 10%", (16, 64, 128, 128), "float32", 0.1),
    gather("2^18 rows of 64", (2**18, 64), (2**18, 1)),
    gather("2^22 elements, k = 2", (2048, 2048), (2**22, 2)),
    gather("64 batches of 4096 rows of 32", (64, 4096, 32), (64, 4096, 1), batch=1),
    scatter("set 2^18 rows of 64 in 2^19", "set", 2**18, (2**19, 64)),
    scatter("add 2^22 into 1024", "add", 2**22, (1024,)),
    scatter("add 2^19 rows of 32 into 2^16", "add", 2**19, (2**16, 32)),
    scatter("max 2^19 rows of 32 into 2^16", "max", 2**19, (2**16, 32)),
    concat("2 inputs of 32 MB", [2**23] * 2, 0),
    concat("2^20 rows of 3+5+7+2", [(2**20, n) for n in (3, 5, 7, 2)], 1),
    concat("1000 inputs of 16 KB", [4096] * 1000, 0),
    compress("2^24 float32, 50%", (2**24,), 0.5),
    gather_elements("4096 × 1024", (4096, 1024), 1024),
    scatter_elements("add 4096 × 1024", (4096, 1024)),
    quantized("4 uint8 inputs of 8 MB", (8, 2**20)),
]

# Neighbouring sizes, odd widths and other dtypes, where a cliff would show.
SWEEP = [
    *(nonzero(f"{n:,} bool, 5%", n, "bool", 0.05) for n in (1_000_003, 5_000_011, 50_000_017)),
    *(nonzero(f"bool, {p:.1%}", 12_345_678, "bool", p) for p in (0.001, 0.2, 0.95)),
    *(
        nonzero(f"{dtype} in 3-D, 10%", (77, 301, 333), dtype, 0.1)
        for dtype in ("uint8", "int16", "float16", "int64", "float64")
    ),
    *(
        gather(f"rows of {n} {dtype}", (rows, n), (rows, 1), dtype)
        for dtype, widths in (("float32", (2, 3, 7, 17, 63, 65, 1001)), ("uint8", (3, 13, 100)))
        for n in widths
        for rows in [min(3_000_000, 12_000_000 // n)]
    ),
    *(
        gather(f"{dtype} elements, k = {len(shape)}", shape, (3_000_001, len(shape)), dtype)
        for dtype, shape in (
            ("uint8", (9_000_001,)),
            ("float64", (151, 153, 157)),
            ("int32", (45,) * 4),
        )
    ),
    *(
        scatter(f"set rows of {n}", "set", 6_000_000 // n, (10_000_000 // n, n))
        for n in (1, 3, 9, 63, 1001)
    ),
    *(scatter(f"add into {n:,}", "add", 4_000_037, (n,)) for n in (3, 30_011, 400_009, 9_000_011)),
    *(
        scatter(f"add rows of {n}", "add", 12_000_000 // n, (50_021, n))
        for n in (3, 7, 31, 33, 100)
    ),
    *(
        scatter(f"{reduce} rows of 32 {dtype}", reduce, 400_009, (50_021, 32), dtype)
        for reduce in ("add", "max")
        for dtype in ("float16", "float64", "int32", "int64")
    ),
    *(
        concat(f"2 inputs of {n:,} uint8", [n, n + 2], 0, "uint8")
        for n in (1_000_003, 5_000_011, 40_000_003)
    ),
    *(
        concat(
            f"rows of {'+'.join(map(str, widths))} {dtype}", [(rows, n) for n in widths], 1, dtype
        )
        for dtype, widths in (
            ("uint8", (1, 1, 1)),
            ("float16", (3, 1)),
            ("float32", (1, 1)),
            ("float32", (33, 31, 65)),
            ("float64", (100, 301)),
            ("float32", (777, 3)),
        )
        for rows in [12_000_000 // sum(widths)]
    ),
    concat("100 inputs of 100,003", [100_003] * 100, 0),
    concat("1000 inputs of differing lengths", list(range(3500, 4500)), 0),
]

SUITES: dict[str, list[Case]] = {
    "small": SMALL,
    "middling": MIDDLING,
    "main": MAIN,
    "sweep": SWEEP,
    "cliffs": cliff_cases(),
    "views": [*view_cases()],
    "sums": SUMS,
    "huge": HUGE,
    "graph": graph_cases(600_000, 50_000),
    "large-graph": graph_cases(2_300_000, 170_000),
    "numpy": spelling_cases(1_100_003, 6_000_011),
    "small-numpy": spelling_cases(1000),
    "programs": program_cases(50_000),
}


# These suites are drawn from seeds.
_DRAWN: dict[str, Callable[[list[int]], Iterable[Case]]] = {
    "random": drawn_cases,
    "sorting": partial(sorting_cases, most_bytes=5e7),
    "large-sorting": partial(sorting_cases, most_bytes=5e8),
}


def cases_of(suite: str, pattern: str = "") -> list[Case]:
    """One of SUITES, or a drawn suite with its seeds, such as "random:1,2,3"."""
    name, _, seeds = suite.partition(":")
    cases = _DRAWN[name]([*map(int, seeds.split(","))]) if seeds else SUITES[suite]
    return [case for case in cases if re.search(pattern, case.name)]


def suite_name(text: str) -> str:
    """For argparse. A drawn suite without seeds gets three fresh ones."""
    if text in _DRAWN:
        text += f":{','.join(map(str, random.sample(range(10_000), 3)))}"
    if not (text in SUITES or re.fullmatch(rf"({'|'.join(_DRAWN)}):\d+(,\d+)*", text)):
        raise ValueError(text)
    return text


SUITE_HELP = f"{', '.join(SUITES)}; or {', '.join(_DRAWN)}, which may be followed by :SEED,SEED..."
