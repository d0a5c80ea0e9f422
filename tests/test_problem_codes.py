"""docs/problems.md lists exactly the codes that the source can give."""

import ast
import re
from collections import Counter
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent
MAKERS = {"Problem", "ProblemError"}


def calls_in(node, names):
    for call in ast.walk(node):
        if isinstance(call, ast.Call) and getattr(call.func, "id", getattr(call.func, "attr", None)) in names:
            yield call


def wrappers_in(module):
    """Functions that make a problem from their parameter `code`."""
    return {
        function.name
        for function in ast.walk(module)
        if isinstance(function, ast.FunctionDef)
        and "code" in (parameter.arg for parameter in function.args.args)
        and any(call.args and ast.unparse(call.args[0]) == "code" for call in calls_in(function, MAKERS))
    }


@cache
def problems_made():
    """Each place that makes one, with the call's arguments."""
    files = (file for folder in ("layers", "functions", "tools") for file in (ROOT / folder).rglob("*.py"))
    modules = {file.relative_to(ROOT): ast.parse(file.read_bytes()) for file in files}
    wrappers = {file: wrappers_in(module) - {"__init__"} for file, module in modules.items()}
    public = {name for names in wrappers.values() for name in names if not name.startswith("_")}
    return [
        (f"{file}:{call.lineno}", call, bool(wrappers[file]) or file.name == "problem.py")
        for file, module in modules.items()
        for call in calls_in(module, MAKERS | public | wrappers[file])
        if call.args or any(keyword.arg for keyword in call.keywords)  # With only **, it copies another problem.
    ]


@cache
def codes_in_source():
    codes = [call.args[0] for _, call, _ in problems_made()]
    for file in (ROOT / "layers").rglob("*.py"):  # The rules of a status table.
        codes += [rule.args[1] for rule in calls_in(ast.parse(file.read_bytes()), {"Refused"}) if rule.args]
    return {code.value for code in codes if isinstance(code, ast.Constant)} - {""}


def codes_in_docs():
    page = (ROOT / "docs/problems.md").read_text(encoding="utf-8")
    return re.findall(r"^\| `(\w+)` \|[^|]+\|[^|]+\|$", page, re.MULTILINE)


def test_every_code_is_documented():
    assert codes_in_source() - set(codes_in_docs()) == set()


def test_every_documented_code_can_be_given():
    assert set(codes_in_docs()) - codes_in_source() == set()


def test_no_code_is_documented_twice():
    assert [code for code, count in Counter(codes_in_docs()).items() if count > 1] == []


def test_a_code_is_a_literal_unless_it_is_passed_on():
    def findable(code, has_wrapper):
        spelled = ast.unparse(code)
        passed_on = spelled.endswith((".code", "['code']")) or (has_wrapper and spelled == "code")
        return isinstance(code, ast.Constant) or passed_on

    assert [place for place, call, has_wrapper in problems_made() if not findable(call.args[0], has_wrapper)] == []


def test_literal_messages_are_sentences_and_literal_fixes_have_no_full_stop():
    def texts(nodes):
        return [node.value for node in nodes if isinstance(node, ast.Constant) and node.value]

    def well_worded(call):
        fixes = [*call.args[2:3], *(keyword.value for keyword in call.keywords if keyword.arg == "fix")]
        sentences = all(not text[0].islower() and text.endswith(".") for text in texts(call.args[1:2]))
        return sentences and not any(text.endswith(".") for text in texts(fixes))

    assert [place for place, call, _ in problems_made() if not well_worded(call)] == []
