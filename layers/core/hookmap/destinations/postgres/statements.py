"""The SQL. Every name is quoted and every value is bound, and one statement serves many rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, count

from hookmap.destinations.postgres.calls import PAGE, Call, Match, Text, Write
from hookmap.model.jsontext import Json

# All local to the transaction, since behind a pooler the session is shared with other clients.
# At the default page cost, the planner reads all of a middling table to find a hundred rows.
BEGIN = """BEGIN ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE; SELECT
    set_config('statement_timeout', '15s', true), set_config('lock_timeout', '3s', true),
    set_config('idle_in_transaction_session_timeout', '30s', true), set_config('TimeZone', 'UTC', true),
    set_config('extra_float_digits', '1', true), set_config('random_page_cost', '1.1', true)"""
_TYPED = """
WITH RECURSIVE typed (attnum, type, typmod, is_array, not_null, has_default) AS (
    SELECT attnum, atttypid, atttypmod, false, attnotnull, atthasdef OR attidentity <> ''
    FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped
  UNION ALL
    SELECT attnum, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, greatest(typmod, typtypmod),
        is_array OR typtype <> 'd', not_null OR typnotnull AND NOT is_array,
        has_default OR typdefault IS NOT NULL AND NOT is_array
    FROM typed JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR typcategory = 'A'
)"""
_NAME_AND_TYPE = """attname,
    CASE WHEN typtype = 'e' THEN 'enum' WHEN typname = 'citext' THEN 'citext' ELSE format_type(type, typmod) END
        || CASE WHEN is_array THEN '[]' ELSE '' END"""
_COLUMNS = """typed JOIN pg_type t ON t.oid = type AND typtype <> 'd' AND typcategory <> 'A'
JOIN pg_attribute a ON attrelid = $1::text::regclass AND a.attnum = typed.attnum"""
COLUMN_TYPES = f"{_TYPED} SELECT {_NAME_AND_TYPE} FROM {_COLUMNS}"
DESCRIBE = f"""{_TYPED}, indexes AS (
    SELECT indisprimary, (indkey::int2[])[0:indnkeyatts - 1] AS columns FROM pg_index
    WHERE indrelid = $1::text::regclass AND indisunique AND indisvalid AND indpred IS NULL
)
SELECT {_NAME_AND_TYPE},
    ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = type ORDER BY enumsortorder),
    not_null, has_default, attgenerated <> '' OR attidentity = 'a',
    EXISTS (SELECT FROM indexes WHERE columns = ARRAY[a.attnum]),
    EXISTS (SELECT FROM indexes WHERE indisprimary AND a.attnum = ANY (columns)),
    (SELECT nspname || '.' || relname FROM pg_constraint f
        JOIN pg_constraint p ON p.conrelid = f.confrelid AND p.contype = 'p' AND p.conkey = f.confkey
        JOIN pg_class c ON c.oid = f.confrelid JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE f.conrelid = attrelid AND f.conkey = ARRAY[a.attnum] ORDER BY relispartition, f.oid LIMIT 1),
    EXISTS (SELECT FROM pg_constraint WHERE confrelid = attrelid AND a.attnum = ANY (confkey))
FROM {_COLUMNS} ORDER BY a.attnum
"""
NUMBER = """
SELECT attrelid, attname, attnum FROM pg_attribute
WHERE attrelid = to_regclass($1::text) AND attnum > 0 AND NOT attisdropped
"""
ACCESS = """
SELECT ARRAY(
    SELECT privilege FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) AS privilege WHERE NOT CASE privilege
        WHEN 'DELETE' THEN has_table_privilege($1::text, privilege)
        ELSE has_any_column_privilege($1::text, privilege) END
), row_security_active($1::text)
"""


@dataclass(frozen=True, slots=True)
class Statement:
    sql: str
    parameters: Sequence[Text] = ()

    def to_json(self) -> Json:
        return {"statement": self.sql, "parameters": list(self.parameters)}


def quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def shape(match: Match) -> tuple[object, ...]:
    """Equal for matches that can share a statement."""
    return len(match.id), match.column, len(match.values), match.any_case


def insert(call: Call, writes: Sequence[Write]) -> Statement:
    """Gives each row's id, in order."""
    columns = list(dict.fromkeys(name for write in writes for name in write.cells)) or call.id_columns
    parameters: list[Text] = []
    rows = []
    for write in writes:
        if list(write.cells) == columns and not write.defaults:
            rows.append(_inserted_row(len(parameters), (True,) * len(columns)))
            parameters += write.cells.values()
            continue
        given = tuple([name in write.cells and name not in write.defaults for name in columns])
        rows.append(_inserted_row(len(parameters), given))
        parameters += [write.cells[name] for name in compress(columns, given)]
    into = f"{quoted(*call.table)} AS t ({', '.join(map(quoted, columns))})"
    return Statement(f"INSERT INTO {into} VALUES {', '.join(rows)} RETURNING {_id(call)}", parameters)


