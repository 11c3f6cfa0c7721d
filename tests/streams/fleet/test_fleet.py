from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from msgspec.structs import replace

from quorumwatch.schemas.common import Counts, to_ms
from quorumwatch.schemas.settings import FleetSettings
from quorumwatch.schemas.summary import IncidentRef, Summary
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.fleet import Fleet
from quorumwatch.streams.fleet.outliers import by_measure

DAY = 288
POOL = range(6)


def at(window):
    return datetime(2026, 1, 5, tzinfo=UTC) + timedelta(minutes=5 * window)


def summary(cluster, window, elections=0, labels=None, cause="slow_disk", revision=1):
    return Summary(
        cluster=f"c{cluster:02}",
        window_start=at(window),
        window_end=at(window + 1),
        revision=revision,
        counts=Counts(elections=elections, unplanned_elections=elections),
        incidents=[IncidentRef(f"{cluster}/{window}", at(window), "warning", cause)] * bool(elections),
        labels=labels or {},
    )


def usual_labels(cluster, window):
    return {"storage": "ceph-a" if cluster in POOL else "local", "etcd_version": "3.5.3" if cluster % 2 else "3.5.9"}


def history(trouble, clusters=30, windows=DAY, labels=usual_labels, cause="slow_disk"):
    """`trouble` holds (cluster, window) pairs. Every third cluster also has one election of its own."""
    trouble = {*trouble, *((cluster, 7 * cluster + 3) for cluster in range(0, clusters, 3))}
    return [
        summary(cluster, window, int((cluster, window) in trouble), labels(cluster, window), cause)
        for window in range(windows)
        for cluster in range(clusters)
    ]


def scattered(clusters, each, first=0, last=DAY, seed=1):
    random = Random(seed)
    return [(cluster, window) for cluster in clusters for window in random.sample(range(first, last), each)]


def fleet_of(summaries, **settings):
    fleet = Fleet(FleetSettings(**settings), 300)
    for each in summaries:
        fleet.add(each)
    return fleet


def alerts(summaries, kind=None):
    return [each for each in fleet_of(summaries).report().alerts if kind is None or each.kind == f"fleet_{kind}"]


def test_a_quiet_fleet_has_no_alerts():
    assert alerts(history([])) == []
    assert fleet_of([]).report().ranking == []


@pytest.mark.parametrize("clusters", [5, 30])
def test_a_cluster_far_from_its_peers_is_an_outlier_and_ranks_first(clusters):
    report = fleet_of(history(scattered([1], 40), clusters)).report()
    assert [(each.kind, each.clusters) for each in report.alerts] == [("fleet_outlier", ["c01"])]
    assert report.ranking[0].cluster == "c01"
    assert report.ranking[0].reason == "40 warnings and 40 unplanned elections in 24.0 h of logs."


def test_a_cluster_far_from_its_own_history_is_an_outlier_among_noisy_peers():
    noise = [pair for cluster in range(2, 12) for pair in scattered([cluster], 15 * cluster, 0, 8 * DAY, cluster)]
    (alert,) = alerts(history(noise + scattered([1], 25, 7 * DAY, 8 * DAY), 12, 8 * DAY), "outlier")
    assert (alert.clusters, alert.details["against"]) == (["c01"], "history")


def test_judging_a_few_clusters_at_a_time_finds_the_same_outliers(monkeypatch):
    summaries = history(scattered([1, 14, 29], 40) + scattered(range(30), 5, seed=2))
    at_once = [each.summary for each in alerts(summaries, "outlier")]
    monkeypatch.setattr(by_measure, "_CLUSTERS_AT_ONCE", 7)
    assert [each.summary for each in alerts(summaries, "outlier")] == at_once != []


def test_incidents_that_each_show_in_another_measure_add_up_to_an_outlier():
    summaries = {(each.cluster, each.window_start): each for each in history([])}
    for index, name in enumerate(["unplanned_elections", "surfaced_errors", "slow_fsyncs"] * 3):
        each = replace(summary(1, 150 + 12 * index, 1), counts=Counts(**{name: 1}), labels=usual_labels(1, 0))
        summaries[each.cluster, each.window_start] = each
    (alert,) = alerts(summaries.values())
    assert alert.summary == (
        "c01 had 9 incidents in the 12 hours before 2026-01-05 20:45 UTC. "
        "Other clusters usually have fewer than 1 in that much time."
    )


