// Each lane draws a ticket from the counter that its lock guards.
KERNEL {
    uint lock = WS_AT(picks + ID), ticket = 0u;
    WS_LOCKED(WS_AT(locks + lock)) {
        ticket = WSI_READ(counts + lock);
        WSI_WRITE(counts + lock, ticket + 1u);
        if (ticket % 2u == 1u) break; // which must still unlock
    }
    WS_AT(tickets + ID) = ticket;
}
