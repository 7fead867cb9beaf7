// Each lane moves money between two accounts, which may be one.
KERNEL {
    uint from = WS_AT(payers + ID), to = WS_AT(payees + ID), first = WSI_CAST(uint, locks - WORDS);
    WS_LOCKED_PAIR(ws_memory, first + from, first + to) {
        INCREASE(accounts + from, 0u - ID - 1u);
        INCREASE(accounts + to, ID + 1u);
    }
}
