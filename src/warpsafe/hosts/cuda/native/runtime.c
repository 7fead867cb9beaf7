// The functions that cannot be written from a signature alone.

extern __attribute__((visibility("hidden"))) void *const warpsafe_functions[];

static uint64_t forward_with_table(const char *name, const void *arguments, size_t size) {
    struct { void *const *table; char arguments[64]; } all = {warpsafe_functions};
    memcpy(all.arguments, arguments, size);
    return forward(name, &all, sizeof all);
}

typedef struct { int x, y, z, w, kind; } ChannelFormat;

ChannelFormat cudaCreateChannelDesc(int x, int y, int z, int w, int kind) { return (ChannelFormat){x, y, z, w, kind}; }
