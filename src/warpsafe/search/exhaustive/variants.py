"""What a device or its compiler may do either way, but does the same way all through a launch."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import prod
from typing import NamedTuple

from warpsafe.engine.arrangement import Arrangement
from warpsafe.engine.program import Program
from warpsafe.engine.records import Site
from warpsafe.ir import Kernel, Leniency
from warpsafe.judge import Premise
from warpsafe.passes.loops import ElseFirst
from warpsafe.search.devices import Device
from warpsafe.search.exhaustive.contention import is_signal
from warpsafe.search.exhaustive.graph import Model
from warpsafe.search.exhaustive.space.views import Lag
from warpsafe.search.forms import Form, Forms, forms_of
from warpsafe.search.profile import profile_of
from warpsafe.targets.model import Staleness, Traits

LAYOUT_PREMISES = {Arrangement.STRIDED: Premise.STRIDED, Arrangement.HALF_FULL: Premise.HALF_FULL}


class DeviceVariant(NamedTuple):
    model: Model
    form: Form
    else_first: ElseFirst
    crowds_pixels: bool
    withheld: Leniency

    def premises(self, traits: Traits) -> list[Premise]:
        """What a fault rests on, if only this variant has it."""
        found = [Premise.JUMP_THREADING] if self.form is Form.THREADED else []
        found += [Premise.SPURIOUS_FAILURE] if self.model.fails_spuriously and traits.is_hardware else []
        return found + [premise for layout, premise in LAYOUT_PREMISES.items() if layout is self.model.arrangement]


def variants(kernel: Kernel, device: Device, traits: Traits) -> Iterator[DeviceVariant]:
    """Those with no premise come first."""
    forms, models = forms_of(kernel, device.launch), list(_models(kernel, device, traits))
    in_lockstep = models[0].width > 1 and not models[0].independent and prod(device.launch.group_size) > 1
    shapes = [Form.WRITTEN, Form.MAXIMAL] if forms.unsettled else [Form.WRITTEN]
    shapes += [Form.THREADED] if forms.threads and traits.threads_jumps and in_lockstep else []
    sides = [False, True] if in_lockstep and _has_two_orders(forms) else [False]
    crowding = [False, True] if kernel.is_fragment_shader else [False]
    failing = [False, True] if profile_of(kernel, device.launch).weak_swaps else [False]
    for fails, form, model, side, crowds in product(failing, shapes, models, sides, crowding):
        yield DeviceVariant(replace(model, fails_spuriously=fails), form, side, crowds, forms.departures)


def _models(kernel: Kernel, device: Device, traits: Traits) -> Iterator[Model]:
    """The language lets a load miss any other lane's write for a while. The target says which it can miss for ever."""
    launch, width = device.launch, device.width
    if not (profile_of(kernel, launch).sees_subgroups or kernel.is_fragment_shader):
        width = min(width, 1 << (prod(launch.group_size) - 1).bit_length())  # so that targets share graphs
    is_crowded = device.resident[1] < prod(launch.groups)
    model = Model(
        width,
        device.resident[1],
        independent=device.independent and min(width, prod(launch.group_size)) > 1,
        serial=device.serial,
        starts_in_order=(is_crowded and not device.starts_in_any_order) or bool(kernel.interlock),
        lag=Lag.OTHER_LANES,
        has_caches=False,
        arrangement=device.arrangement,
    )
    if traits.staleness is Staleness.COHERENT or not _polls_through_caches(forms_of(kernel, launch).program()):
        yield model
        return
    cached = replace(model, has_caches=True, stale_volatile=device.stale_volatile)
    yield from (replace(cached, lag=Lag.OTHER_GROUPS), model) if traits.is_hardware else [cached]


def _polls_through_caches(program: Program) -> bool:
    return any(is_signal(site) and not site.atomic for site in (Site(*row) for row in program.site_table.tolist()))


def _has_two_orders(forms: Forms) -> bool:
    first, second = ([site.position for site in forms.program(else_first=each).sites] for each in (False, True))
    return first != second
