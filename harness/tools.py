"""Where each program comes from. Everything is installed on first use."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness.errors import HarnessError
from harness.install import conda, debian, etcd_release, go, maven


def _alertmanager() -> Path:
    program = debian.unpacked_program("usr/bin/prometheus-alertmanager", "prometheus-alertmanager")
    debian.copy_to_system(program, "usr/share/prometheus/alertmanager")  # Its default templates.
    return program


TEST_TOOLS: dict[str, Callable[[], Path]] = {
    "otelcol": partial(go.program, Path(__file__).parent / "install" / "otelcol"),
    "java": maven.java,
    "docker-compose": partial(conda.program, "docker-compose", "docker-compose"),
    # Chromium without its windows, which opens a page for a third of the CPU time.
    "chromium": partial(debian.system_program, "chromium-headless-shell", "chromium-headless-shell"),
    "kube-apiserver": partial(conda.program, "kube-apiserver", "kubernetes-server=1.34"),
    "helm": partial(conda.program, "helm", "kubernetes-helm=4"),
    "etcd": partial(debian.unpacked_program, "usr/bin/etcd", "etcd-server"),
    "etcd-3.6": partial(etcd_release.programs, etcd_release.RELEASES["3.6"]),
    "prometheus": partial(debian.unpacked_program, "usr/bin/prometheus", "prometheus"),
    "promtool": partial(debian.unpacked_program, "usr/bin/promtool", "prometheus"),
    "alertmanager": _alertmanager,
    "amtool": partial(debian.unpacked_program, "usr/bin/amtool", "prometheus-alertmanager"),
    "kcat": partial(debian.unpacked_program, "usr/bin/kcat", "kcat"),
    "journalctl": partial(debian.unpacked_program, "bin/journalctl", "systemd"),
    "journal-remote": partial(debian.unpacked_program, "lib/systemd/systemd-journal-remote", "systemd-journal-remote"),
    "rsyslogd": partial(debian.unpacked_program, "usr/sbin/rsyslogd", "rsyslog", "rsyslog-kafka"),
    "syslog-ng": partial(debian.unpacked_program, "usr/sbin/syslog-ng", "syslog-ng-core", "syslog-ng-mod-rdkafka"),
}

OTHER_TOOLS: dict[str, Callable[[], Path]] = {
    "mvn": maven.mvn,
    "filebeat": partial(
        go.program, Path(__file__).parent / "install" / "filebeat", "github.com/elastic/beats/v7/filebeat"
    ),
    # Not unpacked: it starts itself again without LD_LIBRARY_PATH.
    "buildah": partial(debian.system_program, "buildah", "buildah"),
    "etcdctl": partial(debian.unpacked_program, "usr/bin/etcdctl", "etcd-client"),
    "rg": partial(debian.unpacked_program, "usr/bin/rg", "ripgrep"),
    "mtail": partial(debian.unpacked_program, "usr/bin/mtail", "mtail"),
}


def tool(name: str) -> Path:
    """The path to run `name` by. The first call may take minutes; parallel callers wait for one install."""
    known = TEST_TOOLS | OTHER_TOOLS
    if name not in known:
        raise HarnessError(f"Unknown tool {name!r}. Known: {', '.join(sorted(known))}")
    return known[name]()
