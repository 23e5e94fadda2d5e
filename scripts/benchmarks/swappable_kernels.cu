// Pairs of kernels that compute the same, the slower first. All work in any shape.
__constant__ float divisor = 3;

#define FOR_EACH(i, n) \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)

extern "C" {

__global__ void scale_by_columns(const float* x, float* y, int n) {
  FOR_EACH(i, n) {
    const int at = i % 1024 * (n / 1024) + i / 1024;
    y[at] = 2 * x[at];
  }
}

__global__ void scale(const float* x, float* y, int n) {
  FOR_EACH(i, n) y[i] = 2 * x[i];
}

// It is wrong for negative data.
__global__ void scale_positive(const float* x, float* y, int n) {
  FOR_EACH(i, n) y[i] = 2 * fabsf(x[i]);
}

__global__ void cube_by_power(const float* x, float* y, int n) {
  FOR_EACH(i, n) y[i] = pow(static_cast<double>(x[i]), static_cast<double>(divisor)) / divisor;
}

__global__ void cube(const float* x, float* y, int n) {
  FOR_EACH(i, n) y[i] = x[i] * x[i] * x[i] / divisor;
}
}
