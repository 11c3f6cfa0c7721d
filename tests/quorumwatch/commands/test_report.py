"""`report` and `alerts`, on files and on topics."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from quorumwatch.agents.kafka.clients import connected, new_producer
from quorumwatch.agents.kafka.topics import ensure_topics
from quorumwatch.cli import main
from tests.records import MONDAY, alert, summary
from tests.scenario import Scenario
from tests.support import DATA, analyzed, capture, cli, settings_of

HOSTILE = "=cmd|<img src=x>[a](b)\x1b[2J"
LAB = [DATA / "lab" / name for name in ("healthy-3.5", "churn-3.5-apiserver", "quorum-loss-3.5")]


def report(capsys, *arguments, form="json"):
    assert main(["report", *map(str, arguments), "--format", form]) == 0
    text = capsys.readouterr().out
    return json.loads(text) if form == "json" else text


def test_files_give_the_counts_of_analyze_with_the_worst_first(capsys):
    found = report(capsys, *LAB)
    assert [each["cluster"] for each in found["by_cluster"]] == [path.name for path in reversed(LAB)]
    truth = {path.name: analyzed(path) for path in LAB}
    for row in found["by_cluster"]:
        assert row["figures"]["surfaced_errors"] == truth[row["cluster"]].counts.surfaced_errors
        assert row["figures"]["leaderless_seconds"] == pytest.approx(truth[row["cluster"]].leaderless_seconds)


@pytest.mark.parametrize("export", [False, True])
def test_a_name_from_the_logs_stays_text_in_every_format(capsys, export):
    arguments = [capture("churn-3.5-apiserver"), "--cluster", HOSTILE]
    if export:
        arguments += ["--incident", report(capsys, *arguments)["incidents"][0]["id"]]
    shown = {form: report(capsys, *arguments, form=form) for form in ("text", "markdown", "html", "csv")}
    assert all("cmd" in text and "\x1b" not in text for text in shown.values())
    assert "<img src=x" not in shown["html"]
    assert "[a](b)" not in shown["markdown"]
    assert {cell[:5] for row in csv.reader(io.StringIO(shown["csv"])) for cell in row if "=cmd" in cell[:5]} == {
        "'=cmd"
    }


def test_an_age_counts_back_from_now_and_the_day_before_is_compared(capsys, tmp_path):
    log = Scenario(founded=False, start=datetime.now(UTC) - timedelta(hours=47))
    for hour in range(46):
        log.routine(hour * 3600)
    found = report(capsys, log.error(3600).error(7200).error(40 * 3600).write(tmp_path), "--since", "24h")
    assert (found["figures"]["surfaced_errors"], found["previous"]["surfaced_errors"]) == (1, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--since", "last week"], "an age such as 24h"),
        (["--since", "1d", "--until", "2d"], "--since is after --until"),
        (["--since", "7d"], "the logs end at 2021-09-26"),
        (["--incident", "nope"], "no alert nope"),
    ],
)
def test_mistakes_are_named(capsys, arguments, message):
    assert main(["report", str(DATA / "seeds" / "000-before" / "logs"), *arguments]) == 2
    assert message in capsys.readouterr().err


async def test_the_topics_give_the_week_past_alerts_and_an_old_incident(broker, name, tmp_path):
    now = (datetime.now(UTC) - MONDAY) // timedelta(hours=1)
    alerts = [
        alert("old", now - 25 * 24, cause="slow_disk"),
        alert("outage", now - 100, hours=None, cluster="west"),
        alert("outage", now - 100, cluster="west", revision=2, severity="critical", cause="network"),
        alert("fleet", now - 3, kind="fleet_shared_cause", cluster="", clusters=["east"], incidents=["today", "lost"]),
        alert("today", now - 3, cause="slow_disk"),
    ]
    summaries = [summary(cluster, now - back) for cluster in ("east", "west") for back in range(1, 300)]
    summaries.append(summary("west", now - 100, revision=2, leaderless=40))
    settings = settings_of(kafka={"brokers": [broker.bootstrap]}, topics={"prefix": name, "logs": [name]})
    await ensure_topics(settings)
    async with connected(new_producer(settings.kafka), settings.kafka) as producer:
        for topic, records in (("alerts", alerts), ("summaries", summaries), ("views", [])):
            for number, value in enumerate([*map(msgspec.json.encode, records), b"not ours"]):
                await producer.send(f"{name}.{topic}", value, b"%d" % number)
        await producer.flush()
    (tmp_path / "clusters.csv").write_text("cluster,env\neast,prod\nwest,dev\n")

    def run(*arguments):
        where = ("--brokers", broker.bootstrap, "--set", f"topics.prefix={name}")
        done = cli(*arguments, *where, "--inventory", tmp_path / "clusters.csv", "--format", "json")
        assert done.returncode == 0, done.stderr
        return done.stdout

    def listed(*arguments):
        return [json.loads(line)["id"] for line in run("alerts", *arguments).splitlines()]

    week = json.loads(run("report", "--since", "7d"))
    assert [each["id"] for each in week["incidents"]] == ["outage", "today"]
    assert (week["figures"]["leaderless_seconds"], week["previous"]["incidents"]) == (40, 0)
    assert [each["value"] for each in week["by_label"]] == ["dev", "prod"]
    assert listed("--since", "7d") == ["outage", "fleet", "today"]  # those that began together go by their ids
    assert listed("--since", "30d", "--cause", "slow_disk") == ["old", "today"]
    assert listed("--since", "7d", "--severity", "critical", "--cluster", "env=dev") == ["outage"]
    assert json.loads(run("report", "--incident", "old"))["alert"]["cause"] == "slow_disk"
    assert [each["id"] for each in json.loads(run("report", "--incident", "fleet"))["incidents"]] == ["today"]


def test_an_incident_lists_each_slow_fsync_with_its_node(capsys, tmp_path):
    log = Scenario()
    for number in range(40):
        log.fsync(10 * number, "m1", f"2.{number:02}s")
    log.write(tmp_path)
    [incident] = report(capsys, tmp_path)["incidents"]
    rows = list(csv.DictReader(io.StringIO(report(capsys, tmp_path, "--incident", incident["id"], form="csv"))))
    assert [(row["node"], float(row["seconds"])) for row in rows] == [("m1", (200 + n) / 100) for n in range(40)]
    assert (rows[0]["began_at"], rows[0]["ended_at"]) == ("2026-03-05T09:59:58.000Z", "2026-03-05T10:00:00.000Z")


def test_size_and_latency_reach_the_text_and_the_csv(capsys):
    paths = [DATA / "lab/quota-3.5", DATA / "lab/churn-3.5-apiserver", DATA / "stories/database-filling-a"]
    text = report(capsys, *paths, form="text")
    _, _, _, _, filling, after, *_ = text.partition("What will be full next")[2].splitlines()
    assert filling.startswith("database-filling-a") and not after, "a database with room is not listed"
    assert text.partition("The slowest")[2].splitlines()[4].startswith("churn-3.5-apiserver")
    rows = list(csv.DictReader(io.StringIO(report(capsys, *paths, form="csv"))))
    assert int(next(row["size_bytes"] for row in rows if row["section"] == "database")) > 0


def test_availability_counts_an_outage_that_no_member_logged(capsys):
    paths = [DATA / "operations" / name / "logs" for name in ("all-killed", "slow-webhook")]
    killed, well = (report(capsys, path) for path in paths)
    assert killed["figures"]["leaderless_seconds"] == 0 and 0.8 < killed["availability"] < 0.9
    assert well["availability"] == 1
    assert "etcd had a quorum for 100% of the time that was seen." in well["summary"]


def test_an_incident_that_recurs_does_not_push_the_others_out(capsys, tmp_path):
    log = Scenario()
    for hour in range(12):
        for second in range(3):
            log.fsync(hour * 3600 + 10 * second, "m1")
    text = report(capsys, log.routine(12 * 3600).write(tmp_path), form="text")
    assert (text.count("Slow disk on m1."), "11 more like it" in text) == (1, True)
