"""A row's ledger with its links pointed at the rows that their records have now. Pure."""

from collections.abc import Mapping, Sequence

from msgspec import structs

from hookmap.model.record import Rule
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.store.rows.ledger import Entry, each_revised


def relinked(entries: Sequence[Entry], linked_rows: Mapping[str, str | None], bound: BoundMapping) -> list[Entry]:
    """The ledger, had each event found these rows. An event that came after they were looked for is left alone."""
    names, model = link_field_names(bound), bound.mapping.model

    def revised(entry: Entry) -> Entry:
        cells, rules = dict(entry.cells), dict(entry.rules)
        for field, links in entry.links.items():
            ids = list(dict.fromkeys(filter(None, map(linked_rows.get, links))))
            if not (ids and field in names and all(link in linked_rows for link in links)):
                continue
            cells[field] = ids if (column := bound.schema.by_id(field)) and column.type == "link" else ids[0]
            write = "onCreate" if model.destination.mode == "create" else model.fields[names[field]].write
            if field not in entry.merged_cells:  # A skipped link's rule, or a default's, gives way to the field's own.
                rules.pop(field, None)
                rules |= {} if write == "always" else {field: Rule(write)}
        return structs.replace(entry, cells=cells, rules=rules)

    return list(each_revised(entries, revised))


def link_field_names(bound: BoundMapping) -> dict[str, str]:
    """By field id."""
    return {bound.schema.bindings[name]: name for name in bound.mapping.link_fields}
