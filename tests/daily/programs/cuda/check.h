#pragma once
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (printf("line %d is false\n", __LINE__), exit(9)))
#define OK(call) REQUIRE((call) == cudaSuccess)
