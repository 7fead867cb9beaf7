"""OpenCL programs: a platform whose device is warpsafe, and a layer over the machine's own drivers.

One library, `native.c`, is both, and `installing` gives it to the ICD loader. `calls/` has the platform's functions,
over the state in `host`. A command is done as soon as nothing holds it back, and `queues` keeps what the program has
really ordered. `layer` checks each launch of a real driver before that gets it.
"""
