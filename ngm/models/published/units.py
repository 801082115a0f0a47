"""The neural view's input and output units, and how their values are read as probabilities."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from ngm.errors import InputError
from ngm.tables.bands import Bands
from ngm.tables.bins import Floats
from ngm.tables.encoding import Coding
from ngm.tables.rows import detail_rows

_LEAST_PROBABILITY = 1e-4
_HALVINGS = 30
_FAR = 1e9
_MOST_UNITS = 3_000
_LEAST_SPREAD = 0.1  # or one row of a very rare state would outweigh the rest


class Layer:
    """One-hot units for a category and a standardised one for a number, then one for blanks.

    With `bins`, a number is one-hot too. A vector has a real unit for each number of its code.
    Values are `[unit, row]`.
    """

    def __init__(self, codings: Sequence[Coding], bins: int | None = None) -> None:
        self._codings = codings
        self._bands = Bands(codings, bins or max(coding.size for coding in codings))
        self.is_real = [coding.bins is not None and bins is None for coding in codings]
        self.widths = [
            1 + bool(coding.blanks) if real else length
            for coding, real, length in zip(codings, self.is_real, self._bands.lengths, strict=True)
        ]
        self._details = detail_rows(codings)
        for variable, rows in self._details.items():
            self.widths[variable] = rows.stop - rows.start + bool(codings[variable].blanks)
        check_units(sum(self.widths))
        self.starts = np.cumsum([0, *self.widths]).tolist()
        self.owners = torch.arange(len(codings)).repeat_interleave(torch.tensor(self.widths))
        self._real_units = torch.zeros(len(self.owners), 1, dtype=torch.bool)
        # A column for each cell, then for unknown (the mean) and blank: the cells -2 and -1.
        self._table = torch.zeros(len(self.owners), max(coding.size for coding in codings) + 2)
        for variable, coding in enumerate(codings):
            units = self.units(variable)
            values = torch.tensor(self._by_cell(variable).T)
            self._table[units, : coding.size], self._table[units, -1] = (
                values[:, :-1],
                values[:, -1],
            )
            self._table[units, -2] = values @ torch.tensor(coding.frequencies)
            self._real_units[units.start] = self.is_real[variable]
        self.means = self._table[:, -2:-1]
        one_hot = (self.means * (1 - self.means)).clamp(min=_LEAST_SPREAD**2).sqrt()
        self.spreads = torch.where(self._real_units, 1, one_hot)
        for variable in self._details:
            self.spreads[self._code_units(variable)] = 1
        self._range = self._table.aminmax(dim=1, keepdim=True)

    def __len__(self) -> int:
        return len(self.owners)

    def units(self, variable: int) -> slice:
        return slice(self.starts[variable], self.starts[variable + 1])

    def values(self, cells: Tensor, positions: Tensor) -> Tensor:
        """`[variable, row]` findings as values. An unknown variable has its mean."""
        table, owners = self._table.to(cells.device), self.owners.to(cells.device)
        has_details = len(positions) > len(cells)
        details = {
            variable: positions[rows] * (cells[variable] >= 0)
            for variable, rows in self._details.items()
            if has_details
        }
        cells, positions = cells.long()[owners], positions[owners]
        between = self._real_units.to(cells.device) & (cells >= 0)
        below, above = (
            table.gather(1, torch.where(between, at.long(), cells % table.shape[1]))
            for at in (positions.floor(), positions.ceil())
        )
        values = below.lerp(above, positions.frac())
        for variable, own in details.items():
            values[self._code_units(variable)] += own
        return values

    def _code_units(self, variable: int) -> slice:
        rows, start = self._details[variable], self.starts[variable]
        return slice(start, start + rows.stop - rows.start)

    def clamped(self, values: Tensor) -> Tensor:
        """Kept inside the data's range, so that no iteration can run away."""
        return values.clamp(*self._range)

    def distribution(self, variable: int, own: Floats, variance: Floats) -> Floats:
        """`[row, cell]` probabilities from a variable's own `[row, unit]` values.

        One-hot units are clipped and normalised. A real unit gives only a point, so the column's
        histogram is reshaped to have that mean and about this `[row]` variance.
        """
        own, coding = own.astype(float), self._codings[variable]
        if not self.is_real[variable] and coding.reduction is None:
            shares = own.clip(_LEAST_PROBABILITY, 1)
            return self._bands.spread(variable, shares / shares.sum(1, keepdims=True))
        blank = np.zeros((len(own), 1))
        if coding.blanks:
            blank = own[:, -1:].clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        if coding.reduction is not None:
            # The clusters' shares are tilted towards the code, by one step of Newton's method.
            centres = coding.reduction.centre_array - coding.shares @ coding.reduction.centre_array
            shift = own[:, : centres.shape[1]] - coding.shares @ coding.reduction.centre_array
            slopes = shift / (coding.shares @ centres**2 + 1e-9)
            shares = softmax(np.log(coding.shares) + slopes @ centres.T, axis=1)
            return np.hstack([shares * (1 - blank), blank])
        return np.hstack([_reshaped(coding, own[:, 0], variance) * (1 - blank), blank])

    def band_means(self, variable: int) -> Floats:
        """The standardised mean of each recorded band of a number."""
        coding = self._codings[variable]
        bands, counts = self._bands.of_cell[variable][:-1], np.array(coding.counts)
        return np.bincount(bands, counts * _standardised(coding)) / np.bincount(bands, counts)

    def _by_cell(self, variable: int) -> Floats:
        coding = self._codings[variable]
        if coding.reduction is not None:
            recorded = coding.reduction.centre_array
        elif self.is_real[variable]:
            recorded = _standardised(coding)[:, None]
        else:
            return self._bands.gathered(variable, np.eye(coding.size + 1))
        blank = np.arange(coding.size + 1) == coding.size
        both = np.column_stack([np.pad(recorded, [(0, 1), (0, 0)]), blank])
        return both[:, : self.widths[variable]]


