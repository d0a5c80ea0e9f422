"""Text

These take text, or a number as its digits.
"""

import re
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field, StrictBool, StrictInt

from hookmap.model.problem import Problem
from hookmap.model.values import ABSENT, Money, Value, is_blank
from hookmap.paths import compile_path
from hookmap.transforms.declare import Context, Example, Scope, Step, Trait, transform
from hookmap.transforms.limits import MAX_TEXT, bounded_text, check_length, check_marks, composed
from hookmap.transforms.text.graphemes import visible_end
from hookmap.transforms.text.html_to_text import one_line, plain_text
from hookmap.transforms.text.person_names import has_capital_particle, has_stray_comma, split_name
from hookmap.transforms.text.regex_replace import pattern_replacer
from hookmap.transforms.text.template import join_template, parse_template
from hookmap.transforms.text.to_text import as_text, text_of, trimmed
from hookmap.transforms.value_types import Kind, shown

_TEXTUAL = Kind.TEXT | Kind.NUMBER
_WORD_START = re.compile(r"(?<!\S)([^\w\s]*+)(\w)")
_UNSENT = object()
_WITHIN_VALUE = ("value.", "value[")


@transform(
    "uppercase",
    takes=_TEXTUAL,
    gives=Kind.TEXT,
    traits=Trait.REWORDS,
    examples=[Example("hello", gives="HELLO"), Example(True, fails="wrong_type")],
)
def uppercase() -> Step:
    """Turn every letter into a capital."""
    return lambda value, scope: (value if type(value) is str else text_of(value)).upper()


@transform(
    "lowercase",
    takes=_TEXTUAL,
    gives=Kind.TEXT,
    traits=Trait.REWORDS,
    examples=[Example("Kim@Example.com", gives="kim@example.com")],
)
def lowercase() -> Step:
    """Turn every letter into a small one."""
    return lambda value, scope: (value if type(value) is str else text_of(value)).lower()


@transform(
    "trim",
    takes=_TEXTUAL,
    gives=Kind.TEXT,
    traits=Trait.KEEPS_PERCENT | Trait.TIDIES | Trait.SAME_CURRENCY,
    examples=[Example("  hello ", gives="hello"), Example("\u00a0hello\u200b\n", gives="hello")],
)
def trim() -> Step:
    """Remove white space from both ends, Unicode's wide, no-break and zero-width spaces included."""
    return lambda value, scope: trimmed(value if type(value) is str else text_of(value))


@transform(
    "titleCase",
    takes=_TEXTUAL,
    gives=Kind.TEXT,
    traits=Trait.REWORDS,
    examples=[
        Example("hello world", gives="Hello World"),
        Example("it's", gives="It's"),
        Example("the 2nd NASA (draft) report", gives="The 2nd NASA (Draft) Report"),
    ],
)
def title_case() -> Step:
    """Start each word with a capital, and keep the rest of it as it is. Spaces separate words."""
    return lambda value, scope: _WORD_START.sub(lambda start: start[1] + start[2].title(), text_of(value))


@transform(
    "truncate",
    takes=_TEXTUAL,
    gives=Kind.TEXT,
    examples=[
        Example("Hello World", {"length": 10, "suffix": "…"}, gives="Hello Worl…"),
        Example("Hello", {"length": 10, "suffix": "…"}, gives="Hello"),
        Example("🇩🇪🇫🇷🇮🇹", {"length": 2}, gives="🇩🇪🇫🇷"),
    ],
)
def truncate(
    *,
    length: Annotated[StrictInt, Field(ge=1, le=MAX_TEXT, description="How many visible characters to keep.")],
    suffix: Annotated[str, Field(description="Added after text that was cut, on top of the length.")] = "",
) -> Step:
    """Keep the start of long text. An emoji, or a letter with its accents, counts once and is never cut."""

    def apply(value: Value, scope: Scope) -> str:
        text = value if type(value) is str else text_of(value)
        if len(text) <= length:
            return text
        head = text[: length + 1]
        end = length if head.isascii() and "\r" not in head else visible_end(text, length)
        return text[:end] + suffix if end < len(text) else text

    return apply


