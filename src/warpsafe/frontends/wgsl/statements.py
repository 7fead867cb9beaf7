"""The statements of a function. Control flow keeps the shape in which it was written."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from warpsafe.frontends.wgsl import operators, syntax, types
from warpsafe.frontends.wgsl.builtins.forms import is_integer
from warpsafe.frontends.wgsl.expressions import Evaluator, Meaning
from warpsafe.frontends.wgsl.problems import WgslError, require
from warpsafe.frontends.wgsl.types import BOOL, Scalar, Type
from warpsafe.frontends.wgsl.values import Computed, Constant, MemoryPlace, Value, convert


class Exits(NamedTuple):
    """The labels to which `break` and `continue` go; 0 where there is none."""

    leave: int = 0
    repeat: int = 0


class StatementWriter:
    def __init__(self, evaluator: Evaluator, result: Type | None, output: MemoryPlace | None = None) -> None:
        self.evaluator = evaluator
        self.code = evaluator.code
        self.result = result
        self.output = output  # where an entry point's result goes
        self.exits = Exits()

    def function(self, node: syntax.Function, parameters: Sequence[Value]) -> None:
        with self.scope():
            for parameter, value in zip(node.parameters, parameters, strict=True):
                self.declare(parameter.name, value)
            for statement in node.body:
                self.statement(statement)
        if self.result and self.code.is_reachable:
            raise WgslError(f"`{node.name}` can end without returning a value", node.position)
        self.code.end("Unreachable" if self.result else "Return")

    @contextmanager
    def scope(self, exits: Exits | None = None) -> Iterator[None]:
        outer = self.exits
        self.exits = exits or self.exits
        self.evaluator.scopes.maps.insert(0, {})
        yield
        del self.evaluator.scopes.maps[0]
        self.exits = outer

    def declare(self, name: str, meaning: Meaning) -> None:
        require(name not in self.evaluator.scopes.maps[0], f"`{name}` is declared twice")
        self.evaluator.scopes[name] = meaning

    def block(self, body: Sequence[syntax.Node], exits: Exits | None = None) -> None:
        with self.scope(exits):
            for node in body:
                self.statement(node)

    def statement(self, node: syntax.Node) -> None:
        evaluator = self.evaluator
        self.code.position = node.position
        match node:
            case syntax.Local():
                self.declare(node.name, self._local(node))
            case syntax.Assignment():
                place = self._target(node.target)
                value = evaluator.value(node.value)
                self.code.position = node.position
                self.code.store(place, value)
            case syntax.Update():
                self._update(node)
            case syntax.Phony():
                evaluator.value(node.value)
            case syntax.Call():
                evaluator.call(node)
            case syntax.Assertion():
                evaluator.check(node)
            case syntax.Return():
                self._return(node)
            case syntax.Jump():
                self._jump(node.keyword)
            case syntax.Continuing() | syntax.BreakIf():
                raise WgslError("`continuing` must end a `loop`, and `break if` must end its `continuing`")
            case syntax.Group():
                self.block(node.body)
            case syntax.If():
                self._if(node)
            case syntax.Switch():
                self._switch(node)
            case syntax.While():
                self._for(syntax.For(node.position, None, node.condition, None, node.body))
            case syntax.For():
                self._for(node)
            case syntax.Loop():
                self._loop(node)

    def _local(self, node: syntax.Local) -> Meaning:
        evaluator, code = self.evaluator, self.code
        spaces = evaluator.templates(node.templates)
        is_local = node.keyword != "override" and spaces in ([], ["function"])
        require(is_local, f"`{node.name}` must be declared outside the function")
        type = evaluator.type(node.type) if node.type else None
        value = evaluator.value(node.value, type) if node.value else None
        code.position = node.position
        if node.keyword == "var":
            type = value.type.concrete if value else type
            if not (type and type.count):
                raise WgslError(f"`{node.name}` needs a type that can be constructed")
            return code.local(node.name, type, value)
        if value is None:
            raise WgslError(f"`{node.name}` needs a value")
        if node.keyword == "let" and isinstance(value, Constant):
            return Computed(value.type.concrete, code.id(value))
        return value

    def _target(self, node: syntax.Node) -> MemoryPlace:
        place = self.evaluator.operand(node)
        if not isinstance(place, MemoryPlace):
            raise WgslError("only a `var`, or one part of it, can be assigned")
        return place

    def _update(self, node: syntax.Update) -> None:
        code = self.code
        place = self._target(node.target)
        old = code.load(place)
        if node.value:
            operand = self.evaluator.value(node.value)
        else:
            require(isinstance(old.type, Scalar) and is_integer(old.type), f"`{node.operator}` needs an integer")
            operand = Constant(types.ABSTRACT_INT, (1,))
        code.position = node.position
        code.store(place, operators.binary(code, node.operator[:-1], old, operand))

    def _return(self, node: syntax.Return) -> None:
        if node.value and self.output:
            self.code.store(self.output, self.evaluator.value(node.value))
            self.code.end("Return")
        elif node.value and self.result:
            self.code.end("ReturnValue", self.evaluator.value(node.value, self.result))
        else:
            wanted = f"`{self.result}`" if self.result else "nothing"
            require(not node.value and not self.result, f"this function returns {wanted}")
            self.code.end("Return")
        self.code.start(self.code.new_label())

    def _jump(self, keyword: str) -> None:
        if keyword == "discard":
            require(self.code.is_fragment_shader, "only a fragment shader can discard")
            self.code.effect("DemoteToHelperInvocation")
            return
        target = self.exits.leave if keyword == "break" else self.exits.repeat
        require(target, f"there is nothing here to {keyword}")
        self.code.jump(target, then=self.code.new_label())

    def _if(self, node: syntax.If) -> None:
        code = self.code
        after = code.new_label()
        for branch in node.branches:
            taken, skipped = code.new_label(), code.new_label()
            if isinstance(branch, syntax.Branch):
                condition = self.evaluator.value(branch.condition, BOOL)
                code.position = branch.position
                code.branch(condition, taken, skipped, then=taken)
            self.block(branch.body)
            code.jump(after, then=skipped)
        code.jump(after, then=after)

    def _switch(self, node: syntax.Switch) -> None:
        code = self.code
        selector = self.evaluator.value(node.selector)
        labels = [code.new_label() for _ in node.cases]
        after = code.new_label()
        listed = [(each, label) for case, label in zip(node.cases, labels, strict=True) for each in case.selectors]
        defaults = [label for each, label in listed if isinstance(each, str)]
        cases = [(self.evaluator.constant(each), label) for each, label in listed if not isinstance(each, str)]
        code.position = node.position
        type = types.common_scalar([selector.type, *(value.type for value, _ in cases)]).concrete
        require(type in (types.I32, types.U32) and len(defaults) == 1, "a `switch` needs an integer, and one `default`")
        targets = {}
        for value, label in cases:
            convert(value, type)  # only to refuse one that does not fit
            targets[int(value.scalars[0]) % (1 << 32)] = label
        require(len(targets) == len(cases), "two cases of this `switch` have one value")
        words = [word for pair in targets.items() for word in pair]
        code.end("Switch", convert(selector, type), *defaults, *words, targets=tuple(labels))
        code.start(labels[0])
        for case, following in zip(node.cases, [*labels[1:], after], strict=True):
            self.block(case.body, self.exits._replace(leave=after))
            code.jump(after, then=following)

    def _for(self, node: syntax.For) -> None:
        code = self.code
        with self.scope():
            if node.start:
                self.statement(node.start)
            header, exits = self._start_loop(node)
            if node.condition:
                body = code.new_label()
                code.branch(self.evaluator.value(node.condition, BOOL), body, exits.leave, then=body)
            self.block(node.body, exits)
            code.jump(exits.repeat, then=exits.repeat)
            if node.step:
                self.statement(node.step)
            code.position = node.position
            code.jump(header, then=exits.leave)

    def _loop(self, node: syntax.Loop) -> None:
        code = self.code
        body = list(node.body)
        continuing = []
        if body and isinstance(last := body[-1], syntax.Continuing):
            body = body[:-1]
            continuing = list(last.body)
        header, exits = self._start_loop(node)
        with self.scope(exits):
            for statement in body:
                self.statement(statement)
            code.jump(exits.repeat, then=exits.repeat)
            with self.scope(Exits()):
                for statement in continuing:
                    if isinstance(statement, syntax.BreakIf) and statement is continuing[-1]:
                        condition = self.evaluator.value(statement.condition, BOOL)
                        code.branch(condition, exits.leave, header, then=exits.leave)
                        return
                    self.statement(statement)
        code.position = node.position
        code.jump(header, then=exits.leave)

    def _start_loop(self, node: syntax.Node) -> tuple[int, Exits]:
        code = self.code
        code.position = node.position
        header = code.new_label()
        exits = Exits(code.new_label(), code.new_label())
        code.jump(header, then=header)
        code.effect("LoopMerge", *exits)
        return header, exits
