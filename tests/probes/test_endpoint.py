"""The real client against a local server that misbehaves as hosted ones do."""

import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest

KEY = "sk-test-0123456789"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        text, server = body["messages"][0]["content"], self.server
        with server.lock:
            server.asked.append((time.monotonic(), text, body, self.headers["authorization"]))
            number = len(server.asked)
        good = json.dumps({"choices": [{"message": {"content": f"Score: {text[-1]}"}}]})
        status, content, headers = server.fault(number, text) or (200, good, {})
        with suppress(OSError):  # The client may have given up.
            self.send_response(status)
            for header in ({"content-type": "application/json"} | headers).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content.encode())

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.asked, self.lock, self.fault = [], threading.Lock(), lambda *_: None
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    Path("cases.csv").write_text("text\n" + "".join(f"{{name}} has {n}\n" for n in range(10)))
    Path("prompt.txt").write_text("Rate this.")
    with Server() as server:
        flags = f"--endpoint {server.url} --llm small --prompt prompt.txt --max-calls 80"
        server.words = f"probe cases.csv --out out.csv {flags}".split()
        yield server


def unanswered():
    answers = pd.read_csv("out.csv")
    assert len(answers) == 80
    assert (answers.answer == answers.case - 1).sum() == answers.answer.count()
    return answers.answer.isna().sum()


def test_what_is_sent(cli, server):
    assert cli(*server.words, "--param", "temperature=0").code == unanswered() == 0
    _, text, body, key = server.asked[0]
    assert text.startswith("Rate this.\n\n")
    assert (body["model"], body["temperature"], key) == ("small", 0, f"Bearer {KEY}")


def test_a_parameter_may_be_json(cli, server):
    assert cli(*server.words, "--param", "stop=[oops").code == 2
    cli(*server.words, "--param", 'stop=["\\n"]', "--param", 'user="7"')
    body = server.asked[0][2]
    assert (body["stop"], body["user"]) == (["\n"], "7")


def test_calls_run_side_by_side(cli, server):
    together = threading.Barrier(8, timeout=30)
    server.fault = lambda number, _: number <= 8 and together.wait() < 0
    assert cli(*server.words).code == 0
    assert not together.broken


def test_a_rate_limit_is_waited_out(cli, server):
    server.fault = lambda number, _: 9 <= number <= 16 and (429, "{}", {"retry-after": "1"})
    assert cli(*server.words).code == unanswered() == 0
    times = [when for when, *_ in server.asked]
    assert (len(times), times[16] - times[8] >= 1) == (88, True)


def test_a_rate_of_your_own_spaces_the_calls(cli, server):
    started = time.monotonic()
    cli(*server.words, "--rate", 3000)
    assert server.asked[-1][0] - started >= 79 * 60 / 3000


@pytest.mark.parametrize(
    "fault",
    [
        lambda: time.sleep(3),
        lambda: (200, '{"choices": [{"mess', {}),
        lambda: (200, "<html>Gateway</html>", {"content-type": "text/html"}),
        lambda: (200, '{"choices": []}', {}),
        lambda: (503, "{}", {}),
    ],
    ids=["time-out", "cut short", "no JSON", "no choice", "unavailable"],
)
def test_a_failed_call_is_tried_again(cli, server, fault):
    server.fault = lambda number, _: number == 5 and fault()
    assert cli(*server.words, "--timeout", 2).code == unanswered() == 0
    assert len(server.asked) == 81


def test_a_call_that_keeps_failing_is_an_outcome_until_a_rerun_gets_it(cli, server):
    server.fault = lambda _, text: text == server.asked[3][1] and (200, "{", {})
    server.asked += [(0, "")] * 3
    assert (cli(*server.words).code, unanswered()) == (0, 1)
    server.fault, server.asked = lambda *_: None, []
    assert (cli(*server.words).code, unanswered(), len(server.asked)) == (0, 0, 1)


def test_a_filter_is_a_refusal(cli, server):
    refusal = 400, json.dumps({"error": {"code": "content_filter"}}), {}
    server.fault = lambda _, text: text.endswith("7") and refusal
    assert (cli(*server.words).code, unanswered(), len(server.asked)) == (0, 8, 80)


@pytest.mark.parametrize(
    ("status", "message"), [(401, "Check --endpoint"), (400, "12 calls in a row")]
)
def test_a_server_that_never_answers_stops_the_run(cli, server, status, message):
    server.fault = lambda *_: (status, json.dumps({"error": f"Bad key {KEY}"}), {})
    done = cli(*server.words, "--workers", 12)
    assert (done.code, message in done.err, KEY in done.err) == (2, True, False)


def test_the_key_is_never_written(cli, server):
    echo = json.dumps({"choices": [{"message": {"content": f"Your key is {KEY}"}}]})
    server.fault = lambda number, _: number == 1 and (200, echo, {})
    done = cli(*server.words, "--json", "report.json", "--html", "report.html")
    assert KEY not in done.out + done.err + "".join(f.read_text("utf-8") for f in Path().iterdir())


def test_no_redirect_or_proxy_leads_elsewhere(cli, server, monkeypatch):
    with Server() as other:
        monkeypatch.setenv("HTTP_PROXY", other.url)
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        for name in ("NO_PROXY", "no_proxy", "http_proxy"):
            monkeypatch.delenv(name, raising=False)
        server.fault = lambda *_: (307, "", {"location": f"{other.url}/chat/completions"})
        assert (cli(*server.words).code, other.asked) == (2, [])
        assert server.asked


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_a_kill_loses_only_the_calls_in_flight(cli, server, name):
    server.fault = lambda number, _: number == 40 and process.send_signal(signal.Signals[name])
    process = subprocess.Popen([sys.executable, "-m", "fairaudit", *server.words, "--workers", "2"])
    assert (process.wait(60) in (-9, 130), Path("out.csv").exists()) == (True, False)
    with Path("out.csv.calls.jsonl").open("a") as journal:
        journal.write('\n{"call":"12')
    assert cli(*server.words).code == unanswered() == 0
    assert len(server.asked) <= 82
