"""Tell the user, once in a run, of each group that the model has not seen."""

from __future__ import annotations

from collections.abc import Iterator

from ocsvm_cli.detection.model import Model
from ocsvm_cli.errors import warn
from ocsvm_cli.features.batch import Batch
from ocsvm_cli.features.groups import GroupName, group_key, group_words

_MOST_REPORTED = 20


def reporting_new_groups(model: Model, batches: Iterator[Batch]) -> Iterator[Batch]:
    reported: set[GroupName] = set()
    for batch in batches:
        full = len(reported) > _MOST_REPORTED
        for name in [] if full else model.context.new_groups(batch, model.schema):
            if (key := group_key(name)) not in reported and len(reported) <= _MOST_REPORTED:
                reported.add(key)
                text = (
                    f"{group_words(model.schema, name)} is new, and is judged by the other groups"
                )
                if len(reported) > _MOST_REPORTED:
                    text = "more groups are new; a refit gives each its own normal"
                warn(text)
        yield batch
