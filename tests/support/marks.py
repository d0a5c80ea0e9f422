import os

import pytest

runs_the_stack = pytest.mark.skipif(
    not os.environ.get("STACK_TESTS"), reason="builds or starts the whole stack: run `make test STACK_TESTS=1`"
)
