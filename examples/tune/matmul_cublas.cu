// The baseline of matmul.toml. `tune` supplies the handle.
#include <cublas_v2.h>

// cuBLAS reads matrices by columns, so swapping a and b gives the product by rows.
cublasStatus_t matmul_cublas(cublasHandle_t handle, int n, const float* a, const float* b,
                             float* c) {
  const float one = 1;
  const float zero = 0;
  return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, c, n);
}
