"""The words in which a kernel's findings are written."""

from warpsafe.frontends.languages import record_of
from warpsafe.frontends.languages.ptx import DIALECTS
from warpsafe.frontends.languages.wording import Dialect
from warpsafe.ir import Kernel


def dialect_of(kernel: Kernel) -> Dialect:
    dialect = DIALECTS.get(kernel.dialect) or record_of(kernel.language).wording
    if not kernel.is_fragment_shader:
        return dialect
    subgroup = dialect.translate("subgroup")  # the nearest thing to a workgroup that fragments have
    terms = {"lane": "fragment", "work-item": "fragment", "subgroup": subgroup, "workgroup": subgroup}
    return dialect._replace(terms=terms)
