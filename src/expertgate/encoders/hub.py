"""Weights from the model hub, and why they did not come."""

from pathlib import Path
from string.templatelib import Template

import huggingface_hub
from huggingface_hub import constants, errors

from expertgate.errors import EncoderError, Option, short_cause

FILE = "model.safetensors"
_DAY = 86_400
_LOCAL = Option("encoder", "NAME=FILE.safetensors")
_MIRROR = "Check HF_ENDPOINT, and any proxy or firewall."


def cached(repository: str, revision: str | None) -> Path | None:
    try:
        found = huggingface_hub.try_to_load_from_cache(repository, FILE, revision=revision)
    except OSError as error:
        raise EncoderError(*_unusable_cache(error)) from error
    return Path(found) if isinstance(found, str) else None


def fetch(repository: str, revision: str | None) -> Path:
    # A slow mirror's users set it huge, and the hub's client overflows on a wait of over 24 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _DAY)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, FILE, revision=revision))
    except Exception as error:  # The hub's client lets through the errors of whichever HTTP library it uses.
        # Most failures come as "not in the cache", with the reason as their cause.
        reason = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else None
        cause, remedy = _explained(reason or error, repository, revision)
        raise EncoderError(f"cannot download {repository}: {cause}", remedy) from error


def _explained(error: BaseException, repository: str, revision: str | None) -> tuple[str, str | Template]:
    remedy: str | Template
    match error:
        case errors.OfflineModeIsEnabled():
            remedy = t"Unset it, copy the cache from another machine, or give a new bank a local file with {_LOCAL}."
            return "it is not in the cache, and HF_HUB_OFFLINE is set.", remedy
        case errors.RemoteEntryNotFoundError():
            return f"it has no {FILE}.", t"Convert its weights, and use {_LOCAL}."
        case errors.RevisionNotFoundError():
            remedy = "Copy the Hugging Face cache from a machine that has used this bank."
            return f"the model hub does not have its revision {revision or 'main'}.", remedy
        case errors.GatedRepoError():
            return "it is gated.", f"Accept its terms at huggingface.co/{repository}, and run `hf auth login`."
        case errors.HfHubHTTPError():
            cause, fix = _refusal(status := error.response.status_code)
            return f"the model hub {cause} (HTTP {status}).", fix
        case errors.FileMetadataError():
            return "what answered is not a model hub.", _MIRROR
        case OSError(errno=int()) if not isinstance(error, ConnectionError | TimeoutError):
            return _unusable_cache(error)
    remedy = t"Check the connection, or give a new bank a local file with {_LOCAL}."
    return f"the model hub cannot be reached ({short_cause(error)}).", remedy


def _refusal(status: int) -> tuple[str, str | Template]:
    match status:
        case 401:
            return "wants a valid token", "Correct or unset HF_TOKEN, or run `hf auth login`."
        case 402:
            return "says that your download allowance is spent", "Copy the cache from another machine, or wait."
        case 403:
            return "denies access", "Check that your token may read it, and that no proxy or firewall blocks the hub."
        case 404:
            return "does not have it", t"Check HF_ENDPOINT, or give a new bank a local file with {_LOCAL}."
        case 429:
            return "is limiting your requests", "Try again in a few minutes, or run `hf auth login` for a higher limit."
    return ("is out of service", "Try again later.") if status >= 500 else ("refused the request", _MIRROR)


def _unusable_cache(error: OSError) -> tuple[str, str]:
    cause = f"the Hugging Face cache {constants.HF_HUB_CACHE} cannot be used ({error.strerror})."
    return cause, "Check its permissions and the free space, or point HF_HUB_CACHE at another folder."
