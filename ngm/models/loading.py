"""Opening a saved model of any kind."""

from ngm.errors import InputError
from ngm.models.base import Model
from ngm.models.bayesian import BayesianNetwork
from ngm.models.devices import AUTO, Device
from ngm.models.file import DAMAGED, unpack
from ngm.models.neural import NGM
from ngm.models.published.model import PublishedNGM
from ngm.models.understudy.model import Understudy
from ngm.tables.sources import Source, read_bytes

_OPENERS = {
    NGM.KIND: NGM.from_stored,
    Understudy.KIND: Understudy.from_stored,
    BayesianNetwork.KIND: BayesianNetwork.from_stored,
    PublishedNGM.KIND: PublishedNGM.from_stored,
}


def load(source: Source, device: Device = AUTO) -> Model:
    """Open a file that `model.save` wrote."""
    kind, settings, tensors = unpack(read_bytes(source))
    if kind not in _OPENERS:
        raise InputError(f"This ngm has no model of the kind '{kind}'. Upgrade ngm.")
    try:
        model = _OPENERS[kind](settings, tensors)
    except (ValueError, KeyError, IndexError, RuntimeError) as error:
        raise InputError(DAMAGED) from error
    return model.to(device)
