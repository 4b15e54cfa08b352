"""Perfetto's real trace processor, as the judge of what we export."""
import json
import re
import subprocess

from .peers import peer

ERRORS = "SELECT name, value FROM stats WHERE severity = 'error' AND value > 0"


def queries(path, *selects):
    """Loads the trace once, and returns a list of row tuples for each SELECT.

    List the columns: `SELECT *` is not understood. Text keeps any bytes, as surrogate escapes.
    """
    rows = _run(path, " UNION ALL ".join(_tagged(n, sql) for n, sql in enumerate(selects)))
    return [[tuple(row[1:]) for row in rows if row[0] == n] for n in range(len(selects))]


def query(path, select):
    return queries(path, select)[0]


def load(path, *selects):
    """As queries(), but first asserts that the trace loads with no error statistic."""
    errors, *results = queries(path, ERRORS, *selects)
    assert errors == [], f"{path}: {errors}"
    return results


def _top_level_split(text, separator):
    parts, depth, quoted, start = [], 0, False, 0
    for match in re.finditer(rf"['()]|{separator}", text, re.IGNORECASE):
        token = match.group()
        if token == "'":
            quoted = not quoted
        elif quoted:
            continue
        elif token in "()":
            depth += 1 if token == "(" else -1
        elif depth == 0:
            parts.append(text[start:match.start()])
            start = match.end()
    return parts + [text[start:]]


def _tagged(number, select):
    """Wraps each row in hex-coded JSON, since the program's CSV escapes nothing."""
    count = len(_top_level_split(_top_level_split(select, r"\bFROM\b")[0], ","))
    columns = ", ".join(f"c{n}" for n in range(count))
    return (f"SELECT * FROM (WITH q{number}({columns}) AS ({select}) "
            f"SELECT hex(json_array({number}, {columns})) FROM q{number})")


def _run(path, sql):
    done = subprocess.run([peer("bin/trace_processor"), "-Q", sql, path], capture_output=True,
                          text=True, errors="replace", timeout=600)
    assert done.returncode == 0, done.stderr[-2000:]
    return [json.loads(bytes.fromhex(row).decode(errors="surrogateescape"))
            for row in re.findall(r'^"([0-9A-F]+)"$', done.stdout, re.MULTILINE)]