@transform(
    "slugify",
    takes=_TEXTUAL,
    gives=Kind.TEXT,
    traits=Trait.REWORDS,
    examples=[
        Example("Hello World!", gives="hello-world"),
        Example("Crème brûlée", gives="creme-brulee"),
        Example("?!", gives=ABSENT, warns="no_slug"),
    ],
)
def slugify() -> Step:
    """Reduce text to small ASCII letters, digits and hyphens. Other scripts are transliterated."""
    from slugify import slugify as slug

    def apply(value: Value, scope: Scope) -> Value:
        text = bounded_text(text_of(value))
        check_marks(text)
        made = bounded_text(slug(composed(text), entities=False, decimal=False, hexadecimal=False))
        if made or is_blank(text):
            return made
        message = f"{shown(value)} has no letter or digit to make a slug of."
        scope.report(Problem("no_slug", message, "give the field a default", "warning"))
        scope.note("emptied")
        return ABSENT

    return apply


@transform(
    "replace",
    takes=_TEXTUAL,
    gives=Kind.TEXT,
    traits=Trait.KEEPS_DIGITS,
    examples=[
        Example("1.2.3", {"pattern": ".", "replacement": "-"}, gives="1-2-3"),
        Example("+1 (555) 010-0100", {"pattern": r"[^\d+]", "regex": True}, gives="+15550100100"),
        Example("Lee, Kim", {"pattern": "(.+), (.+)", "replacement": r"\2 \1", "regex": True}, gives="Kim Lee"),
    ],
)
def replace(
    *,
    pattern: Annotated[str, Field(min_length=1, description="What to look for.")],
    replacement: Annotated[
        str, Field(description=r"What to put there. With `regex`, `\1` or `$1` is a group, and `\$` a dollar sign.")
    ] = "",
    regex: Annotated[StrictBool, Field(description="Read the pattern as a regular expression (RE2).")] = False,
) -> Step:
    r"""Replace every occurrence. Accented letters match whether they are composed or decomposed.

    In RE2, `\w` and `\b` know only ASCII; `\pL` is a letter of any script.
    """
    pattern = composed(pattern)
    if regex:
        replace_all = pattern_replacer(pattern, replacement)
        return lambda value, scope: replace_all(composed(text_of(value)))
    growth = len(replacement) - len(pattern)

    def apply(value: Value, scope: Scope) -> str:
        text = composed(text_of(value))
        if growth > 0:
            check_length(len(text) + growth * text.count(pattern))
        return text.replace(pattern, replacement)

    return apply


@transform(
    "format",
    takes=Kind.ANY & ~Kind.LIST,
    gives=Kind.TEXT,
    examples=[
        Example(
            "Kim",
            {"template": "{value} ({customer.email})"},
            record={"customer": {"email": "kim@example.com"}},
            gives="Kim (kim@example.com)",
        ),
        Example(Money(Decimal("49.00"), "USD", 2), {"template": "Paid {value}"}, gives="Paid $49.00"),
        Example({"sku": "A1", "quantity": 2}, {"template": "{value.quantity} x {value.sku}"}, gives="2 x A1"),
        Example(7, {"template": "{{{value}}}{missing}"}, gives="{7}"),
        Example({"city": None, "zip": None}, {"template": "{value.city}, {value.zip}"}, gives=None),
        Example({"id": 7}, {"template": "{value.city}, {value.zip}"}, gives=ABSENT),
    ],
)
def format_(
    context: Context,
    *,
    template: Annotated[str, Field(description="Text with `{value}`, `{value.member}` and `{any.path}` in it.")],
) -> Step:
    """Put the value into a template. `{{` is a brace, and nothing is evaluated.

    An empty part is left out with its separator. If every part is empty the result is null, and if every
    part is absent, so is the result. For an item of a list, `{quantity}` is the item's own where the items have one,
    and `{@.quantity}` is the record's. Beside `{value.member}`, every other path is the record's.
    """
    parsed = parse_template(template)
    reads_members = any(not isinstance(part, str) and part.path.startswith(_WITHIN_VALUE) for part in parsed)
    parts = [part if isinstance(part, str) else _placeholder(part.path, context, reads_members) for part in parsed]
    places = [at for at, part in enumerate(parts) if not isinstance(part, str)]
    locale = context.locale

    def apply(value: Value, scope: Scope) -> Value:
        filled = [part if isinstance(part, str) else part(value, scope) for part in parts]
        if any(part is _UNSENT for part in filled) or (places and all(filled[at] is ABSENT for at in places)):
            return ABSENT
        return join_template([as_text(each, locale) for each in filled], places)

    return apply


