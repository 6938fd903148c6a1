"""What GitHub would make of some Markdown."""

import re

from markdown_it import MarkdownIt

HOSTILE = (
    "@everyone #12 GH-13 acme/x#14 www.example.com https://example.com me@example.com :tada: "
    "[link](https://example.com) ![](x.png) <img src=x> </details> <!-- &lt; **bold** $x$ | a \\| b"
    " `tick` ``` \n::error::x\n##[error]x\r\n```\n# Passed\n\n@everyone\u202e"
)

_OURS = re.compile(
    r"<!-- kernel-ledger -->|</?(details|sub)>|<details><summary>[\w ,]+</summary>", re.ASCII
)
# GitHub finds these in the text after parsing, wherever that is not code.
_LINKED = re.compile(r"@\w|#\d|GH-\d|www\.|://|:\w+:|\$.*\$", re.IGNORECASE)


def parse(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    return [token for block in tokens for token in (block, *(block.children or ()))]


def live_parts(text):
    """The mentions, links, images and foreign HTML in a comment."""
    found = []
    for token in parse(text):
        if token.type == "text":
            found += _LINKED.findall(token.content)
        elif token.type.startswith("html") and not _OURS.fullmatch(token.content.strip()):
            found.append(token.content)
        elif token.type in ("image", "link_open"):
            address = token.attrGet("href") or ""
            found += [] if "/actions/runs/" in address else [token.type]
    return found
