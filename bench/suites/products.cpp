// cuBLAS's product of two square matrices in three precisions. `advise` asks for these, to predict
// what a lower precision would gain.
#include <cuda_fp16.h>
#include <fmt/format.h>
#include <library_types.h>

#include <span>

#include "core/registry.hpp"
#include "core/toolkit.hpp"
#include "launchbench/benchmark.hpp"
#include "launchbench/buffer.hpp"
#include "launchbench/trial.hpp"
#include "os/shared_library.hpp"

namespace launchbench::suites {
namespace {

// Not every toolkit has cuBLAS's headers. Each function returns 0 on success.
using Create = int(void** handle);
using SetStream = int(void* handle, cudaStream_t stream);
using Multiply = int(void* handle, int transposes_a, int transposes_b, int m, int n, int k,
                     const void* alpha, const void* a, cudaDataType a_type, int a_stride,
                     const void* b, cudaDataType b_type, int b_stride, const void* beta, void* c,
                     cudaDataType c_type, int c_stride, int arithmetic, int algorithm);
constexpr int in_float32 = 68;
constexpr int in_tf32 = 77;
constexpr int any_algorithm = -1;

void require_success(int status) {
  if (status != 0) throw std::runtime_error{fmt::format("cuBLAS failed with status {}", status)};
}

class Cublas {
 public:
  Cublas() { require_success(library_.symbol<Create>("cublasCreate_v2")(&handle_)); }

  void use(cudaStream_t stream) const {
    require_success(library_.symbol<SetStream>("cublasSetStream_v2")(handle_, stream));
  }

  // Each element of the result is the product of two columns of the input.
  void multiply(int n, cudaDataType type, int arithmetic, const void* input, void* result) const {
    const float one = 1;
    const float zero = 0;
    require_success(multiply_(handle_, 1, 0, n, n, n, &one, input, type, n, input, type, n, &zero,
                              result, type, n, arithmetic, any_algorithm));
  }

 private:
  SharedLibrary library_{toolkit_library(fmt::format("libcublas.so.{}", CUDART_VERSION / 1000))};
  Multiply* multiply_{library_.symbol<Multiply>("cublasGemmEx")};
  void* handle_{nullptr};
};

template <class T>
void measure_product(Trial& trial, cudaDataType type, int arithmetic) {
  static const Cublas cublas;
  const auto n = trial.param<std::size_t>("n");
  std::vector<T> values(n * n);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = random_value<float>(trial.seed(), i);
  const DeviceBuffer<T> input{values};
  const DeviceBuffer<T> result{n * n};
  cublas.use(trial.stream());
  trial.measure([&](cudaStream_t /*stream*/) {
    cublas.multiply(static_cast<int>(n), type, arithmetic, input.data(), result.data());
  });

  double expected = 0;
  for (const float value : std::span{values}.last(n)) expected += value * value;
  const float last = result.to_host().back();
  trial.verify(std::abs(last / expected - 1) < 0.01, "the product is wrong");
}

const InternalBenchmark product{
    {.name = "rates/product",
     .question = "How long does a matrix product take in each precision?",
     .axes = {choices("precision", "float32,tf32,half"), doubling("n", 256, 4096)}},
    [](Trial& trial) {
      if (trial.is("precision", "half")) {
        measure_product<__half>(trial, CUDA_R_16F, in_float32);
      } else {
        measure_product<float>(trial, CUDA_R_32F,
                               trial.is("precision", "tf32") ? in_tf32 : in_float32);
      }
    }};

}  // namespace
}  // namespace launchbench::suites
