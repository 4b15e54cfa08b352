"""A trace is recognised by its content, however it is wrapped or saved."""
import bz2
import gzip
import io
import json
import lzma
import subprocess
import zipfile
import zlib

import pytest

from support.text_lines import lines_of, parse
from support.game_trace import game
from support.analysis import convert, report, run


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, check=True, capture_output=True).stdout


def zipped(*members, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for n, data in enumerate(members):
            archive.writestr(f"folder/{n}", data)
    return out.getvalue()


def page(*blocks):
    return "<!DOCTYPE html>\n<script>let s = '<script class=\"trace-data\">';</script>\n" + "".join(
        f'  <script class="trace-data" type="application/text">\n{block}  </script>\n'
        for block in blocks) + "</body>\n</html>\n"


def old_page(text):
    return '<html>\n<script>\n  var linuxPerfData = "\\\n' + text.replace("\n", "\\n\\\n") + '";\n'


def atrace(text):
    return b"capturing trace... done\nTRACE:\n" + zlib.compress(text.encode(), 0)


WRAPPERS = {
    "plain": lambda data: data,
    "gzip": gzip.compress,
    "two gzip members": lambda data: gzip.compress(data[:999]) + gzip.compress(data[999:]),
    "zstd": zstd,
    "two zstd frames": lambda data: zstd(data[:999]) + zstd(data[999:]),
    "zip": zipped,
    "stored zip, after a note": lambda data: zipped(b"Read me", data, method=zipfile.ZIP_STORED),
    "gzip in zip": lambda data: zipped(gzip.compress(data)),
}

TEXT_FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CRCRLF": lambda text: text.replace("\n", "\r\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "blank lines": lambda text: "\n\n" + text.replace("\n", "\n \n"),
    "no last newline": lambda text: text.rstrip(),
    "no indentation": lambda text: "\n".join(line.lstrip() for line in text.split("\n")),
    "atrace": lambda text: "capturing trace... done\nTRACE:\n" + text,
    "atrace -z": atrace,
    "atrace -z through old adb": lambda text: atrace(text).replace(b"\n", b"\r\n"),
    "atrace -z through old adb on Windows": lambda text: atrace(text).replace(b"\n", b"\r\r\n"),
    "bare zlib": lambda text: zlib.compress(text.encode()),
    "page": page,
    "page with a process list": lambda text: page("USER PID NAME\nroot 1 init\n", text),
    "page with CRLF": lambda text: page(text).replace("\n", "\r\n"),
    "page of 2012": old_page,
    "page of 2012 with CRLF": lambda text: old_page(text).replace("\n", "\r\n"),
    "JSON": lambda text: json.dumps({"systemTraceEvents": text, "traceEvents": []}, indent=2),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_wrapped_file_and_pipe(wrapper, game_dat, game_text, save):
    for content in game_dat.read_bytes(), game_text.encode():
        wrapped = WRAPPERS[wrapper](content)
        assert lines_of(save(wrapped)) == lines_of("-", input=wrapped) == parse(game_text)


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_forms_of_text(form, game_text, save):
    path = save(TEXT_FORMS[form](game_text))
    assert lines_of(path) == parse(game_text)
    assert report("info", path)["warnings"] == []


def test_page_with_text_and_json(game_text, save):
    event = dict(ph="X", name="paint", cat="cc", pid=5, tid=5, ts=100_000_001, dur=2)
    path = save(page(json.dumps({"traceEvents": [event]}) + "\n", game_text))
    assert report("info", path)["events"] == 161
    assert [row["ts_ns"] for row in report("query", path, "cc:paint")] == [100_000_001_000]


@pytest.mark.parametrize("wrapper", ["gzip", "zstd", "zip"])
def test_truncated_wrapper_gives_what_it_holds(wrapper, save, tmp_path):
    text = convert(save(game(1000)), tmp_path / "long.txt").read_bytes()
    wrapped = WRAPPERS[wrapper](text)
    path = save(wrapped[:len(wrapped) * 3 // 4])
    assert "truncated" in run("info", path).stderr
    lines = lines_of(path)[:-1]
    assert len(lines) > 2000 and lines == parse(text.decode())[:len(lines)]


@pytest.mark.parametrize("form", ["page", "page of 2012", "JSON", "atrace"])
def test_truncated_text_gives_what_it_holds(form, game_text, save):
    whole = TEXT_FORMS[form](game_text)
    path = save(whole[:whole.index("frame 10")])
    assert "truncated" in run("info", path).stderr
    assert lines_of(path)[:83] == parse(game_text)[:83]


@pytest.mark.parametrize("content, cause", [
    (b"", "it is empty"),
    (b"Dear diary,\n", "it is not a trace; ringtap reads trace.dat, "),
    (b"# tracer: nop\ra-1 [000] 1.0: b: c\r", "CR alone"),
    (b"# tracer: nop\ra-1 [000] 1.0: b: c\r\n", "CR alone"),
    (b"PERFILE2" + bytes(100), "describes no event"),
    (lzma.compress(b"x"), "xz or bzip2"),
    (bz2.compress(b"x"), "xz or bzip2"),
    (b"\x1f\x8b\x08 is all", "nothing can be unpacked"),
    (zipped(b"Read me"), "holds no trace"),
    (b'{"name": "package"}', "neither traceEvents nor systemTraceEvents"),
    (b"<html>\n<p>Hello\n", "holds no trace text"),
    (b"\x17\x08\x44tracing8\0\0\x08\0\x10\0\0", "version '8'"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_refusal_names_the_file_and_the_cause(content, cause, save):
    path = save(content)
    message = run("info", path, status=1).stderr
    assert str(path) in message and cause in message


def test_missing_file_and_folder(tmp_path):
    assert "No such file" in run("info", tmp_path / "none", status=1).stderr
    assert "folder" in run("info", tmp_path, status=1).stderr
