// warpsafe: groups=4,4 layers=3 target=mali
// once repaired: all(Colour == 7)
globallycoherent RWTexture2D<uint> Locks;
globallycoherent RWTexture2D<uint> Colour;
float4 main(float4 p : SV_Position) : SV_Target {
    uint2 at = uint2(p.xy);
    uint was;
    do {
        InterlockedCompareExchange(Locks[at], 0, 1, was);
    } while (was != 0);
    DeviceMemoryBarrier();
    Colour[at] = Colour[at] * 2 + 1;
    DeviceMemoryBarrier();
    InterlockedExchange(Locks[at], 0, was);
    return 0;
}
