// warpsafe: groups=2 Count=uint[1] Items=uint[128] target=amd-rdna
// once repaired: Count[0] == 64 and sum(Items) == 4032
RWStructuredBuffer<uint> Count;
RWStructuredBuffer<uint> Items;
[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    [branch]
    if (id.x % 2 == 0)
    {
        Items[Count[0]++] = id.x;
    }
}
