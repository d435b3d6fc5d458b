"""Files from the Hugging Face Hub. A file that is already on disk costs no request."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from leadline.agent.errors import InputError, RunStopped


def hub_file(repository: str, name: str, revision: str | None = None) -> Path:
    """Return the cached file, downloading it first with a progress bar if need be."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with _hub(repository):
        cached = try_to_load_from_cache(repository, name, revision=revision)
        return Path(
            cached if isinstance(cached, str) else hf_hub_download(repository, name, revision=revision)
        )


@contextmanager
def stop_run_on_error() -> Iterator[None]:
    """For a model that is loaded in the middle of a task. That it cannot be had is not the agent's failure."""
    try:
        yield
    except InputError as error:
        raise RunStopped(str(error)) from None


def hub_file_names(repository: str) -> list[str]:
    from huggingface_hub import HfApi

    with _hub(repository):
        return sorted(HfApi().list_repo_files(repository))


@contextmanager
def _hub(repository: str) -> Iterator[None]:
    """Keep telemetry off, and turn the Hub's errors into ours."""
    from httpx2 import HTTPError
    from huggingface_hub import constants, errors

    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        yield
    except errors.GatedRepoError as error:
        raise InputError(
            f"The model {repository} is gated. Accept its terms on Hugging Face and set HF_TOKEN."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"{repository} is neither a local path nor a Hugging Face repository. "
            "Check the spelling, or set HF_TOKEN if it is private."
        ) from error
    except errors.RemoteEntryNotFoundError as error:
        raise InputError(f"{repository} lacks a file that the model needs: {error.response.url}") from error
    except errors.HfHubHTTPError as error:
        raise InputError(
            f"Hugging Face answered {error.response.status_code} for {repository}. "
            "Check the name and HF_TOKEN, or try again later."
        ) from error
    except (errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled, HTTPError) as error:
        raise InputError(
            f"{repository} is not downloaded yet, and Hugging Face cannot be reached. "
            "Go online once with HF_HUB_OFFLINE unset; later runs need no network."
        ) from error
