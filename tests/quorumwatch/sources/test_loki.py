"""Loki's forms, as its source writes them, and dumps of topics that hold several clusters."""

import gzip
import json
from itertools import cycle

import pytest

from quorumwatch import InputError
from quorumwatch.analysis import analyze
from tests.scenario import Scenario
from tests.support import cli, settings_of

STORY = Scenario().elect(10, "m1").fsync(11, "m0").error(12).elect(30, "m2")
OTHER = Scenario().fsync(11, "m2")
LABEL_NAMES = {
    "promtail": ("cluster", "namespace", "pod", "container"),
    "otlp": ("k8s_cluster_name", "k8s_namespace_name", "k8s_pod_name", "k8s_container_name"),
    "openshift": (
        "openshift_cluster_id",
        "kubernetes_namespace_name",
        "kubernetes_pod_name",
        "kubernetes_container_name",
    ),
}


def entries(story=STORY, cluster="east", naming="promtail"):
    """Newest first, as Loki gives them."""
    for line in sorted(story.lines, key=lambda line: line.at, reverse=True):
        values = cluster, "kube-system", f"{line.component}-{line.node}", line.component
        yield dict(zip(LABEL_NAMES[naming], values, strict=True)), line


def default_output(found):
    def label_set(labels):
        return "{" + ", ".join(f'{name}="{value}"' for name, value in sorted(labels.items())) + "}"

    return "".join(f"{line.at:%FT%TZ} {label_set(labels):160} {line.text}\n" for labels, line in found)


def jsonl(found):
    return "".join(
        json.dumps({"labels": labels, "line": line.text, "timestamp": line.at.isoformat()}) + "\n"
        for labels, line in found
    )


def response(found, indent=None):
    result = [
        {"stream": labels, "values": [[str(round(line.at.timestamp() * 1000) * 10**6), line.text]]}
        for labels, line in found
    ]
    return json.dumps({"status": "success", "data": {"resultType": "streams", "result": result}}, indent=indent) + "\n"


def pages(found):
    found = list(found)
    return response(found[:5]) + response(found[4:])


def essence(report):
    return report.counts, report.elections, [(each.cause, each.culprits, each.started_at) for each in report.alerts]


def clusters_in(tmp_path, text, name="out.json", **options):
    (tmp_path / name).write_text(text)
    return {each.cluster: essence(each) for each in analyze([tmp_path / name], **options).clusters}


def with_headers(found):
    return "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n" + response(found, indent=2)


def through_jq(found):
    return "".join(json.dumps(json.loads(line), indent=2) + "\n" for line in jsonl(found).splitlines())


def as_an_array(found):
    return f"[{','.join(jsonl(found).splitlines())}]"


FORMS = [default_output, jsonl, response, pages, with_headers, through_jq, as_an_array]


@pytest.mark.parametrize(("form", "naming"), list(zip(FORMS, cycle(LABEL_NAMES))))
def test_the_labels_name_the_cluster_and_the_members(tmp_path, form, naming):
    assert STORY.report().alerts[0].culprits == ["m0"]
    assert clusters_in(tmp_path, form(entries(naming=naming))) == {"east": essence(STORY.report())}


@pytest.mark.parametrize("form", [default_output, jsonl, response])
def test_clusters_in_one_result_are_kept_apart_unless_named_as_one(tmp_path, form):
    text = form([*entries(), *entries(OTHER, "west")])
    assert clusters_in(tmp_path, text) == {"east": essence(STORY.report()), "west": essence(OTHER.report())}
    assert list(clusters_in(tmp_path, text, cluster="all")) == ["all"]


def test_a_journal_is_placed_by_its_host_and_unit(tmp_path):
    found = [({"host": line.node, "unit": f"{line.component}.service"}, line) for _, line in entries()]
    (tmp_path / "q.json.gz").write_bytes(gzip.compress(response(found).encode("utf-16")))
    (report,) = analyze([tmp_path / "q.json.gz"]).clusters
    assert (report.cluster, essence(report)) == ("q", essence(STORY.report()))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"status":"success","data":{"resultType":"matrix","result":[]}}', "metric query"),
        (response(entries())[:-99], "cut short"),
        ('{"status":"success","data":{"resultType":"streams","result":[{"values":7}]}}', "not a response"),
    ],
)
def test_a_response_that_cannot_be_used_says_why(tmp_path, text, reason):
    with pytest.raises(InputError, match=reason):
        clusters_in(tmp_path, text)


def record(line, **more):
    pod = {"namespace_name": "kube-system", "pod_name": f"{line.component}-{line.node}"}
    pod["container_name"] = line.component
    return {"@timestamp": line.at.isoformat(), "kubernetes": pod, "message": line.text, **more}


def kcat(line, **more):
    return {"topic": "logs", "partition": 0, "offset": 1, "payload": json.dumps(record(line)), **more}


@pytest.mark.parametrize(
    "dumped",
    [
        lambda line, name: record(line, cluster=name),
        lambda line, name: kcat(line, headers=["cluster", name]),
        lambda line, name: kcat(line, topic=f"logs.{name}"),
    ],
    ids=["field", "header", "topic"],
)
def test_a_topic_dump_is_split_on_request(tmp_path, dumped):
    both = [dumped(line, "east") for line in STORY.lines] + [dumped(line, "west") for line in OTHER.lines]
    text = "".join(json.dumps(each) + "\n" for each in both)
    settings = settings_of(records={"cluster_topic_pattern": r"logs\.(.+)", "cluster_header": "cluster"})
    assert list(clusters_in(tmp_path, text, "dump", settings=settings)) == ["dump"]
    found = clusters_in(tmp_path, text, "dump", settings=settings, split=True)
    assert found == {"east": essence(STORY.report()), "west": essence(OTHER.report())}


def test_a_split_keeps_line_numbers_and_the_lines_that_name_no_cluster(tmp_path):
    lines = [record(OTHER.lines[-1], **named) for named in ({"cluster": "a"}, {"cluster": "b"}, {}, {"cluster": "c"})]
    (tmp_path / "dump").write_text("".join(json.dumps(each) + "\n" for each in lines))
    assert "Give --split" in cli("analyze", tmp_path / "dump").stderr
    clusters = json.loads(cli("analyze", tmp_path / "dump", "--split", "--format", "json").stdout)["clusters"]
    numbers = {each["cluster"]: each["alerts"][0]["evidence"][0]["origin"]["line"] for each in clusters}
    assert numbers == {"a": 1, "b": 2, "dump": 3, "c": 4}


def test_report_splits_a_dump_as_analyze_does(tmp_path):
    lines = [record(OTHER.lines[-1], cluster=name) for name in "ab"]
    (tmp_path / "dump").write_text("".join(json.dumps(each) + "\n" for each in lines))
    rows = json.loads(cli("report", tmp_path / "dump", "--split", "--format", "json").stdout)["by_cluster"]
    assert sorted(each["cluster"] for each in rows) == ["a", "b"]
