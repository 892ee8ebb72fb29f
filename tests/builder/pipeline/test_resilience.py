import errno
import os
import random
import shutil
import subprocess
import threading
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import yaml
from helpers import COMMAND, clip, textrbl

from textrbl_ds import InputError
from textrbl_ds.builder import build, verify
from textrbl_ds.builder.pipeline import rows
from textrbl_ds.builder.pipeline.output_folder import OutputFolder
from textrbl_ds.dataset import Dataset


def loadable_rows():
    """The rows of every file that the card names."""
    configs = yaml.safe_load(Path("textrbl/README.md").read_text().split("---")[1])["configs"]
    return [
        sum(len(pq.read_table(f"textrbl/{path}")) for split in config["data_files"] for path in split["path"])
        for config in configs
    ]


@pytest.fixture
def built():
    for seed in range(3):
        clip(f"v{seed}", frames=40, seed=seed)
    build("clips")
    return Dataset().manifest


def test_kill_9_at_ten_moments(built):
    chance = random.Random(0)
    for attempt in range(10):
        process = subprocess.Popen(
            [*COMMAND, "build", "clips", "--quality", str(60 + attempt)],
            stderr=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
        )
        while not Path("textrbl/.textrbl/staging").exists() and process.poll() is None:
            time.sleep(0.01)
        time.sleep(chance.uniform(0, 1.5))
        process.kill()
        process.communicate()
        assert loadable_rows() == [120] * 3
    build("clips", quality=69)
    build("clips", "fresh", quality=69)
    assert Dataset().manifest == Dataset("fresh").manifest and verify().ok


@pytest.mark.parametrize("renames", range(0, 12, 2))
def test_an_interruption_between_the_final_renames(built, monkeypatch, renames):
    replace, left = Path.replace, iter(range(renames))

    def interrupted(self, target):
        if ".textrbl" not in Path(target).parts and next(left, None) is None:
            raise KeyboardInterrupt
        return replace(self, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        build("clips", quality=50, split="train")
    assert loadable_rows() == [120] * 3
    build("clips")
    assert verify().ok and len(list(Path("textrbl").glob("*/*/*.parquet"))) == 9


def test_a_full_disk(built, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(rows, "objects_of", full)
        build("clips", quality=50)
    assert Dataset().manifest == built and verify().ok
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(1, 1, 0))
    with pytest.raises(OSError, match="needs about"):
        build("clips", quality=50)


def test_two_builds_into_one_folder(built):
    with OutputFolder.locked(Path("textrbl")):
        assert "another build" in textrbl("build", "clips", "--quality", "50", code=2).stderr
    assert Dataset().manifest == built


def test_a_dask_cluster_gives_the_same_dataset_though_a_worker_is_killed(built):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        cluster.get_client() as client,
    ):
        victim, killed = next(iter(client.run(os.getpid).values())), threading.Event()

        def kill():
            while len(list(Path("spread/.textrbl/staging").glob("*"))) < 2:
                time.sleep(0.005)
            os.kill(victim, 9)
            killed.set()

        threading.Thread(target=kill, daemon=True).start()
        build("clips", "spread", scheduler=cluster.scheduler_address)
    assert killed.is_set() and Dataset("spread").manifest == built and verify("spread").ok
    with pytest.raises(InputError, match="no Dask scheduler"):
        build("clips", "nowhere", scheduler="nonsense://127.0.0.1:1")
