"""Read a joblib dump of builtins and numeric arrays without running anything in it.

`joblib.load` would run whatever a file tells it to. This module reads the pickle opcodes itself,
knows only those that build data, and never imports or calls anything that a file names.
"""

from __future__ import annotations

import io
import math
import pickletools
import re
from typing import Any

import numpy as np

_WRAPPER, _DTYPE = "joblib.numpy_pickle NumpyArrayWrapper", "numpy dtype"
_NAMES = (_WRAPPER, _DTYPE, "numpy ndarray")
_VALUES = {"BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT", "BINUNICODE", "SHORT_BINUNICODE"}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_TUPLES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


class Unpickler:
    """Lists stand in for the two objects that joblib writes for an array."""

    def __init__(self, data: bytes) -> None:
        self.data, self.file = data, io.BytesIO(data)
        self.stack: list[Any] = []
        self.marks: list[int] = []
        self.memo: dict[Any, Any] = {}

    def load(self) -> Any:
        for opcode, argument, _ in pickletools.genops(self.file):
            self._step(opcode.name, argument)
        return self.stack.pop()

    def _step(self, name: str, argument: Any) -> None:
        stack = self.stack
        if name in _VALUES or (name == "GLOBAL" and argument in _NAMES):
            stack.append(argument)
        elif name in ("BINPUT", "LONG_BINPUT", "MEMOIZE"):
            self.memo[len(self.memo) if argument is None else argument] = stack[-1]
        elif name in ("BINGET", "LONG_BINGET"):
            stack.append(self.memo[argument])
        elif name in _CONSTANTS:
            stack.append(_CONSTANTS[name])
        elif name in ("EMPTY_DICT", "EMPTY_LIST"):
            stack.append({} if name == "EMPTY_DICT" else [])
        elif name == "MARK":
            self.marks.append(len(stack))
        elif name in _TUPLES or name == "TUPLE":
            stack.append(tuple(self._pop(_TUPLES.get(name))))
        elif name in ("APPEND", "APPENDS"):
            items = self._pop(1 if name == "APPEND" else None)
            stack[-1].extend(items)
        elif name in ("SETITEM", "SETITEMS"):
            items = self._pop(2 if name == "SETITEM" else None)
            stack[-1].update(zip(map(str.__str__, items[::2]), items[1::2], strict=True))
        elif name == "STACK_GLOBAL" and (joined := " ".join(self._pop(2))) in _NAMES:
            stack.append(joined)
        elif name in ("NEWOBJ", "REDUCE"):
            stack.append(self._pop(2))
        elif name == "BUILD":
            stack[-2].append(stack.pop())
            if stack[-1][0] == _WRAPPER:
                stack[-1] = self._array(stack[-1][2])
        elif name not in ("PROTO", "FRAME", "STOP"):
            raise ValueError(name)

    def _pop(self, count: int | None) -> list[Any]:
        """The top `count` items, or all since the last mark."""
        start = self.marks.pop() if count is None else len(self.stack) - count
        items = self.stack[start:]
        del self.stack[start:]
        return items

    def _array(self, state: dict[str, Any]) -> Any:
        _, (code, *_), (_, byte_order, *_) = state["dtype"]
        if not re.fullmatch(r"[<>|][bfiu][1248]", byte_order + code):
            raise ValueError(code)
        shape = np.array(state["shape"], dtype=np.int64).tolist()
        self.file.read(self.file.read(1)[0])  # padding
        array = np.frombuffer(self.data, byte_order + code, math.prod(shape), self.file.tell())
        self.file.seek(array.nbytes, io.SEEK_CUR)
        return array.reshape(shape, order=state["order"]).copy()
