"""The service against Annif's client and Annif's own schema."""

import asyncio
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pandas as pd
import pytest
import yaml
from annif_client import AnnifClient
from openapi_schema_validator import OAS30Validator
from starlette.responses import Response

from crosstopic import InputError, load
from crosstopic.limits import LARGEST_TEXT
from crosstopic.service import traffic
from crosstopic.service.batching import RequestBatcher

FIXTURES = Path(__file__).parents[1] / "keywords" / "fixtures"
RECORDS = pd.read_csv(FIXTURES / "records.csv")
TEXT = f"{RECORDS['title'][0]}\n{RECORDS['abstract'][0]}"
SUGGEST = "v1/projects/version-1/suggest"


@pytest.fixture(scope="module")
def client(service):
    with httpx.Client(base_url=service, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture(scope="module")
def schema():
    """`.ci/run` unpacks the annif package there. Installing it would bring all of Annif's dependencies."""
    path = Path(__file__).parents[2] / ".tools" / "annif" / "annif" / "openapi" / "annif.yaml"
    if not path.exists() and "CI" not in os.environ:
        pytest.skip("Annif's schema is fetched by .ci/run")
    return yaml.safe_load(path.read_text("utf-8"))


def test_annifs_client_works_unchanged(service, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    annif = AnnifClient(f"{service}v1/")
    expected = load(FIXTURES / "version-1.safetensors").suggest([TEXT], 3)
    assert annif.api_info["title"] == "crosstopic"
    assert annif.projects == [annif.get_project("version-1")]
    results = annif.suggest("version-1", TEXT, limit=3)
    assert [result["uri"] for result in results] == list(expected["keyword"])
    assert [result["score"] for result in results] == pytest.approx(list(expected["score"]), abs=1e-4)
    assert len(annif.suggest("version-1", TEXT, threshold=(results[0]["score"] + results[1]["score"]) / 2)) == 1
    batch = annif.suggest_batch("version-1", [{"text": TEXT, "document_id": "a"}, {"text": ""}], limit=3)
    assert [(one["document_id"], len(one["results"])) for one in batch] == [("a", 3), (None, 0)]
    assert (
        annif.detect_language("Das ist nicht der Hund, den wir suchen.", ["en", "de"])["results"][0]["language"] == "de"
    )
    with pytest.raises(ValueError, match="There is no 'other'"):
        annif.suggest("other", TEXT)


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/", None, 200),
        ("/vocabs", None, 200),
        ("/projects", None, 200),
        ("/projects/version-1", None, 200),
        ("/projects/other", None, 404),
        ("/projects/version-1/suggest", {"data": {"text": TEXT, "language": "ja"}}, 200),
        ("/projects/version-1/suggest", {"data": {"text": "", "limit": 0}}, 200),
        ("/projects/version-1/suggest", {"data": {"text": TEXT, "language": "xx"}}, 400),
        ("/projects/version-1/suggest", {"data": {"text": TEXT, "limit": -1}}, 400),
        ("/projects/version-1/suggest", {"data": {"limit": 1}}, 400),
        ("/projects/version-1/suggest", {"data": {"text": "a" * (LARGEST_TEXT + 1)}}, 413),
        ("/projects/version-1/suggest-batch", {"json": {"documents": [{"text": TEXT}] * 32}}, 200),
        ("/projects/version-1/suggest-batch", {"json": {"documents": []}}, 200),
        ("/projects/version-1/suggest-batch", {"json": {"documents": [{"text": TEXT}] * 33}}, 400),
        ("/projects/version-1/suggest-batch", {"content": b"{"}, 400),
        ("/projects/version-1/learn", {"json": [{"text": TEXT, "subjects": [{"uri": "x"}]}]}, 403),
        ("/detect-language", {"json": {"text": "", "languages": ["en"]}}, 200),
        ("/detect-language", {"json": {"text": TEXT, "languages": ["xx"]}}, 400),
    ],
)
def test_answers_fit_annifs_schema(client, schema, path, body, status):
    response = client.get(f"v1{path}") if body is None else client.post(f"v1{path}", **body)
    assert response.status_code == status
    operation = schema["paths"][path.replace("version-1", "{project_id}").replace("other", "{project_id}")]
    described = {str(code): one for code, one in next(iter(operation.values()))["responses"].items()}[str(status)]
    described = (
        schema["components"]["responses"][described["$ref"].split("/")[-1]] if "$ref" in described else described
    )
    content = described["content"][response.headers["content-type"].partition(";")[0]]
    answer = response.text if status == 413 else response.json()
    OAS30Validator(content["schema"] | {"components": schema["components"]}).validate(answer)


def test_metadata_are_the_records_fields(client):
    fields = RECORDS.iloc[0][["title", "abstract", "language"]].to_dict()
    results = client.post(
        SUGGEST, data={"text": "", "limit": 3} | {f"metadata_{k}": v for k, v in fields.items()}
    ).json()["results"]
    expected = pd.read_csv(FIXTURES / "version-1.csv").head(3)
    assert [result["score"] for result in results] == pytest.approx(list(expected["score"]), abs=1e-3)


