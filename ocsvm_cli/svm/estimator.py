"""The bare method on numeric arrays, in scikit-learn's conventions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.conventions import Estimator
from ocsvm_cli.errors import InputError
from ocsvm_cli.svm.duplicates import share_out
from ocsvm_cli.svm.kernels import KERNELS
from ocsvm_cli.svm.parameters import Parameters
from ocsvm_cli.svm.training import TrainingSet
from ocsvm_cli.svm.validation import as_rows, as_weights, check_names, feature_names, not_fitted

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class OneClassSVMDetector(Estimator):
    """The one-class SVM of Schölkopf et al. (1999).

    `get_parameter_schema()` describes the parameters. Results are on the paper's scale, where
    `dual_coef_` sums to 1; scikit-learn's are nu·n times as large.
    """

    def __init__(
        self,
        kernel: str = "rbf",
        nu: float = 0.1,
        gamma: float | str = "auto",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = 0,
    ) -> None:
        self.kernel = kernel
        self.nu = nu
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter

    def fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> OneClassSVMDetector:
        """Train on the rows of X. A weight of 2 counts a row twice; `y` is ignored."""
        parameters = Parameters(**self.get_params())
        parameters.check()
        rows = as_rows(X)
        if not rows.size:
            missing = "feature" if len(rows) else "sample"  # in scikit-learn's words
            raise InputError(
                f"X is empty: 0 {missing}(s) (shape={rows.shape}) while a minimum of 1 is required."
            )
        weights = as_weights(sample_weight, len(rows))
        kept = np.flatnonzero(weights)
        present = rows if len(kept) == len(rows) else rows[kept]
        self._machine, solution, distinct = TrainingSet(present, weights[kept]).train(parameters)

        alpha = np.zeros(len(distinct.first))
        alpha[solution.support] = solution.alpha
        shares = share_out(
            alpha, distinct.group, np.minimum(weights[kept] / weights.sum(), self.nu) / self.nu
        )
        self.support_ = kept[shares > 0]
        self.support_vectors_ = rows[self.support_]
        self.dual_coef_ = shares[shares > 0]
        self.offset_ = solution.rho
        self.n_support_ = len(self.support_)
        self.n_iter_ = solution.steps
        self.converged_ = solution.converged
        self.gamma_ = self._machine.kernel.gamma
        self.n_features_in_: int = rows.shape[1]
        vars(self).pop("feature_names_in_", None)
        if (names := feature_names(X)) is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The kernel sum minus rho: negative for an anomaly.

        A Gaussian sum may have a relative error of 1e-5, but never one that changes the sign.
        """
        if not hasattr(self, "_machine"):
            raise not_fitted("this OneClassSVMDetector is not fitted yet; call fit first")
        rows = as_rows(X)
        if rows.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {rows.shape[1]} features, but OneClassSVMDetector is expecting "
                f"{self.n_features_in_} features as input"
            )
        if hasattr(self, "feature_names_in_") and (names := feature_names(X)) is not None:
            check_names(names, list(self.feature_names_in_))
        scores = self._machine.scores(rows)
        if np.isnan(scores).any():
            raise InputError(f"the {self.kernel} kernel overflows on these values")
        return scores

    def score_samples(self, X: ArrayLike) -> Floats:
        """An alias of `decision_function`."""
        return self.decision_function(X)

    def predict(self, X: ArrayLike) -> Indices:
        """1 for a normal row, -1 for an anomaly."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Indices:
        """`fit`, then `predict` on the same rows."""
        return self.fit(X, y, sample_weight).predict(X)

    @classmethod
    def get_parameter_schema(cls) -> dict[str, dict[str, Any]]:
        """Each parameter's type, range, default and meaning, in JSON Schema's words."""
        positive = {"type": "number", "exclusiveMinimum": 0}
        schema: dict[str, dict[str, Any]] = {
            "kernel": {"type": "string", "enum": list(KERNELS), "description": "The kernel."},
            "nu": positive
            | {
                "maximum": 1,
                "description": "At most this share of training rows lies outside, and at least "
                "this share are support vectors.",
            },
            "gamma": positive
            | {
                "type": ["number", "string"],
                "description": "The kernel's coefficient: a number, 'auto' (1 / features) or "
                "'scale' (1 / the sum of the columns' variances).",
            },
            "degree": {"type": "integer", "minimum": 0, "description": "The poly kernel's power."},
            "coef0": {"type": "number", "description": "The constant in poly and sigmoid."},
            "tol": positive | {"description": "The optimality tolerance, on LIBSVM's scale."},
            "max_iter": {
                "type": "integer",
                "description": "A cap on solver steps, which warns when reached; 0 or less: none.",
            },
        }
        defaults = Parameters._field_defaults
        return {name: entry | {"default": defaults[name]} for name, entry in schema.items()}

    @classmethod
    def get_capabilities(cls) -> dict[str, Any]:
        """What the estimator takes and does."""
        return {
            "tasks": ["novelty_detection", "outlier_detection"],
            "kernels": list(KERNELS),
            "unsupervised": True,
            "deterministic": True,
            "sample_weight": True,
            "sparse_input": False,
            "missing_values": False,
            "partial_fit": False,
        }

    @classmethod
    def get_complexity(cls) -> dict[str, str]:
        """Costs for n distinct training rows, d features, s ≥ nu·n support vectors, m new rows."""
        return {
            "fit": "O(n·s·d) a pass; about one pass, and several for narrow kernels",
            "predict": "O(m·s·d); O(m·d) for the linear kernel",
            "memory": "O(n·d), and blocks of a fixed size",
        }

    @classmethod
    def get_references(cls) -> list[str]:
        """The papers that the method and its solver come from."""
        return [
            "B. Schölkopf, R. Williamson, A. Smola, J. Shawe-Taylor and J. Platt. "
            "Support Vector Method for Novelty Detection. NIPS 12, 1999.",
            "R.-E. Fan, P.-H. Chen and C.-J. Lin. Working Set Selection Using Second Order "
            "Information for Training Support Vector Machines. JMLR 6, 2005.",
        ]
