"""A stand-in for a GPU. Its tensors are computed on the CPU, but keep a GPU's rules: they do not
mix with the CPU's, except for scalars and indices, and NumPy cannot read them."""

import contextlib

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

NAME = "meta"
aten = torch.ops.aten
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
WAITING = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten._unique2, aten.bincount}


class Away(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        with torch.inference_mode(False):
            own = torch.Tensor._make_wrapper_subclass(
                cls, values.shape, values.stride(), dtype=values.dtype, device=NAME
            )
        own.held = values
        return own

    def __deepcopy__(self, memo):
        copy = self.detach().clone()
        return torch.nn.Parameter(copy) if isinstance(self, torch.nn.Parameter) else copy

    def tolist(self):
        return self.held.tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        raise AssertionError("Used outside `other_device`")


class Rules(TorchDispatchMode):
    products = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, kind = dict(kwargs or {}), operation.overloadpacket
        tensors = [own for own in tree_leaves([args, kwargs]) if isinstance(own, torch.Tensor)]
        is_away = any(isinstance(own, Away) for own in tensors)
        if is_away and kind is not aten.copy_:
            together = [args[0], *args[2:3]] if kind in INDEXING else tensors
            if any(not isinstance(own, Away) and own.dim() for own in together):
                raise RuntimeError(f"{operation} got tensors on two devices")
        if kwargs.get("device") is not None:
            is_away, kwargs["device"] = kwargs["device"].type == NAME, torch.device("cpu")
        self.products += is_away and kind in (aten.mm, aten.bmm, aten.baddbmm, aten.matmul)
        inner, options = tree_map_only(Away, lambda own: own.held, (args, kwargs))
        result = operation(*inner, **options)
        if not is_away:
            return result
        given = {id(getattr(own, "held", own)): own for own in tensors}
        changes = operation._schema.is_mutable
        return tree_map_only(
            torch.Tensor, lambda own: given[id(own)] if changes else Away(own), result
        )


class Recording(TorchDispatchMode):
    """The operations, with their sizes and constants. It refuses those that CUDA cannot replay."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kind, inputs = operation.overloadpacket, [args, kwargs or {}]
        result = operation(*args, **kwargs or {})
        masks = kind in INDEXING and any(
            at is not None and at.dtype == torch.bool for at in args[1]
        )
        if kind in WAITING or masks:
            raise RuntimeError(f"{operation} waits for values")
        for own in tree_leaves([inputs, result]):
            if isinstance(own, torch.Tensor) and own.dim() and not isinstance(own, Away):
                raise RuntimeError(f"{operation} uses the CPU")
        self.operations.append((operation, tree_map_only(torch.Tensor, lambda t: t.shape, inputs)))
        return result


class Literals(TorchFunctionMode):
    """PyTorch would make these on the meta device without their values."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if function is torch.tensor and str(kwargs.get("device")) == NAME:
            return function(*args, **kwargs | {"device": "cpu"}).to(NAME)
        if function is torch.Tensor.new_tensor and isinstance(args[0], Away):
            return torch.tensor(args[1], dtype=args[0].dtype, device="cpu").to(NAME)
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
            parts = args[1] if isinstance(args[1], tuple) else (args[1],)
            parts = (
                torch.tensor(p, dtype=int, device="cpu") if isinstance(p, list | np.ndarray) else p
                for p in parts
            )
            args = (args[0], tuple(parts), *args[2:])
        return function(*args, **kwargs)


@contextlib.contextmanager
def other_device():
    """Yields the rules, whose `products` count the matrix products that were taken there."""
    with Rules() as rules, Literals():
        yield rules
