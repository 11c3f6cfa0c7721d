"""When a cluster is next stepped, and when its view is next published."""

from dataclasses import dataclass

_HOUSEKEEPING_MS = 60_000
_STALE_VIEW_STEP_MS = 30_000
_VIEW_MS = 10_000
_CALM_VIEW_MS = 45_000  # a view is costly, and most clusters write only routine lines
_CATCH_UP_VIEW_MS = 900_000


@dataclass(slots=True)
class StepSchedule:
    """What has happened to a cluster since its last step, and so how soon it needs the next."""

    urgent: bool = False
    """An alert may have changed."""
    counts_changed: bool = False
    view_changed: bool = False
    view_soon: bool = False
    """More than a live cluster's routine lines have come since the last view."""
    view_is_wrong: bool = False
    """The published view may say something that no longer holds, so the next step replaces it."""
    view_postponed: bool = False
    """A view was due while the cluster was catching up. It is published as soon as that is over."""
    catching_up: bool = False
    """The cluster is not live, and the workers are in a backlog. Whatever it shows now is soon outdated."""
    due_ms: int | None = None
    """The log time at which the findings change by time alone."""
    stepped_wall_ms: int = 0
    viewed_wall_ms: int = 0

    def step_is_due(self, now_ms: int, wall_ms: int, for_counts: bool) -> bool:
        """Without `for_counts`, news that can change a count but no alert is left to wait."""
        waited_ms = wall_ms - self.stepped_wall_ms
        return (
            self.urgent
            or (self.view_postponed and not self.catching_up)
            or (self.due_ms is not None and self.due_ms <= now_ms)
            or (for_counts and self.counts_changed)
            or waited_ms >= (_STALE_VIEW_STEP_MS if self.view_changed else _HOUSEKEEPING_MS)
        )

    def begin_step(self, wall_ms: int) -> None:
        self.viewed_wall_ms = self.viewed_wall_ms or wall_ms  # a restored view waits from the first step on
        self.stepped_wall_ms, self.urgent, self.counts_changed, self.due_ms = wall_ms, False, False, None

    def take_view(self, wall_ms: int, at_once: bool) -> bool:
        """Whether this step publishes the view."""
        waited_ms = wall_ms - self.viewed_wall_ms
        has_waited = waited_ms >= (_VIEW_MS if self.view_soon else _CALM_VIEW_MS)
        wanted = at_once or self.view_postponed or (self.view_changed and has_waited)
        self.view_postponed = wanted and self.catching_up and waited_ms < _CATCH_UP_VIEW_MS
        due = self.view_is_wrong or (wanted and not self.view_postponed)
        if due:
            self.view_changed = self.view_soon = self.view_is_wrong = self.view_postponed = False
            self.viewed_wall_ms = wall_ms
        return due
