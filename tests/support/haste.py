"""Less waiting, for a local stack on the real clock whose test is not about its pace.

The pace is tested in `faults/test_pace.py`, and on the real clock in `local/test_dev.py` and the demo.
"""

from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

from hookmap.pipeline.deliver.throttle import rate_limiter
from hookmap_tools.local.aws.sqs import Sqs
from hookmap_tools.local.sandbox.app import App


@contextmanager
def haste():
    """Enter it before the stack. Calls still take turns, but close together, and the apps let them."""
    make, enter, answer = App.__init__, rate_limiter.SharedRateLimiter.enter, Sqs.answer

    def make_unlimited(app, *arguments, **options):
        make(app, *arguments, **options)
        app.rate_limited = False

    def enter_sooner(limiter, limit):
        enter(limiter, replace(limit, calls=limit.calls * 50))

    def answer_sooner(sqs, operation, request):
        # Each look through the failures queue ends on a long poll that finds nothing.
        if operation == "ReceiveMessage" and request["QueueUrl"].endswith("failuresqueue"):
            request = request | {"WaitTimeSeconds": 0}
        return answer(sqs, operation, request)

    with (
        patch.object(App, "__init__", make_unlimited),
        patch.object(rate_limiter.SharedRateLimiter, "enter", enter_sooner),
        patch.object(rate_limiter, "CONNECTING_SECONDS", 0),
        patch.object(Sqs, "answer", answer_sooner),
    ):
        yield