class Feedback:
    """Turns outputs into inputs. A real output is shared between the two nearest bins."""

    def __init__(self, inputs: Layer, outputs: Layer) -> None:
        self._sources = torch.zeros(len(inputs), dtype=torch.long)
        self._knots = torch.full((3, len(inputs), 1), torch.nan)
        for variable, real in enumerate(outputs.is_real):
            own, first = inputs.units(variable), outputs.starts[variable]
            sources = torch.arange(own.stop - own.start)
            if real and not inputs.is_real[variable]:
                means = torch.tensor([-_FAR, *inputs.band_means(variable), _FAR])
                bands = len(means) - 2
                self._knots[:, own.start : own.start + bands, 0] = means.unfold(0, bands, 1)
                sources = (sources >= bands).long()
            self._sources[own] = first + sources

    def __call__(self, outputs: Tensor) -> Tensor:
        values = outputs[self._sources]
        low, middle, high = self._knots
        if low.isnan().all():
            return values
        shares = torch.minimum((values - low) / (middle - low), (high - values) / (high - middle))
        return torch.where(low.isnan(), values, shares.clamp(0, 1))


def check_units(units: int) -> None:
    if units > _MOST_UNITS:
        raise InputError(
            f"The published NGM would have {units:,} input units, and its limit is "
            f"{_MOST_UNITS:,}. Leave out columns, first those with many categories, or use the NGM."
        )


def _standardised(coding: Coding) -> Floats:
    assert coding.bins is not None
    mean, std = coding.bins.moments(np.array(coding.counts) / sum(coding.counts))
    return (np.array(coding.bins.means) - mean) / (std or 1)


def _reshaped(coding: Coding, means: Floats, variances: Floats) -> Floats:
    """frequency * exp(tilt * x - (1 / variance - 1) * (x - mean)² / 2), the tilt set by halving."""
    x = torch.tensor(_standardised(coding))
    mean, extra = torch.tensor(means)[:, None], torch.tensor(1 / variances - 1)[:, None]
    logits = torch.tensor(coding.counts).double().log() - extra * (x - mean) ** 2 / 2
    reach = torch.zeros_like(mean)  # the tilt is its sinh
    for halving in range(_HALVINGS):
        shares = (logits + reach.sinh() * x).softmax(1)
        reach += (mean - shares @ x[:, None]).sign() * 4 / 2**halving
    return shares.numpy()
