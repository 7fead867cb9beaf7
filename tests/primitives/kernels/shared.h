// What the kernels share. WSI_READ and WSI_WRITE are plain accesses, or atomic ones where no fence spans workgroups.
#define INCREASE(pointer, amount) WSI_WRITE(pointer, WSI_READ(pointer) + (amount))
#define READ_64(pointer) ws_make_64(WS_AT(pointer), WS_AT((pointer) + 1u))
#define WRITE_64(pointer, value) WS_AT(pointer) = ws_low(value), WS_AT((pointer) + 1u) = ws_high(value)
