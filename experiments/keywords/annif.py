"""Annif as a peer, through its own command line. It is installed apart, since it pins libraries of its own."""

import json
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil

BACKENDS: dict[str, dict[str, object]] = {
    "parabel": {"backend": "omikuji"},
    "bonsai": {"backend": "omikuji", "cluster_balanced": False, "cluster_k": 100, "max_depth": 3},
    "mllm": {"backend": "mllm"},
    "yake": {"backend": "yake"},
}


@dataclass(frozen=True)
class Annif:
    """Annif's projects in one folder, with its defaults and the analyzer simplemma. Each is trained only once."""

    folder: Path
    language: str

    def _run(self, *arguments: object) -> str:
        done = subprocess.run(["annif", *map(str, arguments)], cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"annif {arguments[0]} failed:\n{done.stderr[-2000:]}")
        return done.stdout

    def _corpus(self, records: pd.DataFrame) -> str:
        """Titles and abstracts as one text. Annif's keywords are URIs, which have no spaces."""
        texts = records.reindex(columns=["title", "abstract"]).fillna("").astype(str)
        uris = records["keywords"].map(lambda names: " ".join(map(uri, names)))
        table = pd.DataFrame({"text": (texts["title"] + "\n" + texts["abstract"]).str.strip(), "subject_uris": uris})
        table.to_csv(self.folder / "corpus.csv", index=False)
        return "corpus.csv"

    def _define(self, name: str, vocabulary: str, settings: Mapping[str, object]) -> None:
        usual = {"language": self.language, "analyzer": f"simplemma({self.language})", "vocab": vocabulary}
        lines = [f"[{name}]", *(f"{key}={value}" for key, value in {**usual, **settings}.items())]
        (self.folder / "projects.d").mkdir(parents=True, exist_ok=True)
        (self.folder / "projects.d" / f"{name}.cfg").write_text("\n".join(lines), "utf-8")

    def train(self, name: str, backend: str, vocabulary: Path, records: pd.DataFrame | None) -> str:
        """The project's name, once it is ready."""
        if not (done := self.folder / f"{name}.done").exists():
            self._define(name, vocabulary.stem, BACKENDS[backend])
            self._run("load-vocab", "--language", self.language, vocabulary.stem, vocabulary.resolve())
            if records is not None:
                self._run("train", name, self._corpus(records))
            done.touch()
        return name

    def ensemble(self, vocabulary: Path, *sources: str) -> str:
        self._define(name := "-".join(sources), vocabulary.stem, {"backend": "ensemble", "sources": ",".join(sources)})
        return name

    @contextmanager
    def serving(self, workers: int) -> Iterator[tuple[psutil.Popen, str]]:
        """Annif's own server, or with `workers` gunicorn as Annif's manual has it. Also gives its host and port."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            host = f"127.0.0.1:{(port := probe.getsockname()[1])}"
        gunicorn = [
            "gunicorn",
            "annif:create_app()",
            "-b",
            host,
            "-w",
            str(workers),
            "-k",
            "uvicorn.workers.UvicornWorker",
        ]
        command = [*gunicorn, "-t", "600"] if workers else ["annif", "run", "--port", str(port)]
        with psutil.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None and not any(one.status == "LISTEN" for one in server.net_connections()):
                    time.sleep(0.2)
                yield server, host
            finally:
                server.terminate()

    def rank(self, name: str, records: pd.DataFrame) -> list[list[str]]:
        """The URIs of each record's ten best."""
        lines = self._run("index", name, self._corpus(records), "--no-include-doc", "--output", "-").splitlines()
        return [[one["uri"] for one in json.loads(line)["results"]] for line in lines if line.startswith("{")]


def uri(keyword: str) -> str:
    return keyword if "://" in keyword else "http://example.org/" + keyword.encode().hex()
