"""What a value is read for, which decides how its paths are read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from hookmap.mapping.model import StepCall
from hookmap.mapping.steps import any_step_has, step_names
from hookmap.transforms.declare import Trait

_READ_A_TIME = frozenset({"addTime", "formatDate", "startOf", "toDate", "toDateTime"})


@dataclass(frozen=True, slots=True)
class Purpose:
    plain_text: bool = False
    """Flatten what the source sends as HTML or Markdown."""
    markdown: bool = False
    """The field takes Markdown, so the source's is kept, and a template's other values are escaped."""
    keeps_entities: bool = False
    """A step will read the text as markup, and would take a decoded `<` for a tag."""
    every_part: bool = False
    """A template with an empty part gives nothing: half a key would be shared by different records."""
    picked_from: bool = False
    """A step will pick from the value, so it may be a list that is cut short."""
    partial: bool = False
    """What there is of any list will do."""
    indexed: bool = False
    """The list is searched through an index, so using it again costs nothing."""
    totalled: bool = False
    """A step will make one value of all the items."""
    has_steps: bool = False
    is_a_time: bool = False
    """The field, or a step on the way to it, takes the value for a date or a time."""
    needs_input: bool = False
    """It is the value of an item in `each`, with no default. Arithmetic on nothing would leave a total short."""

    def before(self, steps: Sequence[StepCall]) -> Self:
        """For the source of a value that goes through these steps first."""
        if not steps:
            return self
        strips_markup = any_step_has(Trait.STRIPS_MARKUP, steps)
        return replace(
            self,
            plain_text=False,
            markdown=self.markdown and not strips_markup,
            keeps_entities=self.keeps_entities or strips_markup,
            picked_from=any_step_has(Trait.PICKS_FROM_INPUT, steps[:1]),
            indexed=False,
            totalled=self.totalled or any_step_has(Trait.TOTALS, steps),
            has_steps=True,
            is_a_time=self.is_a_time or not _READ_A_TIME.isdisjoint(step_names(steps)),
        )
