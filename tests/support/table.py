"""Table-driven tests of the analysis: an input, a command, and the rows that it must give.

    test_waking = table({
        "by an interrupt": Case("cases/rt-flags-waker.txt", "query {} state:sleeping",
                                ["tid", "args.woken_by"], [(100, "interrupt")]),
    })
"""
import shlex
from dataclasses import dataclass

import pytest

from .analysis import report, run
from .paths import trace_file


@dataclass
class Case:
    """`input` is a name for trace_file(), or the content: lines of text, bytes or a built trace.

    `command` gets --json, and the file in place of {}. Its rows are the list that it prints, or the
    list at the key `within`, or else the one object. A column is a path such as "late.0.cause",
    and is None where a row lacks it. `says` is a part of standard error; with `status` 1 nothing
    is printed, so there are no rows.
    """
    input: object
    command: str
    columns: list = ()
    rows: list = ()
    within: str = ""
    status: int = 0
    says: str = ""


def _at(value, path):
    for key in filter(None, path.split(".")):
        if isinstance(value, list):
            value = value[int(key)] if int(key) < len(value) else None
        elif value is not None:
            value = value.get(key)
    return value


def table(cases):
    """A test for each of the named cases. Give the result a name that starts with test_."""
    @pytest.mark.parametrize("case", cases.values(), ids=cases.keys())
    def test(case, save):
        assert case.columns or case.says, "the case checks nothing"
        is_name = isinstance(case.input, str) and "\n" not in case.input
        path = trace_file(case.input) if is_name else save(case.input)
        arguments = [path if word == "{}" else word for word in shlex.split(case.command)]
        if case.says:
            assert case.says in run(*arguments, status=case.status).stderr
        if case.columns:
            found = _at(report(*arguments, status=case.status), case.within)
            rows = [tuple(_at(row, column) for column in case.columns)
                    for row in (found if isinstance(found, list) else [found])]
            assert rows == list(case.rows), f"{rows}, and not {case.rows}"

    return test
