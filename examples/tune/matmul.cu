// launchbench tune --config examples/tune/matmul.toml
//
// Two ways to compute c = a × b for square, row-major matrices.

__global__ void matmul_simply(int n, const float* a, const float* b, float* c) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || column >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

// A block computes a Tile × Tile square, and each of its threads Each × Each elements of that.
// Tile must divide n.
template <int Tile, int Each, int Depth>
__global__ void matmul_tiled(int n, const float* a, const float* b, float* c) {
  constexpr int side = Tile / Each;
  __shared__ float from_a[Depth][Tile + 1];
  __shared__ float from_b[Depth][Tile];
  const int top = blockIdx.y * Tile;
  const int left = blockIdx.x * Tile;
  float sums[Each][Each] = {};
  for (int first = 0; first < n; first += Depth) {
    for (int i = threadIdx.y * side + threadIdx.x; i < Tile * Depth; i += side * side) {
      from_a[i % Depth][i / Depth] = a[(top + i / Depth) * n + first + i % Depth];
      from_b[i / Tile][i % Tile] = b[(first + i / Tile) * n + left + i % Tile];
    }
    __syncthreads();
    for (int k = 0; k < Depth; ++k) {
      for (int y = 0; y < Each; ++y) {
        for (int x = 0; x < Each; ++x)
          sums[y][x] += from_a[k][y * side + threadIdx.y] * from_b[k][x * side + threadIdx.x];
      }
    }
    __syncthreads();
  }
  for (int y = 0; y < Each; ++y) {
    for (int x = 0; x < Each; ++x)
      c[(top + y * side + threadIdx.y) * n + left + x * side + threadIdx.x] = sums[y][x];
  }
}
