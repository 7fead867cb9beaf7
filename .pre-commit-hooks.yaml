- id: warpsafe
  name: warpsafe
  description: Find hangs, races and broken barriers in GPU kernels
  entry: warpsafe check --only-kernels
  language: python
  files: (?i)\.(cl|ocl|cu|cuh|hip|metal|comp|frag|glsl|hlsl|compute|slang|wgsl|wesl|spv|ptx|fatbin)$
  require_serial: true
