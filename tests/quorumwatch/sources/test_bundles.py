import json
import os

import pytest

from quorumwatch.analysis import analyze
from quorumwatch.streams.read.decoding.layout import Place, place_of
from quorumwatch.streams.signals.failures import FATAL
from tests.scenario import IDS, START_MS, Scenario
from tests.support import analyzed

INFRASTRUCTURE = "status: {infrastructureName: east-x1}"
CLUSTER_VERSION = """\
apiVersion: config.openshift.io/v1
kind: ClusterVersion
spec:
  clusterID: 0a1b
  desiredUpdate: {version: 4.10.6}
status:
  history:
  - {state: Completed, version: 4.9.10}
  conditions:
  - lastTransitionTime: "2026-03-05T09:00:00Z"
    message: 'Preconditions failed for payload loaded version="4.10.6" image="new": Precondition
      "EtcdRecentBackup" failed because of "ControllerStarted": '
    status: "False"
    type: ReleaseAccepted
"""


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def test_a_must_gather(tmp_path):
    story = Scenario(founded=False).elect(0, "m1")
    own = "".join(f"{line.at.isoformat()} {line.text}\n" for line in story.lines if line.node == "m2")
    pod = "namespaces/shop/pods/cart-5d9c7b6f4d-x7k2p"
    root = tmp_path / "must-gather.local.123"
    write(
        root / "quay-io-sha256-1",
        {
            "namespaces/openshift-etcd/pods/etcd-m2.example.com/etcd/etcd/logs/current.log": own,
            f"{pod}/manager/manager/logs/current.log": "2026-03-05T10:00:01Z failed: etcdserver: leader changed\n",
            f"{pod}/cart-5d9c7b6f4d-x7k2p.yaml": "kind: Pod\nspec:\n  nodeName: worker-7\n",
            "namespaces/shop/core/events.yaml": "items:\n- message: 'etcdserver: leader changed'\n",
            "cluster-scoped-resources/config.openshift.io/clusterversions/version.yaml": CLUSTER_VERSION,
            "cluster-scoped-resources/config.openshift.io/infrastructures/cluster.yaml": INFRASTRUCTURE,
            "etcd_info/member_list.json": json.dumps(
                {"header": {}, "members": [{"ID": int(IDS["m1"], 16), "name": "one"}]}
            ),
        },
    )
    (report,) = analyze([root]).clusters
    gate, incident = report.alerts
    assert (report.cluster, report.labels) == ("east-x1", {"cluster_id": "0a1b", "platform_version": "4.9.10"})
    assert (gate.severity, gate.status) == ("warning", "firing")
    assert (
        "from 4.9.10 to 4.10.6 has been held back by EtcdRecentBackup (ControllerStarted) for at least 60 min"
        in gate.summary
    )
    assert (incident.harm.surfaced, incident.evidence[-1].node) == ({"cart": 1}, "worker-7")
    assert [(each.name, each.has_log) for each in report.members] == [
        (IDS["m0"], False),
        ("m2.example.com", True),
        ("one", False),
    ]
    assert "The log of member one is missing." in report.notes


def test_a_malformed_object_is_named(tmp_path):
    report = analyzed(write(tmp_path, {"clusterversions/version.yaml": "a: [", "x.log": "hello\n"}))
    assert report.skipped[0].file.endswith("version.yaml")


@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("artifacts/pods/openshift-etcd_etcd-m0_etcd_previous.log.gz", Place("", "openshift-etcd", "etcd-m0", "etcd")),
        ("artifacts/nodes/m0.example.com/journal.gz", Place("m0.example.com", parent="m0.example.com")),
        ("dump/kube-system/etcd-m0/logs.txt", Place("", "kube-system", "etcd-m0")),
        (
            f"kind-control-plane/containers/etcd-m0_kube-system_etcd-{'a' * 64}.log",
            Place("", "kube-system", "etcd-m0", "etcd", "kind-control-plane"),
        ),
        (
            f"log-bundle-1/control-plane/10.0.0.5/containers/etcd-{'a' * 64}.log",
            Place(component="etcd", folder="10.0.0.5"),
        ),
        ("sosreport-m0-123456-2026-03-05-abcdefg/sos_commands/logs/journalctl_--no-pager", Place(folder="m0")),
        ("static-pods/kube-apiserver/ip-10-0-1-2-termination.log.gz", Place("ip-10-0-1-2", component="kube-apiserver")),
        (
            "audit_logs/kube-apiserver/ip-10-0-1-2-audit-2026-03-05T10.log.gz",
            Place("ip-10-0-1-2", component="kube-apiserver"),
        ),
        (
            "10.5.0.2/kubernetes-logs/kube-system/coredns-exited.log",
            Place("", "kube-system", "", "coredns", "10.5.0.2"),
        ),
        ("project/deploy/logs.txt", Place(parent="deploy")),
        ("/var/log/etcd.log", Place(component="etcd")),
    ],
)
def test_layout(path, place):
    assert place_of(path) == place


def test_the_same_members_log_in_two_folders_is_one_member(tmp_path):
    text = "".join(f"{line.text}\n" for line in Scenario().fsync(0, "m0").lines if line.node == "m0")
    report = analyzed(write(tmp_path, {"monday/etcd.log": text, "copy/etcd.log": text}))
    assert report.counts.slow_fsyncs == 1


def test_a_log_that_may_just_be_quiet_is_only_mentioned():
    story = Scenario().zap(0, "m0", "apply request took too long")
    assert story.report().alerts == [] and story.report().notes[0].startswith("No line has come from m1")


def test_a_cluster_version_alone_stood_until_it_was_saved(tmp_path):
    write(tmp_path, {"clusterversions/version.yaml": CLUSTER_VERSION})
    os.utime(tmp_path / "clusterversions/version.yaml", (START_MS / 1000,) * 2)
    assert "at least 60 min" in analyzed(tmp_path).alerts[0].summary


def test_a_member_whose_log_stops_is_not_shown_as_healthy():
    report = Scenario().routine(0).routine(2000, "m0", "m1").report()
    assert (report.health, report.alerts[0].culprits) == ("silent", ["m2"])


def test_a_lone_folder_names_its_node_only_inside_the_given_path(tmp_path):
    write(tmp_path, {"kadm-1/etcd.log": "2026-03-05T10:00:00Z sync duration of 2s, expected less than 1s\n"})
    assert [analyzed(path).sources[0].node for path in (tmp_path, tmp_path / "kadm-1")] == ["kadm-1", ""]


def test_a_go_panic_is_etcds_if_it_follows_etcds_lines(tmp_path):
    story = Scenario().routine(0).error(1)
    for name, line in (("a", story.lines[-2]), ("b", story.lines[-1])):
        write(tmp_path, {f"{name}.txt": f"{line.text}\npanic: assertion failed\n"})
    crashes = [
        [
            line.text
            for alert in analyzed(tmp_path / name).alerts
            for line in alert.evidence
            if line.signal == FATAL.name
        ]
        for name in ("a.txt", "b.txt")
    ]
    assert crashes == [["panic: assertion failed"], []]


@pytest.mark.parametrize("opening", ["[", "{a: ", "- "])
def test_yaml_that_is_nested_without_end_is_skipped(tmp_path, opening):
    report = analyzed(write(tmp_path, {"clusterversions/version.yaml": opening * 500_000, "x.log": "hello\n"}))
    assert [each.file.endswith("version.yaml") for each in report.skipped] == [True]
