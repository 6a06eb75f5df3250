import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

PROGRAMS = Path(__file__).resolve().parents[2] / "tests/programs"
NAMES = ["debug_info", "doubling_tree", "devirt_cycle", "recursion_scc"]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def collect(tmp_path, output):
    return [
        "ounce-train",
        "collect",
        tmp_path / "projects.toml",
        "-o",
        tmp_path / output,
        "--trials=8",
    ]


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.csv")}


@pytest.fixture
def start():
    started = []

    def start_process(*command):
        started.append(subprocess.Popen(command, start_new_session=True))
        return started[-1]

    yield start_process
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def test_a_killed_worker_changes_no_label(tmp_path, start, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    manifest = "".join(f"[{name}]\nsource = '{PROGRAMS}'\nfiles = ['{name}.c']\n" for name in NAMES)
    (tmp_path / "projects.toml").write_text(manifest)
    subprocess.run(collect(tmp_path, "local"), check=True)

    loopback, address_file = ["--host", "127.0.0.1", "--no-dashboard"], tmp_path / "scheduler.json"
    http = ["--dashboard-address", "127.0.0.1:0"]
    start("dask", "scheduler", *loopback, *http, "--port", "0", "--scheduler-file", address_file)
    wait_for(lambda: address_file.exists() and address_file.read_text().rstrip().endswith("}"))
    address = json.loads(address_file.read_text())["address"]
    one_job = ["--nthreads", "1", "--no-nanny"]
    workers = [start("dask", "worker", address, *loopback, *http, *one_job) for _ in range(2)]
    with Client(address) as client:
        client.wait_for_workers(2, timeout=60)
        command = start(*collect(tmp_path, "cluster"), "--scheduler", address)
        wait_for(lambda: all(client.processing().values()))
        os.killpg(workers[0].pid, signal.SIGKILL)
        assert command.wait(timeout=120) == 0
        assert len(client.nthreads()) == 1
    assert sum(path.name == "labels.csv" for path in files(tmp_path / "local")) > 1
    assert files(tmp_path / "cluster") == files(tmp_path / "local")


def test_renewing_features_on_a_cluster_keeps_the_labels_of_passes(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    manifest = f"[one]\nsource = '{PROGRAMS}'\nfiles = ['recursion_scc.c']\n"
    (tmp_path / "projects.toml").write_text(manifest)
    command = ["ounce-train", "collect", tmp_path / "projects.toml", "-o", tmp_path / "labels"]
    subprocess.run([*command, "--trials=1"], check=True)
    samples = tmp_path / "labels/one/passes.json"
    measured = json.loads(samples.read_text())
    samples.unlink()
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **options) as cluster:
        scheduler = f"--scheduler={cluster.scheduler_address}"
        subprocess.run([*command, "--trials=0", scheduler], check=True)
    assert measured["functions"] and json.loads(samples.read_text()) == measured
