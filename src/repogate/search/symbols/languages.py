"""The languages whose definitions are known, one row each.

In a query, `@name` is a definition's name and `@owner` the type that it belongs to, where nesting does not
tell. The other capture is the definition, and is named for its kind. `@_test` is for predicates.
"""

import re
from typing import NamedTuple

# The kind of a last entry that is no definition: it gives the line of a text's first syntax error.
SYNTAX_ERROR = "syntax error"


class Definition(NamedTuple):
    names: list[str]  # Of what it lies in, then its own.
    kind: str
    start_line: int
    end_line: int
    name_line: int
    depth: int
    signature: str
    comment_line: int  # Where the comment directly above it starts; or else its start_line.
    start_column: int  # In bytes.
    end_column: int


class Language(NamedTuple):
    name: str
    suffixes: str
    grammar: str  # A function in a wheel.
    query: str
    sign: bytes = b""  # If given, only a file with this pattern is the row's.
    noise: bytes = b""  # The group that matches misleads the grammar, which gets spaces instead.
    is_code: bool = True


def _named(**kinds: str) -> str:
    """Patterns for the node types that have a `name` field."""
    return "".join(
        f"({node} name: (_) @name) @{kind.rstrip('_')} "
        for kind, nodes in kinds.items()
        for node in nodes.split()
    )


_PYTHON = (
    _named(function="function_definition", class_="class_definition")
    + """
    (type_alias_statement left: (_) @name) @type
    (assignment left: (identifier) @name right: (lambda)) @function
    (module (expression_statement (assignment left: (identifier) @name) @variable))"""
)
_FUNCTION_VALUE = "[(arrow_function) (function_expression) (generator_function)]"
_FUNCTION_WRAPPER = "^([A-Za-z_]+[.])?(useCallback|memo|forwardRef|debounce|throttle)$"
_SCRIPT = (
    _named(
        function="function_declaration generator_function_declaration function_expression generator_function",
        method="method_definition",
        class_="class_declaration class",
    )
    + f"""
    (variable_declarator name: (identifier) @name value: {_FUNCTION_VALUE}) @function
    (variable_declarator name: (identifier) @name value: (call_expression function: (_) @_test
        arguments: (arguments . {_FUNCTION_VALUE})) (#match? @_test "{_FUNCTION_WRAPPER}")) @function
    (variable_declarator name: (identifier) @name value: (class)) @class
    (pair key: (_) @name value: {_FUNCTION_VALUE}) @method
    (assignment_expression left: (member_expression) @name right: {_FUNCTION_VALUE}) @function
    (program (_ (variable_declarator name: (identifier) @name) @variable))
    (export_statement (_ (variable_declarator name: (identifier) @name) @variable))"""
)
_JAVASCRIPT = _SCRIPT + f"(field_definition property: (_) @name value: {_FUNCTION_VALUE}) @method"
_TYPESCRIPT = (
    _SCRIPT
    + f"(public_field_definition name: (_) @name value: {_FUNCTION_VALUE}) @method"
    + '(construct_signature "new" @name) @declaration (enum_body name: (_) @name @constant)'
    + _named(
        declaration="function_signature method_signature abstract_method_signature",
        interface="interface_declaration",
        type="type_alias_declaration",
        enum="enum_declaration",
        constant="enum_assignment",
        module="internal_module module",
        class_="abstract_class_declaration",
    )
)
_GO = (
    _named(function="function_declaration", declaration="method_elem", type="type_spec type_alias")
    + """
    (method_declaration receiver: (_ (parameter_declaration type: (_) @owner)) name: (_) @name) @method
    (source_file (const_declaration (const_spec (identifier) @name) @constant))
    (source_file (var_declaration (var_spec name: (_) @name) @variable))
    (source_file (var_declaration (var_spec_list (var_spec name: (_) @name) @variable)))"""
)
_RUST = "(impl_item type: (_) @name) @impl" + _named(
    function="function_item",
    declaration="function_signature_item associated_type",
    struct="struct_item",
    union="union_item",
    enum="enum_item",
    trait="trait_item",
    type="type_item",
    module="mod_item",
    macro="macro_definition",
    constant="const_item static_item enum_variant",
)
_JAVA = """
    (constant_declaration (variable_declarator name: (_) @name)) @constant
    (field_declaration (modifiers "static" "final") (variable_declarator name: (_) @name)) @constant
    (field_declaration (modifiers "final" "static") (variable_declarator name: (_) @name)) @constant
    """ + _named(
    constant="enum_constant",
    method="method_declaration constructor_declaration compact_constructor_declaration "
    "annotation_type_element_declaration",
    interface="interface_declaration annotation_type_declaration",
    enum="enum_declaration",
    class_="class_declaration record_declaration",
)
_PROTOTYPE = """[(function_declarator) (pointer_declarator (function_declarator))
    (pointer_declarator (pointer_declarator (function_declarator)))]"""
