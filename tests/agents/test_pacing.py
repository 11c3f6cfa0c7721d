from quorumwatch.agents.processors.pacing import ClusterPacing, Interval, Pause, Turns


def test_a_pause_follows_the_cost_within_its_bounds():
    pause = Pause(factor=10, longest_seconds=5, shortest_seconds=1)
    assert [pause.after(cost) for cost in (0, 0.25, 60)] == [1, 2.5, 5]


def test_an_interval_is_due_once_in_each_period():
    interval = Interval(2)
    assert [interval.take(now) for now in (0, 1.9, 2, 3.9, 10)] == [True, False, True, False, True]


def paced(cost_seconds):
    """A partition that settled at 0 s, after a step of the cluster "storm"."""
    pacing = ClusterPacing()
    pacing.begin(0, everything=False)
    pacing.stepped("storm", 0, cost_seconds)
    pacing.judged(is_settled=True)
    return pacing


def test_a_costly_cluster_pauses_for_ten_times_its_step_and_others_do_not():
    pacing = paced(cost_seconds=0.5)
    pacing.begin(4.9, everything=False)
    assert (pacing.is_paused("storm", 4.9), pacing.is_paused("calm", 4.9)) == (True, False)
    pacing.begin(5, everything=False)
    assert not pacing.is_paused("storm", 5)


def test_clusters_in_lasting_trouble_leave_two_thirds_of_the_time_and_new_trouble_does_not_wait():
    turns, pacing = Turns(), ClusterPacing()
    for now in (0, 1):
        for name in map(str, range(100)):
            pacing.stepped(name, now, 0.004, turns.take(name, now))
    pacing.stepped("new", 1, 0.004, turns.take("new", 1))
    assert [pacing.is_paused("99", now) for now in (2.15, 2.25)] == [True, False]
    assert not pacing.is_paused("new", 1.05)


def test_a_cluster_that_needed_no_step_for_ten_seconds_is_new_again():
    turns = Turns()
    assert [turns.take(name, now) for name, now in (("a", 0), ("a", 1), ("b", 2), ("b", 10), ("b", 12))] == [
        0,
        1,
        0,
        2,
        1,
    ]
    assert turns.last("a") == turns.last("never") < turns.last("b")


def test_no_cluster_is_paused_when_the_fleets_clock_has_stood_still_for_ten_seconds():
    pacing = paced(cost_seconds=0.5)
    pacing.stepped("storm", 9, cost_seconds=1)
    pacing.begin(10, everything=False)
    assert pacing.is_paused("storm", 10)
    pacing.begin(10.1, everything=False)
    assert not pacing.is_paused("storm", 10.1)


def test_counts_wait_three_seconds_unless_everything_is_asked_for():
    pacing, found = paced(cost_seconds=0), []
    for now, everything in ((1, False), (2, True), (4, False), (5, False)):
        pacing.begin(now, everything)
        found.append(pacing.with_counts)
    assert found == [False, True, False, True]


def test_counts_wait_for_sixty_times_their_last_round_and_at_most_thirty_seconds():
    def first_round_after(cost_seconds):
        pacing = paced(cost_seconds)
        return next(now for now in range(1, 60) if pacing.begin(now, everything=False) or pacing.with_counts)

    assert [first_round_after(cost) for cost in (0.005, 0.25, 5)] == [3, 15, 30]


def test_a_commit_takes_everything_when_offsets_have_stood_still_for_thirty_seconds():
    pacing, found = paced(cost_seconds=0), []
    pacing.begin(29, everything=False)
    pacing.stepped("storm", 29, cost_seconds=1)
    pacing.judged(is_settled=False)
    for now in (30, 30.1):
        pacing.begin(now, everything=False)
        found.append((pacing.with_counts, pacing.is_paused("storm", now)))
    assert found == [(False, True), (True, False)]
