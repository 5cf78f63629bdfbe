"""ocsvm and its peers on tables of numbers, each with its defaults."""

from collections.abc import Callable

from sklearn.ensemble import IsolationForest
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

from ocsvm_cli import Detector
from ocsvm_cli.arrays import Floats

# Each gives the oddness of `new`, or of `train` itself when `new` is None.
Method = Callable[[Floats, Floats | None], Floats]


def _ours(train: Floats, new: Floats | None) -> Floats:
    if new is None:
        return -Detector().rank(train, n=0).sort_index()["log_ratio"].to_numpy()
    return -Detector().fit(train).score(new)["log_ratio"].to_numpy()


def _forest(train: Floats, new: Floats | None) -> Floats:
    return -IsolationForest(random_state=0).fit(train).score_samples(train if new is None else new)


def _neighbour(train: Floats, new: Floats | None) -> Floats:
    scaler = StandardScaler().fit(train)
    search = NearestNeighbors(n_neighbors=5).fit(scaler.transform(train))
    return search.kneighbors(None if new is None else scaler.transform(new))[0][:, -1]


def _svm(train: Floats, new: Floats | None) -> Floats:
    scaler = StandardScaler().fit(train)
    model = OneClassSVM().fit(scaler.transform(train))
    return -model.decision_function(scaler.transform(train if new is None else new))


METHODS: dict[str, Method] = {
    "ocsvm": _ours,
    "IsolationForest": _forest,
    "5th neighbour": _neighbour,
    "OneClassSVM": _svm,
}
