"""From a text to its definitions, by tree-sitter. Only the parser's own process imports this."""

import importlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import tree_sitter
from tree_sitter import Node

from repogate.search.symbols.languages import SYNTAX_ERROR, Definition, Language
from repogate.search.symbols.spelling import parts_of, title_of

_LONGEST_NAME = _LONGEST_SIGNATURE = 200
_MOST_OWNERS = 8
_TYPES = {"class", "struct", "union", "enum", "interface", "trait", "impl"}
_CALLABLES = {"function", "method"}
_WRAPPERS = {"decorated_definition", "template_declaration", "export_statement", "ambient_declaration"}
_LISTS = {
    "lexical_declaration",
    "variable_declaration",
    "type_declaration",
    "const_declaration",
    "var_declaration",
}
_DECORATIONS = {"decorator", "attribute_item", "attribute_list", "annotation", "marker_annotation"}
_INDENT = re.compile(rb"[ \t]*")


@dataclass(slots=True)
class _Found:
    node: Node
    kind: str
    names: list[str]  # Its own comes last.
    name_line: int
    start: int
    end: int
    start_line: int
    end_line: int
    comment_line: int
    start_column: int


class Grammar:
    def __init__(self, row: Language) -> None:
        module, _, function = row.grammar.partition(".")
        self._language = tree_sitter.Language(getattr(importlib.import_module(module), function)())
        self._query = tree_sitter.Query(self._language, row.query)
        self._noise = row.noise

    def definitions(self, text: bytes) -> list[Definition]:
        clean = re.sub(self._noise, _blanked, text) if self._noise else text
        root = tree_sitter.Parser(self._language).parse(clean).root_node
        found = self._found_in(root, text)
        for part in _damaged_parts(root, list(found.values()), text):
            alone = tree_sitter.Parser(self._language, included_ranges=[part]).parse(clean).root_node
            for place, each in self._found_in(alone, text).items():
                if place not in found or not each.node.has_error:
                    found[place] = each
        ordered = sorted(found.values(), key=lambda each: (each.start, -each.end))
        _extend_headings([each for each in ordered if each.kind == "heading"], text)
        _end_unclosed(ordered)
        return [*_nested(ordered, text), *_first_error(root)]

    def _found_in(self, root: Node, text: bytes) -> dict[int, _Found]:
        """By where the name starts. Of two patterns that take one name, the earlier wins."""
        found: dict[int, _Found] = {}
        matches = tree_sitter.QueryCursor(self._query).matches(root)
        for _, captures in sorted(matches, key=lambda match: match[0]):
            name, owners = _declared(captures.pop("name")[0]), captures.pop("owner", [])
            captures.pop("_test", None)
            [(kind, [node])] = captures.items()
            if name.start_byte in found or name.start_byte == name.end_byte or _is_statement(node):
                continue
            names = [part for each in (*owners, name) for part in _names(each, kind, text)]
            first = _first_of(node)
            last_line = node.end_point.row + bool(node.end_point.column)
            found[name.start_byte] = _Found(
                node,
                kind,
                names,
                name.start_point.row + 1,
                first.start_byte,
                node.end_byte,
                first.start_point.row + 1,
                last_line,
                _comment_line(root, first, text),
                first.start_point.column,
            )
        return found


def _blanked(noise: re.Match[bytes]) -> bytes:
    group = noise[noise.lastindex or 0]
    return noise[0].replace(group, b" " * len(group))


def _first_error(node: Node) -> Iterator[Definition]:
    if node.has_error:
        while inner := next((child for child in node.children if child.has_error), None):
            node = inner
        line = node.start_point.row + 1
        yield Definition([""], SYNTAX_ERROR, line, line, line, 0, "", line, 0, 0)


def _damaged_parts(root: Node, found: list[_Found], text: bytes) -> Iterator[tree_sitter.Range]:
    """One error can swallow all that follows it, so each part as far out as the damaged one is parsed alone."""
    top = [(node, 0) for node in ([root] if root.is_error else root.children)]
    inner = [
        (each.node, each.start_column) for each in found if each.start_column and each.kind in _CALLABLES
    ]
    for node, depth in top + inner:
        if not node.has_error:
            continue
        # No label, and only after a line that cannot be the start of the same header.
        before = rb"(?m)(?:^\n(?=#)|(?:^|[;{}]|^[ \t]{%d}.*)\n[ \t]{%d}(?=[A-Za-z_@/]|#\[))(?!.\w*:)"
        matches = re.compile(before % (depth + 1, depth)).finditer(text, node.start_byte, node.end_byte)
        cuts = [match.end() for match in matches if not _is_within_prose(node, match.end())]
        point = node.start_point
        for start, end in pairwise([node.start_byte, *cuts, node.end_byte] if cuts else []):
            after = tree_sitter.Point(
                point.row + text.count(b"\n", start, end), end - text.rfind(b"\n", 0, end) - 1
            )
            yield tree_sitter.Range(point, after, start, end)
            point = after


def _is_within_prose(node: Node, position: int) -> bool:
    inner = node.descendant_for_byte_range(position - 1, position + 1)
    return inner is not None and ("comment" in inner.type or "string" in inner.type)


def _declared(node: Node) -> Node:
    """The name in the midst of a C declarator."""
    while node.type.endswith("_declarator") and node.named_child_count:
        inner = node.child_by_field_name("declarator")
        # In `int MACRO name(…)`, the grammar may take the macro for the name and the name for an error.
        if inner and (stray := inner.next_sibling) and stray.is_error and stray.named_child_count:
            inner = stray.named_children[-1] if stray.named_children[-1].type == "identifier" else inner
        node = inner or node.named_children[0 if node.type == "attributed_declarator" else -1]
    return node


