// launchbench tune --config examples/tune/transpose.toml

// A block moves one Tile × Tile square through shared memory; Pad shifts its rows across banks.
template <int Tile, int Pad>
__global__ void transpose(const float* in, float* out, int rows, int columns) {
  __shared__ float square[Tile][Tile + Pad];
  const int top = blockIdx.y * Tile;
  const int left = blockIdx.x * Tile;
  const int x = threadIdx.x;
  for (int y = threadIdx.y; y < Tile; y += blockDim.y) {
    if (top + y < rows && left + x < columns) square[y][x] = in[(top + y) * columns + left + x];
  }
  __syncthreads();
  for (int y = threadIdx.y; y < Tile; y += blockDim.y) {
    if (left + y < columns && top + x < rows) out[(left + y) * rows + top + x] = square[x][y];
  }
}

// Plainly right, and launched with a thread for each element.
__global__ void transpose_simply(const float* in, float* out, int rows, int columns) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows * columns) out[i % columns * rows + i / columns] = in[i];
}
