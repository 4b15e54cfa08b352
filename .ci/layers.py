"""usage: layers.py FILE...

Checks the direction of the includes in C sources and headers, named from the project's root.
"""
import re
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePath

# Each part's folders, highest first. A file may include from its own folder, from those after it,
# and from SHARED. Subfolders count as their folder, but may form no circle either.
LAYERS = {
    "daemon": "main.c bus capture fetch sources helper store pack tracefs sandbox util",
    "client": "main.c compat commands record save adb link agent symbols protocol util",
    "analysis": "main.c out_of_memory.c commands compare hitches export query frames samples "
                "model read report",
    "common": "static options redact frames symbols trace util",
}
SHARED = {"daemon": ("common", "dbus"), "client": ("common", "dbus"), "analysis": ("common",),
          "dbus": ("common",)}

INCLUDE = re.compile(r'^\s*#\s*include "([^"]+/[^"]+)"', re.MULTILINE)


def rank(path: PurePath) -> int | None:
    """The place of a file in its part's row, or None if the row lacks its folder."""
    part, layer = path.parts[:2]
    row = LAYERS[part].split() if part in LAYERS else [layer]
    return row.index(layer) if layer in row else None


def may_include(source: PurePath, header: PurePath) -> bool:
    if source.parts[0] != header.parts[0]:
        return header.parts[0] in SHARED.get(source.parts[0], ())
    return (rank(header) or 0) >= (rank(source) or 0)


def faults(sources: list[PurePath]) -> list[str]:
    found = [f"{source}: lies in no layer" for source in sources if rank(source) is None]
    folders: dict[PurePath, set[PurePath]] = defaultdict(set)
    for source in sources:
        with open(source, encoding="utf-8") as text:
            headers = [PurePath(name) for name in INCLUDE.findall(text.read())]
        found += [f"{source}: may not include {header}"
                  for header in headers if not may_include(source, header)]
        folders[source.parent] |= {header.parent for header in headers} - {source.parent}
    try:
        TopologicalSorter(folders).prepare()
    except CycleError as error:
        found.append("a circle: " + " <- ".join(map(str, error.args[1])))
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults([PurePath(name) for name in sys.argv[1:]])) or None)
