"""Writes the arrays that the tests of `cargo cera run` read, with NumPy itself.

Usage: python3 scripts/array_fixtures.py cargo-cera/tests/arrays
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np


def bodies(align: bool) -> Any:
    """The tests' struct `Body`, with its fields in another order, width and byte order."""
    contact = np.dtype([("other", ">i8"), ("depth", "f2")], align=align)
    fields: list[Any] = [
        (("a title", "größe"), "u1"),
        ("spin", "f8", (2, 2)),
        ("contacts", contact, (2,)),
        ("at", ">f4", (3,)),
    ]
    array = np.zeros(1, np.dtype(fields, align=align))
    array["at"] = [1, 2, 3]
    array["größe"] = 4
    array["contacts"]["depth"] = [5, 7]
    array["contacts"]["other"] = [6, -8]
    array["spin"] = [[9, 11], [10, 12]]
    return array


def main(folder: Path) -> None:
    grid = np.arange(6).reshape(2, 3)
    far = bodies(False)
    far["contacts"]["other"][0, 1] = 2**40
    arrays: dict[str, Any] = {
        "int64": grid,
        "float64": grid * 1.0,
        "float16": grid.astype("f2"),
        "big_endian": grid.astype(">f4"),
        "fortran": np.asfortranarray(grid),
        "flat": grid.ravel(),
        "split": grid.reshape(2, 3, 1),
        "transposed": grid.T,
        "row": grid.reshape(1, 6),
        "bool": grid > 2,
        "negative": -grid,
        "halves": grid / 2,
        "odd": grid + 2**24,
        "huge": grid * 1e300,
        "complex": grid * 1j,
        "text": grid.astype(str),
        "objects": grid.astype(object),
        "scalar": np.float64(3),
        "empty": np.zeros((0, 3)),
        "near_ties": np.array([1 + 2**-11 + 2**-40, 1 + 2**-11]),
        "cube": np.asfortranarray(np.arange(12).reshape(2, 2, 3)),
        "bodies": bodies(False),
        "aligned": bodies(True),
        "far": far,
        "partial": bodies(False)[["spin", "at"]],
        "pairs": np.array([(1, 0), (3, 2), (5, 4)], [("b", "i8"), ("a", "i8")]),
        "frames": np.array([(grid,)], [("axes", "i8", (2, 3))]),
        "list": np.array((grid, 9), [("items", "i8", (2, 3)), ("count", "i8")]),
    }
    folder.mkdir(exist_ok=True)
    np.savez_compressed(folder / "all.npz", **arrays)
    np.savez(folder / "one.npz", grid)
    np.save(folder / "grid.npy", grid)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
