"""Notes that an agent keeps as Markdown in the run folder."""

import re

from leadline.agent.common.records import digest
from leadline.agent.common.secrets import redact
from leadline.agent.errors import StorageError
from leadline.agent.runtime.session import Session


def save_note(session: Session, name: str, text: str) -> None:
    """Replace any note of that name, so that a resumed task ends with the same notes."""
    if session.services.notes is None:
        return
    # A task id is any text. The hash tells apart those that look alike as file names.
    readable = re.sub(r"[^\w-]+", "-", session.task_id, flags=re.ASCII).strip("-")[:60] or "task"
    folder = session.services.notes / f"{readable}-{digest(session.task_id)[:8]}" / str(session.repeat)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.md").write_text(redact(text).rstrip() + "\n", "utf-8")
    except OSError as error:
        raise StorageError(folder, error) from None
