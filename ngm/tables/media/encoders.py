"""Frozen pretrained networks that turn notes and pictures into vectors."""

import contextlib
import functools
import hashlib
import json
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from ngm.errors import InputError
from ngm.tables.media import hub, pictures
from ngm.tables.media.vectors import SIDE, SIGNATURE, Singles, packed

_TOKENS_PER_BATCH, _MOST_TOKENS = 2_048, 256
_PIXELS_PER_BATCH = 8 * 224**2
_REMEMBERED = 100_000
_PROBE = "The patient has a cough."

_turn = threading.Lock()  # a tokenizer serves one thread at a time


def encoded(kind: str, encoder: str, side: int, cells: Sequence[Any]) -> list[bytes]:
    """Each note or picture as a vector's cell, empty if unreadable. Recent ones are remembered."""
    with _turn, torch.inference_mode():
        return _loaded(kind, encoder, side).cells(cells)


def forget() -> None:
    _loaded.cache_clear()


class _Encoder:
    batch: int

    def __init__(self, name: str) -> None:
        self._folder = hub.needed_folder(name)
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._network = transformers.AutoModel.from_pretrained(
            self._folder,
            local_files_only=True,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
        ).eval()
        self._known: OrderedDict[bytes, bytes] = OrderedDict()
        self.signature = np.zeros(SIGNATURE, np.float32)

    def content(self, cell: Any) -> bytes:
        raise NotImplementedError

    def vectors(self, contents: Sequence[bytes]) -> Singles:
        raise NotImplementedError

    def cells(self, cells: Sequence[Any]) -> list[bytes]:
        found: list[bytes] = []
        for start in range(0, len(cells), self.batch):
            part = cells[start : start + self.batch]
            contents = list(map(self.content, part))
            keys = [hashlib.sha256(content).digest() for content in contents]
            if new := [at for at, key in enumerate(keys) if key not in self._known]:
                vectors = self.vectors([contents[at] for at in new])
                for at, vector in zip(new, vectors, strict=True):
                    is_read = np.isfinite(vector).all()
                    self._known[keys[at]] = packed(vector[None], self.signature)[0] * bool(is_read)
            found += map(self._known.__getitem__, keys)
            while len(self._known) > _REMEMBERED:
                self._known.popitem(last=False)
        return found


class _TextEncoder(_Encoder):
    """The mean of the tokens' states, at unit length. A long note is read whole, in pieces."""

    batch = 512

    def __init__(self, name: str) -> None:
        super().__init__(name)
        from transformers import AutoTokenizer

        self._tokenizer: Any = AutoTokenizer.from_pretrained(self._folder, local_files_only=True)
        self._longest = min(_MOST_TOKENS, self._tokenizer.model_max_length)
        self.signature = self.vectors([self.content(_PROBE)])[0, :SIGNATURE]

    def content(self, cell: Any) -> bytes:
        return " ".join(str(cell).split()).encode(errors="replace")

    def vectors(self, contents: Sequence[bytes]) -> Singles:
        pieces = self._tokenizer(
            [content.decode() for content in contents],
            truncation=True,
            max_length=self._longest,
            return_overflowing_tokens=True,
        )
        tokens, owners = pieces["input_ids"], torch.tensor(pieces["overflow_to_sample_mapping"])
        sums = torch.zeros(len(contents), self._network.config.hidden_size)
        for part in _of_like_length(tokens):
            inputs = self._tokenizer.pad(
                {"input_ids": [tokens[at] for at in part]}, return_tensors="pt"
            )
            states = self._network(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
            sums.index_add_(0, owners[part], states.sum(1))
        return torch.nn.functional.normalize(sums).numpy()


def _of_like_length(tokens: list[list[int]]) -> Iterator[list[int]]:
    """Batches, so that little work goes into padding."""
    waiting = sorted(range(len(tokens)), key=lambda at: -len(tokens[at]))
    while waiting:
        size = max(1, _TOKENS_PER_BATCH // max(1, len(tokens[waiting[0]])))
        yield waiting[:size]
        waiting = waiting[size:]


class _ImageEncoder(_Encoder):
    """The whole picture is squeezed to a square: a crop could cut off what matters."""

    def __init__(self, name: str, side: int) -> None:
        super().__init__(name)
        settings = json.loads((self._folder / "preprocessor_config.json").read_bytes())
        self._mean, self._std = (
            np.array(settings.get(key, 0.5), np.float32) for key in ("image_mean", "image_std")
        )
        takes_any_size = self._network.config.model_type.startswith(("dinov", "resnet", "convnext"))
        self._side = side if takes_any_size else self._network.config.image_size
        self.batch = max(1, _PIXELS_PER_BATCH // self._side**2)
        ramp = np.linspace(0, 1, 3 * self._side**2, dtype=np.float32)
        self.signature = self._pooled(ramp.reshape(1, self._side, self._side, 3))[0, :SIGNATURE]
        self.signature[SIDE] = side

    def content(self, cell: Any) -> bytes:
        return pictures.content_of(cell)

    def vectors(self, contents: Sequence[bytes]) -> Singles:
        squares = np.full((len(contents), self._side, self._side, 3), np.nan, np.float32)
        for square, content in zip(squares, contents, strict=True):
            with contextlib.suppress(InputError):  # only its own row is then unreadable
                square[:] = pictures.opened(content, None).resize((self._side,) * 2)
        squares /= 255
        return self._pooled(squares)

    def _pooled(self, pixels: Singles) -> Singles:
        inputs = torch.from_numpy((pixels - self._mean) / self._std).permute(0, 3, 1, 2)
        states = self._network(pixel_values=inputs).last_hidden_state
        if states.ndim == 4:  # a convolutional network's
            return states.mean((2, 3)).numpy()
        return torch.hstack([states[:, 0], states[:, 1:].mean(1)]).numpy()


@functools.lru_cache(maxsize=3)
def _loaded(kind: str, name: str, side: int) -> _Encoder:
    try:
        return _TextEncoder(name) if kind == "text" else _ImageEncoder(name, side)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each architecture fails in its own way
        raise InputError(
            f"'{name}' cannot be used to encode {'notes' if kind == 'text' else 'pictures'} "
            f"({type(error).__name__}). Choose another, such as {hub.DEFAULTS[kind]}."
        ) from error
