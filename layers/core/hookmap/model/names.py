"""The words in a member's name."""

import re

split_words = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall
"""`order`, `ID` and `Hash` of `order_IDHash`, each in its own case."""
