"""What scikit-learn asks of an estimator, without importing it."""

from __future__ import annotations

import inspect
from typing import Any, Self

from ocsvm_cli.errors import InputError


class Estimator:
    """Its parameters are the keywords of its constructor, which keeps each under its own name."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        if unknown := sorted(params.keys() - self._defaults().keys()):
            known = ", ".join(self._defaults())
            raise InputError(f"unknown parameter {unknown[0]!r}; the parameters are {known}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        usual = {name: repr(default) for name, default in self._defaults().items()}
        given = {name: repr(value) for name, value in self.get_params().items()}
        changed = (f"{k}={v}" for k, v in given.items() if v not in (usual[k], "()"))
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is already imported.
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type="outlier_detector", target_tags=TargetTags(required=False))

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {
            name: keyword.default for name, keyword in inspect.signature(cls).parameters.items()
        }
