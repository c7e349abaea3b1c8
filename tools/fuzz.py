"""Feed damaged tables and model files to the readers: python tools/fuzz.py [SECONDS] [SEED]

A reader may succeed, or raise a RepresenterError. Anything else is a finding, and so is a slow
case, or a model file with damaged bytes that opens and gives other scores. Findings are saved in a
temporary folder.
"""

import gzip
import io
import json
import random
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import representer as rp
from representer.tables import Scaling, Schema, stream_table

MODELS = Path(__file__).parents[1] / "tests" / "formats" / "version-1"
SLOW_SECONDS = 10
TOKENS = [
    *(bytes([mark]) for mark in b"\0\n\r\t\"',;|:{}%@?-+. \xff\xe9\x1a"),
    *(
        b"1e999",
        b"9" * 30,
        b"nan",
        b"\xef\xbb\xbf",
        b"31/02/2024",
        b"0000-00-00",
        b"sep=",
        b"1,2.3",
    ),
]
VALUES = [None, True, -1, 0, 10**30, 1e308, "", "x", [], [[]], {"array": 0}, {"float": "nan"}]


def tables() -> list[bytes]:
    frame = pd.DataFrame(
        {
            "n": [1.5, None, 1234.25, -7] * 3,
            "job": ["a, b", 'say "x"', "é", None] * 3,
            "day": pd.date_range("2020-01-25", periods=12),
            "y": [0, 1] * 6,
        }
    )
    text = frame.to_csv(index=False).encode()
    found = [text, gzip.compress(text), frame.to_csv(index=False).encode("utf-16")]
    found.append(frame.to_csv(index=False, sep=";", decimal=",", date_format="%d/%m/%Y").encode())
    found.append(frame.to_parquet(compression=None))
    for engine in "openpyxl", "odf":
        frame.to_excel(book := io.BytesIO(), index=False, engine=engine)
        found.append(book.getvalue())
    arff = b"@relation r\n@attribute n numeric\n@attribute y {a,'b c'}\n@attribute d date\n@data\n"
    found.append(arff + b"1,a,2020-01-01\n?,'b c',?\n{0 2,1 a}\n")
    return [*found, b"1 1:0.5 3:2 # note\n-1 qid:2 2:1e3\n1 4:1\n"]


def damaged(content: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(len(content) + 1)
        end = rng.choice([start, start + 1, start + 1, start + 8, len(content)])
        piece = rng.choice([b"", rng.randbytes(1), rng.choice(TOKENS), content[start:end] * 2])
        content = content[:start] + piece + content[end:]
    return content


def rezipped(content: bytes, change: Callable[[bytes], bytes], rng: random.Random) -> bytes:
    """With one member changed under a valid checksum, so that the parser behind it is reached."""
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        names = old.namelist()
        chosen = rng.choice([name for name in names if name.endswith((".json", ".xml"))])
        for name in names:
            new.writestr(name, change(old.read(name)) if name == chosen else old.read(name))
    return out.getvalue()


def with_another_value(text: bytes, rng: random.Random) -> bytes:
    def places(node: Any) -> Iterator[tuple[Any, Any]]:
        keys = (
            range(len(node)) if isinstance(node, list) else node if isinstance(node, dict) else ()
        )
        for key in keys:
            yield node, key
            yield from places(node[key])

    document = json.loads(text)
    node, key = rng.choice(list(places(document)))
    node[key] = rng.choice(VALUES)
    return json.dumps(document).encode()


def read_a_table(path: Path) -> None:
    table = rp.read_table(path)
    schema = Schema.infer(table, table.columns)
    values = schema.parse(table)
    assert np.isfinite(Scaling.fit(schema, values).transform(values)).all()
    for batch in stream_table(path):
        schema.parse(batch)


def score_with_a_model(path: Path, expected: dict[str, Any], must_agree: bool) -> None:
    model = rp.load(path)
    rows = pd.DataFrame(expected["rows"]) if isinstance(model, rp.Model) else expected["rows"]
    scores = getattr(model, expected["method"])(rows)
    assert not must_agree or np.allclose(scores, expected["scores"], atol=1e-9)


def cases(rng: random.Random) -> Iterator[tuple[bytes, Callable[[Path], None]]]:
    samples, models = tables(), sorted(MODELS.glob("*.model"))
    while True:
        for table in samples:
            is_book = table.startswith(b"PK") and rng.random() < 0.8
            spoilt = (
                rezipped(table, lambda xml: damaged(xml, rng), rng)
                if is_book
                else damaged(table, rng)
            )
            yield spoilt, read_a_table
        model = rng.choice(models)
        content, expected = model.read_bytes(), json.loads(model.with_suffix(".json").read_text())
        yield damaged(content, rng), lambda path, e=expected: score_with_a_model(path, e, True)
        for _ in range(3):
            edited = rezipped(content, lambda text: with_another_value(text, rng), rng)
            yield edited, lambda path, e=expected: score_with_a_model(path, e, False)


def main(seconds: float = 60, seed: int = 0) -> int:
    warnings.simplefilter("ignore")
    folder, end, findings = (
        Path(tempfile.mkdtemp(prefix="fuzz-")),
        time.monotonic() + seconds,
        set(),
    )
    for count, (content, read) in enumerate(cases(random.Random(seed))):
        (path := folder / "current").write_bytes(content)  # Left behind if the process dies.
        start, finding = time.monotonic(), None
        try:
            read(path)
        except rp.RepresenterError:
            pass
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A panic in a Rust library is not an Exception.
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if "representer" in frame.filename] or frames
            finding = f"{type(error).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}"
        finding = finding or ("slow" if time.monotonic() - start > SLOW_SECONDS else None)
        if finding and finding not in findings:
            findings.add(finding)
            print(finding, path.rename(folder / f"case-{count}"), flush=True)
        if time.monotonic() > end:
            print(f"{count + 1:,} cases, {len(findings)} findings")
            break
    return int(bool(findings))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
