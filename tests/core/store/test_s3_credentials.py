"""Keys, roles and a private CA, against a MinIO that serves TLS and trusts the tokens of a service account."""

import base64
import hashlib
import json
import threading
import time
import traceback
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import crypt, jwt

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.store import UnavailableError, open_store
from tests.core.runs.builders import TRAIN, new_run, save_steps, saved_steps
from tests.gcs import BUCKET
from tests.s3 import KEYS, aws_client, minio

AUDIENCE = "sts.amazonaws.com"


def base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


ROLE = f"arn:minio:iam:::role/{base64url(hashlib.sha1(AUDIENCE.encode()).digest())}"  # as MinIO names it
KEY = rsa.generate_private_key(65537, 2048)
KEY_PEM = KEY.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def self_signed_certificate():
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "minio")])
    now, day = datetime.now(UTC), timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, KEY.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    return builder.sign(KEY, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


@contextmanager
def json_server(answer):
    """Serves `answer(address)`, a status and a document, at every path."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, document = answer(address)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield address
        server.shutdown()


def issuer_documents(address):
    """What Kubernetes publishes so that others can check its tokens: the discovery document and the keys, in one."""
    modulus = base64url(KEY.public_key().public_numbers().n.to_bytes(256))
    keys = [{"kty": "RSA", "alg": "RS256", "kid": "1", "n": modulus, "e": "AQAB"}]
    return 200, {"issuer": address, "jwks_uri": address, "keys": keys}


def service_account_token(seconds=3600):
    claims = {"sub": "system:serviceaccount:team:trainer", "aud": AUDIENCE, "exp": int(time.time()) + seconds}
    return jwt.encode(crypt.RSASigner.from_string(KEY_PEM, "1"), claims).decode()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The variables that reach it, without credentials."""
    folder = tmp_path_factory.mktemp("minio")
    (folder / "certs").mkdir()
    (folder / "certs/private.key").write_bytes(KEY_PEM)
    (folder / "certs/public.crt").write_bytes(self_signed_certificate())
    with json_server(issuer_documents) as issuer:
        trust = {"CONFIG_URL": issuer, "CLIENT_ID": AUDIENCE, "ROLE_POLICY": "readwrite"}
        with minio(folder, **{f"MINIO_IDENTITY_OPENID_{name}": value for name, value in trust.items()}) as address:
            yield {"AWS_ENDPOINT_URL": address, "AWS_CA_BUNDLE": str(folder / "certs/public.crt")}


@pytest.fixture
def setenv(monkeypatch):
    def set_all(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return set_all


@pytest.fixture
def store(server, setenv, tmp_path):
    setenv(**server)
    return open_store(f"s3://{BUCKET}/{tmp_path.name}")


def temporary_keys(server, seconds=3600):
    sts = aws_client("sts", server["AWS_ENDPOINT_URL"], verify=server["AWS_CA_BUNDLE"])
    token = service_account_token(seconds)
    return sts.assume_role_with_web_identity(RoleArn=ROLE, RoleSessionName="test", WebIdentityToken=token)[
        "Credentials"
    ]


def test_a_private_ca_must_be_named(store, setenv, monkeypatch, tmp_path):
    setenv(**KEYS)
    assert store.create("a", b"1")
    setenv(AWS_CA_BUNDLE=tmp_path / "absent.pem")
    with pytest.raises(InputError, match=r"No such file.*set AWS_CA_BUNDLE"):
        store.read("a")
    monkeypatch.delenv("AWS_CA_BUNDLE")
    with pytest.raises(InputError, match=r"certificate verify failed.*set AWS_CA_BUNDLE"):
        store.read("a")


@pytest.mark.parametrize(
    "keys",
    [
        {},
        KEYS | {"AWS_ACCESS_KEY_ID": "unknown"},
        KEYS | {"AWS_SECRET_ACCESS_KEY": "wrong"},
        KEYS | {"AWS_CREDENTIAL_EXPIRATION": "2020-01-01T00:00:00Z"},
    ],
)
def test_missing_or_wrong_keys_are_explained(store, setenv, keys):
    setenv(**keys)
    with pytest.raises(InputError, match=r"no valid AWS credentials.*pods\.envSecrets"):
        new_run(store)


def test_a_service_accounts_token_is_exchanged_for_a_role(store, setenv, tmp_path):
    setenv(AWS_ROLE_ARN=ROLE, AWS_WEB_IDENTITY_TOKEN_FILE=tmp_path / "token")
    with pytest.raises(InputError, match=r"no valid AWS credentials.*No such file"):
        store.has("a")
    (tmp_path / "token").write_text(service_account_token(seconds=-3600))
    with pytest.raises(InputError, match=r"no valid AWS credentials.*expired"):
        store.names()
    (tmp_path / "token").write_text(service_account_token())
    assert store.create("a", b"1")


@pytest.mark.parametrize("status", [503, 403])
def test_a_key_service_that_is_down_is_waited_for_but_not_one_that_refuses(
    server, store, setenv, monkeypatch, set_limit, status
):
    monkeypatch.setattr("botocore.utils.ContainerMetadataFetcher.SLEEP_TIME", 0)
    set_limit("FIRST_PAUSE_SECONDS", 0.001)
    keys = temporary_keys(server)
    keys |= {"Token": keys["SessionToken"], "Expiration": keys["Expiration"].isoformat()}
    answers = [(status, {})] * 10
    with json_server(lambda _: answers.pop() if answers else (200, keys)) as service:
        setenv(AWS_CONTAINER_CREDENTIALS_FULL_URI=service)  # as EKS Pod Identity does
        if status == 503:
            assert store.create("a", b"1")
        else:
            with pytest.raises(InputError, match="no valid AWS credentials"):
                store.names()


@pytest.mark.parametrize("renewed", [False, True])
def test_keys_that_expire_stop_a_run_unless_their_file_was_renewed(server, store, setenv, tmp_path, renewed):
    def write(keys):
        names = {"aws_access_key_id": "AccessKeyId", "aws_secret_access_key": "SecretAccessKey"}
        lines = [f"{name}={keys[field]}" for name, field in (names | {"aws_session_token": "SessionToken"}).items()]
        (tmp_path / "keys").write_text("\n".join(["[default]", *lines]))

    write(temporary_keys(server))
    setenv(AWS_SHARED_CREDENTIALS_FILE=tmp_path / "keys")
    run = new_run(store)
    attempt = run.begin_attempt(TRAIN, 0, {})
    save_steps(attempt, [1])

    write(temporary_keys(server, seconds=2))
    setenv(AWS_UNUSED="a new session, which reads the short-lived keys")
    with pytest.raises(InputError, match="no valid AWS credentials"):
        while True:
            store.names()
    if renewed:
        write(temporary_keys(server))
    save_steps(attempt, [2])
    if renewed:
        attempt.close(None)
    else:
        with pytest.raises(SeedpodError, match="no valid AWS credentials") as caught:
            attempt.close(None)
        assert caught.value.exit_status == 1
    setenv(**KEYS)
    assert saved_steps(run) == ([1, 2] if renewed else [1])


@pytest.mark.parametrize(("status", "code"), [(400, "ExpiredToken"), (403, "AccessDenied"), (503, "SlowDown")])
def test_a_key_that_the_server_quotes_reaches_no_message(s3_proxy, s3_url, set_limit, status, code):
    set_limit("RETRY_SECONDS", 0)
    s3_proxy.carry_out = lambda *_: s3_proxy.error(status, code, f"Not {' nor '.join(KEYS.values())}")
    with pytest.raises(UnavailableError if status == 503 else InputError, match=code) as caught:
        open_store(s3_url).write("a", b"")
    shown = "".join(traceback.format_exception(caught.value))
    assert "Not $AWS_ACCESS_KEY_ID nor $AWS_SECRET_ACCESS_KEY" in shown
    assert not any(key in shown for key in KEYS.values())
