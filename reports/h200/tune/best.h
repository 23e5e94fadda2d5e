// The fastest of tune/matmul on NVIDIA H100 80GB HBM3, found by launchbench.
#pragma once

// n=2048: 339.4 µs
#define LAUNCHBENCH_BEST_VARIANT "cublas"
#define LAUNCHBENCH_BEST_VARIANT_cublas 1
