"""All of one stack's stores."""

from hookmap.model.clock import Clock
from hookmap.store.aws.bucket import Bucket
from hookmap.store.aws.clients import Aws
from hookmap.store.aws.queue import Queue
from hookmap.store.aws.secrets import Secrets
from hookmap.store.aws.table import Table
from hookmap.store.documents import Documents
from hookmap.store.drift import Drift
from hookmap.store.erasures import Erasures
from hookmap.store.events import StoredEvents
from hookmap.store.failure_queue import FailureQueue
from hookmap.store.formats import history_seconds
from hookmap.store.mappings.catalog import Catalog, read_catalog
from hookmap.store.mappings.versions import Versions
from hookmap.store.progress import ProgressNotes
from hookmap.store.rate_limits import RateLimits
from hookmap.store.reading import Reading
from hookmap.store.rows.carried_copies import CarriedCopies
from hookmap.store.rows.child_lists import ChildLists
from hookmap.store.rows.copy_reads import CopyReads
from hookmap.store.rows.first_times import FirstTimes
from hookmap.store.rows.key_holders import KeyHolders
from hookmap.store.rows.ledger import Ledger
from hookmap.store.rows.related_rows import Aliases, Dependents
from hookmap.store.rows.source_copies import SourceCopies
from hookmap.store.rows.wakes import Wakes
from hookmap.store.runs import Runs
from hookmap.store.timers import Recheck, Reread, Timers


class Store:
    def __init__(self, aws: Aws, clock: Clock | None = None) -> None:
        self.aws = aws
        self.clock = clock or Clock()
        self.history_seconds = history = history_seconds(aws.env)
        self.table = table = Table(aws)
        self.bucket = Bucket(aws)
        self.secrets = Secrets(aws, self.clock)
        self.versions = Versions(table)
        self.arrivals = StoredEvents(table, self.bucket, history)
        self.runs = Runs(table, int(aws.env.get("HISTORY_SHARDS", 1)), history)
        self.ledger = Ledger(table)
        self.aliases = Aliases(table)
        self.waiters = Dependents(table, "WAITERS")
        """Runs that need the record."""
        self.linkers = Dependents(table, "LINKERS")
        """Records that link to its row, and have to link again if that is replaced."""
        self.copy_reads = CopyReads(table)
        self.wakes = Wakes(table)
        self.documents = Documents(table, self.bucket, self.clock)
        self.child_lists = ChildLists(table, self.documents)
        self.key_holders = KeyHolders(table)
        self.first_times = FirstTimes(table)
        self.source_copies = SourceCopies(self.documents)
        self.carried_copies = CarriedCopies(self.documents)
        self.progress = ProgressNotes(table)
        self.rereads = Timers(table, Reread, "rereads")
        self.rechecks = Timers(table, Recheck, "rechecks")
        self.erasures = Erasures(table)
        self.drift = Drift(table)
        self.reading = Reading(table, self.bucket)
        self.rate_limits = RateLimits(table)
        self.events = Queue(aws, aws.env["EVENTS_QUEUE_URL"])
        self.failures = FailureQueue(Queue(aws, aws.env["FAILURES_QUEUE_URL"]), table, self.runs)

    def catalog(self) -> Catalog:
        return read_catalog(self.table)
