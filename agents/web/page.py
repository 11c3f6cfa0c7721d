"""The page of the fleet and its clusters: live from a worker, or as a file that holds its own data."""

import zlib
from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from html import escape

import msgspec

from quorumwatch.agents.web.document import Document, document, static_text
from quorumwatch.agents.web.runbooks import runbook_names, runbooks_html
from quorumwatch.schemas.common import SEVERITIES
from quorumwatch.schemas.report import WORST_FIRST
from quorumwatch.streams.output.presentation.cards import TITLES
from quorumwatch.streams.output.presentation.cluster_view import ClusterView
from quorumwatch.streams.output.presentation.fleet_view import FleetView
from quorumwatch.streams.output.presentation.lanes import looks_by_signal
from quorumwatch.streams.output.presentation.quorum_runbooks import QUORUM_RUNBOOKS, WITHOUT_QUORUM

# Joined into one module, since a single file has nothing to import from.
_SCRIPTS = (
    "dom.js",
    "wording.js",
    "address.js",
    "place.js",
    "sources.js",
    "parts.js",
    "evidence.js",
    "runbooks.js",
    "alerts.js",
    "lanes.js",
    "zoom.js",
    "marks.js",
    "charts.js",
    "timeline.js",
    "cluster.js",
    "filter.js",
    "listing.js",
    "fleet.js",
    "history.js",
    "explain.js",
    "print.js",
    "main.js",
)


def live_page() -> Document:
    return document("Quorumwatch", "<main>This page needs JavaScript.</main>", script=_script(), connect="'self'")


def offline_page(fleet: FleetView, clusters: Iterable[ClusterView], plain: str, opens: str = "") -> Document:
    """`plain` is shown where scripts do not run, as in a ticket's preview. `opens` is the id of the alert to show."""
    packed = {
        "fleet": _pack(fleet),
        "clusters": [(view.row.cluster, _own_alerts(view), _pack(view)) for view in clusters],
        "opens": opens,
    }
    data = escape(msgspec.json.encode(packed).decode(), quote=False)
    body = f'<main><pre class="plain">{escape(plain)}</pre></main><div id="report" hidden>{data}</div>'
    script = _script(sha256(body.encode()).hexdigest())
    return document("Quorumwatch report", f'{body}<template id="runbooks">{runbooks_html()}</template>', script=script)


def _own_alerts(view: ClusterView) -> list[str]:
    return [card.alert.id for card in view.all_cards if card.alert.cluster]


def _pack(part: msgspec.Struct) -> str:
    """Each cluster is compressed by itself, so that a large fleet stays attachable and opens at once."""
    return b64encode(zlib.compress(msgspec.json.encode(part))).decode()


def _script(report_id: str = "") -> str:
    declared = {
        "SIGNAL_LOOKS": looks_by_signal(),
        "HEALTHS": WORST_FIRST,
        "SEVERITIES": SEVERITIES[::-1],
        "TITLES": TITLES,
        "WITHOUT_QUORUM": WITHOUT_QUORUM,
        "QUORUM_RUNBOOKS": QUORUM_RUNBOOKS,
        "RUNBOOKS": runbook_names(),
        "REPORT_ID": report_id,
    }
    constants = "".join(f"const {name} = {msgspec.json.encode(value).decode()};\n" for name, value in declared.items())
    return constants + static_text(*_SCRIPTS)
