// What the host's side of a file needs besides the prelude that the device's side gets.
#pragma clang system_header

#undef __CUDA_ARCH_LIST__
#define __CUDA_ARCH_LIST__ __WARPSAFE_ARCH

// The host's copy of such a variable is the variable. The stand-in knows it by its section.
#undef __managed__
#define __managed__ __attribute__((device, section("warpsafe_managed")))
