"""Terms from text. The text is parsed, never evaluated."""

import ast
import inspect
import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from typing import Any

from observables.errors import InputError, TooLargeError, require
from observables.terms import adjacency, counts, covariates, facets, indicators, interaction
from observables.terms.custom import observable
from observables.terms.term import Term, Terms, as_terms

MAX_TEXT_LENGTH = 100_000
MAX_NESTING = 8

BUILT_IN: dict[str, Callable[..., Any]] = {
    name: getattr(module, name)
    for module, names in (
        (counts, "f phi euler betti"),
        (facets, "facets facet_match"),
        (indicators, "a b"),
        (interaction, "interact"),
        (covariates, "activity degree match mix total spread weighted"),
        (adjacency, "s_star s_star_band s_star_tuples t_star t_star_sum cliques"),
        (adjacency, "gw_s_star gw_t_star gw_degree gw_cofaces"),
    )
    for name in names.split()
}

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\d.]+[eE][+-]\d+|\w+|.""", re.DOTALL)
_MAX_TOKENS = 1000  # in one term; keeps Python's recursive parser far from its own limits


@as_terms.register(Callable)  # type: ignore[call-overload]
def _of_function(function: Any) -> Terms:
    if function in BUILT_IN.values():
        raise InputError(f"{function.__name__} needs its brackets, as in f(1) or euler()")
    return Terms((observable(function),))


@as_terms.register(str)
def parse(text: str) -> Terms:
    """Read terms joined by `+`.

    >>> parse("f(1)+a(2,1) + 0.5*phi(2)")
    f(1) + a(1, 2) + 0.5 * phi(2)
    """
    require(isinstance(text, str), 'parse takes text, such as "f(1) + f(2)"', text)
    if len(text) > MAX_TEXT_LENGTH:
        raise TooLargeError(
            f"term text is limited to {MAX_TEXT_LENGTH:,} characters; pass a list of terms, or use a()"
        )
    return Terms(tuple(term for piece in list(_pieces(text)) for term in as_terms(_term(piece))))


def _pieces(text: str) -> Iterator[str]:
    depth = 0
    tokens: list[str] = []
    for token in _TOKEN.findall(text):
        depth += (token in "([{") - (token in ")]}")
        if depth > MAX_NESTING or len(tokens) > _MAX_TOKENS:
            raise TooLargeError(
                f"one term is limited to {MAX_NESTING} levels of brackets and {_MAX_TOKENS} tokens; "
                "write terms side by side, as in f(1) + f(2)"
            )
        if token == "+" and depth == 0:
            yield "".join(tokens).strip()
            tokens = []
        else:
            tokens.append(token)
    yield "".join(tokens).strip()


def _term(text: str) -> Term:
    if not text:
        raise InputError('a term is missing; write terms joined by +, such as "f(1) + f(2)"')
    try:
        node = ast.parse(text, mode="eval").body
        if ast.get_source_segment(text, node) != text and not text.startswith("("):
            raise ValueError("a comment hides the rest of the text")
        return _built(node)
    except InputError:
        raise
    except (SyntaxError, ValueError, TypeError, RecursionError):
        raise InputError(
            f"cannot read the term {text[:80]!r}: expected a name with numbers or quoted text in brackets, "
            'such as f(1) or a("x", "y")'
        ) from None


def _built(node: ast.expr) -> Term:
    match node:
        case ast.BinOp(ast.Call() as call, ast.Mult(), factor) | ast.BinOp(factor, ast.Mult(), call):
            return _built(call) * ast.literal_eval(factor)
        case ast.Call(ast.Name(name), arguments, keywords):
            maker = _maker(name)
            values = [(_argument if name == "interact" else ast.literal_eval)(each) for each in arguments]
            options = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in keywords}
            try:
                inspect.signature(maker).bind(*values, **options)
            except TypeError as error:
                raise InputError(f"in the term {ast.unparse(node)}: {error}") from None
            return maker(*values, **options)
        case ast.Name(name):
            return as_terms(_maker(name)).terms[0]
    raise ValueError("not a term")


def _argument(node: ast.expr) -> Any:
    """A plain value, or terms."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return as_terms([_argument(node.left), _argument(node.right)])
    return _built(node) if isinstance(node, ast.Call | ast.BinOp | ast.Name) else ast.literal_eval(node)


def _maker(name: str) -> Callable[..., Term]:
    if name not in BUILT_IN:
        guess = "".join(f" Did you mean {close}?" for close in get_close_matches(name.lower(), BUILT_IN, 1))
        raise InputError(
            f"unknown term {name!r}.{guess} The terms are {', '.join(BUILT_IN)}; "
            "pass one of your own as a function, not as text"
        )
    return BUILT_IN[name]
