#pragma once

using hip_bfloat16 = __nv_bfloat16;
