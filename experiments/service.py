"""The service on loopback: the time for one record, then 16 clients at once for a minute."""

import os
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from experiments.keywords.stages import main_model, main_task, parser
from experiments.processes import serving
from experiments.stages import parse, stage, write_table


def _client(host: str, path: str, texts: list[str], seconds: float) -> list[tuple[float, bool]]:
    """Each request's time, and whether it succeeded."""
    results, end = [], time.perf_counter() + seconds
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    with closing(HTTPConnection(host, timeout=60)) as connection:
        for text in cycle(texts):
            if (start := time.perf_counter()) > end:
                break
            connection.request("POST", path, urlencode({"text": text}).encode(), headers)
            response = connection.getresponse()
            response.read()
            results.append((time.perf_counter() - start, response.status == 200))
    return results


def _timings(options: Namespace) -> list[dict[str, float]]:
    model = options.model or main_model(options) / "model.safetensors"
    records = main_task(options).tests["dev"][["title", "abstract"]].sample(frac=1, random_state=0).fillna("")
    texts, rows = (records["title"] + "\n" + records["abstract"]).tolist(), list[dict[str, float]]()
    with serving([model], Path(os.environ["JAX_COMPILATION_CACHE_DIR"])) as (service, host):
        client = partial(_client, host, f"/v1/projects/{model.stem}/suggest")
        for n_clients, seconds in ((1, 1), (4, 1)) if options.quick else ((1, 10), (16, 20), (16, 20), (16, 20)):
            with ThreadPoolExecutor(n_clients) as pool:
                shares = [texts[len(rows) * n_clients + number :: 64] for number in range(n_clients)]
                times, succeeded = np.vstack(list(pool.map(client, shares, [seconds] * n_clients))).T
            median, slowest = np.percentile(1000 * times, [50, 99])
            row = {"clients": n_clients, "seconds": seconds, "per_second": len(times) / seconds}
            row |= {"median_ms": median, "p99_ms": slowest, "errors": int((succeeded == 0).sum())}
            rows.append(row | {"mib": service.memory_info().rss / 2**20})
    return rows


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("model", type=Path, nargs="?", help="by default that of the keyword benchmark")
    options = parse(arguments)
    rows = _timings(options) if options.model else stage(options.stages, "service", partial(_timings, options))
    write_table(rows, options.output, "speed-service")


if __name__ == "__main__":
    main()
