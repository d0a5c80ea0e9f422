"""Made-up lives of records, as the events that their sources would send."""

import itertools

from tests.faults.account_story import Accounts
from tests.faults.happening import EPOCH, RANK, Happening, event_id

REFUSED = "refused-until-fixed"
"""A title that the http endpoint objects to."""
POISON = "kills-until-fixed"
"""A title that kills the worker that sends it."""
KINDS = (
    *("task", "page", "order", "product", "widget", "invoice", "gadget", "lead", "line"),
    *("task", "order", "ticket", "signup", "contact", "line", "unheard", "subscriber", "member", "seat"),
    *("payer", "member", "stock"),
)
_SPOILED = ({"status": "Paused"}, {"status": "Open", "title": POISON}, {"title": REFUSED})
_INVOICE_STATES = ("draft", "open", "uncollectible", "paid")
_VARIANTS = 14


class Story:
    """`lives` has the events of each group of related records. Those of one record are in their true order.

    `afterwards` is sent once all of those have settled, so what it looks up has only one right answer.
    """

    def __init__(self, random, events, kinds=KINDS):
        self._random = random
        self._numbers = itertools.count(1)
        self._accounts = Accounts(random, self._numbers)
        self.afterwards = []
        self.lives = self._spoiled_lives() if kinds == KINDS else []
        kinds = itertools.cycle(kinds)
        while events > len(self.afterwards):
            self.lives.append(self._life(next(kinds)))
            events -= len(self.lives[-1])
        self.happenings = [*itertools.chain(*self.lives), *self.afterwards]

    def _spoiled_lives(self):
        firsts = [self._happening("task", "created", EPOCH, f"task_first_{number}") for number in range(2)]
        firsts.append(self._happening("order", "created", EPOCH, "order_first"))
        for first, spoiled in zip(firsts, _SPOILED, strict=True):
            first.record.update(spoiled)
        return [[first] for first in firsts]

    def _life(self, kind):
        key = f"{kind}_{next(self._numbers)}"
        match kind:
            case "unheard":
                return [self._happening(kind, "created", EPOCH, key)]
            case "product":
                return self._two_products(key)
            case "contact":
                return self._merged_contacts()
            case "invoice" | "ticket":
                return self._with_customers(kind, key)
            case "subscriber" | "member" | "payer" | "stock" | "seat":
                return getattr(self._accounts, kind)(key)
            case "widget" | "gadget":
                return self._with_test_events(kind, key)
        return self._one_record(kind, key)

    def _time_after(self, life, verb):
        if not life:
            return EPOCH + self._random.randint(1, 9)
        last = life[-1]
        may_tie = verb != "created" and RANK.get(verb, 1) >= RANK.get(last.verb, 1) and not last.previous
        ties = may_tie and self._random.random() < (0.7 if last.kind == "invoice" else 0.35)
        return last.time + (0 if ties else self._random.randint(1, 9))

    def _one_record(self, kind, key, most=7):
        life, random = [], self._random
        for _ in range(random.randint(1, most)):
            alive = life and life[-1].verb != "deleted"
            if life and not alive and kind == "customer":  # Links to a deleted row do not return with a new one.
                break
            verb = "updated" if alive else "created"
            if alive and kind not in ("lead", "signup") and random.random() < 0.22:
                verb = "deleted"
            elif alive and kind == "task" and random.random() < 0.25:
                verb = "rated"
            life.append(self._happening(kind, verb, self._time_after(life, verb), key))
            if kind == "invoice":
                self._advance(life)
            self._maybe_chain(life)
        return life

    def _advance(self, life):
        """Most often to a later status or a larger payment. Otherwise its lifecycle says nothing."""
        new = life[-1]
        if new.verb != "deleted":
            stage = life[-2].step[0] + self._random.choice([0, 1, 2, 2]) if new.verb == "updated" else 0
            new.step = stage, 0
            new.record |= {"object": "invoice", "status": _INVOICE_STATES[min(stage // 2, 3)], "amount_paid": stage}

    def _maybe_chain(self, life):
        """Let two updates of one second say which came first."""
        tied = [one for one in life if one.time == life[-1].time and one.verb not in RANK]
        if len(tied) == 2 and tied[1] is life[-1] and self._random.random() < 0.6:
            first, second = tied
            if first.kind != "invoice" and all(one.record.get("title") not in (None, REFUSED) for one in tied):
                first.previous, second.previous = {"title": "at first"}, {"title": first.record["title"]}
                second.step = 0, 1

    def _with_test_events(self, kind, key):
        """Under the same id. Some records have no others."""
        random = self._random
        life = self._one_record(kind, key) if random.random() < 0.9 else []
        if not life or random.random() < 0.4:
            tests = self._one_record(kind, key, most=3)
            for one in tests:
                one.live = False
            life = sorted([*life, *tests], key=lambda one: one.moment)
        return life

    def _with_customers(self, kind, key):
        """An invoice waits for its customer. A ticket does not, so its customers come after it, or never."""
        random = self._random
        keys = [f"customer_{place}_of_{key}" for place in range(random.choice([1, 1, 2]))]
        customers = [self._one_record("customer", one, most=3) for one in keys]
        life = self._one_record(kind, key, most=5)
        late = self._happening(kind, "created", EPOCH + 100, f"{key}_afterwards")
        self.afterwards.append(late)
        for one in (*life, late):
            if one.verb != "deleted":
                one.record["customer"] = random.choice(keys + ["customer_unknown"] * (kind == "ticket"))
        if kind == "ticket":
            return [*life, *itertools.chain(*customers)]
        changes = [one for own in customers for one in own[1:]]
        return [*(own[0] for own in customers), *life[:2], *changes, *life[2:]]

    def _two_products(self, key):
        """Each event has its product's whole list. A move takes an event of both, in either order."""
        random, life, lists = self._random, [], {f"{key}_a": [], f"{key}_b": []}
        for _ in range(random.randint(1, 5)):
            product, other = random.sample(list(lists), 2)
            if lists[product] and random.random() < 0.25:
                lists[product] = []
                life.append(self._happening("product", "deleted", self._time_after(life, "deleted"), product))
                continue
            free = [f"{key}_{place}" for place in range(_VARIANTS) if f"{key}_{place}" not in lists[other]]
            staying = [one for one in lists[product] if random.random() < 0.7]
            added = random.sample(free, min(len(free), random.choice([0, 1, 1, 2, 2, 3, 3, 12])))
            moved = [one for one in lists[other][:3] if random.random() < 0.4]
            lists[product] = list(dict.fromkeys([*staying, *added, *moved]))
            lists[other] = [one for one in lists[other] if one not in moved]
            for changed in random.sample([product, other], 2) if moved else [product]:
                number = next(self._numbers)
                variants = [
                    {"id": one, "qty": random.choice([0, *[number] * 4]), "title": f"t{number}"}
                    for one in lists[changed]
                ]
                record = {"id": changed, "title": f"t{number}", "variants": variants}
                time = self._time_after(life, "updated")
                # The model does not follow a variant that a tie puts in two lists at once.
                theirs = (one.record for one in life if one.time == time and one.record["id"] != changed)
                time += any(one["id"] in lists[changed] for their in theirs for one in their["variants"])
                life.append(Happening("product", "updated", time, event_id(random), record))
        return life

    def _merged_contacts(self):
        """Two contacts become one, under the primary's id or a new one."""
        random, times = self._random, itertools.count(EPOCH)
        primary, other, new = (next(self._numbers) for _ in range(3))
        survivor = random.choice([primary, new])

        def change(contact):
            name = random.choice(["title", "note", "origin"])
            record = {"objectId": contact, "propertyName": name, "propertyValue": f"v{next(self._numbers)}"}
            return Happening("contact", "propertyChange", next(times), event_id(random), record)

        before = [change(random.choice([primary, other])) for _ in range(random.randint(1, 5))]
        merge = {"objectId": primary, "primaryObjectId": primary, "mergedObjectIds": [other], "newObjectId": survivor}
        life = [*before, Happening("contact", "merge", next(times), event_id(random), merge)]
        return life + [change(survivor) for _ in range(random.randint(0, 2))]

    def _happening(self, kind, verb, time, key):
        record = {"id": key} | ({} if verb == "deleted" else self._values(kind, verb, key, next(self._numbers)))
        return Happening(kind, verb, time, event_id(self._random), record)

    def _values(self, kind, verb, key, number):
        random = self._random
        if verb == "rated":
            return {"score": number}
        offered = {
            "status": random.choice(["Open", "Done"] * 8 + ["Paused"]),
            "title": random.choice([f"t{number}"] * 12 + [None] + [REFUSED] * (kind == "order")),
            "owner": random.choice(["alex@example.com", "sam@example.com", "nobody@example.com", None]),
            "origin": f"o{number}",
            "note": f"n{number}",
        }
        values = {name: value for name, value in offered.items() if random.random() < 0.6}
        if kind == "line":  # A sheet has no people.
            values.pop("owner", None)
        if kind == "page" or random.random() < 0.6:
            values["qty"] = random.choice([0, number, number])
        if random.random() < 0.01:
            values["padding"] = random.randbytes(100_000).hex()  # Too large for the queue, so it goes by the bucket.
        own = {
            "customer": {"title": f"t{number}"},
            "invoice": {"status": "draft"},
            "ticket": {"title": f"t{number}"},
            "signup": {"title": f"t{number}", "company": f"company_{number % 2}_of_{key}"},
            "lead": {"id": f"{key}_{number % 3}", "email": f"{key}@example.com"},  # Three records of one person.
        }
        return values | own.get(kind, {})
