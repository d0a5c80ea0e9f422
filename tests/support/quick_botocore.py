"""Has botocore work out once what it would work out again for each session, as the tests make thousands of them.

What a session does stays the same.
"""

from functools import cache, partial
from inspect import CO_VARKEYWORDS

import botocore.hooks
import botocore.session
from botocore.handlers import BUILTIN_HANDLERS
from botocore.loaders import Loader


class _Paths(list):
    def append(self, path):
        if path not in self:  # Each boto3 session adds its own folder.
            super().append(path)


def share_between_sessions():
    loader = Loader()
    loader._search_paths = _Paths(loader.search_paths)
    botocore.session.create_loader = lambda *_: loader

    alias = botocore.hooks.EventAliaser._alias_event_name
    usual = botocore.hooks.EventAliaser(None)
    botocore.hooks.EventAliaser._alias_event_name = staticmethod(cache(lambda name: alias(usual, name)))

    accepts_kwargs = botocore.hooks.accepts_kwargs
    built_in = {id(handler) for _, handler, *_ in BUILTIN_HANDLERS}
    botocore.hooks.accepts_kwargs = lambda handler: (
        id(handler) in built_in or _shows_kwargs(handler) or accepts_kwargs(handler)
    )


def _shows_kwargs(handler):
    code = getattr(handler.func if isinstance(handler, partial) else handler, "__code__", None)
    return code is not None and bool(code.co_flags & CO_VARKEYWORDS)
