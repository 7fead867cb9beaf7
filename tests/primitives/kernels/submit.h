// Each lane's requests add to the total of one lock, and must be applied in the order in which it made them.
KERNEL {
    uint lock = WS_AT(picks + ID);
    for (uint turn = 0u; turn < rounds; turn++) {
        ws_request request;
        request.words[0] = ID;
        request.words[1] = turn + 1u;
        WS_SUBMIT(locks + 2u * lock, pool, capacity, request) {
            INCREASE(counts + lock, 1u);
            WSI_WRITE(history + request.words[0], 10u * WSI_READ(history + request.words[0]) + request.words[1]);
        }
    }
}
