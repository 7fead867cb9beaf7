// Walks a binary tree. A node's depth is plain data, which its parent writes before it pushes the node.
KERNEL {
    if (ID == 0u) {
        WSI_WRITE(depths, 1u);
        ws_push(queue, capacity, 0u);
    }
    WS_DRAIN(queue, capacity, node) {
        uint depth = WSI_READ(depths + node);
        WS_AT(visits + node) += depth;
        for (uint child = 2u * node + 1u; child < min(2u * node + 3u, count); child++) {
            WSI_WRITE(depths + child, depth + 1u);
            ws_push(queue, capacity, child);
        }
    }
}
