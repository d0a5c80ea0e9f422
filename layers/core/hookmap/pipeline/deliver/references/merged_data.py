"""What a lookup reads of records that have been merged into one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from hookmap.model.references import SourceData, Unavailable
from hookmap.model.values import is_blank
from hookmap.pipeline.deliver.references.copy_members import assembled, members_of
from hookmap.pipeline.deliver.references.copy_views import View
from hookmap.pipeline.deliver.references.source_data import SourceRecords
from hookmap.pipeline.deliver.references.trimming import readings, trimmed
from hookmap.pipeline.deliver.row_identity import RowIdentity


def read_as_merged(
    records: SourceRecords, rows: RowIdentity, key: str, view: View, *, recalls: bool
) -> SourceData | Unavailable | None:
    """With those that had become one with it by the view's time."""
    keys = rows.merged_with(key)
    read = {one: records.read(one, view, recalls=recalls) for one in keys}
    if (named := read.get(key)) is None and any(read.values()):
        records.note_missing(key)
    if len(read) > 1 and view.time is not None and isinstance(named, SourceData) and named.is_as_it_was:
        read = {one: read[one] for one in rows.one_with(key, keys, view.latest)}
    survivor, *formers = read
    found = [data for data in read.values() if isinstance(data, SourceData)]
    if not (found and formers) or isinstance(read[survivor], Unavailable):
        return read[survivor]
    merged_at = max(state.merged_at for state in rows.states_of(formers))
    return _merged(found, named, records.needed, records.told_since(survivor, merged_at))


def _merged(parts: Sequence[SourceData], named: object, paths: frozenset[str], told_since: set[str]) -> SourceData:
    """The survivor comes first, and alone has a say on the paths that the source has `told_since` the merge.

    Where all agree with the one that was `named`, it does not matter which values the source kept.
    """
    survivor, *formers = parts
    if not formers:
        return survivor
    if not (open_paths := paths - told_since) and paths:
        return survivor
    if told_since:
        formers = [replace(one, data=trimmed(one, open_paths)) for one in formers]
    data = reduce(_filled_from, formers, survivor)
    if not (isinstance(named, SourceData) and named.is_as_it_was and (survivor.is_as_it_was or not told_since)):
        return data
    expected = readings(named, open_paths)
    pairs = (pair for one in parts for pair in zip(readings(one, open_paths), expected, strict=True))
    return replace(data, is_as_it_was=all(is_blank(value) or value == own for value, own in pairs))


def _filled_from(data: SourceData, other: SourceData) -> SourceData:
    """A merged record's data only fills the survivor's gaps."""
    own = members_of(data.data, data.dialect)
    filling = members_of(other.data, other.dialect)
    members = filling | {name: value for name, value in own.items() if not (is_blank(value) and name in filling)}
    return replace(data, data=assembled(members), is_as_it_was=False)
