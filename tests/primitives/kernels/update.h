// A function that does not commute, so the values that the lanes saw form one chain.
KERNEL {
    ws_ptr word = words + WS_AT(picks + ID);
    uint before = 0u;
    WS_ATOMIC_UPDATE(WS_AT(word), value) {
        before = value;
        value = value * 2654435761u + ID + 1u;
    }
    WS_AT(olds + ID) = before;
}
