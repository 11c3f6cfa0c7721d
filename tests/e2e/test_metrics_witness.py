"""A real Prometheus on real etcd, and the pages that real members serve."""

import asyncio
import json
import os
import signal

from harness.prometheus import Prometheus
from harness.web import fetch
from quorumwatch.sources.metrics.prometheus import Prometheus as Source
from quorumwatch.sources.web_api import WebApi
from tests.real_etcd import addresses_of, logging_to_a_folder
from tests.support import analyzed, capture, cli, eventually


def states(report):
    return {each.name: each.state for each in report.members}


async def test_metrics_settle_what_logs_leave_open(tmp_path, monkeypatch):
    monkeypatch.setenv("ETCD_QUOTA_BACKEND_BYTES", "123456789")
    etcd, logs = logging_to_a_folder(tmp_path)
    with Prometheus(tmp_path / "prometheus", addresses_of(etcd), 0.5, job="etcd") as prometheus, etcd:

        def report_of(*paths, selector=""):
            source = Source(WebApi.at("Prometheus", prometheus.url), selector)
            return asyncio.to_thread(analyzed, *paths, prometheus=source)

        async def proves_the_members_whose_logs_are_missing():
            report = await report_of(logs / "master-0")
            assert (states(report), report.failures_tolerated) == (dict.fromkeys(etcd.members, "serving"), 1)
            assert {(each.member, each.quota_bytes, each.quota_assumed) for each in report.performance.sizes} == {
                (name, 123456789, False) for name in etcd.members
            }

        await eventually(proves_the_members_whose_logs_are_missing)
        assert states(analyzed(logs / "master-0"))["master-1"] == "unseen"

        for name, member in etcd.members.items():
            (tmp_path / "pages" / name).mkdir(parents=True)
            (tmp_path / "pages" / name / "metrics.txt").write_bytes(fetch(f"{member.client_url}/metrics"))
        saved = analyzed(logs / "master-0", tmp_path / "pages")
        assert [each.quota_bytes for each in saved.performance.sizes] == [123456789] * 3
        assert "Metrics of 3 members were read" in " ".join(saved.notes)

        def has_the_two_scrapes_that_a_rate_needs():
            assert len(prometheus.query("count_over_time(process_cpu_seconds_total[5m]) >= 2")) == len(etcd.members)

        await eventually(has_the_two_scrapes_that_a_rate_needs)
        # Killed together, they have no time to miss each other.
        for member in etcd.members.values():
            member.process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, member.process.pid, os.WSTOPPED)
        for member in etcd.members.values():
            member.kill()

        async def shows_them_down():
            report = await report_of(logs)
            assert states(report) == dict.fromkeys(etcd.members, "unreachable")
            assert [each.status for each in report.alerts if each.severity != "info"] == ["firing"]
            said = " ".join(report.alerts[-1].reasoning)
            assert (said.count("of memory"), said.count("was the leader")) == (3, 1)

        await eventually(shows_them_down)
        alone = analyzed(logs)
        assert set(states(alone).values()) == {"serving"}
        assert cli("ready", logs, "--prometheus", prometheus.url).returncode == 1
        for selector, note in (('job="other"', "has none of these members"), ("job=", "answers: invalid parameter")):
            report = await report_of(logs, selector=selector)
            assert (report.verdict, report.members) == (alone.verdict, alone.members)
            assert note in " ".join(report.notes)
        assert "has none of these members" in " ".join((await report_of(capture("healthy-3.5"))).notes)

    without, away = (cli("analyze", logs, "--format=json", *more) for more in ([], ["--prometheus", prometheus.url]))
    note = f"No metrics were read: cannot reach Prometheus at {prometheus.url}: Connection refused."
    (expected,), (found,) = (json.loads(each.stdout)["clusters"] for each in (without, away))
    found["notes"].remove(note)
    assert (away.returncode, found) == (0, expected)
    assert note in away.stderr
