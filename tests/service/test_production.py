"""The service behind nginx: learning, other sites, replaced models, its log, and its end."""

import json
import os
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

import httpx
import pytest
from annif_client import AnnifClient
from playwright.sync_api import expect

from crosstopic import InputError, load
from crosstopic.io.writing import model_lock
from crosstopic.service import traffic
from crosstopic.service.bodies import FORM
from tests.service.running import eventually, serving

FIXTURES = Path(__file__).parents[1] / "keywords" / "fixtures"
SECRET = "Zither und Hackbrett im Alpenraum"
CORRECTION = [{"text": SECRET, "subjects": [{"uri": "urn:zither", "label": "Zither"}]}]
NGINX = """daemon off; master_process off; pid nginx.pid; error_log error.log; events {{}}
http {{ access_log off; client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
  uwsgi_temp_path t; scgi_temp_path t;
  server {{ listen 127.0.0.1:{port}; location /indexing/ {{ proxy_pass {service}; }} }} }}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """An empty page, at one origin by its address and at another by its name."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path_factory.mktemp("site"))) as server:
        Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", f"http://localhost:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def running(site, tmp_path_factory):
    """The process, the address under nginx, the log, and the model's file. The last test stops it."""
    if not (nginx := shutil.which("nginx", path=f"{os.defpath}:/usr/sbin")) and "CI" not in os.environ:
        pytest.skip("nginx is installed by .ci/run")
    folder = tmp_path_factory.mktemp("production")
    model = shutil.copy(FIXTURES / "version-3.safetensors", folder / "subjects.safetensors")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with serving(model, "--learn", "--allow-origin", site[0]) as (process, service, log):
        (folder / "nginx.conf").write_text(NGINX.format(port=port, service=service))
        with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as proxy:
            try:
                eventually((folder / "nginx.pid").exists)
                yield process, f"http://127.0.0.1:{port}/indexing/", log, model
            finally:
                proxy.kill()


@pytest.fixture
def annif(running, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return AnnifClient(f"{running[1]}v1/")


def test_only_a_named_site_may_read_or_teach(browser, site, running):
    call = """([address, body, mode]) => fetch(address, {method: "POST", body, mode,
        headers: {"Content-Type": "application/json"}})
        .then((answer) => answer.status, () => "refused")"""
    address, page, before = f"{running[1]}v1/projects/subjects/", browser.new_page(), running[3].read_bytes()
    page.goto(site[1])
    assert page.evaluate(call, [f"{address}suggest", '{"text": "jazz"}', "cors"]) == "refused"
    assert page.evaluate(call, [f"{address}learn", json.dumps(CORRECTION), "cors"]) == "refused"
    page.evaluate(call, [f"{address}learn", json.dumps(CORRECTION), "no-cors"])
    rebound = {"Origin": "http://example.org", "Sec-Fetch-Site": "same-origin"}
    assert httpx.post(f"{address}learn", json=CORRECTION, headers=rebound, trust_env=False).status_code == 403
    assert running[3].read_bytes() == before
    page.goto(site[0])
    assert page.evaluate(call, [f"{address}suggest", '{"text": "jazz"}', "cors"]) == 200
    assert page.evaluate(call, [f"{address}learn", "[]", "cors"]) == 204
    page.close()


@pytest.mark.parametrize("origin", ["*", "null", "example.org", "https://*.example.org", "https://example.org/page"])
def test_an_origin_must_be_one_site(origin):
    assert traffic.as_origin("HTTPS://Example.org:443/") == "https://example.org"
    with pytest.raises(InputError, match="not one site"):
        traffic.as_origin(origin)


def test_a_correction_is_on_disk_when_it_is_acknowledged(annif, running):
    for _ in range(2):
        assert annif.learn("subjects", CORRECTION).status_code == 204
    assert (
        load(running[3]).suggest(SECRET, 1)["label"].item() == annif.suggest("subjects", SECRET)[0]["label"] == "Zither"
    )
    kept = running[3].with_name("subjects.corrections.jsonl")
    assert len(kept.read_text("utf-8").splitlines()) == 1
    assert load(FIXTURES / "version-3.safetensors").learn(kept).suggest(SECRET, 1)["label"].item() == "Zither"


def test_a_correction_waits_for_a_command_that_is_changing_the_model(annif, running):
    with ThreadPoolExecutor(1) as thread:
        with model_lock(running[3]):
            assert not wait([learning := thread.submit(annif.learn, "subjects", CORRECTION)], timeout=1).done
        assert learning.result().status_code == 204


def test_the_pages_work_under_the_prefix_and_save_a_correction(visit, running):
    page = visit(running[1])
    page.get_by_label("Title").fill("Ein Abend am Klavier")
    page.get_by_label("Search the vocabulary").fill("fussb")
    page.get_by_role("button", name="Add").first.click()
    page.get_by_role("button", name="Save as a correction").click()
    expect(page.locator("#finished")).to_contain_text("Saved", timeout=60_000)
    assert load(running[3]).predict([{"title": "Ein Abend am Klavier"}])[0][0] == "football"
    page.get_by_role("link", name="the API").click()
    expect(page.locator("#served")).to_contain_text("subjects")
    page.get_by_role("button", name="Send").first.click()
    expect(page.get_by_role("status").first).to_contain_text('"uri": "jazz"')


def test_a_replaced_model_is_picked_up_with_no_failed_request(annif, running):
    def ask():
        while not done.is_set():
            assert annif.suggest("subjects", "jazz")

    done, (_, _, log, model) = Event(), running
    with ThreadPoolExecutor(1) as thread:
        asking = thread.submit(ask)
        try:
            model.write_bytes((new := (FIXTURES / "version-2.safetensors").read_bytes())[:5000])
            eventually(lambda: "stays as it was" in log())
            model.write_bytes(new)
            eventually(lambda: "is now the new" in log())
        finally:
            done.set()
        asking.result()
    assert annif.suggest("subjects", "jazz")[0]["notation"] is None


def test_it_logs_no_text_and_finishes_its_requests_before_it_stops(annif, running):
    process, address, log, _ = running
    httpx.post(f"{address}v1/projects/subjects/suggest", params={"text": SECRET}, trust_env=False).raise_for_status()
    host, port = log().split("/")[2].split(":")
    with socket.create_connection((host, port)) as connection:
        head = "POST /v1/projects/subjects/suggest HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9"
        connection.sendall(f"{head}\r\nContent-Type: {FORM}\r\nExpect: 100-continue\r\n\r\n".encode())
        assert b" 100 " in connection.recv(100)
        process.send_signal(signal.SIGTERM)
        connection.sendall(b"text=jazz")
        assert b" 200 " in connection.recv(100)
    assert process.wait(60) == 0
    assert "POST /v1/projects/subjects/suggest 200" in log()
    assert not any(word in log() for word in ("Hackbrett", "Traceback"))
