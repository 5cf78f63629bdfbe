import os
import pickle
import stat

import joblib
import numpy as np
import pytest

from ocsvm_cli import Detector, InputError
from ocsvm_cli.io.atomic import replacing
from tests.conftest import DAY, ROOT

KEPT = ROOT / "tests" / "data"


def test_a_model_of_format_1_opens_and_scores_as_it_did(ocsvm):
    """Never remake these files: they stand for the models that users have saved."""
    expected = ocsvm(
        "predict", KEPT / "format_1_rows.csv", "-m", KEPT / "format_1.joblib", "--explain"
    )
    for row in expected.rows:
        assert float(row["ocsvm_log_ratio"]) == pytest.approx(
            float(row["log_ratio"]), rel=1e-6, abs=1e-7
        )
        assert (row["ocsvm_p_value"], row["ocsvm_prediction"]) == (
            row["p_value"],
            row["prediction"],
        )
    assert len(expected.rows) == 40
    assert ocsvm("inspect", "-m", KEPT / "format_1.joblib").status == 0


def test_joblib_reads_it_as_plain_data(model):
    def kinds(value):
        inner = (
            value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
        )
        return {value.dtype.kind if isinstance(value, np.ndarray) else type(value)}.union(
            *map(kinds, inner)
        )

    content = joblib.load(model)
    assert content["format_version"] == 2
    assert kinds(content) <= {dict, list, str, int, float, bool, type(None), *"fiub"}


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


@pytest.mark.parametrize("content", [Trap(), {"format": "other", "a": np.array([Trap()])}, [1], {}])
@pytest.mark.parametrize("dump", [joblib.dump, pickle.dump])
def test_a_stranger_s_file_is_refused_and_nothing_in_it_runs(content, dump, ocsvm):
    with open("theirs.joblib", "wb") as file:
        dump(content, file)
    ocsvm("score", DAY, "-m", "theirs.joblib").refuses("not an ocsvm model")
    assert not os.path.exists("sprung")


def test_a_newer_format_is_refused(ocsvm, model):
    joblib.dump(joblib.load(model) | {"format_version": 3}, "new.joblib")
    ocsvm("inspect", "-m", "new.joblib").refuses("format 3", "upgrade")


def test_damage_is_refused_or_harmless(model, write):
    data, random, refused = model.read_bytes(), np.random.default_rng(0), 0
    expected = Detector.load(model).inspect()
    for place in [*random.integers(len(data), size=30), *random.integers(2000, size=60)]:
        with pytest.raises(InputError):
            Detector.load(write(data[:place]))
        try:
            loaded = Detector.load(
                write(data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :])
            )
        except InputError:
            refused += 1
        else:  # padding, or a part of the pickle that says nothing
            assert loaded.inspect() == expected
    assert refused > 60


def test_a_new_file_takes_the_umask_s_mode_and_a_replaced_one_keeps_its_own(model, tmp_path):
    detector, path, link = Detector.load(model), tmp_path / "m", tmp_path / "link"
    umask = os.umask(0o027)
    try:
        detector.save(path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
        path.chmod(0o664)
        link.symlink_to(path)
        detector.save(link)
    finally:
        os.umask(umask)
    assert link.is_symlink() and stat.S_IMODE(path.stat().st_mode) == 0o664


def test_a_failed_write_leaves_the_old_file_and_nothing_else(write, tmp_path):
    path = write("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_migrated_model_is_saved_whole(tmp_path):
    old = Detector.load(KEPT / "format_1.joblib")
    old.save(tmp_path / "m")
    new, rows = Detector.load(tmp_path / "m"), KEPT / "format_1_rows.csv"
    assert new.inspect() == old.inspect()
    assert new.predict(rows, explain=True).equals(old.predict(rows, explain=True))


def test_a_model_that_would_not_open_again_replaces_nothing(model, write):
    path, detector = write("old"), Detector.load(model)
    detector._model = detector.model._replace(typical=np.array(["not numbers"]))
    with pytest.raises(InputError, match="left as it was"):
        detector.save(path)
    assert path.read_text() == "old"
