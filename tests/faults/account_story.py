"""Made-up lives of records whose row is more than the newest event of one key."""

from tests.faults.happening import EPOCH, RANK, Happening, event_id


class Accounts:
    """Each life has its events in their true order."""

    def __init__(self, random, numbers):
        self._random = random
        self._numbers = numbers

    def subscriber(self, customer):
        """Two or three subscriptions and some invoices, whose events interleave."""
        random, life = self._random, []
        objects = [self._subscription(f"sub_{place}_of_{customer}") for place in range(random.randint(2, 3))]
        objects += [self._bill(f"in_{place}_of_{customer}") for place in range(random.randint(1, 2))]
        while objects := [steps for steps in objects if steps]:
            kind, verb, record = random.choice(objects).pop(0)
            record |= {"customer": customer, "description": f"d{next(self._numbers)}"}
            # Two updates of one object would be ordered by its lifecycle, which a `moment` cannot say of two objects.
            twice = any(one.time == life[-1].time and one.record["id"] == record["id"] for one in life)
            time = self._time_after(life, verb, 0 if twice and verb == "updated" else 0.2)
            life.append(Happening(kind, verb, time, event_id(random), record))
        return life

    def _subscription(self, key):
        random = self._random
        states = [random.choice(["active", "active", "past_due", "incomplete"])]
        states += random.choices(["active", "past_due"], k=random.choice([0, 0, 1, 2]))
        verbs = ["created", *["updated"] * (len(states) - 1)]
        if random.random() < 0.6:
            states.append("incomplete_expired" if states[-1] == "incomplete" else "canceled")
            verbs.append("deleted")
        record = {"id": key, "object": "subscription"}
        return [
            ("subscription", verb, record | {"status": state, "quantity": next(self._numbers)})
            for verb, state in zip(verbs, states, strict=True)
        ]

    def _bill(self, key):
        steps = [("created", "open"), ("updated", "paid")][: self._random.randint(1, 2)]
        record = {"id": key, "object": "invoice"}
        return [
            ("bill", verb, record | {"status": state, "number": f"n{next(self._numbers)}"}) for verb, state in steps
        ]

    def member(self, key):
        """A whole record, and then updates that hold one or two of its members."""
        random, life = self._random, []
        for _ in range(random.randint(2, 5)):
            verb, values = "created", self._member_values()
            if life and life[-1].verb != "deleted":
                verb = "deleted" if random.random() < 0.1 else "updated"
                names = random.sample(list(values), random.randint(1, 2))
                if random.random() < 0.3:
                    names[0] = "status"
                values = {name: values[name] for name in names if verb == "updated"}
            time = self._time_after(life, verb, 0.15)
            life.append(Happening("member", verb, time, event_id(random), {"id": key} | values))
        return life

    def _member_values(self):
        random, number = self._random, next(self._numbers)
        return {
            "first": f"f{number}",
            "last": random.choice([f"l{number}"] * 5 + [None]),
            "status": random.choice(["active", "active", "lapsed"]),
            "plan": random.choice(["pro", "pro", "free"]),
            "seats": random.choice([0, 1, 1, 1, *[10 + number] * 4]),
            "city": f"c{number}",
            "country": random.choice(["DE", "US"]),
            "points": number,
        }

    def seat(self, key):
        """Runs of updates in one second, which say what they followed, and of which some fail the filter."""
        random, life = self._random, []
        for _ in range(random.randint(3, 6)):
            number = next(self._numbers)
            values = {"qty": random.choice([0, number]), "title": f"t{number}"}
            new = Happening("seat", "updated", self._time_after(life, "updated", 0.8), event_id(random), {"id": key})
            was = life[-1].record if life else {"qty": 0, "title": "at first"}
            new.record |= values
            new.previous = {name: was[name] for name in values if was[name] != values[name]}
            new.step = 0, sum(one.time == new.time for one in life)
            life.append(new)
        return life

    def payer(self, key):
        """A customer whose address changes, at times back to an earlier one. No other customer has any of them."""
        random, life = self._random, []
        addresses = [f"{key}_{place}@example.com" for place in range(3)]
        for _ in range(random.randint(2, 5)):
            values = {"email": random.choice(addresses), "name": f"t{next(self._numbers)}"}
            new = Happening("payer", "created", 0, event_id(random), {"id": key, "object": "customer"} | values)
            if life:
                last = life[-1]
                new.verb = "updated"
                new.previous = {name: last.record[name] for name in values if last.record[name] != values[name]}
            new.time = self._time_after(life, new.verb, 0.2)
            new.step = 0, sum(one.time == new.time and one.verb == "updated" for one in life[-1:])
            if new.step[1] and last.step[1]:  # Of three in a second, the first and last may look like neighbours.
                new.time, new.step = new.time + 1, (0, 0)
            life.append(new)
        if random.random() < 0.25:
            record = random.choice([life[-1].record, {"id": key, "object": "customer"}])
            life.append(Happening("payer", "deleted", self._time_after(life, "deleted", 0.2), event_id(random), record))
        return life

    def stock(self, key):
        """A product whose variants come, go and change their SKUs. In half of them, SKUs pass from one to another."""
        random, life, skus = self._random, [], {}
        passes_on = random.random() < 0.5
        for _ in range(random.randint(2, 5)):
            for variant in (f"{key}_{place}" for place in range(3)):
                offered = {f"{key if passes_on else variant}_sku{place}" for place in range(4)} - set(skus.values())
                if (draw := random.random()) < 0.55:
                    skus[variant] = random.choice(sorted(offered))
                elif draw < 0.65:
                    skus.pop(variant, None)
            variants = [{"id": one, "sku": sku, "title": f"t{next(self._numbers)}"} for one, sku in skus.items()]
            time = self._time_after(life, "updated", 0)
            life.append(Happening("stock", "updated", time, event_id(random), {"id": key, "variants": variants}))
        if random.random() < 0.2:
            life.append(
                Happening("stock", "deleted", self._time_after(life, "deleted", 0), event_id(random), {"id": key})
            )
        return life

    def _time_after(self, life, verb, tie_chance):
        if not life:
            return EPOCH + self._random.randint(1, 9)
        ties = RANK.get(verb, 1) >= RANK.get(life[-1].verb, 1) and self._random.random() < tie_chance
        return life[-1].time + (0 if ties else self._random.randint(1, 9))
