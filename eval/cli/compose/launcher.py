"""Hydra's Ray launcher, behind `hydra/launcher=ray`. A job's only argument is the path of its shard."""

import os
import re
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

from hydra import compose, initialize
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import HydraContext
from omegaconf import DictConfig

from leadline.agent.common.secrets import conceal
from leadline.agent.common.wording import pluralize
from leadline.agent.errors import InputError, RunStopped
from leadline.eval.cli.terminal import print_status
from leadline.eval.runs.cluster.driver import Cluster
from leadline.eval.runs.cluster.worker import MOST_DEATHS, ShardResult, work_on
from leadline.eval.runs.signals import list_stop_signals
from leadline.eval.store.folder import RunFolder

_RAY = "hydra.launcher.ray"
_PROGRESS_EVERY_S = 30
_DEFAULTS = {
    f"{_RAY}.init.address": "local",  # left unset, Ray joins whichever cluster it finds
    f"{_RAY}.init.include_dashboard": "false",
    f"{_RAY}.init.log_to_driver": "false",
    f"{_RAY}.init.logging_level": "error",
    f"{_RAY}.remote.max_retries": str(3 * MOST_DEATHS),  # a shard gives up by itself, which spares the others
}
_LEAVE_NO_FILES = (
    "hydra/hydra_logging=none",
    "hydra/job_logging=none",
    "hydra.output_subdir=null",
    "hydra.sweep.dir=.",
    "hydra.sweep.subdir=.",
)


def build_cluster(own: dict[str, str]) -> Cluster:
    """`own` holds the launcher's overrides, by key."""
    if not own.pop("hydra/launcher", None):
        raise InputError(f"{next(iter(own))} needs hydra/launcher=ray.")
    shards = own.pop("shards", "1")
    if not re.fullmatch(r"[1-9]\d{0,2}", shards):
        raise InputError("shards must be one whole number from 1 to 999.")
    for key, value in own.items():
        if "env_vars" in key + value or "${" in value or conceal(value, key.rpartition(".")[2]) != value:
            raise InputError(f"{key} could put a secret in Ray's logs. Set it in the workers' environment.")
    if not (find_spec("hydra_plugins") and find_spec("hydra_plugins.hydra_ray_launcher")):
        raise InputError(
            "hydra/launcher=ray needs the `ray` extra. In Leadline's folder: pip install '.[ray]'"
        )

    options = _DEFAULTS | own
    # Ray reads these as it is imported. Under `uv run` it would upload the working folder, .env and all.
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_UV_RUN_RUNTIME_ENV="0")
    if options[f"{_RAY}.init.address"] == "local":
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system, Ray then uses loopback
    else:  # the launcher would set this, and Ray then refuses to join a cluster
        options[f"{_RAY}.init.object_store_memory"] = "null"
    with initialize(version_base=None):
        try:
            typed = [f"++{key}={value}" for key, value in options.items()]
            config = compose(None, ["hydra/launcher=ray", *_LEAVE_NO_FILES, *typed], return_hydra_config=True)
        except HydraException as error:
            raise InputError(f"The launcher's settings cannot be read: {error}") from None
        context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks())
    return Cluster(partial(_launch, context, config), int(shards))


def _launch(context: HydraContext, config: DictConfig, shards: Sequence[RunFolder]) -> list[ShardResult]:
    job = partial(_run_job, [shard.path for shard in shards])
    launcher = Plugins.instance().instantiate_launcher(
        hydra_context=context, task_function=job, config=config
    )
    with _manage_ray(), _report_progress(shards):
        try:
            with _block_metadata_requests(config.hydra.launcher.ray.init):
                returns = launcher.launch([[f"+shard={n}"] for n in range(len(shards))], initial_job_idx=0)
            return [returned.return_value for returned in returns]
        except Exception as error:  # Ray has many kinds, and what the workers stored is kept whichever it is
            raise RunStopped(f"Ray could not run the jobs. {type(error).__name__}: {error}") from None


def _block_metadata_requests(init: DictConfig) -> AbstractContextManager[object]:
    """Keep a new Ray from starting its API server, which asks the clouds' metadata addresses where it runs.

    It asks even with statistics and the dashboard off, when it has no other job, and no setting stops it.
    A Ray that lacks this function raises here, and is not started.
    """
    if init.include_dashboard:
        return nullcontext()
    return patch("ray._private.services.start_api_server", return_value=("", None))


def _run_job(paths: Sequence[Path], config: DictConfig) -> ShardResult:
    return work_on(paths[config.shard])


@contextmanager
def _manage_ray() -> Iterator[None]:
    """Let a signal interrupt the wait, and stop the workers on exit so that their shards can be merged."""
    ray = import_module("ray")
    before = {each: signal.signal(each, signal.default_int_handler) for each in list_stop_signals()}
    try:
        yield
    finally:
        ray.shutdown()
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _report_progress(shards: Sequence[RunFolder]) -> Iterator[None]:
    total = sum(shard.info.task_count * shard.info.repeats for shard in shards)
    ended = threading.Event()

    def report() -> None:
        while not ended.wait(_PROGRESS_EVERY_S):
            print_status(
                f"{sum(1 for shard in shards for _ in shard.scores):,}/{pluralize(total, 'task')} scored on Ray"
            )

    print_status(f"{pluralize(total, 'task goes', 'tasks go')} to Ray, in {pluralize(len(shards), 'job')}.")
    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield
    finally:
        ended.set()
        reporter.join()
