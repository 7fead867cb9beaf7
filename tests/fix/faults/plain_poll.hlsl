// warpsafe: groups=2 target=nvidia-volta Flag=uint[1] Data=uint[2]
// once repaired: Data[1] == 7
RWStructuredBuffer<uint> Flag;
RWStructuredBuffer<uint> Data;
[numthreads(1, 1, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    if (id.x == 0) {
        Data[0] = 7;
        Flag[0] = 1;
    } else {
        while (Flag[0] == 0) {}
        Data[1] = Data[0];
    }
}
