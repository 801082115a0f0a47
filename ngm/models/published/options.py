"""The choices that the paper leaves to its reader. This module loads without PyTorch."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from ngm.errors import InputError
from ngm.tables.column import Record

Inference = Literal["message-passing", "gradient"]
Count = Annotated[int, Field(ge=1, le=100_000)]


class PublishedOptions(Record):
    """Settings of `PublishedNGM.fit`. Those left at None follow from the table.

    >>> PublishedNGM.fit(table, graph, options=PublishedOptions(hidden=(30,), activation="relu"))
    """

    hidden: Annotated[tuple[Count, ...], Field(min_length=1, max_length=100)] | None = None
    activation: Literal["relu", "tanh"] = "tanh"
    norm: Literal["l1", "l2"] = "l2"
    penalty_weight: Annotated[float, Field(gt=0, le=1e6)] | Literal["updated"] = 1.0
    mixed_types: Literal["one-hot", "projections", "penalties"] = "projections"
    embedding: Count = 4
    bins: Annotated[int, Field(ge=2, le=64)] | None = None
    inference: Inference = "message-passing"
    epochs: tuple[Count, Count] | None = None

    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(
                f"The option '{problem['loc'][0]}' cannot be {problem['input']!r}. "
                f"{problem['msg']}."
            ) from None