def _placeholder(path: str, context: Context, of_record: bool) -> Step:
    if path == "value":
        return lambda value, scope: value
    if path.startswith(_WITHIN_VALUE):
        within = compile_path("$" + path.removeprefix("value"))
        pick = context.picker(within.text, False)
        return lambda value, scope: pick(value, scope) or within.get(value)
    if of_record and not path.startswith(("$", "@")):
        path = f"@{'' if path.startswith(('[', '.')) else '.'}{path}"
    read = context.operand(path).read
    return lambda value, scope: _UNSENT if (operand := read(scope)).is_unsent else operand.value


@transform(
    "splitName",
    takes=_TEXTUAL,
    gives=Kind.TEXT,
    traits=Trait.REWORDS,
    examples=[
        Example("Mary Ann Smith", {"part": "first"}, gives="Mary Ann"),
        Example("Mary Ann Smith", {"part": "last"}, gives="Smith"),
        Example("Anna van der Berg", {"part": "last"}, gives="van der Berg"),
        Example("Anna Van Der Berg", {"part": "last"}, gives="Van Der Berg", warns="unclear_name"),
        Example("Dr. Anna", {"part": "first"}, gives="Anna", warns="single_name"),
        Example("Sam Lee Jr.", {"part": "first"}, gives="Sam"),
        Example("Sam Lee Jr.", {"part": "last"}, gives="Lee Jr."),
        Example("Smith, Kim", {"part": "last"}, gives="Kim", warns="unclear_name"),
        Example("Kim", {"part": "first"}, gives="Kim", warns="single_name"),
        Example("Kim", {"part": "last"}, gives=ABSENT, warns="single_name"),
    ],
)
def split_name_(*, part: Annotated[Literal["first", "last"], Field(description="The part to keep.")]) -> Step:
    """Split a full name on its last space. A particle such as van, and a suffix such as Jr., stay with the surname.

    A title such as Dr. is left out. A part that the name lacks is absent, so the destination keeps what it has.
    """

    def apply(value: Value, scope: Scope) -> Value:
        first, last = split_name(name := text_of(value))
        if "," in name and has_stray_comma(name):
            message = f"{shown(value)} has a comma, so its last word may not be the surname."
            fix = "if the surname comes first, turn the name round with replace before this step"
            scope.report(Problem("unclear_name", message, fix, "warning"))
        elif has_capital_particle(last):
            message = f"The surname was taken to be {shown(last)}, though its first word may be a middle name."
            scope.report(Problem("unclear_name", message, "have the source send the two names apart", "warning"))
        if bool(first) != bool(last):
            message = f"{shown(value)} was taken for a {'first name' if first else 'surname'} alone."
            scope.report(Problem("single_name", message, level="warning"))
            scope.note("emptied")
            return (first if part == "first" else last) or ABSENT
        return first if part == "first" else last

    return apply


@transform(
    "stripHtml",
    takes=_TEXTUAL,
    gives=Kind.TEXT,
    traits=Trait.REWORDS | Trait.STRIPS_MARKUP,
    examples=[
        Example("<b>bold</b>", gives="bold"),
        Example("<p>Fish &amp; chips</p><p>Tea</p><script>track()</script>", gives="Fish & chips Tea"),
        Example("<del>20</del><ins>15</ins> for 10<sup>3</sup>", gives="20 15 for 10^3"),
    ],
)
def strip_html() -> Step:
    """Keep the text of HTML, on one line. Entities are decoded, and scripts and styles dropped."""
    return lambda value, scope: one_line(text_of(value))


@transform(
    "toPlainText",
    takes=_TEXTUAL,
    gives=Kind.TEXT,
    traits=Trait.REWORDS | Trait.STRIPS_MARKUP,
    examples=[
        Example("Pack:<ul><li>Tent</li><li>Map</li></ul>Go<br>now", gives="Pack:\n- Tent\n- Map\nGo\nnow"),
        Example("<table><tr><th>Size<th>Qty<tr><td>S<td>2</table>", gives="Size | Qty\nS | 2"),
        Example("# Bug\n**Save** fails\n* in `edit`", {"from": "markdown"}, gives="Bug\nSave fails\n* in edit"),
        Example("The <title> tag shows 2*3*4", {"from": "markdown"}, gives="The <title> tag shows 2*3*4"),
    ],
)
def to_plain_text(
    *, from_: Annotated[Literal["html", "markdown"], Field(description="The markup of the input.")] = "html"
) -> Step:
    """Turn markup into text that keeps its lines, list items and table rows. Of a link, only the text stays."""
    return lambda value, scope: plain_text(text_of(value), from_)
