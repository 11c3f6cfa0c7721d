"""The runbooks. Each is a Markdown file here, named after its cause or alert kind.

Their first steps, and the whole of each repair, come from the declarations that also give the alerts their steps.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise

from markdown_it import MarkdownIt

from quorumwatch.agents.web.document import Document, document
from quorumwatch.agents.web.runbooks.remedies import etcdctl_functions, remedy_markdown
from quorumwatch.streams.causes.registry import CAUSES
from quorumwatch.streams.output.alerts.registry import ALERT_KINDS
from quorumwatch.streams.output.remedies.advice import advice
from quorumwatch.streams.output.remedies.plan import REMEDIES
from quorumwatch.streams.output.remedies.situation import Finding

_INTRODUCTION = "introduction"
_GROUPS_BY_PREFIX = {"fleet_": "The fleet", "quorumwatch_": "Quorumwatch itself"}


def runbook_names() -> list[str]:
    return sorted(_texts().keys() - {_INTRODUCTION} | {each.name for each in REMEDIES})


def _texts() -> dict[str, str]:
    return {
        each.name.removesuffix(".md"): each.read_text("utf-8").strip()
        for each in files(__package__).iterdir()
        if each.name.endswith(".md")
    }


def runbooks_markdown() -> str:
    """All runbooks as one page, under a table of contents."""
    texts = _texts()
    introduction = f"{texts.pop(_INTRODUCTION)}\n\n{etcdctl_functions()}"
    causes = {cause.name for cause in CAUSES}
    first_steps = {kind.name: kind.next_steps for kind in ALERT_KINDS}
    groups: dict[str, list[str]] = {
        "One cluster": [],
        "By cause": [],
        "Repairs": [each.name for each in REMEDIES],
        **{each: [] for each in _GROUPS_BY_PREFIX.values()},
    }
    for name in sorted(texts):
        prefixed = (group for prefix, group in _GROUPS_BY_PREFIX.items() if name.startswith(prefix))
        groups["By cause" if name in causes else next(prefixed, "One cluster")].append(name)
    texts |= {each.name: remedy_markdown(each) for each in REMEDIES}
    rows = (f"| {group} | {', '.join(f'[{name}](#{name})' for name in names)} |" for group, names in groups.items())
    blocks = ["# Runbooks", "\n".join(["| Alerts | Runbooks |", "|---|---|", *rows]), introduction]
    for name in (name for names in groups.values() for name in names):
        blocks += [f"## {name}", _with_first_steps(texts[name], first_steps.get(name) or advice(Finding(name)))]
    return "\n\n".join(blocks) + "\n"


def _with_first_steps(text: str, steps: Sequence[str]) -> str:
    return text.replace("**Confirm.**", f"**First steps.** {' '.join(steps)}\n\n**Confirm.**", 1) if steps else text


@cache
def runbooks_html() -> str:
    """Each second-level heading is an anchor, as it is on GitHub."""
    markdown = MarkdownIt("js-default")
    tokens = markdown.parse(runbooks_markdown())
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open" and opening.tag == "h2":
            opening.attrSet("id", heading.content)
    html: str = markdown.renderer.render(tokens, markdown.options, {})
    return html


def runbooks() -> Document:
    header = '<header><a class="brand" href="./">Quorumwatch</a></header>'
    return document("Runbooks · Quorumwatch", f'{header}<main class="prose">{runbooks_html()}</main>')
