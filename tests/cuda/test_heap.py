"""`malloc` and `new` on the device."""

import pytest

import warpsafe

KERNELS = """\
struct Node { int value; Node *next; };
__global__ void right(int *out) {
    __shared__ int *block;
    int t = threadIdx.x, sum = 0;
    if (t == 0) block = (int *)std::malloc(4 * blockDim.x);
    __syncthreads();
    block[t] = t;
    for (int trip = 0; trip < 40; trip++) {
        Node *list = new Node{trip, nullptr};
        sum += list->value;
        delete list;
    }
    __syncthreads();
    out[t] = sum + block[3 - t] + (malloc(1 << 30) == nullptr);
    __syncthreads();
    if (t == 0) free(block), free(nullptr);
}
__global__ void past_end(int *out) { int *p = new int[3]; p[threadIdx.x] = 1; }
__global__ void after_free(int *out) { int *p = new int(1); delete p; out[threadIdx.x] = *p; }
__global__ void twice(int *out) { void *p = malloc(8); free(p); free(p); }
__global__ void foreign(int *out) { free(out); }
__global__ void unwritten(int *out) { out[threadIdx.x] = *(int *)malloc(4); }
__global__ void early(int *out) {
    __shared__ int *block;
    if (threadIdx.x == 0) block = new int(1);
    __syncthreads();
    out[threadIdx.x] = *block;
    if (threadIdx.x == 3) delete block;
}
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    (path := tmp_path_factory.mktemp("heap") / "k.cu").write_text(KERNELS)
    expect = "all(out == 0) or all(out == 1) or all(out == [784, 783, 782, 781])"
    report = warpsafe.check(path, groups=1, group_size=4, args={"out": "int[4]"}, expect=expect, targets=["volta"])
    return {result.kernel: result for result in report.results}


def test_blocks_are_shared_and_freed(results):
    assert (results["right"].verdict, results["right"].findings) == ("pass", ())


@pytest.mark.parametrize(
    ("kernel", "line", "words"),
    [
        ("past_end", 18, "outside every block"),
        ("after_free", 19, "after it was freed"),
        ("twice", 20, "freed before"),
        ("foreign", 21, "no block from `malloc`"),
        ("unwritten", 22, "has no value yet"),
    ],
)
def test_each_misuse_is_found_at_its_line(results, kernel, line, words):
    (finding,) = results[kernel].findings
    assert (finding.severity, finding.locations[0].line, words in finding.message) == ("error", line, True)


def test_freeing_races_with_a_read_that_nothing_orders(results):
    assert "data-race" in {finding.kind for finding in results["early"].findings}
