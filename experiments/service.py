"""The service on loopback, beside Annif's: the time for one record, and then 16 clients at once for a minute."""

import os
import shutil
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import psutil

from experiments.keywords.annif import Annif, uri
from experiments.keywords.stages import main_model, main_task, parser
from experiments.processes import serving
from experiments.stages import parse, stage, write_table

THESIS = 20_000_000  # bytes of the large text that is sent while a client sends small ones


def _forms(texts: list[str]) -> list[bytes]:
    return [urlencode({"text": text}).encode() for text in texts]


def _client(host: str, path: str, forms: list[bytes], seconds: float) -> list[tuple[float, bool]]:
    """Each request's time, and whether it succeeded."""
    results, end = [], time.perf_counter() + seconds
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    with closing(HTTPConnection(host, timeout=120)) as connection:
        for form in cycle(forms):
            if (start := time.perf_counter()) > end:
                break
            connection.request("POST", path, form, headers)
            response = connection.getresponse()
            response.read()
            results.append((time.perf_counter() - start, response.status == 200))
    return results


def _row(results: Any, seconds: float, service: psutil.Process) -> dict[str, float]:
    times, succeeded = np.vstack(results).T
    median, slowest = np.percentile(1000 * times, [50, 99])
    held = sum(one.memory_full_info().pss for one in (service, *service.children(recursive=True)))
    row = {"seconds": seconds, "per_second": len(times) / seconds, "median_ms": median, "p99_ms": slowest}
    return row | {"errors": int((succeeded == 0).sum()), "mib": held / 2**20}


def _loads(
    service: psutil.Process, host: str, project: str, texts: list[str], *, quick: bool
) -> Iterator[dict[str, Any]]:
    """After a round that is not counted, in which every worker loads what it needs."""
    client = partial(_client, host, f"/v1/projects/{project}/suggest")
    rounds = ((4, 0.2), (1, 1), (4, 1)) if quick else ((16, 10), (1, 10), (16, 20), (16, 20), (16, 20))
    for turn, (n_clients, seconds) in enumerate(rounds):
        with ThreadPoolExecutor(n_clients) as pool:
            shares = [_forms(texts[(turn * 16 + number) % len(texts) :: 80]) for number in range(n_clients)]
            results = list(pool.map(client, shares, [seconds] * n_clients))
        if turn:
            yield {"clients": n_clients} | _row(results, seconds, service)


def _beside_a_thesis(service: psutil.Process, host: str, project: str, texts: list[str]) -> dict[str, Any]:
    """One client's small requests, for as long as the large one takes."""
    client, thesis = partial(_client, host, f"/v1/projects/{project}/suggest"), "\n".join(texts).encode()[:THESIS]
    *forms, whole = _forms([*texts[-2000:], thesis.decode(errors="ignore")])
    with ThreadPoolExecutor(1) as pool:
        large, results = pool.submit(client, [whole], 1e-3), list[tuple[float, bool]]()
        while not large.done():
            results += client(forms[len(results) :], 0.2)
    ((seconds, succeeded),) = large.result()
    row = _row([results], seconds, service)
    return {"clients": "1, beside a thesis"} | row | {"errors": row["errors"] + (not succeeded)}


def _annif_project(options: Namespace, annif: Annif) -> str:
    task = main_task(options)
    subjects = pd.read_csv(task.vocabulary).drop_duplicates("uri")
    annif.folder.mkdir(parents=True, exist_ok=True)
    subjects.assign(uri=subjects["uri"].map(uri)).to_csv(annif.folder / "subjects.csv", index=False)
    return annif.train("parabel", "parabel", annif.folder / "subjects.csv", task.train)


def _timings(options: Namespace) -> list[dict[str, Any]]:
    model = options.model or main_model(options) / "model.safetensors"
    records = main_task(options).tests["dev"][["title", "abstract"]].sample(frac=1, random_state=0).fillna("")
    texts = (records["title"] + "\n" + records["abstract"]).tolist()
    with serving([model], Path(os.environ["JAX_COMPILATION_CACHE_DIR"])) as (service, host):
        rows = list(_loads(service, host, model.stem, texts, quick=options.quick))
        rows += [] if options.quick else [_beside_a_thesis(service, host, model.stem, texts)]
    rows = [{"server": "crosstopic"} | row for row in rows]
    if shutil.which("annif") and not options.quick:
        project = _annif_project(options, annif := Annif(options.stages / "annif-service", "de"))
        for name, workers in (("annif run", 0), ("Annif under gunicorn", psutil.cpu_count())):
            with annif.serving(workers) as (service, host):
                rows += [{"server": name} | row for row in _loads(service, host, project, texts, quick=False)]
    return rows


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("model", type=Path, nargs="?", help="by default that of the keyword benchmark")
    options = parse(arguments)
    rows = _timings(options) if options.model else stage(options.stages, "service", partial(_timings, options))
    write_table(rows, options.output, "speed-service")


if __name__ == "__main__":
    main()
