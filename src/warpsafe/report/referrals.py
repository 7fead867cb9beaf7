"""Points to `warpsafe audit` where a target's own compiler is known to break a right kernel."""

from warpsafe.ir import Kernel
from warpsafe.search.forms import forms_of
from warpsafe.targets import Traits

SWAP_BREAKER = "amd-gcn"
ADVICE = (
    "all lanes retry a compare-and-swap on one address, and AMD's early GCN compilers let one lane's result decide "
    "for the rest; `warpsafe audit` finds that in your driver's assembly"
)


def referrals(kernel: Kernel, traits: Traits) -> list[str]:
    if traits.name != SWAP_BREAKER:
        return []
    from warpsafe.passes.swaps import swaps_on_one_address

    forms = forms_of(kernel)
    return [f"{each}: {ADVICE}" for each in swaps_on_one_address(forms.function, forms.traffic)]
