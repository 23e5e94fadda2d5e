// launchbench tune examples/tune/saxpy.cu --args 'n, 2.0, in[n], inout[n]' --axis n=1Mi
//     --block '32:1024:*2' --grid 'ceil(n/block.x)'
__global__ void saxpy(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}
