// The counters have no locks of their own, and share three.
KERNEL {
    ws_ptr counter = counts + WS_AT(picks + ID);
    WS_LOCKED(WS_AT(locks + WS_LOCK_INDEX(counter, 3u))) {
        WS_AT(tickets + ID) = WSI_READ(counter);
        INCREASE(counter, 1u);
    }
}
