KERNEL {
    uint lock = WS_AT(picks + ID), ticket = WS_NONE;
    bool entered;
    WS_TRY_LOCKED(WS_AT(locks + lock), entered) {
        ticket = WSI_READ(counts + lock);
        WSI_WRITE(counts + lock, ticket + 1u);
    }
    WS_AT(tickets + ID) = ticket;
    WS_AT(entries + ID) = entered ? 1u : 0u;
}
