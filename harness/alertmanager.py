"""A real Alertmanager, alone or as one of several replicas that gossip."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from harness.ports import LOOPBACK, free_port
from harness.process import Process
from harness.server import Server
from harness.tools import tool
from harness.web import answers, fetch_json


class Alertmanager(Server):
    """`config` is the content of alertmanager.yaml, as text or parsed. It gossips only if it is given `peers`."""

    def __init__(self, directory: Path, config: str | Mapping[str, object]) -> None:
        super().__init__(directory)
        self.address = f"{LOOPBACK}:{free_port()}"
        self.url = f"http://{self.address}"
        self.peers: Sequence[Alertmanager] = ()
        self._gossip_address = f"{LOOPBACK}:{free_port()}"
        self._config = config if isinstance(config, str) else yaml.safe_dump(dict(config))

    def alerts(self) -> list[Any]:
        """The unresolved alerts, as the v2 API lists them."""
        return list(fetch_json(f"{self.url}/api/v2/alerts"))

    def cluster_status(self) -> Any:
        """Whether its gossip has settled, and with which peers, as the v2 API says it."""
        return fetch_json(f"{self.url}/api/v2/status")["cluster"]

    def _spawn(self) -> Process:
        config = self.directory / "alertmanager.yaml"
        config.write_text(self._config)
        flags = [
            f"--config.file={config}",
            f"--storage.path={self.directory / 'data'}",
            f"--web.listen-address={self.address}",
            f"--web.external-url={self.url}",
            f"--cluster.listen-address={self._gossip_address if self.peers else ''}",
            *(f"--cluster.peer={peer._gossip_address}" for peer in self.peers),
            # How long a replica waits to hear that the one before it has notified. It is 15 s by default.
            "--cluster.peer-timeout=4s",
        ]
        return Process([tool("alertmanager"), *flags], self.directory / "alertmanager.log")

    def _is_ready(self) -> bool:
        return answers(f"{self.url}/-/ready")
