"""Prints the man page of the first interface in an XML file, from its members and comments."""
import sys
import textwrap
from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser, parse

HEADINGS = {"method": "METHODS", "signal": "SIGNALS", "property": "PROPERTIES"}


def commented(parent: Element) -> Iterator[tuple[Element, str]]:
    """Each child, with the comment before it."""
    comment = ""
    for child in parent:
        if isinstance(child.tag, str):
            yield child, comment
        comment = "" if isinstance(child.tag, str) else child.text or ""


def print_comment(comment: str) -> None:
    """Paragraphs with indented lines are tables, and keep their layout."""
    for paragraph in textwrap.dedent(comment).strip().split("\n\n"):
        is_table = "\n " in paragraph
        print(".PP\n.nf" if is_table else ".PP")
        for line in paragraph.splitlines():
            print("\\&" + line.replace("\\", "\\e"))
        print(".fi")


def declaration(member: Element) -> str:
    if member.tag == "property":
        return f"{member.get('type')} {member.get('name')}"
    arguments = (" ".join(filter(None, map(argument.get, ("direction", "type", "name"))))
                 for argument in member.iter("arg"))
    return f"{member.get('name')}({', '.join(arguments)})"


def main() -> None:
    node = parse(sys.argv[1], XMLParser(target=TreeBuilder(insert_comments=True))).getroot()
    interface, description = next(commented(node))
    name = interface.get("name")
    print(f".TH {name} 5\n.nh\n.ad l\n.SH NAME\n{name} \\- the D-Bus interface of ringtapd")
    print(".SH DESCRIPTION")
    print_comment(description)
    for tag, heading in HEADINGS.items():
        print(f".SH {heading}")
        for member, comment in commented(interface):
            if member.tag == tag:
                print(f'.SS "{declaration(member)}"')
                print_comment(comment)
    print(".SH SEE ALSO\n.BR ringtap (1),\n.BR ringtapd (8),\n.BR busctl (1)")


if __name__ == "__main__":
    main()
