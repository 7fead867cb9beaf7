// A work queue that never waits.
//
// Producers and consumers each draw slots from a counter of their own. A consumer whose slot stays empty closes it and
// leaves, and the producer who comes to that slot draws another. Whoever pushes drains afterwards, so the
// last lane to leave has found the queue empty.

#define WS_QUEUE_WORDS(capacity) (3u + (capacity))
#define WSI_HEAD 2u
#define WSI_SLOT(queue, index) ((queue) + 3u + (index)) // 0, or an item plus 1, or closed
#define WSI_CLOSED WS_NONE

WSI_FUNCTION bool ws_push(ws_ptr queue, uint capacity, uint item) {
    if (item >= WSI_CLOSED - 1u) {
        WSI_ADD(WS_AT(queue + WS_DROPPED), 1u);
        return false;
    }
    ws_release();
    uint slot = ws_append(queue, capacity);
    while (slot != WS_NONE && WSI_EXCHANGE(WS_AT(WSI_SLOT(queue, slot)), item + 1u) == WSI_CLOSED)
        slot = ws_append(queue, capacity);
    return slot != WS_NONE;
}

WSI_STRUCT(wsi_consumer) {
    uint slot, item; // WS_NONE while it has none
    uint last_length; // of the queue: while that grows, there is reason to stay
    uint patience;
    bool has_left;
};

WSI_FUNCTION wsi_consumer wsi_begin_drain() {
    wsi_consumer consumer;
    consumer.slot = consumer.item = WS_NONE;
    consumer.last_length = consumer.patience = 0u;
    consumer.has_left = WS_IS_HELPER;
    return consumer;
}

// One poll, and no loop of its own: in lockstep, idle lanes would hold up the lanes that have work.
WSI_FUNCTION wsi_consumer wsi_poll(wsi_consumer consumer, ws_ptr queue, uint capacity) {
    if (consumer.slot == WS_NONE) {
        consumer.slot = WSI_ADD(WS_AT(queue + WSI_HEAD), 1u);
        consumer.patience = WS_PATIENCE;
    }
    consumer.item = WS_NONE;
    consumer.has_left = consumer.slot >= capacity;
    if (consumer.has_left) return consumer;

    ws_ptr slot = WSI_SLOT(queue, consumer.slot);
    uint found = consumer.patience == 0u ? WSI_EXCHANGE(WS_AT(slot), WSI_CLOSED) : ws_load(slot);
    if (found != 0u) {
        ws_acquire();
        consumer.item = found - 1u;
        consumer.slot = WS_NONE;
    } else if (consumer.patience == 0u) {
        consumer.has_left = true;
    } else {
        uint length = ws_load(queue + WS_LENGTH);
        consumer.patience = length > consumer.last_length ? WS_PATIENCE : consumer.patience - 1u;
        consumer.last_length = max(length, consumer.last_length);
    }
    return consumer;
}

#define WS_DRAIN(queue, capacity, name) \
    for (wsi_consumer wsi_d = wsi_begin_drain(); !wsi_d.has_left;) \
        for (uint name = (wsi_d = wsi_poll(wsi_d, queue, capacity)).item; wsi_d.item != WS_NONE; wsi_d.item = WS_NONE)
