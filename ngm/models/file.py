"""The model file: safetensors, with everything else as JSON in its header. No code is stored."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from ngm.errors import InputError
from ngm.tables.column import Record

FORMAT_VERSION = 1
DAMAGED = "The model file is damaged or is not an ngm model. Copy it again, or train a new one."


def pack(kind: str, settings: Record, tensors: Mapping[str, Tensor]) -> bytes:
    content = settings.model_dump(mode="json")
    header = {
        "format": FORMAT_VERSION,
        "kind": kind,
        "settings": content,
        "sha256": _checksum(content, tensors),
    }
    return safetensors.torch.save(dict(tensors), metadata={"ngm": json.dumps(header)})


def unpack(raw: bytes) -> tuple[str, Any, dict[str, Tensor]]:
    """The kind, the settings as parsed JSON, and the tensors."""
    try:
        tensors = safetensors.torch.load(raw)
        length = int.from_bytes(raw[:8], "little")
        header = json.loads(json.loads(raw[8 : 8 + length])["__metadata__"]["ngm"])
        newer = header["format"] > FORMAT_VERSION
        if not newer and header["sha256"] == _checksum(header["settings"], tensors):
            return header["kind"], header["settings"], tensors
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(DAMAGED) from error
    raise InputError("The model was saved by a newer ngm. Upgrade ngm." if newer else DAMAGED)


def _checksum(settings: object, tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(settings).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].numpy().tobytes())
    return digest.hexdigest()
