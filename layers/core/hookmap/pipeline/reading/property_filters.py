"""A filter on a HubSpot property either tests the record, or picks out the changes of that property. Pure."""

import re

from hookmap.destinations import app_info
from hookmap.engine.plan import Plan
from hookmap.mapping.model import MappingFile
from hookmap.model.event import Event
from hookmap.project.compile import Connections

_OF_THE_EVENT = re.compile(r"\$event|eventId|occurredAt")


def awaits_another_change(plan: Plan, model: MappingFile, connections: Connections, event: Event) -> bool:
    """Then nothing is fetched, which would let every later change of the record pass too."""
    tested, read = (
        {names[:2] for names in reads if len(names) > 1 and names[0] in plan.dialect.partial}
        for reads in (plan.filter_reads(event.type), plan.all_reads(event.type))
    )
    if not tested or model.on_filtered != "keep" or (read != tested and _has_a_row_a_record(model, connections)):
        return False
    has_one = any(name in event.body.get(member, ()) for member, name in tested)
    return not has_one and all(record.filtered for record in plan.map(event))


def _has_a_row_a_record(model: MappingFile, connections: Connections) -> bool:
    is_log = model.source.key is not None and _OF_THE_EVENT.search(model.source.key.model_dump_json())
    return app_info(connections[model.destination.connection]["type"]).lists_rows and not is_log
