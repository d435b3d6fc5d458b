"""A run folder may come from anyone, so only one that was signed here may steer this process."""

from contextlib import AbstractContextManager, chdir, nullcontext
from pathlib import Path

from leadline.eval.store.folder import RunFolder
from leadline.eval.store.provenance import sign_settings
from leadline.eval.store.records import RunInfo


def in_workdir(folder: RunFolder) -> AbstractContextManager[object]:
    """Relative paths, `.env` and the user's own modules mean what they meant when the run began."""
    workdir = folder.info.workdir
    return chdir(workdir) if workdir and is_own(folder.info) and Path(workdir).is_dir() else nullcontext()


def is_own(info: RunInfo) -> bool:
    return info.seal == sign_settings(info.settings, info.overrides, info.workdir)
