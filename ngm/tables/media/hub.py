"""Finding and fetching pretrained encoders. This is ngm's only use of the network."""

import contextlib
import importlib.util
import os
from pathlib import Path

from ngm.errors import InputError

DEFAULTS = {"text": "sentence-transformers/all-MiniLM-L6-v2", "image": "facebook/dinov2-small"}
ASK_FIRST_VARIABLE = "NGM_NO_DOWNLOADS"

# Settings, vocabularies and safetensors only: nothing that could hold code.
_FILES = {
    "allow_patterns": ["*.json", "*.safetensors", "*.txt", "*.model"],
    "ignore_patterns": "*/*",
}


def check_installed() -> None:
    if importlib.util.find_spec("transformers") is None:
        raise InputError(
            "Notes and pictures need ngm's media extra. In ngm's folder, run: "
            'python -m pip install ".[media]"'
        )


def full_name(encoder: str | os.PathLike[str]) -> str:
    """A folder's is absolute, so that a model finds it from anywhere."""
    folder = Path(encoder).expanduser()
    return (
        str(folder.resolve()) if str(encoder).strip() and folder.is_dir() else str(encoder).strip()
    )


def local_folder(encoder: str) -> Path | None:
    """Where it is on this computer, if it is. No host is asked."""
    check_installed()
    if (folder := Path(encoder)).is_absolute():
        if not (folder / "config.json").is_file():
            raise InputError(f"'{folder}' holds no encoder. Choose a folder with its config.json.")
        return folder
    from huggingface_hub import snapshot_download

    with contextlib.suppress(OSError, ValueError):
        folder = Path(snapshot_download(encoder, local_files_only=True, **_FILES))  # type: ignore[call-overload]
        has_reader = any(folder.glob("tokenizer*")) or any(folder.glob("preprocessor*"))
        if has_reader and any(folder.glob("*.safetensors")) and (folder / "config.json").exists():
            return folder
    return None


def fetch(encoder: str) -> Path:
    """From Hugging Face, unless it is here already. Neither data nor an account's token is sent."""
    if (folder := local_folder(encoder)) is not None:
        return folder
    from huggingface_hub import constants, snapshot_download

    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        snapshot_download(encoder, token=False, **_FILES)  # type: ignore[call-overload]
    except Exception as error:  # the client passes on those of its HTTP library
        raise InputError(
            f"The encoder '{encoder}' could not be downloaded ({type(error).__name__}). Check its "
            "name and the connection, or choose a folder that holds it."
        ) from error
    if (folder := local_folder(encoder)) is None:
        raise InputError(f"'{encoder}' has no weights in safetensors. Choose another encoder.")
    return folder


def needed_folder(encoder: str) -> Path:
    """The dashboard sets the variable, and fetches only after asking."""
    if not os.environ.get(ASK_FIRST_VARIABLE):
        return fetch(encoder)
    if (folder := local_folder(encoder)) is None:
        raise InputError(f"The encoder '{encoder}' is not on this computer. Download it first.")
    return folder
