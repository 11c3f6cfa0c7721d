"""The TLS and SASL listeners of a secure test broker, and the user who logs in there."""

import secrets
from pathlib import Path

from harness.certificates import issue_certificates
from harness.kafka_acls import WORKER_USER
from harness.ports import LOOPBACK, free_port

OAUTH_SCOPE = "kafka"
_SCRAM_MECHANISMS = ("SCRAM-SHA-256", "SCRAM-SHA-512")
_LOGIN_MODULES = "org.apache.kafka.common.security"
PLAIN_MODULE = f"{_LOGIN_MODULES}.plain.PlainLoginModule required"


class PlainUser:
    """The worker's user, with a new password that is kept in `directory`.

    `settings` are the `kafka` settings that log it in, and `jaas_config` is a listener's that lets it in.
    """

    def __init__(self, directory: Path) -> None:
        self.password = secrets.token_hex(12)
        directory.mkdir(parents=True, exist_ok=True)
        (password_file := directory / "password").write_text(self.password)
        self.settings = {"sasl_mechanism": "PLAIN", "username": WORKER_USER, "password_file": str(password_file)}
        self.jaas_config = f'{PLAIN_MODULE} user_{WORKER_USER}="{self.password}";'


class KafkaSecurity:
    """Addresses and credentials. The SASL listener uses TLS, and takes PLAIN, SCRAM and OAUTHBEARER."""

    def __init__(self, directory: Path) -> None:
        self.tls_bootstrap = f"{LOOPBACK}:{free_port()}"
        self.mtls_bootstrap = f"{LOOPBACK}:{free_port()}"
        self.sasl_bootstrap = f"{LOOPBACK}:{free_port()}"
        certificates = issue_certificates(directory)
        self._user = PlainUser(directory)
        self.username, self.password = WORKER_USER, self._user.password
        self.ca = certificates.ca
        self.client_cert = certificates.client_cert
        self.client_key = certificates.client_key
        self.keystore = directory / "keystore.pem"
        self.keystore.write_bytes(certificates.server_key.read_bytes() + certificates.server_cert.read_bytes())

    def login(self) -> dict[str, object]:
        """The `kafka` settings of a client that logs in as `username`."""
        return {"brokers": [self.sasl_bootstrap], "ca_file": str(self.ca), **self._user.settings}

    def listeners(self) -> list[tuple[str, str, str]]:
        """Name, protocol and address of each."""
        return [
            ("TLS", "SSL", self.tls_bootstrap),
            ("MTLS", "SSL", self.mtls_bootstrap),
            ("SASL", "SASL_SSL", self.sasl_bootstrap),
        ]

    def properties(self) -> dict[str, object]:
        scram = f"{_LOGIN_MODULES}.scram.ScramLoginModule required;"
        oauth = (
            f"{_LOGIN_MODULES}.oauthbearer.OAuthBearerLoginModule required"
            f' unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="{OAUTH_SCOPE}";'
        )
        return {
            "listener.name.sasl.oauthbearer.sasl.jaas.config": oauth,
            # The broker then closes a connection whose token has expired.
            "listener.name.sasl.oauthbearer.connections.max.reauth.ms": 3_600_000,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca,
            "listener.name.mtls.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": ",".join(("PLAIN", "OAUTHBEARER", *_SCRAM_MECHANISMS)),
            "listener.name.sasl.plain.sasl.jaas.config": self._user.jaas_config,
            **{f"listener.name.sasl.{name.lower()}.sasl.jaas.config": scram for name in _SCRAM_MECHANISMS},
        }

    def format_arguments(self) -> list[str]:
        """SCRAM users live in the metadata log, so they are added when the storage is formatted."""
        return [f"--add-scram={name}=[name={self.username},password={self.password}]" for name in _SCRAM_MECHANISMS]
