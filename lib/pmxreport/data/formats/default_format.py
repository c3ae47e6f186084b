"""A short cut for lines that hold only values in NONMEM's default format, such as ` -1.2345E+01`."""

from collections.abc import Sequence

import numpy as np

from pmxreport.data.cells import Floats

_LOWEST, _HIGHEST = b"  0.0000E+00", b" -9.9999E-99"
WIDTH = len(_LOWEST)


def default_values(piece: bytes, columns: int, wanted: Sequence[int]) -> Floats | None:
    """The values of each wanted column, or None if anything in the piece is written otherwise.

    Five digits and a power of ten up to 22 are both exact, so their product or quotient is correctly rounded.
    """
    line = WIDTH * columns + 1
    if not piece or len(piece) % line:
        return None
    codes = np.frombuffer(piece, np.uint8).reshape(-1, line)
    lowest, highest = (np.frombuffer(text * columns + b"\n", np.uint8) for text in (_LOWEST, _HIGHEST))
    if b"," in piece or b'"' in piece or (codes - lowest > highest - lowest).any():
        return None
    # Each value as three words of four bytes: " -1.", "2345" and "E+01".
    words = np.ndarray((3, columns, len(codes)), "<u4", piece, strides=(4, WIDTH, line))
    start, decimals, exponent = (word[list(wanted)] for word in words)
    sign = start >> 8 & 0xFF
    decimals &= 0x0F0F0F0F
    decimals = (decimals * 10 + (decimals >> 8)) & 0x00FF00FF
    digits = ((decimals * 100 + (decimals >> 16)) & 0xFFFF) + (start >> 16 & 0xF) * 10_000
    size = ((exponent >> 16 & 0xF) * 10 + (exponent >> 24 & 0xF)).astype(np.int32)
    power = np.where(exponent >> 8 & 0xFF == ord("-"), -size, size) - 4
    negative = sign == ord("-")
    if not (negative | (sign == ord(" "))).all() or np.abs(power).max() > 22:
        return None
    scale = np.array([float(10**i) for i in range(23)]).take(np.abs(power))
    values = np.where(power < 0, digits / scale, digits * scale)
    return np.negative(values, out=values, where=negative)
