// warpsafe: groups=2 In=uint[128]:iota Best=uint[1] target=amd-rdna
// once repaired: Best[0] == 127
StructuredBuffer<uint> In;
RWStructuredBuffer<uint> Best;
[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    uint v = In[id.x];
    if (v > Best[0])
        Best[0] = v;
}
