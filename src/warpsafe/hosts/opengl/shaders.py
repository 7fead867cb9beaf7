"""From one stage of a linked program to a module that is compiled as the driver has compiled it."""

from collections.abc import Callable, Mapping

from warpsafe.errors import InputError
from warpsafe.frontends.glsl import BLOCK_LAYOUT, STAGE
from warpsafe.hosts.dispatch import HostModule
from warpsafe.hosts.locating import Located
from warpsafe.hosts.opengl.enums import GL
from warpsafe.hosts.opengl.programs import GlProgram
from warpsafe.ir import Kernel

STAGES = {GL.COMPUTE_SHADER: ".comp", GL.FRAGMENT_SHADER: ".frag"}


class LinkedStage:
    def __init__(self, program: GlProgram, stage: GL, located: Located) -> None:
        self.text = program.text_of(stage)
        self._located = located
        self._places = list(program.places())
        self._layouts = ["std140", "std430"]
        self._values = {STAGE: STAGES[stage]}

    def compiled(
        self, settings: Mapping[str, str], compile: Callable[[HostModule], Kernel]
    ) -> tuple[HostModule, Kernel]:
        """A driver may lay out a block that names no layout as it likes, so the standard ones are tried."""
        values = tuple({**self._values, **settings}.items())
        module = HostModule("glsl", self._located.file, self._located.text.encode(), values=values)
        kernel = compile(module)
        if not (misplaced := self._misplaced(kernel)):
            self._places.clear()
            return module, kernel
        if not self._layouts:
            raise InputError(f"the driver has its own layout for `{misplaced}`; declare that block std140 or std430")
        self._values[BLOCK_LAYOUT] = self._layouts.pop()
        return self.compiled(settings, compile)

    def _misplaced(self, kernel: Kernel) -> str:
        layouts = {name: layout for variable in kernel.arguments for name, layout in variable.layouts.items()}
        for block, path, offset in self._places:
            if block in layouts and layouts[block].offset_of(path) not in (None, offset):
                return block
        return ""