def test_a_record_may_come_as_curl_or_a_script_sends_it(client):
    text, form = "Gemüse Küche kochen", {"Content-Type": "application/x-www-form-urlencoded"}
    expected = client.post(SUGGEST, data={"text": text, "limit": 1}).json()
    assert len(expected["results"]) == 1
    for address, body in [
        (SUGGEST, {"content": f"text={text}&limit=1".encode(), "headers": form}),
        (f"{SUGGEST}/", {"data": {"text": text, "limit": 1, "threshold": ""}}),
        (f"{SUGGEST}?limit=1", {"json": {"text": text}}),
        (f"{SUGGEST}?limit=1", {"files": {"text": (None, text)}}),
    ]:
        assert client.post(address, **body).json() == expected
    given = client.post(SUGGEST, data={"text": text, "given": expected["results"][0]["uri"]}).json()["results"]
    assert expected["results"][0]["uri"] not in [one["uri"] for one in given]
    half = rb'{"documents": [{"text": "jazz \ud83d", "document_id": "a\ud83d"}]}'
    answer = client.post(f"{SUGGEST}-batch", content=half, headers={"Content-Type": "application/json"})
    assert answer.json()[0]["document_id"] == "a\ufffd"
    assert "UTF-8" in client.post(SUGGEST, content=b"text=K%FCche", headers=form).json()["detail"]


def test_a_thesis_is_read_while_small_requests_go_on(client):
    with ThreadPoolExecutor(1) as thread:
        thesis, small = thread.submit(client.post, SUGGEST, data={"text": f"{TEXT} " * 30_000}), 0
        while not thesis.done():
            small += client.post(SUGGEST, data={"text": TEXT}).is_success
    assert thesis.result().json()["results"]
    assert small > 5


def test_schemathesis_finds_nothing(service, tmp_path):
    options = "--url", service, "--max-examples", "5", "--phases", "examples,coverage,fuzzing", "--seed", "0"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service}v1/openapi.json", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=os.environ | {"no_proxy": "*"})
    assert not done.returncode, done.stdout


def test_clusters_are_assigned(client, documents, matcher):
    asked = [
        *documents[::50][["language", "text"]].to_dict("records"),
        {"language": "en", "text": "zzqx", "document_id": "x"},
    ]
    answers = client.post("v1/matchers/sample/assign", json={"documents": asked}).json()
    assert [answer["cluster"] for answer in answers] == [*matcher.labels_[::50], None]
    assert answers[-1]["document_id"] == "x"
    assert answers[0]["name"] == matcher.overview()["name"][matcher.labels_[0]]
    french = {"documents": [{"text": "Le jazz est une musique née aux États-Unis, avec le saxophone et le piano."}]}
    (foreign,) = client.post("v1/matchers/sample/assign", json=french).json()
    assert (foreign["probability"], "looks like French" in foreign["notice"]) == (None, True)
    assert client.post("v1/matchers/sample/assign", json={"documents": [{"language": "en"}]}).status_code == 400
    assert len(client.get("v1/matchers").json()["matchers"][0]["clusters"]) == len(matcher.clusters_)


def test_health_the_schema_and_the_guards(client):
    assert client.get("health").json() == {"status": "ok", "projects": ["version-1"], "matchers": ["sample"]}
    assert "/v1/projects/{project_id}/suggest" in client.get("v1/openapi.json").json()["paths"]
    assert client.get("health", headers={"host": "elsewhere.example"}).status_code == 400
    undeclared = (b" " * 2**20 for _ in range(70))
    assert (
        client.post(f"{SUGGEST}-batch", content=undeclared, headers={"content-type": "application/json"}).status_code
        == 413
    )


def test_requests_at_once_each_get_their_own_answer(client):
    def ask(number):
        text = RECORDS["abstract"][number % len(RECORDS)]
        return [
            one["uri"] for one in client.post(SUGGEST, data={"text": text, "limit": 1 + number % 3}).json()["results"]
        ]

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask, range(48))) == list(map(ask, range(48)))


def test_waiting_requests_are_batched_and_a_bad_one_fails_alone():
    calls = []

    def answer(numbers):
        calls.append(len(numbers))
        if -1 in numbers:
            raise InputError("negative")
        return [2 * number for number in numbers]

    async def ask(*requests):
        batcher = RequestBatcher(answer)
        return await asyncio.gather(*map(batcher.ask, requests), return_exceptions=True)

    assert asyncio.run(ask([1], [2, 3], [4])) == [[2], [4, 6], [8]]
    assert calls == [4]
    good, bad = asyncio.run(ask([1], [-1]))
    assert good == [2]
    assert isinstance(bad, InputError)


def test_overload_is_refused_at_once_and_large_requests_leave_room_for_small_ones():
    async def statuses(sizes):
        async def app(scope, receive, send):
            await asyncio.sleep(0.01)
            await Response()(scope, receive, send)

        async def ask(size):
            sent = asyncio.Queue()
            await guarded(
                {"type": "http", "method": "POST", "headers": [(b"content-length", b"%d" % size)]}, None, sent.put
            )
            return sent.get_nowait()["status"]

        guarded = traffic.admitting(app)
        return [*await asyncio.gather(*map(ask, sizes)), await ask(sizes[0])]

    assert asyncio.run(statuses([10] * 300)) == [200] * traffic.MOST_WAITING + [503] * (300 - traffic.MOST_WAITING) + [
        200
    ]
    assert asyncio.run(statuses([50_000_000] * 3 + [10])) == [200, 200, 503, 200, 200]
