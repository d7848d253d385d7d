"""What makes two settings or two agents the same: their contents and their code, never a path or a label."""

import dataclasses
import hashlib
import json
import numbers
import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from kmax_gym import Instance
from kmax_gym.availability import Schedule
from kmax_gym.compiled.jit import source_digest


def describe(item: Any) -> Any:
    """Return plain JSON data that differs wherever results could."""
    if isinstance(item, np.ndarray | np.generic):
        return describe(item.tolist())
    if isinstance(item, str | os.PathLike) and "." in str(item) and os.path.isfile(item):
        with open(item, "rb") as file:  # an option such as a saved policy
            return {"file": hashlib.file_digest(file, "sha256").hexdigest()[:16]}
    if isinstance(item, os.PathLike):
        return os.fspath(item)
    if item is None or isinstance(item, bool | str):
        return item
    if isinstance(item, numbers.Real):
        return int(float(item)) if isinstance(item, float) and item.is_integer() else item
    if isinstance(item, Mapping):
        return {str(key): describe(each) for key, each in item.items()}
    if isinstance(item, list | tuple | range):
        return [describe(each) for each in item]
    if isinstance(item, Instance):
        return {"fingerprint": item.fingerprint}
    if isinstance(item, Schedule):
        rows = hashlib.sha256(item.rows.data).hexdigest()[:16]
        return describe({"schedule": rows, "shape": item.rows.shape, "repeat": item.repeat, "names": item.names})
    if dataclasses.is_dataclass(item) and not isinstance(item, type):
        fields = {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
        return describe({"type": type(item).__name__, **fields})
    module, name = getattr(item, "__module__", ""), getattr(item, "__qualname__", "")
    if getattr(sys.modules.get(module), name, None) is item:
        return {"code": f"{module}:{name}", "source": source_digest(module)}
    return {"object": id(item)}  # it has no lasting name, so it is only ever equal to itself


def digest(description: Any) -> str:
    """Return a short key for a description."""
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:16]
