"""Images of other formats than four 32-bit channels, against PoCL."""

import numpy as np
from opencl.pocl import _queue
from support import kernel_of

from warpsafe.engine.machine import Machine, Policy
from warpsafe.engine.records import Rules
from warpsafe.frontends.textures import TexelFormat
from warpsafe.launch import Request, arrays, bind
from warpsafe.search.forms import forms_of

FORMATS = {
    "rgba8": ("RGBA", "UNORM_INT8"),
    "bgra8": ("BGRA", "UNORM_INT8"),
    "rgba16_snorm": ("RGBA", "SNORM_INT16"),
    "a16": ("A", "UNORM_INT16"),
    "rgba8i": ("RGBA", "SIGNED_INT8"),
}


def test_formats_agree_with_pocl():
    cl, queue = _queue()
    names = [f"{role}{number}" for number in range(len(FORMATS)) for role in ("from", "to")]
    formats = dict(zip(names, np.repeat(list(FORMATS), 2).tolist(), strict=True))
    source = "constant sampler_t way = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;\nkernel void k(global float4 *out"
    source += "".join(f", {'read' if 'from' in name else 'write'}_only image2d_t {name}" for name in names)
    source += ") { int i = get_global_id(0); int2 at = (int2)(i % 4, i / 4);\n"
    for number, format in enumerate(FORMATS):
        kind = "i" if format.endswith("i") else "f"
        source += f"""out[16 * {number} + i] = convert_float4(read_image{kind}(from{number}, way, at - 1));
            write_image{kind}(to{number}, at, read_image{kind}(from{number}, at.yx) / 3);
            out[80 + {number}] = (float4)(get_image_channel_order(to{number}),
                get_image_channel_data_type(to{number}), 0, 0);"""
    source += "}"
    random = np.random.default_rng(0)
    data = {name: random.integers(0, 256, 16 * TexelFormat.named(formats[name]).size, np.uint8) for name in names}
    out, flags = np.zeros(85 * 4, np.float32), cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR

    values = {f"{name}.format": format for name, format in formats.items()}
    kernel = kernel_of(source, values=values)
    launch = bind(kernel, Request((1,), (16,), {"out": out, **data, **{f"{name}.size": "4,4" for name in names}}))
    machine = Machine(forms_of(kernel, launch).program(), launch, 16, Rules(1), Policy({}))
    machine.run(10**9)
    ours = arrays(kernel, launch, machine.memory())

    images = {}
    for name, format in formats.items():
        order, type = FORMATS[format]
        described = cl.ImageFormat(getattr(cl.channel_order, order), getattr(cl.channel_type, type))
        images[name] = cl.create_image(queue.context, flags, described, (4, 4), hostbuf=data[name])
    buffer = cl.Buffer(queue.context, flags, hostbuf=out)
    cl.Program(queue.context, source).build(["-w"], cache_dir=False).k(queue, (16,), (16,), buffer, *images.values())
    theirs = np.empty_like(out)
    cl.enqueue_copy(queue, theirs, buffer)
    np.testing.assert_allclose(ours["out"], theirs, atol=1e-6)
    for name in names[1::2]:
        written = np.empty_like(data[name])
        cl.enqueue_copy(queue, written, images[name], origin=(0, 0), region=(4, 4))
        assert ours[name].tolist() == written.tolist(), formats[name]
