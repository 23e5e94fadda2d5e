"""Every way to change one operator, index, bound or mask in a function."""

import ast
import copy
from collections.abc import Iterator
from typing import NamedTuple

OTHER_OPERATOR: dict[type, ast.operator] = {
    ast.Add: ast.Sub(),
    ast.Sub: ast.Add(),
    ast.Mult: ast.Add(),
    ast.Div: ast.Mult(),
    ast.BitAnd: ast.BitOr(),
}
OTHER_COMPARISON: dict[type, ast.cmpop] = {
    ast.Lt: ast.LtE(),
    ast.Gt: ast.GtE(),
    ast.Eq: ast.NotEq(),
}
OTHER_FUNCTION = {"maximum": "minimum", "max": "min", "sum": "max", "exp": "exp2", "log": "log2"}


class Mutant(NamedTuple):
    kind: str
    change: str
    source: str
    """Of the whole file."""


def _plus(node: ast.expr, amount: int) -> ast.expr:
    return ast.BinOp(node, ast.Add(), ast.Constant(amount))


def _changes_of_a_call(call: ast.Call) -> Iterator[tuple[str, ast.expr]]:
    def changed(arguments: list[ast.expr], keywords: list[ast.keyword]) -> ast.Call:
        return ast.Call(call.func, arguments, keywords)

    name = getattr(call.func, "attr", getattr(call.func, "id", ""))
    if isinstance(call.func, ast.Attribute) and name in OTHER_FUNCTION:
        function = ast.Attribute(call.func.value, OTHER_FUNCTION[name])
        yield "operator", ast.Call(function, call.args, call.keywords)
    if name in ("load", "store"):
        yield "index", changed([_plus(call.args[0], 1), *call.args[1:]], call.keywords)
    if name == "program_id":
        yield "index", changed([ast.Constant(1 - ast.literal_eval(call.args[0]))], [])
    if name == "range":
        start, end, step = call.args
        yield "bound", changed([_plus(start, 1), end, step], [])
        yield "bound", changed([start, ast.BinOp(end, ast.Sub(), step), step], [])
    if any(each.arg == "mask" for each in call.keywords):
        yield "mask", changed(call.args, [])
    for number, keyword in enumerate(call.keywords):
        if keyword.arg == "other":
            value = ast.Constant(1.0 if isinstance(keyword.value, ast.Constant) else 0.0)
            yield "mask", changed(call.args, [*call.keywords[:number], ast.keyword("other", value)])


def _changes_of(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(node, ast.BinOp) and type(node.op) in OTHER_OPERATOR:
        yield "operator", ast.BinOp(node.left, OTHER_OPERATOR[type(node.op)], node.right)
    if isinstance(node, ast.Compare):
        yield (
            "bound",
            ast.Compare(node.left, [OTHER_COMPARISON[type(node.ops[0])]], node.comparators),
        )
        if isinstance(node.ops[0], ast.Lt):
            yield "bound", ast.Compare(node.left, node.ops, [_plus(node.comparators[0], -1)])
    if isinstance(node, ast.Call):
        yield from _changes_of_a_call(node)


class _Replacing(ast.NodeTransformer):
    def __init__(self, old: ast.AST, new: ast.expr) -> None:
        self._old = old
        self._new = new

    def visit(self, node: ast.AST) -> ast.AST:
        return self._new if node is self._old else self.generic_visit(node)


def _nodes_of(module: ast.Module, function: str) -> list[ast.AST]:
    (own,) = [each for each in module.body if getattr(each, "name", "") == function]
    return list(ast.walk(own))


def mutants_of(source: str, function: str) -> Iterator[Mutant]:
    module = ast.parse(source)
    for number, node in enumerate(_nodes_of(module, function)):
        for kind, new in _changes_of(node):
            own = copy.deepcopy(module)
            _Replacing(_nodes_of(own, function)[number], new).visit(own)
            yield Mutant(kind, f"{ast.unparse(node)} -> {ast.unparse(new)}", ast.unparse(own))
