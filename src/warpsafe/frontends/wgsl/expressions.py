"""Gives expressions their types and their values. A constant one is worked out, and any other is written as code."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from typing import NamedTuple

from warpsafe.frontends.wgsl import constructors, numbers, operators, parts, syntax, typenames, types, views
from warpsafe.frontends.wgsl.builtins import BUILTINS
from warpsafe.frontends.wgsl.builtins.forms import OverloadError, is_integer
from warpsafe.frontends.wgsl.code import FunctionCode, Operand
from warpsafe.frontends.wgsl.problems import WgslError, require
from warpsafe.frontends.wgsl.typenames import Template
from warpsafe.frontends.wgsl.types import BOOL, Scalar, Type
from warpsafe.frontends.wgsl.values import Constant, MemoryPlace, PointerValue, Value, convert


class Signature(NamedTuple):
    id: int
    parameters: Sequence[Type]
    result: Type | None


Meaning = Value | MemoryPlace | Type | Signature
Symbol = Meaning | Callable[[FunctionCode], Meaning]  # a declaration of the module may have work to do where it is used


class Evaluator:
    def __init__(self, code: FunctionCode, symbols: dict[str, Symbol]) -> None:
        self.code = code
        self.scopes: ChainMap[str, Symbol] = ChainMap()  # of the locals
        self._symbols = symbols

    def value(self, node: syntax.Node, type: Type | None = None) -> Value:
        operand = self.operand(node)
        self.code.position = node.position
        value = self.code.load(operand)
        return convert(value, type) if type else value

    def constant(self, node: syntax.Node, type: Type | None = None) -> Constant:
        value = self.value(node, type)
        if not isinstance(value, Constant):
            raise WgslError("this must be a constant, and warpsafe cannot work it out before the shader runs")
        return value

    def integer(self, node: syntax.Node) -> int:
        constant = self.constant(node)
        is_whole = isinstance(constant.type, Scalar) and is_integer(constant.type)
        require(is_whole, f"expected an integer, found `{constant.type}`")
        return int(constant.scalars[0])

    def check(self, assertion: syntax.Assertion) -> None:
        require(self.constant(assertion.condition, BOOL).scalars[0], "this `const_assert` is false")

    def type(self, node: syntax.Name) -> Type:
        meaning = self._meaning(node)
        if isinstance(meaning, Type):
            return meaning
        require(meaning is None and typenames.is_type(node.name), f"there is no type `{node.name}`")
        templates = self.templates(node.templates)
        self.code.position = node.position
        return typenames.resolve(node.name, templates)

    def templates(self, nodes: Sequence[syntax.Node] | None) -> list[Template]:
        return [self._template(node) for node in nodes or ()]

    def operand(self, node: syntax.Node) -> Value | MemoryPlace:
        """A variable, or a part of one, is not yet read."""
        operand = self._operand(node)
        if isinstance(operand, Constant) and not isinstance(node, syntax.Name):
            self.code.assembler.spend(len(operand.scalars))
        return operand

    def call(self, node: syntax.Call) -> Value | None:
        name = node.callee.name
        meaning = self._meaning(node.callee)
        code = self.code
        arguments = [self.value(argument) for argument in node.arguments]
        code.position = node.position
        if isinstance(meaning, Signature):
            return self._call_function(name, meaning, arguments)
        if meaning is None and node.callee.templates is None and typenames.is_generator(name):
            return constructors.construct(code, constructors.infer(name, arguments), arguments)
        if isinstance(meaning, Type) or (meaning is None and typenames.is_type(name)):
            return constructors.construct(code, self.type(node.callee), arguments)
        is_built_in = name in BUILTINS or name in ("bitcast", *views.NAMES)
        require(meaning is None and is_built_in, f"there is no function `{name}`")
        try:
            match name, self.templates(node.callee.templates), arguments:
                case "bitcast", [Type() as type], [value]:
                    return constructors.bitcast(code, type, value)
                case _, templates, _ if name in views.NAMES:
                    return views.call(code, name, templates, arguments)
                case _, [], _ if name in BUILTINS:
                    return BUILTINS[name](code, arguments)
        except OverloadError:
            pass
        raise WgslError(f"`{name}` does not take {types.listed([argument.type for argument in arguments])}")

    def _operand(self, node: syntax.Node) -> Value | MemoryPlace:
        code = self.code
        code.position = node.position
        match node:
            case syntax.Literal():
                scalar, number = numbers.literal(node.text)
                return Constant(scalar, (number,))
            case syntax.Name():
                meaning = self._meaning(node)
                if meaning is None or isinstance(meaning, Type | Signature):
                    raise WgslError(f"there is no value `{node.name}`")
                return meaning
            case syntax.Call():
                if result := self.call(node):
                    return result
                raise WgslError(f"`{node.callee.name}` returns nothing")
            case syntax.Subscript():
                whole = self.operand(node.whole)
                index = self.value(node.index)
                code.position = node.position
                name = node.whole.name if isinstance(node.whole, syntax.Name) else "an array"
                return parts.element(code, whole, index, name)
            case syntax.MemberAccess():
                return parts.selection(code, self.operand(node.whole), node.name)
            case syntax.Unary():
                return self._unary(node)
        assert isinstance(node, syntax.Chain)
        if node.rest[0].operator in ("&&", "||"):
            return self._short_circuit(node)
        left = self.value(node.first)
        for step in node.rest:
            right = self.value(step.operand)
            code.position = step.position
            left = operators.binary(code, step.operator, left, right)
        return left

    def _unary(self, node: syntax.Unary) -> Value | MemoryPlace:
        if node.operator not in "&*":
            return operators.unary(self.code, node.operator, self.value(node.operand))
        match node.operator, self.operand(node.operand):
            case "&", MemoryPlace(vector=None) as place if place.space != "handle":
                return PointerValue(place)
            case "*", PointerValue(place):
                return place
        raise WgslError("this has no address" if node.operator == "&" else "this is no pointer")

    def _short_circuit(self, node: syntax.Chain) -> Value:
        code = self.code
        decisive = node.rest[0].operator == "||"
        result = None
        after = code.new_label()
        value = self.value(node.first, BOOL)
        for step in node.rest:
            if not isinstance(value, Constant):
                result = result or code.local("", BOOL, Constant(BOOL, (decisive,)))
                undecided = code.new_label()
                if_true, if_false = (after, undecided) if decisive else (undecided, after)
                code.branch(value, if_true, if_false, then=undecided)
            elif value.scalars[0] == decisive:
                break
            value = self.value(step.operand, BOOL)
        if not result:
            return value
        code.store(result, value)
        code.jump(after, then=after)
        return code.load(result)

    def _call_function(self, name: str, signature: Signature, arguments: Sequence[Value]) -> Value | None:
        wanted = len(signature.parameters)
        require(len(arguments) == wanted, f"`{name}` takes {wanted} arguments, not {len(arguments)}")
        operands: list[Operand] = []
        for argument, type in zip(arguments, signature.parameters, strict=True):
            value = convert(views.passed(self.code, argument, type), type)
            operands.append(value)
            if isinstance(value, PointerValue) and value.place.length:
                operands.append(value.place.length())
        return self.code.call(signature.id, signature.result, *operands)

    def _template(self, node: syntax.Node) -> Template:
        if isinstance(node, syntax.Name):
            meaning = self._meaning(node)
            is_access = node.name in typenames.ACCESSES and node.templates is None  # `atomic` is a type too
            if isinstance(meaning, Type) or (meaning is None and typenames.is_type(node.name) and not is_access):
                return self.type(node)
            if meaning is None:
                return node.name
        return self.integer(node)

    def _meaning(self, node: syntax.Name) -> Meaning | None:
        """None, unless the shader declares the name."""
        self.code.position = node.position
        symbol = self.scopes.get(node.name, self._symbols.get(node.link))
        if symbol is None and node.name in typenames.NOT_MODELLED:
            raise WgslError(f"warpsafe does not model {typenames.NOT_MODELLED[node.name]}")
        require(symbol is None or node.templates is None, f"`{node.name}` takes no template arguments")
        return symbol(self.code) if callable(symbol) else symbol