_GLOBAL = "(declaration declarator: (_) @name) @variable"
_C = (
    _named(macro="preproc_def preproc_function_def", constant="enumerator")
    + f"""
    (function_definition declarator: (_) @name) @function
    (declaration declarator: {_PROTOTYPE} @name) @declaration
    (type_definition declarator: (_) @name) @type
    (struct_specifier name: (_) @name body: (_)) @struct
    (union_specifier name: (_) @name body: (_)) @union
    (enum_specifier name: (_) @name body: (_)) @enum
    (translation_unit (declaration declarator: (init_declarator) @name) @variable)
    (declaration (storage_class_specifier "extern") declarator: (_) @name) @declaration
    (translation_unit [{_GLOBAL} (preproc_if {_GLOBAL}) (preproc_ifdef {_GLOBAL})])"""
)
_CPP = (
    _C
    + _named(module="namespace_definition", type="alias_declaration concept_definition")
    + f"""
    (declaration_list {_GLOBAL})
    (class_specifier name: (_) @name body: (_)) @class
    (field_declaration declarator: {_PROTOTYPE} @name) @declaration
    (field_declaration declarator: (reference_declarator (function_declarator)) @name) @declaration"""
)
_ATTRIBUTE_MACRO = rb"(?m)^(?:static|extern|inline)\b[\w ]{0,80} (?!\w*typeof)(\w+\([\d, ]+\))(?=\s\w)"
_CLASS_MACRO = (
    rb"(?m)\b(?:class|struct) ([A-Z][A-Z\d_]+(?:\([^()\n]*\))?)(?= (?!final\b)\w+(?: final)?\s*[{:])"
    rb"|^[ \t]*(Q_[A-Z_]+(?:\(.*\))?$|signals:|Q_SIGNALS:)|\b(slots|Q_SLOTS):(?!:)"
    rb"|^[ \t]*([A-Z][A-Z\d_]+(?:\(.*\))?)(?=\s+(?:public|protected|private)\b)"
)
_CPP_SIGN = rb"(?m)^[ \t]*(?:class \w|namespace\b|template ?<|(?:public|private):)"
_C_SHARP = """
    (operator_declaration operator: _ @name) @method
    (indexer_declaration "this" @name) @property
    """ + _named(
    constant="enum_member_declaration",
    method="method_declaration constructor_declaration destructor_declaration",
    function="local_function_statement",
    property="property_declaration",
    interface="interface_declaration",
    struct="struct_declaration",
    enum="enum_declaration",
    type="delegate_declaration",
    module="namespace_declaration",
    class_="class_declaration record_declaration",
)
_RUBY = "(assignment left: (constant) @name) @constant" + _named(
    function="method", method="singleton_method alias", module="module", class_="class"
)
_PHP = "(const_element . (name) @name) @constant" + _named(
    constant="enum_case",
    function="function_definition",
    method="method_declaration",
    interface="interface_declaration",
    trait="trait_declaration",
    enum="enum_declaration",
    module="namespace_definition",
    class_="class_declaration",
)
_MARKDOWN = "(atx_heading (inline) @name) @heading (setext_heading (paragraph) @name) @heading"

LANGUAGES = (
    Language("Python", "py pyi pyw", "tree_sitter_python.language", _PYTHON),
    Language("JavaScript", "js jsx mjs cjs", "tree_sitter_javascript.language", _JAVASCRIPT),
    Language("TypeScript", "ts mts cts", "tree_sitter_typescript.language_typescript", _TYPESCRIPT),
    Language("TSX", "tsx", "tree_sitter_typescript.language_tsx", _TYPESCRIPT),
    Language("Go", "go", "tree_sitter_go.language", _GO),
    Language("Rust", "rs", "tree_sitter_rust.language", _RUST),
    Language("Java", "java", "tree_sitter_java.language", _JAVA),
    Language("C++", "cc cpp cxx c++ hh hpp hxx ipp", "tree_sitter_cpp.language", _CPP, noise=_CLASS_MACRO),
    Language("C++ header", "h", "tree_sitter_cpp.language", _CPP, _CPP_SIGN, _CLASS_MACRO),
    Language("C", "c h", "tree_sitter_c.language", _C, noise=_ATTRIBUTE_MACRO),
    Language("C#", "cs", "tree_sitter_c_sharp.language", _C_SHARP),
    Language("Ruby", "rb rake gemspec", "tree_sitter_ruby.language", _RUBY),
    Language("PHP", "php phtml", "tree_sitter_php.language_php", _PHP),
    Language("Markdown", "md markdown", "tree_sitter_markdown.language", _MARKDOWN, is_code=False),
)
_SUFFIXES = tuple(f".{suffix}" for row in LANGUAGES for suffix in row.suffixes.split())
_CODE_SUFFIXES = tuple(f".{suffix}" for row in LANGUAGES if row.is_code for suffix in row.suffixes.split())


def has_grammar(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES)


def is_known_code(path: str) -> bool:
    return path.lower().endswith(_CODE_SUFFIXES)


def language_of(path: str, text: bytes) -> Language:
    """For a path that has a grammar."""
    suffix = path.rpartition(".")[2].lower()
    return next(row for row in LANGUAGES if suffix in row.suffixes.split() and re.search(row.sign, text))
