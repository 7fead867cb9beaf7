// All lanes want one lock, and RESULT counts those that got it. A lane that is out of tries leaves by the same edge as
// one that won: a second exit would change how the loop is compiled, and with it the answer.
#define TRY() (min(held = CAS(SCRATCH, 0u, 1u), --tries) == 0u)
#define SECTION() if (held == 0u) { ADD(RESULT, 1u); SWAP(SCRATCH, 0u); }
uint held = 1u;
bool done = false;
#if defined(SHAPE_SPIN)
while (!TRY()) {}
SECTION()
#elif defined(SHAPE_BREAK)
while (true) {
    if (TRY()) { SECTION() break; }
}
#elif defined(SHAPE_FLAG)
while (!done) {
    if (TRY()) { SECTION() done = true; }
}
#elif defined(ANY)
while (ANY(!done)) {
    if (!done && TRY()) { SECTION() done = true; }
}
#else
SWAP(UNDECIDED, 1u);
#endif