def change(call: Call, writes: Sequence[Write]) -> Statement:
    """Updates or deletes, for writes of one shape. Gives the write's position and the id, for each row."""
    first, table = writes[0], quoted(*call.table)
    values, condition, parameters = _joined(call, writes)
    assignments = ", ".join(f"{quoted(name)} = v.c{number}" for number, name in enumerate(first.cells))
    if first.action == "delete":
        sql = f"DELETE FROM {table} AS t USING {values} WHERE {condition} RETURNING v.n, {_id(call)}"
    elif assignments:
        sql = f"UPDATE {table} AS t SET {assignments} FROM {values} WHERE {condition} RETURNING v.n, {_id(call)}"
    else:
        sql = f"SELECT v.n, {_id(call)} FROM {table} AS t, {values} WHERE {condition}"
    return Statement(sql, parameters)


def find(call: Call, matches: Sequence[Match]) -> Statement:
    """For matches of one shape. Gives the match's position, the id and the cells, for up to two rows a match."""
    values, condition, parameters = _joined(call, [Write("update", match) for match in matches])
    ranked = f"v.n, {_id(call)} AS id, {_cells(call)} AS cells, row_number() OVER (PARTITION BY v.n) AS place"
    rows = f"SELECT {ranked} FROM {quoted(*call.table)} AS t, {values} WHERE {condition}"
    return Statement(f"SELECT n, id, cells FROM ({rows}) AS found WHERE place <= 2", parameters)


def page(call: Call) -> Statement:
    columns = ", ".join(f"t.{quoted(name)}" for name in call.id_columns)
    marks = ", ".join(f"${number}" for number in range(1, len(call.after) + 1))
    condition = f"({columns}) > ({marks})" if call.after else "true"
    rows = f"FROM {quoted(*call.table)} AS t WHERE {condition} ORDER BY {columns} LIMIT {PAGE}"
    return Statement(f"SELECT {_id(call)}, {_cells(call)} {rows}", call.after)


def _id(call: Call) -> str:
    # By way of JSON, whose spelling of a date does not depend on the server's settings.
    return _array(f"to_json(t.{quoted(name)}) #>> '{{}}'" for name in call.id_columns)


def _cells(call: Call) -> str:
    return _array(f"to_json(t.{quoted(name)})::text" for name in call.read)


def _array(items: Iterable[str]) -> str:
    return f"ARRAY[{', '.join(items)}]::text[]"


@lru_cache(2048)
def _inserted_row(before: int, given: tuple[bool, ...]) -> str:
    numbers = count(before + 1)
    return f"({', '.join(f'${next(numbers)}' if has_value else 'DEFAULT' for has_value in given)})"


@lru_cache(64)
def _numbered_rows(rows: int, width: int) -> str:
    return ", ".join(f"({n}, {', '.join(f'${n * width + at + 1}' for at in range(width))})" for n in range(rows))


def _joined(call: Call, writes: Sequence[Write]) -> tuple[str, str, list[Text]]:
    """The writes as a table `v`, the condition that joins it to `t`, and its parameters."""
    match, cells = writes[0].match, list(writes[0].cells)
    ids = call.id_columns if match.id else []
    columns = [*cells, *ids, *[match.column or ""] * len(match.values)]
    names = [f"c{number}" for number in range(len(columns))]
    # A first row of nulls gives the parameters their columns' types. A cast would cut a varchar short without a word.
    typed = ", ".join(f"(NULL::{quoted(*call.table)}).{quoted(name)}" for name in columns)
    values = (
        f"(VALUES (NULL::integer, {typed}), {_numbered_rows(len(writes), len(columns))}) AS v (n, {', '.join(names)})"
    )
    terms = [f"t.{quoted(column)} = v.{name}" for column, name in zip(ids, names[len(cells) :], strict=False)]
    if match.column:
        cell, form = f"t.{quoted(match.column)}", "lower({}::text)" if match.any_case else "{}"
        wanted = ", ".join(form.format(f"v.{name}") for name in names[len(cells) + len(ids) :])
        term = f"{form.format(cell)} IN ({wanted})"
        terms.append(f"({term} OR coalesce(btrim({cell}::text), '') = '')" if ids else term)
    parameters = [text for one in writes for text in (*one.cells.values(), *one.match.id, *one.match.values)]
    return values, " AND ".join(terms), parameters
