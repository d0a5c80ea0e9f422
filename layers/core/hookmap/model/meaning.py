"""What a source knows about the values and lists in its bodies."""

from enum import Enum


class Meaning(Enum):
    MINOR_UNITS = "minor units"
    """Read as money, in the currency beside or above it."""
    DECIMAL_MINOR_UNITS = "decimal minor units"
    """The same, but sent as text that may hold a fraction of a cent."""
    FOREIGN_MINOR_UNITS = "foreign minor units"
    """Money in the currency that it is listed under, or that a member such as `merchant_currency` gives for it."""
    FOREIGN_DECIMAL_MINOR_UNITS = "foreign decimal minor units"
    EPOCH_DAY = "epoch day"
    """Epoch seconds, of which midnight UTC stands for that calendar day in every zone."""
    EPOCH_SECONDS = "epoch seconds"
    EPOCH_MILLISECONDS = "epoch milliseconds"
    MACHINE_NUMBER = "machine number"
    """Stays as it is, but is always in machine format, whatever the `locale`."""
    NUMBER_OR_DAY = "number or day"
    """A machine number. Read as a time, epoch milliseconds at midnight UTC are a calendar day."""
    PERCENT = "percent"
    """A machine number in which 25 is 25%."""
    PERCENT_OR_AMOUNT = "percent or amount"
    """A machine number, in percent if the `value_type` beside it is `percentage`."""
    FRACTION = "fraction"
    """A machine number in which 0.25 is 25%."""
    ESCAPED_TEXT = "escaped text"
    """Text in which `&`, `<` and `>` are sent as entities."""
    HTML = "html"
    MARKDOWN = "markdown"


MONEY = frozenset({
    Meaning.MINOR_UNITS, Meaning.DECIMAL_MINOR_UNITS, Meaning.FOREIGN_MINOR_UNITS, Meaning.FOREIGN_DECIMAL_MINOR_UNITS,
})  # fmt: skip
TIMES = frozenset({Meaning.EPOCH_DAY, Meaning.EPOCH_SECONDS, Meaning.EPOCH_MILLISECONDS})
MACHINE_NUMBERS = frozenset({
    Meaning.MACHINE_NUMBER, Meaning.NUMBER_OR_DAY, Meaning.PERCENT, Meaning.PERCENT_OR_AMOUNT, Meaning.FRACTION,
})  # fmt: skip


class Extent(Enum):
    """How much of a list a body holds."""

    WHOLE = "whole"
    CUT = "cut"
    PAGE = "page"
    """An unknown sender says that there is more, which may well come in other events."""
    UNKNOWN = "unknown"
    """The source does not say."""
