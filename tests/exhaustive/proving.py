"""The exhaustive search alone, without the hostile schedules that `check` runs first."""

from support import kernel_of, sizes

from warpsafe.launch import Request, bind, expectation
from warpsafe.search import Options
from warpsafe.search.exhaustive.proof import Prover
from warpsafe.targets import find_target


def prove(source, language="opencl", target="amd-gcn", groups=2, group_size=None, expect=(), options=None, **args):
    kernel = kernel_of(source, language)
    launch = bind(kernel, Request(sizes(groups), sizes(group_size), args))
    prover = Prover(kernel, launch, options or Options(), expectation(kernel, expect), lambda share: None)
    return prover.prove(find_target(target).traits(kernel.language))


def summary(outcome):
    found = [f"{'~' * (not fault.is_error)}{fault.kind}/{fault.cause}" for fault in outcome.faults]
    return " ".join(found) or outcome.verdict