def _is_statement(node: Node) -> bool:
    """To the C grammar, `for_each(item) {…}` and an `else if` after `#endif` look like nested functions."""
    declarator, returned = node.child_by_field_name("declarator"), node.child_by_field_name("type")
    if node.type != "function_definition" or not declarator or not returned:
        return False
    return returned.text == b"else" or (
        declarator.type == "parenthesized_declarator" and node.start_point.column > 0
    )


def _names(node: Node, kind: str, text: bytes) -> list[str]:
    # In C#, the name of `operator +` is two words.
    keyword = None if node.is_named else node.prev_sibling
    start = (keyword if keyword and keyword.type == "operator" else node).start_byte
    written = _one_line(text, start, node.end_byte, _LONGEST_NAME)
    return [title_of(written)] if kind == "heading" else parts_of(written)


def _first_of(node: Node) -> Node:
    """Where a definition starts, with its decorators and such words as `export`."""
    while (parent := node.parent) and (
        parent.type in _WRAPPERS or (parent.type in _LISTS and parent.start_point.row == node.start_point.row)
    ):
        node = parent
    while (before := node.prev_sibling) and before.type in _DECORATIONS:
        node = before
    return node


def _comment_line(root: Node, node: Node, text: bytes) -> int:
    """The first line of the comments that stand directly above, on lines of their own."""
    line = node.start_point.row + 1
    while _INDENT.fullmatch(text, line_start := node.start_byte - node.start_point.column, node.start_byte):
        line = node.start_point.row + 1
        above = root.descendant_for_byte_range(line_start - 2, line_start - 1) if line_start > 1 else None
        if not above or "comment" not in above.type or text[line_start - 2] == ord("\n"):
            break
        node = above
        while (parent := node.parent) and "comment" in parent.type:
            node = parent
    return line


def _end_unclosed(ordered: list[_Found]) -> None:
    """A definition with an error in it ends before the next function or type that is indented no further."""
    damaged: list[_Found] = []
    for each in ordered:
        while (
            damaged
            and each.kind in (*_TYPES, *_CALLABLES, "type")
            and each.start_column <= damaged[-1].start_column
        ):
            outer = damaged.pop()
            if outer.start < each.start < outer.end:
                outer.end, outer.end_line = each.start, max(outer.name_line, each.comment_line - 1)
        if each.node.has_error and each.kind not in ("module", "heading"):
            damaged.append(each)


def _extend_headings(headings: list[_Found], text: bytes) -> None:
    """A heading reaches to the next one that is not below it."""
    last_line = text.count(b"\n") + (not text.endswith(b"\n"))
    unfinished: list[tuple[int, _Found]] = []
    for heading in headings:
        level = next(
            int(mark[1]) for child in heading.node.children if (mark := re.search(r"_h(\d)_", child.type))
        )
        while unfinished and unfinished[-1][0] >= level:
            _, ended = unfinished.pop()
            ended.end, ended.end_line = heading.start, heading.start_line - 1
        heading.end, heading.end_line = len(text), last_line
        unfinished.append((level, heading))


def _nested(ordered: list[_Found], text: bytes) -> Iterator[Definition]:
    around: list[_Found] = []
    for each in ordered:
        while around and (around[-1].end < each.end or around[-1].start == each.start):
            around.pop()
        outer = around[-1] if around else None
        is_member = len(each.names) > 1 or (outer and outer.kind in _TYPES)
        kind = "method" if each.kind == "function" and is_member else each.kind
        if kind == "declaration" and outer and outer.kind in ("interface", "trait", "type"):
            kind = "method" if each.node.child_by_field_name("parameters") else "type"
        each.names = [*(outer.names[-_MOST_OWNERS:] if outer else ()), *each.names]
        yield Definition(
            each.names,
            kind,
            each.start_line,
            each.end_line,
            each.name_line,
            len(around),
            _signature(each, text),
            each.comment_line,
            each.start_column,
            each.node.end_point.column,
        )
        around.append(each)


def _signature(found: _Found, text: bytes) -> str:
    """What comes before the body, without decorators; or else the first line."""
    node = found.node
    words = (
        word
        for child in node.children[:20]
        for word in (child.children if child.type == "modifiers" else [child])
    )
    start = next(
        (word.start_byte for word in words if word.type not in _DECORATIONS and not word.is_extra),
        node.start_byte,
    )
    value = node.child_by_field_name("value") or node.child_by_field_name("right") or node
    if body := value.child_by_field_name("body"):
        before = (
            child for child in value.children if child.end_byte <= body.start_byte and not child.is_extra
        )
        end = max((child.end_byte for child in before), default=body.start_byte)
    elif (node.child_by_field_name("parameters") and found.kind != "macro") or found.kind == "declaration":
        end = node.end_byte
    else:
        line_end = text.find(b"\n", start, node.end_byte)
        end = node.end_byte if line_end < 0 else line_end
    return _one_line(text, start, end, _LONGEST_SIGNATURE).rstrip(" :;{\\")


def _one_line(text: bytes, start: int, end: int, most: int) -> str:
    line = " ".join(text[start : min(end, start + 8 * most)].decode("utf-8", "ignore").split())
    line = line.replace("( ", "(").replace(", )", ")").replace(" )", ")")
    return line if len(line) <= most else line[: most - 1] + "…"
