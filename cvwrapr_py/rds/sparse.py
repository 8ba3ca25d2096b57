"""Sparse matrices, to and from those of R's Matrix package."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.rds.notes import noted, notes
from cvwrapr_py.rds.records import RObject, axis_names, floats, name_lists, numbers, text


class NamedSparse(sparse.csc_array):
    """A SciPy array with R's `rownames` and `colnames`. Indexing keeps them, and arithmetic drops them."""

    rownames: tuple[str, ...] | None = None
    colnames: tuple[str, ...] | None = None

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        keys = key if isinstance(key, tuple) else (key, slice(None))
        if not isinstance(part, NamedSparse) or len(keys) != 2:
            return part
        for axis, chosen in zip(("rownames", "colnames"), keys, strict=True):
            if (names := getattr(self, axis)) is not None:
                setattr(part, axis, tuple(np.array(names, object)[chosen].ravel()))
        return part


def csc_record(values: Any, index: Any, starts: Any, shape: Any, *names: Sequence[str] | None) -> RObject:
    slots = {"i": numbers(index), "p": numbers(starts), "Dim": numbers(shape)}
    slots |= {"Dimnames": name_lists(*names), "x": numbers(np.asarray(values, float))}
    slots |= {"factors": RObject("list", []), "class": text("dgCMatrix").having({"package": text("Matrix")})}
    return RObject("S4", None, slots)


def sparse_record(matrix: Any, columns: Sequence[str] | None = None) -> RObject:
    if matrix.dtype.kind == "c":
        raise InputTypeError("R has no sparse matrix of complex numbers.")
    layout, names = matrix.format, (getattr(matrix, "rownames", None), columns or getattr(matrix, "colnames", None))
    matrix = matrix.reshape(matrix.shape[0], -1).tocsc(copy=True) if matrix.ndim == 1 else matrix.tocsc(copy=True)
    matrix.sum_duplicates()
    record = csc_record(numbers(matrix.data).value, matrix.indices, matrix.indptr, matrix.shape, *names)
    return record if layout == "csc" else noted(record, layout=layout)


def read_sparse(record: RObject) -> Any:
    """With its names, if it has any."""
    matrix, rows, columns = sparse_matrix(record), axis_names(record, 0), axis_names(record, 1)
    if record.classes[0][1] == "s":  # a symmetric matrix may state its names once
        rows, columns = rows or columns, columns or rows
    if not rows and not columns:
        return matrix.asformat(notes(record).get("layout"))
    if any(names and len(names) != size for names, size in zip((rows, columns), matrix.shape, strict=True)):
        raise InputError("It is a damaged sparse matrix: it has not as many names as rows or columns.")
    named = NamedSparse(matrix)
    named.rownames, named.colnames = (tuple(names) if names else None for names in (rows, columns))
    return named


def sparse_matrix(record: RObject) -> Any:
    form, size = record.classes[0][1], int(record.attribute("Dim")[0])
    if form == "g":
        return _stored_entries(record)
    check_fits(4.0 * size, f"A sparse matrix of {size:,} columns")
    unit = record.attribute("diag") == ["U"]  # a diagonal of ones, which is not stored
    if form == "d":
        return sparse.diags_array(np.ones(size) if unit else floats(record.attributes["x"])).tocsc()
    half = _stored_entries(record)
    if form == "s":
        return (half + sparse.triu(half, 1).T + sparse.tril(half, -1).T).tocsc()
    return (half + sparse.eye_array(size)).tocsc() if unit else half


def _stored_entries(record: RObject) -> Any:
    layout, shape, slot = record.classes[0][2], tuple(record.attribute("Dim").tolist()), record.attribute
    index = slot("j" if layout == "R" else "i")
    values = floats(record.attributes["x"]) if "x" in record.attributes else np.ones(len(index))
    if layout != "C":
        check_fits(shape[1], f"A sparse matrix of {shape[1]:,} columns")
    if layout == "T":
        return sparse.coo_array((values, (index, slot("j"))), shape).tocsc()
    if slot("p")[-1] != len(index) or (np.diff(slot("p").astype(np.int64)) < 0).any():  # SciPy's check can miss it
        raise InputError("It is a damaged sparse matrix: its columns do not add up to its entries.")
    matrix = (sparse.csc_array if layout == "C" else sparse.csr_array)((values, index, slot("p")), shape)
    matrix.check_format()
    return matrix.tocsc()
