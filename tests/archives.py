"""Stored samples of the file formats, and ways to spoil a file."""

import json
from pathlib import Path

import numpy as np

SAMPLES = Path(__file__).parent / "samples"


def edited(source, target, header=None, **arrays):
    """Write `source` to `target` with these header entries and arrays replaced. `None` drops an array."""
    with np.load(source) as archive:
        fields = dict(archive)
    text = json.dumps(json.loads(fields["header"].tobytes()) | (header or {}))
    fields |= {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    np.savez(target, **{name: array for name, array in fields.items() if array is not None})
    return target
