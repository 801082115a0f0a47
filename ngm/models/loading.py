"""Opening a saved model of any kind."""

from ngm.errors import InputError
from ngm.models.base import Model
from ngm.models.file import DAMAGED, unpack
from ngm.models.neural import NGM
from ngm.tables.delimited import Source, read_bytes


def load(source: Source) -> Model:
    """Open a file that `model.save` wrote."""
    kind, settings, tensors = unpack(read_bytes(source))
    if kind != NGM.KIND:
        raise InputError(f"This ngm has no model of the kind '{kind}'. Upgrade ngm.")
    try:
        return NGM.from_stored(settings, tensors)
    except (ValueError, KeyError, IndexError, RuntimeError) as error:
        raise InputError(DAMAGED) from error
