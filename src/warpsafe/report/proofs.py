"""Says what a proof covers."""

from warpsafe.ir import Kernel
from warpsafe.judge import Outcome, Verdict
from warpsafe.launch import Description, describe
from warpsafe.report.terminal import shell_command


def covers(kernel: Kernel, outcome: Outcome, launch: Description) -> str | None:
    if outcome.verdict is not Verdict.PROVED:
        return None
    launches = [shell_command(describe(kernel, proof.launch).options) for proof in outcome.proofs]
    launches = launches or [shell_command(launch.options)]
    which = f"{'these launches' if len(launches) > 1 else 'this launch'} ({'; '.join(launches)})"
    sizes = ", ".join(map(str, outcome.subgroup_sizes))
    text = f"every execution of {which} on the {outcome.target} model, at subgroup sizes {sizes}"
    if outcome.proofs:
        proof = outcome.proofs[0]
        text += f"; progress model: {proof.progress}; memory model: {proof.memory}"
    return text
