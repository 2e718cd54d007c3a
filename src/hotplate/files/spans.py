"""Editing a YAML text in place, so that its comments and its layout stay."""

import itertools
import re
from collections.abc import Iterable, Iterator

import yaml

Edit = tuple[int, int, str]  # what takes the place of text[start:end]


class Spans:
    def __init__(self, text: str) -> None:
        """`root` is None if the text is empty, or is not YAML."""
        self.text = text
        lines = re.findall("[^\r\n\x85\u2028\u2029]*(?:\r\n|.|\\Z)", text, re.DOTALL)
        self._line_starts = [0, *itertools.accumulate(map(len, lines))]
        try:
            self.root: yaml.Node | None = yaml.compose(text, yaml.CSafeLoader)
        except yaml.YAMLError:
            self.root = None

    def _offset(self, mark: yaml.Mark) -> int:
        return self._line_starts[mark.line] + mark.column

    def start(self, node: yaml.Node) -> int:
        return self._offset(node.start_mark)

    def end(self, node: yaml.Node) -> int:
        """Without the blank lines and the comments that follow a block."""
        start, end = self.start(node), self._offset(node.end_mark)
        if isinstance(node, yaml.CollectionNode) and not node.flow_style:
            last = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
            end = self.end(last) if self.start(last) >= start else end  # an alias is where its anchor is
        return start + len(self.text[start:end].rstrip())

    def edited(self, edits: Iterable[Edit]) -> str:
        """Of edits that overlap, the first counts."""
        pieces, at = [], 0
        for start, end, new in sorted(
            set(edits), key=lambda edit: (edit[0], edit[0] != edit[1], -edit[1], edit[2])
        ):
            if start >= at:
                pieces += [self.text[at:start], new]
                at = end
        return "".join([*pieces, self.text[at:]])


def entries(node: yaml.Node | None) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """A map's keys and values, by the key's text. Anything else has none."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return {key.value: (key, value) for key, value in pairs if isinstance(key, yaml.ScalarNode)}


def child(node: yaml.Node | None, key: str) -> yaml.Node | None:
    return entries(node).get(key, (None, None))[1]


def walk(root: yaml.Node | None) -> Iterator[yaml.Node]:
    """Each node once, however many aliases it has."""
    pending, seen = [root], set()
    while pending:
        if (node := pending.pop()) is not None and id(node) not in seen:
            seen.add(id(node))
            yield node
            if isinstance(node, yaml.MappingNode):
                pending += (value for _, value in node.value)
            elif isinstance(node, yaml.SequenceNode):
                pending += node.value
