"""Asks z3 whether any input gives a kernel a race or a broken barrier.

As in GPUVerify and Faial, the kernel is followed for one lane with unknown ids, and a second lane is a renamed copy.
Whatever is not followed exactly becomes an unknown function, so the formulas allow every real execution, and more. An
unsatisfiable formula is then a proof. A satisfiable one is only a suggestion, for the engine to try.
"""

from warpsafe.inputs.solver.library import load_apart

load_apart()
