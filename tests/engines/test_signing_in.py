"""Each vendor's own driver signs in to a mock, which notes what it was sent and then refuses."""

import base64
import gzip
import json
import ssl
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from threading import Thread
from urllib.parse import parse_qs, quote

import certifi
import pytest

from tests.engines.warehouse import LOCAL
from warehouses import Address, AddressPolicy, WarehouseError
from warehouses.connector import QueryLimits
from warehouses.querying import read_result
from warehouses.session import on_warehouse


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes


@contextmanager
def mock(answers, certificate=None, times=100):
    """`answers` has a status and a body for parts of paths. Gives the address, and a list of the requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
            requests.append(Received(self.path, self.headers, body))
            known = (each for part, each in answers.items() if part in self.path and len(requests) <= times)
            status, reply = next(known, (403, {}))
            reply = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(reply)))
            self.send_header("Retry-After", "1")
            self.end_headers()
            self.wfile.write(reply)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "mock.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mock -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-out", path, "-keyout", path.with_suffix(".key")], check=True)
    return path


def refusal(url, policy=LOCAL, seconds=120):
    """It signs in within this process, since a worker would not see what a test has patched."""
    read = partial(read_result, "SELECT 1", QueryLimits(seconds, None, 1024, 1024), 1)
    with pytest.raises(WarehouseError) as caught:
        on_warehouse(Address.parse(url, policy), seconds, read)
    assert "hunter2" not in str(caught.value)
    return str(caught.value)


def basic(credentials):
    return f"Basic {base64.b64encode(credentials.encode()).decode()}"


TOKEN = (200, {"access_token": "granted", "token_type": "Bearer", "expires_in": 3600})
CLIENT = "oauth_client_id=a&oauth_client_secret=hunter2&oauth_token_request_url=http://{host}/token"


@pytest.mark.parametrize(
    ("options", "authenticator", "token"),
    [
        ("token=hunter2", "PROGRAMMATIC_ACCESS_TOKEN", "hunter2"),
        ("authenticator=oauth&token=hunter2", "OAUTH", "hunter2"),
        (f"authenticator=oauth_client_credentials&{CLIENT}", "OAUTH", "granted"),
        ("private_key_file={key}", "SNOWFLAKE_JWT", "eyJ"),
    ],
)
def test_snowflakes_authenticators(certificate, options, authenticator, token):
    refused = (200, {"success": False, "code": "390100", "message": "No such user", "data": {}})
    with mock({"/token": TOKEN, "login-request": refused}) as (host, requests):
        options = options.format(host=host, key=certificate.with_suffix(".key"))
        assert "No such user" in refusal(f"snowflake://u@{host}/db?account=a&protocol=http&{options}")

    sent = json.loads(requests[-1].body)["data"]
    assert (sent["AUTHENTICATOR"], sent["TOKEN"][: len(token)]) == (authenticator, token)


def test_a_databricks_service_principal(certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    options = "http_path=/sql/w&catalog=c&client_id=principal&client_secret=hunter2"

    with mock({"/oidc/v1/token": TOKEN}, certificate) as (host, requests):
        refusal(f"databricks://{host}?{options}")
    with mock({}, certificate) as (host, _):
        assert "Check client_id and client_secret" in refusal(f"databricks://{host}?{options}")

    asked, opened = requests[:2]
    assert asked.headers["Authorization"] == basic("principal:hunter2")
    assert parse_qs(asked.body.decode()) == {"grant_type": ["client_credentials"], "scope": ["all-apis"]}
    assert (opened.path, opened.headers["Authorization"]) == ("/sql/w", "Bearer granted")


def test_a_databricks_warehouse_that_is_waking_is_asked_again(certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))

    import_module("databricks.sql.client")  # loading the driver must not use up the time

    with mock({"/sql/w": (503, {})}, certificate, times=1) as (host, requests):
        refusal(f"databricks://token:hunter2@{host}?http_path=/sql/w&catalog=c", seconds=55)

    assert [each.path for each in requests] == ["/sql/w", "/sql/w"]


PASSWORD = """
    <DbUser>IAM:reader</DbUser><DbPassword>temporary</DbPassword><Expiration>2999-01-01T00:00:00Z</Expiration>
"""


@pytest.mark.parametrize(
    ("place", "action", "named"),
    [
        ("reader@sales.c1.eu-west-1.redshift", "GetClusterCredentials", b"DbUser=reader"),
        ("sales.c1.eu-west-1.redshift", "GetClusterCredentialsWithIAM", b"ClusterIdentifier=sales"),
        ("sales.123.eu-west-1.redshift-serverless", "", b'"workgroupName": "sales"'),
    ],
)
def test_redshift_trades_an_aws_key_for_a_password(monkeypatch, place, action, named):
    def database(user, password, host, **_):
        raise ConnectionError(f"{user} with {password} at {host}")

    reply = f"<{action}Response><{action}Result>{PASSWORD}</{action}Result></{action}Response>"
    serverless = {"dbUser": "IAM:reader", "dbPassword": "temporary", "expiration": 32_000_000_000}
    monkeypatch.setattr("redshift_connector.Connection", database)  # so that no socket is opened to it
    with mock({"/": (200, reply if action else serverless)}) as (host, requests):
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{host}")
        url = f"redshift://{place}.amazonaws.com/dev?access_key_id=AKIA1&secret_access_key=hunter2"
        message = refusal(url, AddressPolicy(hosts=("*.amazonaws.com",)))

    assert "IAM:reader with temporary at sales." in message
    [asked] = requests
    assert named in asked.body
    assert "Credential=AKIA1/" in asked.headers["Authorization"]
    assert "/eu-west-1/" in asked.headers["Authorization"]


def test_bigquery_bills_another_project(certificate, monkeypatch):
    with mock({"/token": TOKEN}) as (host, requests):
        monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", f"http://{host}")
        key = {"client_email": "reader@example.com", "token_uri": f"http://{host}/token"}
        key["private_key"] = certificate.with_suffix(".key").read_text()
        encoded = quote(base64.b64encode(json.dumps(key).encode()), safe="")
        url = f"bigquery://lake/shop?billing_project_id=payer&credentials_base64={encoded}"
        refusal(url, AddressPolicy(hosts=("127.0.0.1", "bigquery.googleapis.com")))

    job = next(each for each in requests if "/projects/" in each.path)
    assert "/projects/payer/" in job.path
    assert b'"projectId": "lake"' in job.body


def test_trino_checks_the_certificate_against_a_companys_own_authority(certificate, monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.setenv(name, certifi.where())  # which must not override the URL
    with mock({}, certificate) as (host, requests):
        url = f"trino://u:hunter2@{host}/hive"
        assert "CERTIFICATE_VERIFY_FAILED" in refusal(url)
        assert requests == []
        refusal(f"{url}?verify={certificate}&roles=Analyst")
        refusal(f"{url}?verify=false&roles=" + quote('{"HIVE": "ALL"}'))

    assert [each.headers["X-Trino-Role"] for each in requests] == ["system=ROLE%7Banalyst%7D", "hive=ALL"]
    assert requests[0].headers["Authorization"] == basic("u:hunter2")
