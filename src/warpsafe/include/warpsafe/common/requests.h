// The requests of the critical sections that never wait, and the pool that keeps them.
//
// After its two counters, a pool is an array of slots. Each has room for a link and a request.

#ifndef WS_REQUEST_WORDS
#define WS_REQUEST_WORDS 1u
#endif
#define WS_POOL_WORDS(capacity) (2u + (capacity) * (1u + WS_REQUEST_WORDS))
#define WSI_REQUEST_WORDS WSI_CAST(uint, WS_REQUEST_WORDS)
#define WSI_MOST_SLOTS (0xFFFFFFF0u / (1u + WSI_REQUEST_WORDS))

WSI_STRUCT(ws_request) { uint words[WS_REQUEST_WORDS]; };

WSI_FUNCTION ws_ptr wsi_pool_slot(ws_ptr pool, uint slot) { return pool + 2u + slot * (1u + WSI_REQUEST_WORDS); }