def test_a_cluster_that_joins_an_old_fleet_is_judged_against_its_peers():
    newcomer = [summary(40, window, int(window % 9 == 0)) for window in range(3 * DAY, 3 * DAY + 100)]
    (alert,) = alerts(history([], windows=4 * DAY) + newcomer)
    assert (alert.clusters, alert.details["against"]) == (["c40"], "peers")


@pytest.mark.parametrize(("upgraded", "outliers"), [(range(1), [["c00"]]), (range(15), [])])
def test_a_cluster_that_is_only_as_ill_as_all_on_its_new_version_is_no_outlier(upgraded, outliers):
    def labels(cluster, window):
        return {"etcd_version": "new" if cluster in upgraded and window >= 3 * DAY else "old"}

    summaries = history(scattered(upgraded, 12, 3 * DAY, 4 * DAY), windows=4 * DAY, labels=labels)
    assert [each.clusters for each in alerts(summaries, "outlier")] == outliers


def ci_runs(chance_of):
    """200 clusters a day for three days, each seen for two hours. One in five runs the candidate."""
    random = Random(2)
    for run in range(600):
        first, version = random.randrange(3 * DAY), "old" if run % 5 else "candidate"
        for window in range(first, first + 24):
            yield summary(run, window, int(random.random() < chance_of(run, version)), {"etcd_version": version})


@pytest.mark.parametrize(
    ("chance_of", "expected"),
    [
        (lambda run, version: 0.02, []),
        (lambda run, version: 0.06 if version == "candidate" else 0.02, [{"etcd_version": "candidate"}]),
        (lambda run, version: 0.6 if run == 301 else 0.02, [["c301"]]),
    ],
)
def test_short_lived_clusters_are_judged_together(chance_of, expected):
    assert [each.label or each.clusters for each in alerts(ci_runs(chance_of))] == expected


def test_one_long_incident_is_no_outlier():
    summaries = history((1, window) for window in range(100, 124))
    incident = summary(1, 100, 1).incidents
    one = [
        replace(each, incidents=incident) if each.cluster == "c01" and each.incidents else each for each in summaries
    ]
    assert alerts(one) == []
    assert [each.clusters for each in alerts(summaries)] == [["c01"]]


def test_planned_incidents_do_not_count():
    assert alerts(history(scattered([1], 40) + [(each, 100) for each in POOL], cause="planned")) == []


def test_a_shared_cause_names_its_label_and_links_its_incidents():
    (alert,) = alerts(history((each, 100) for each in POOL))
    assert alert.summary == (
        "6 of the 6 clusters with storage ceph-a began an incident in the 5 minutes from 2026-01-05 08:20 UTC. "
        'The cause in 6 of them is "slow disk".'
    )
    assert "Of 24 other clusters, 0 began an incident then." in alert.reasoning
    assert (alert.label, alert.incidents) == ({"storage": "ceph-a"}, [f"{each}/100" for each in POOL])
    assert (alert.status, alert.started_at, alert.ended_at) == ("resolved", at(100), at(101))


