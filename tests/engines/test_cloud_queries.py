"""BigQuery's own driver runs queries on a mock, and Redshift's on PostgreSQL."""

import base64
import json
import socket
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread
from urllib.parse import quote, urlsplit

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from redshift_connector.interval import Interval, IntervalDayToSecond, IntervalYearToMonth

from querying.results import as_json
from tests.engines.warehouse import LOCAL
from warehouses import Address, AddressPolicy, QueryLimitError, pool
from warehouses.connectors.bigquery import DEFAULT_BYTES_BILLED
from warehouses.connectors.redshift import RedshiftConnector, _with_iso_interval
from warehouses.querying import plan_query, run_query

FIELDS = {"INTEGER": "9007199254740993", "INTERVAL": "1-0 0 0:0:0", "FLOAT": "Infinity"}


class BigQueryMock(ThreadingHTTPServer):
    """It has one job at a time. A query with `endless` in it runs until it is cancelled."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), BigQueryHandler)
        self.job, self.configurations, self.is_cancelled = {}, [], False

    def answer(self, path, body):
        if path == "/token":
            return {"access_token": "granted", "expires_in": 3600}
        if path.endswith("/jobs"):
            self.job = json.loads(body) | {"statistics": {"query": {"totalBytesProcessed": "5000"}}}
            self.configurations.append(self.job["configuration"])
        self.is_cancelled |= path.endswith("/cancel")
        query = self.job["configuration"]["query"]
        is_done = self.is_cancelled or "endless" not in query["query"]
        status = {"state": "DONE" if is_done else "RUNNING"}
        if int(query["maximumBytesBilled"]) < 5000 and not self.job["configuration"].get("dryRun"):
            status["errorResult"] = {"reason": "bytesBilledLimitExceeded", "message": "Over the limit."}
            status["errors"] = [status["errorResult"]]
        if "/queries/" not in path:
            job = self.job | {"status": status}
            return {"job": job} if path.endswith("/cancel") else job
        return {
            "jobReference": self.job["jobReference"],
            "jobComplete": is_done,
            "schema": {"fields": [{"name": name.lower(), "type": name} for name in FIELDS]},
            "rows": [{"f": [{"v": value} for value in FIELDS.values()]}] * 1000,
            "totalRows": "1000000000",
            "pageToken": "more",
        }


class BigQueryHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = json.dumps(self.server.answer(urlsplit(self.path).path, body)).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def do_GET(self):
        self.do_POST()


@pytest.fixture
def bigquery(monkeypatch):
    private_key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    with BigQueryMock() as mock:
        Thread(target=mock.serve_forever, daemon=True).start()
        host = f"http://127.0.0.1:{mock.server_port}"
        monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", host)
        pool._pool.close()  # an idle worker would not have that variable
        key = {
            "client_email": "a@example.com",
            "token_uri": f"{host}/token",
            "private_key": private_key.decode(),
        }
        encoded = quote(base64.b64encode(json.dumps(key).encode()), safe="")
        url = f"bigquery://lake/shop?credentials_base64={encoded}"
        yield Address.parse(url, AddressPolicy(hosts=("127.0.0.1", "bigquery.googleapis.com"))), mock
        pool._pool.close()
        mock.shutdown()


def test_bigquery_gets_each_querys_limits_and_a_dry_run_is_dry(bigquery):
    address, mock = bigquery

    plan_query(address, "SELECT 1")
    found = run_query(address, "SELECT '100%%'", seconds=70, max_rows=1, max_cost=6000)

    assert (as_json(found.rows), found.truncated) == ([["9007199254740993", "P1Y", "infinity"]], True)
    planned, run = mock.configurations
    assert (planned["dryRun"], planned["query"]["maximumBytesBilled"]) == (True, str(DEFAULT_BYTES_BILLED))
    assert (run.get("dryRun"), run["jobTimeoutMs"], run["query"]["maximumBytesBilled"]) == (
        None,
        "70000",
        "6000",
    )
    assert (run["query"]["query"], run["query"]["defaultDataset"]["datasetId"]) == ("SELECT '100%%'", "shop")
    for send in (plan_query, run_query):
        with pytest.raises(QueryLimitError, match="bill more bytes"):
            send(address, "SELECT 1", max_cost=4000)


def test_bigquery_is_told_to_cancel_a_late_job(bigquery):
    address, mock = bigquery

    with pytest.raises(QueryLimitError, match="within 5 seconds"):
        run_query(address, "SELECT 'endless'", seconds=5)

    assert mock.is_cancelled


class RedshiftWithoutTls(RedshiftConnector):
    def connect_arguments(self, url, seconds):
        return super().connect_arguments(url, seconds) | {"ssl": False}


@pytest.fixture
def redshift(postgres_warehouse):
    """Relay to PostgreSQL all but the driver's first message, whose options only Redshift knows."""
    connection, _ = postgres_warehouse
    options = f"\0\3\0\0user\0postgres\0database\0{connection.info.dbname}\0\0".encode()
    path = f"{connection.info.host}/.s.PGSQL.{connection.info.port}"

    def copy(receive, target):
        with suppress(OSError):
            while data := receive(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Relay(StreamRequestHandler):
        def handle(self):
            self.rfile.read(int.from_bytes(self.rfile.read(4)) - 4)
            with socket.socket(socket.AF_UNIX) as server:
                server.connect(path)
                server.sendall((len(options) + 4).to_bytes(4) + options)
                Thread(target=copy, args=(self.rfile.read1, server), daemon=True).start()
                copy(server.recv, self.request)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        Thread(target=relay.serve_forever, daemon=True).start()
        address = Address.parse(f"redshift://u:p@127.0.0.1:{relay.server_address[1]}/dev", LOCAL)
        yield replace(address, connector=RedshiftWithoutTls()), connection
        relay.shutdown()


def test_redshift_is_asked_for_no_more_rows_than_are_wanted(redshift):
    address, _ = redshift
    fails_later = "SELECT n, 1 / (1000 - n) FROM generate_series(1, 2000) n"

    cut = run_query(address, fails_later, max_rows=250)
    whole = run_query(address, "SELECT n FROM generate_series(1, 200) n;")

    assert ([n for n, _ in cut.rows], cut.truncated) == (list(range(1, 251)), True)
    assert (whole.columns, len(whole.rows), whole.truncated) == (("n",), 200, False)


def test_redshifts_values_keep_their_meaning(redshift):
    address, _ = redshift
    sql = "SELECT INTERVAL '90 minutes', DATE 'infinity', TIMESTAMP '-infinity', DATE '2024-01-31', '100%%'"

    assert as_json(run_query(address, sql).rows) == [
        ["PT1H30M", "infinity", "-infinity", "2024-01-31", "100%%"]
    ]
    # PostgreSQL sends months in another form than Redshift does.
    intervals = [Interval(days=2, months=12), IntervalYearToMonth(-14), IntervalDayToSecond(1_500_000)]
    assert list(map(_with_iso_interval, intervals)) == ["P1Y2D", "P-1Y-2M", "PT1.5S"]


def test_redshift_is_told_to_cancel_a_late_query(redshift):
    address, connection = redshift
    # The second fetch has the whole of the server's own time limit.
    sleep = "pg_sleep(CASE n WHEN 1 THEN 2 WHEN 150 THEN 60 ELSE 0 END)"
    slow = f"SELECT CAST({sleep} AS TEXT) FROM generate_series(1, 200) n"

    with pytest.raises(QueryLimitError, match="within 4 seconds"):
        run_query(address, slow, seconds=4)

    assert not connection.execute("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'").fetchall()
