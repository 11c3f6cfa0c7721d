"""The package as a user installs it, run away from the checkout."""

import ast
import email
import json
import shutil
import sys
import sysconfig
import zipfile
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.command import run
from harness.web import answers, fetch, fetch_json
from harness.worker import Worker, settings_for
from tests.support import ROOT, capture, eventually

UV, PIP = ROOT / ".uv" / "bin" / "uv", ROOT / ".uv" / "bin" / "pip"
FOLDERS = ("schemas", "streams", "agents")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from what the image's first stage copies."""
    source = tmp_path_factory.mktemp("source")
    admitted = (ROOT / ".dockerignore").read_text().splitlines()
    for line in (ROOT / "deploy" / "Dockerfile").read_text().splitlines():
        for name in line.split()[1:-1] if line.startswith("COPY") and "--from" not in line else ():
            assert f"!{name}" in admitted
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, source / name, symlinks=True)
            else:
                shutil.copy(ROOT / name, source)
    return built(source, source / "dist", "--wheel")


def built(source, folder, *options):
    run([UV, "build", "--python", sys.executable, "--out-dir", folder, *options, source])
    (found,) = folder.glob("*.whl")
    return found


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        assert len(archive.namelist()) == len(set(archive.namelist()))
        return {name: archive.read(name) for name in archive.namelist()}


def requirements_of(wheel):
    (metadata,) = (text for name, text in contents(wheel).items() if name.endswith(".dist-info/METADATA"))
    return [Requirement(each) for each in email.message_from_bytes(metadata).get_all("Requires-Dist")]


def install(what, folder):
    """The dependencies are this environment's. Its .pth files are not read, so the checkout stays out of reach."""
    run([UV, "venv", "--python", sys.executable, folder])
    run([PIP, "--python", folder / "bin" / "python", "install", "--no-deps", "--no-compile", what])
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin"


def test_wheels_hold_every_source_file_under_one_name(wheel, tmp_path):
    listed = run(["git", "ls-files", "--cached", "--others", "--exclude-standard", "quorumwatch", *FOLDERS], ROOT)
    files = [name for name in listed.splitlines() if (ROOT / name).is_file()]
    expected = {name if name.startswith("quorumwatch/") else f"quorumwatch/{name}" for name in files}
    through_sdist = built(ROOT, tmp_path)
    assert list(tmp_path.glob("*.tar.gz"))
    for each in (wheel, through_sdist):
        assert {name for name in contents(each) if ".dist-info/" not in name} == expected


def test_every_import_is_a_declared_dependency(wheel):
    declared = {canonicalize_name(each.name) for each in requirements_of(wheel)}
    imported = set()
    for name, source in contents(wheel).items():
        for node in ast.walk(ast.parse(source)) if name.endswith(".py") else ():
            if isinstance(node, ast.Import):
                imported |= {each.name.partition(".")[0] for each in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    third_party = imported - sys.stdlib_module_names - {"quorumwatch", "compression"}  # the last is new in 3.14
    providers = packages_distributions()
    assert "faust" in third_party
    assert {
        name for name in third_party if not declared & set(map(canonicalize_name, providers.get(name, ())))
    } == set()


def test_the_lock_pins_every_dependency_for_the_image(wheel):
    locked = [Requirement(line) for line in (ROOT / "requirements.lock").read_text().splitlines()]
    assert {canonicalize_name(each.name) for each in requirements_of(wheel)} - {each.name for each in locked} == set()


@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_it_runs_in_a_folder_with_packages_of_the_same_names(source, wheel, broker, name, tmp_path):
    programs = install(wheel if source == "wheel" else f"git+{ROOT.as_uri()}", tmp_path / "environment")
    home = tmp_path / "home"
    for package in FOLDERS:
        (home / package).mkdir(parents=True)
        (home / package / "__init__.py").write_text(f"raise SystemExit('the wrong {package} was imported')")
    logs = shutil.copytree(capture("quorum-loss-3.5"), home / "prod")
    # `python -m` puts the current folder first on the path, which the script does not.
    script, module = [programs / "quorumwatch"], [str(programs / "python"), "-m", "quorumwatch"]

    place = run(
        [programs / "python", "-c", "import quorumwatch.agents.kafka.topics as each; print(each.__file__)"], home
    )
    assert place.startswith(str(tmp_path))
    (cluster,) = json.loads(run([*script, "analyze", logs, "--format", "json"], home))["clusters"]
    assert [each["cause"] for each in cluster["alerts"]] == ["member_crash"]
    page = run([*module, "analyze", logs, "--format", "html"], home)
    assert "<script" in page and "<style" in page and "member_crash" in page

    with Worker(home, settings_for(broker.bootstrap, name), command=module) as worker:
        run([*script, "ship", logs, "--config", worker.config], home)

        def agrees():
            assert answers(f"{worker.url}/api/v1/clusters/prod")
            assert fetch_json(f"{worker.url}/api/v1/clusters/prod")["counts"] == cluster["counts"]

        await eventually(agrees)
        assert b"<script" in fetch(worker.url) and answers(f"{worker.url}/runbooks")
        assert worker.process.stop() == 0