def test_a_shared_cause_keeps_its_id_as_it_grows_past_midnight():
    summaries = history([(each, window) for each in POOL for window in range(DAY - 1 + each // 4, DAY + 9)], 30, 400)
    fleet = fleet_of(summaries[: 30 * DAY])
    (early,) = fleet.report(to_ms(at(DAY))).alerts
    for each in summaries:
        fleet.add(each)
    (late,) = fleet.report().alerts
    assert (early.status, len(early.clusters)) == ("firing", 4)
    assert (late.id, len(late.clusters), late.ended_at) == (early.id, 6, at(DAY + 9))


def test_incidents_that_no_label_explains_get_none():
    (alert,) = alerts(history((each, 100) for each in (0, 1, 8, 9, 10, 11, 14, 15)))
    assert (alert.kind, alert.label, len(alert.clusters)) == ("fleet_shared_cause", None, 8)


def test_clusters_that_are_always_ill_share_no_cause():
    assert alerts(history((each, window) for each in POOL for window in range(DAY)), "shared_cause") == []


def test_a_worse_version_is_convicted_with_an_interval():
    (alert,) = alerts(history(scattered(range(1, 30, 2), 7)))
    assert alert.label == {"etcd_version": "3.5.3"}
    assert 2 < alert.details["ratio_low"] < alert.details["rate_ratio"] < alert.details["ratio_high"]


def test_one_sick_cluster_does_not_convict_its_version():
    assert alerts(history(scattered([1], 150)), "regression") == []


@pytest.mark.parametrize(("storage_known", "convictions"), [(True, 0), (False, 1)])
def test_a_version_is_not_blamed_for_the_storage_that_it_runs_on(storage_known, convictions):
    def labels(cluster, window):
        storage = {"storage": "bad" if cluster < 20 else "good"} if storage_known else {}
        return {"etcd_version": "new" if 3 <= cluster < 23 else "old", **storage}

    assert len(alerts(history(scattered(range(20), 12), 60, labels=labels), "regression")) == convictions


def eventful():
    return history(scattered([8], 60, last=400) + [(each, DAY - 1) for each in POOL], 12, 400)


def test_order_repeats_revisions_and_reports_in_between_change_nothing():
    summaries = eventful()
    expected = fleet_of(summaries).report()
    assert {each.kind for each in expected.alerts} == {"fleet_outlier", "fleet_shared_cause"}
    mixed = 2 * summaries + [summary(7, window, 9, {"storage": "old"}, revision=0) for window in range(400)]
    Random(1).shuffle(mixed)
    fleet = fleet_of([])
    for index, each in enumerate(mixed):
        fleet.add(each)
        if index % 1500 == 0:
            fleet.report()
    assert fleet.report() == expected


def test_saved_rows_restore_in_any_order():
    fleet, restored, rows = fleet_of([]), fleet_of([]), []
    for index, each in enumerate([*eventful(), summary(3, 5, 2, revision=1000)]):
        fleet.add(each)
        if index % 700 == 0:
            rows += fleet.changed_rows().items()
    rows += fleet.changed_rows().items()
    Random(1).shuffle(rows)
    for key, value in rows:
        restored.load_row(key, value)
    assert restored.report() == fleet.report()
    with pytest.raises(InputError, match="window_seconds 300"):
        Fleet(FleetSettings(), 60).load_row(*rows[0])


def test_a_wild_timestamp_neither_expires_nor_freezes_anything():
    summaries = history([(each, 100) for each in POOL], windows=101)
    wild = fleet_of([summary(9, 5000 * DAY, 1), *summaries])
    for now_ms in (None, to_ms(at(101))):
        assert wild.report(now_ms) == fleet_of(summaries).report(now_ms)
        assert [each.status for each in wild.report(now_ms).alerts] == ["firing"]
    assert [each.status for each in wild.report(to_ms(at(110))).alerts] == ["resolved"]


def test_old_days_expire_and_their_late_summaries_are_counted():
    fleet = fleet_of([summary(cluster, day * DAY) for cluster in range(2) for day in range(10)], baseline_days=1)
    fleet.report(to_ms(at(9 * DAY + 1)))
    assert sum(value is not None for value in fleet.changed_rows().values()) == 2 * 4
    fleet.add(summary(0, 0))
    assert (fleet.dropped, fleet.changed_rows()) == (1, {})


def test_silent_and_forgotten_clusters_are_not_ranked_as_healthy():
    fleet = fleet_of([summary(0, 0), summary(1, 2 * DAY), summary(2, 2 * DAY)])
    fleet.changed_rows()
    fleet.forget("c02")
    assert list(fleet.changed_rows().values()) == [None]
    assert [each.cluster for each in fleet.report(to_ms(at(2 * DAY))).ranking] == ["c01"]


def with_incident(summaries, cluster, window, cause):
    """A critical incident that shows in none of the counts."""
    incident = IncidentRef("odd one", at(window), "critical", cause)
    odd = replace(summary(cluster, window, 0, usual_labels(cluster, window), revision=2), incidents=[incident])
    return [*summaries, odd]


def test_a_shared_cause_neither_claims_an_incident_with_another_cause_nor_takes_its_severity():
    summaries = with_incident(history([(cluster, 100) for cluster in POOL]), 5, 100, "member_crash")
    (alert,) = alerts(summaries)
    assert (alert.severity, alert.incidents) == ("warning", [f"{each}/100" for each in range(5)])


def test_a_cause_that_the_fleet_does_not_know_is_stored_and_named():
    rows = fleet_of(history([(cluster, 100) for cluster in POOL], cause="of_tomorrow")).changed_rows()
    restored = fleet_of([])
    for key, value in rows.items():
        restored.load_row(key, value)
    assert [each.cause for each in restored.report().alerts] == ["of_tomorrow"]


def test_files_are_ranked_by_all_their_days_and_a_worker_by_the_last():
    fleet = fleet_of(with_incident(history([(2, 2 * DAY + 9)], clusters=3, windows=3 * DAY), 1, 9, "quota"))
    first = fleet.report().ranking[0]
    assert (first.cluster, first.reason) == ("c01", "1 critical incident in 72.0 h of logs.")
    assert fleet.report(to_ms(at(3 * DAY))).ranking[0].cluster == "c02"
