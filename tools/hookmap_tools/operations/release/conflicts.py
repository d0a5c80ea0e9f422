"""Keeping a push from an old checkout from undoing what has happened on the stack since."""

from collections.abc import Iterable, Mapping
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from hookmap.model import jsontext
from hookmap.model.problem import ProblemError
from hookmap.project.compile import Connections
from hookmap.project.load import LoadedMapping
from hookmap.store.mappings.catalog import Catalog
from hookmap.store.mappings.versions import Version
from hookmap.store.serialize import setting_digest
from hookmap_tools.operations.release.versions import operator
from hookmap_tools.operations.stack import Stack

_LOOKED_BACK = 20
_EDITS_KEPT = 5
_LATELY_SECONDS = 14 * 86_400


def checkout_of(directory: Path) -> str:
    """One person's second clone or worktree can be as far behind as a colleague's."""
    return setting_digest(str(directory.resolve()))


def _is_own(by: str, theirs: str, checkout: str) -> bool:
    return by == operator() and theirs in ("", checkout)  # Release 0.1.0 noted no folder.


def _who(by: str, theirs: str, checkout: str) -> str:
    return f"{by} in another folder" if by == operator() and theirs not in ("", checkout) else by


def refuse_if_behind(stack: Stack, mapping: LoadedMapping, live: Version, checkout: str) -> None:
    """Looks at the versions since this checkout's last push. A rollback changes no file, so it counts too."""
    versions = islice(stack.store.versions.newest_first(live.mapping_id), _LOOKED_BACK)
    for version, earlier in pairwise(versions):
        if _is_own(version.by, version.checkout, checkout) and not version.note:
            return
        is_old_file = earlier.text.splitlines() == mapping.text.splitlines()
        # After a while, going back on one change is more likely meant than missed.
        is_recent = version.pushed > stack.store.clock.now() - _LATELY_SECONDS
        if is_old_file or (is_recent and _lacks_change(mapping, earlier, version, live)):
            note = f" ({version.note})" if version.note else ""
            who = _who(version.by, version.checkout, checkout)
            message = f"This file would undo version {version.number}{note}, by {who}."
            fix = f"take that change in (`hookmap versions {live.name} --show {live.number}`), or undo it with --force"
            raise ProblemError("push_conflict", message, fix=fix, file=str(mapping.path))


def _lacks_change(mapping: LoadedMapping, earlier: Version, version: Version, live: Version) -> bool:
    """Whether some setting that `version` changed, and that still stands, is as it was before."""
    mine, before, after, now = (_settings(one.data) for one in (mapping, earlier, version, live))
    return any(mine.get(name) == before.get(name) != after.get(name) == now.get(name) for name in {*before, *after})


def _settings(data: dict[str, Any]) -> dict[tuple[str, str], Any]:
    """Each field of the mapping, and each of its other settings, by section and name."""
    return {
        (section, name): value
        for section, part in data.items()
        if section != "name"
        for name, value in (part.items() if isinstance(part, dict) else [("", part)])
    }


def renamed_from(mapping: LoadedMapping, fileless: Iterable[Version]) -> Version | None:
    """The mapping that has lost its file and is, in two of its three parts, the same as this new one."""

    def likeness(version: Version) -> int:
        theirs, mine = version.data, mapping.data
        if any(theirs[end]["connection"] != mine[end]["connection"] for end in ("source", "destination")):
            return 0
        return sum(theirs[part] == mine[part] for part in ("source", "destination", "fields"))

    best = max(fileless, key=likeness, default=None)
    return best if best and likeness(best) >= 2 else None


def refuse_if_lookalike(mapping: LoadedMapping, live: Version, checkout: str) -> None:
    """Two people who copy one mapping make two that look like a rename, and the second would replace the first."""
    if not _is_own(live.by, live.checkout, checkout) and _settings(live.data) != _settings(mapping.data):
        who = _who(live.by, live.checkout, checkout)
        message = f"This could be a new mapping, or a new name for {live.name}, which {who} pushed."
        fix = f"to keep both, add {live.name}'s file to this folder; to rename it, add --force"
        raise ProblemError("push_conflict", message, fix=fix, file=str(mapping.path))


def refuse_if_connection_behind(catalog: Catalog, name: str, settings: Mapping[str, Any], checkout: str) -> None:
    """Looks at the changes since this checkout's last one."""
    live = catalog.connections.get(name, {})
    for edit in catalog.connection_edits.get(name, ()):
        made = edit["by"], edit.get("checkout", "")
        if _is_own(*made, checkout):
            return
        for key, was in edit["was"].items():
            if setting_digest(settings.get(key)) == was != setting_digest(live.get(key)):
                message = (
                    f"This file would undo a change to {key} of the connection {name}, by {_who(*made, checkout)}."
                )
                held = jsontext.dumps(live.get(key)).decode()
                fix = f"take that change in (the stack has {key}: {held}), or undo it with --force"
                raise ProblemError("push_conflict", message, fix=fix, file="connections.yaml")


def connection_edits(
    catalog: Catalog, connections: Connections, now: float, checkout: str
) -> dict[str, list[dict[str, Any]]]:
    edits = {name: own for name, own in catalog.connection_edits.items() if name in connections}
    for name, after in connections.items():
        before = catalog.connections.get(name, after)
        if was := {
            key: setting_digest(before.get(key)) for key in {**before, **after} if before.get(key) != after.get(key)
        }:
            edit = {"by": operator(), "checkout": checkout, "at": int(now), "was": was}
            edits[name] = [edit, *edits.get(name, ())][:_EDITS_KEPT]
    return edits
