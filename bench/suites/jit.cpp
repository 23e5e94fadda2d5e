// The staging kernel built ahead of time, and at run time through NVRTC and the driver API.
#include <fmt/format.h>

#include <array>
#include <cstdlib>

#include "core/text.hpp"
#include "cuda/driver.hpp"
#include "cuda/nvrtc.hpp"
#include "os/clock.hpp"
#include "os/shared_library.hpp"
#include "suites/staging.hpp"
#include "suites/workloads.hpp"

namespace launchbench::suites {
namespace {

constexpr const char* float_kernel = "_Z12stage_kernelIfEvPKT_PS0_y";
constexpr std::size_t elements = 4096;

NvrtcOutput compile(Trial& trial, const std::string& architecture, bool debug) {
  static const std::string source =
      std::string{kernels::stage_source()} +
      "template __global__ void stage_kernel(const float*, float*, unsigned long long);\n";
  std::vector<std::string> options{"--gpu-architecture=" + architecture};
  if (debug) options.emplace_back("-G");
  try {
    NvrtcOutput output = compile_with_nvrtc(source, "stage_kernel.cuh", options);
    if (!output.succeeded) throw std::runtime_error{"NVRTC failed: " + output.log};
    return output;
  } catch (const LibraryError& missing) {
    trial.skip(std::string{"NVRTC is unavailable: "} + missing.what());
  }
}

// PTX text or a cubin for this GPU, as the `build` axis says.
std::string image_for(Trial& trial) {
  const NvrtcOutput output =
      compile(trial, fmt::format("sm_{}", gpu_of(trial).capability), trial.is("build", "debug"));
  return trial.is("build", "ptx") ? output.ptx : output.cubin;
}

void launch_loaded(CUfunction function, const Staging<float>& staging, cudaStream_t stream) {
  float* input = staging.input.data();
  float* output = staging.output.data();
  unsigned long long count = staging.input.size();
  std::array<void*, 3> arguments{static_cast<void*>(&input), static_cast<void*>(&output), &count};
  LB_CHECK(driver().cuLaunchKernel(
      function, kernels::stage_blocks(count), 1, 1, kernels::stage_threads, 1, 1,
      kernels::stage_threads * sizeof(float), stream, arguments.data(), nullptr));
}

// The kernel as the `build` axis says, ready for its first launch.
class Built {
 public:
  Built(Trial& trial, std::size_t count) : staging_{count, trial.seed()} {
    if (trial.is("build", "ahead")) return;
    module_ = load_module(image_for(trial));
    function_ = find_function(module_, float_kernel);
  }

  void launch(cudaStream_t stream) const {
    function_ != nullptr ? launch_loaded(function_, staging_, stream) : staging_.launch(stream);
  }
  [[nodiscard]] Verdict verdict() const { return staging_.verdict(); }

 private:
  Staging<float> staging_;
  Module module_;
  CUfunction function_{nullptr};
};

const Benchmark compiling{
    {.name = "jit/compile",
     .question = "How long does NVRTC take to compile a small kernel for compute capability 8.0?",
     .axes = {choices("build", "ptx,cubin,debug")},
     .needs = Needs::host},
    [](Trial& trial) {
      const bool to_ptx = trial.is("build", "ptx");
      NvrtcOutput output;
      trial.measure([&] {
        output = compile(trial, to_ptx ? "compute_80" : "sm_80", trial.is("build", "debug"));
      });
      trial.verify(contains(to_ptx ? output.ptx : output.cubin, float_kernel),
                   "the kernel is not in the output");
    }};

const Benchmark loading{
    {.name = "jit/load",
     .question = "How long does the driver take to load a kernel, with its disk cache off?",
     .axes = {choices("build", "ptx,cubin").quick("ptx")},
     .timers = {Timer::host},
     .needs = Needs::fresh_process},
    [](Trial& trial) {
      setenv("CUDA_CACHE_DISABLE", "1", 1);
      const std::string image = image_for(trial);
      const Staging<float> staging{elements, trial.seed()};
      Module loaded;
      CUfunction function = nullptr;
      trial.measure_samples([&] {
        loaded.reset();
        // Lazy loading puts part of the work off until the function is asked for.
        return time_ns([&] {
          LB_CHECK(driver().cuModuleLoadData(loaded.out(), image.data()));
          LB_CHECK(driver().cuModuleGetFunction(&function, loaded, float_kernel));
        });
      });
      launch_loaded(function, staging, trial.stream());
      trial.verify(staging.verdict());
    }};

const Benchmark first_launch{
    {.name = "jit/first_launch",
     .question = "What do a kernel's first launch and a wait cost? Built ahead, that includes "
                 "loading it.",
     .axes = {choices("build", "ahead,ptx,cubin").quick("cubin")},
     .timers = {Timer::host},
     .needs = Needs::fresh_process},
    [](Trial& trial) {
      cudaStream_t stream = trial.stream();
      const Built built{trial, elements};
      trial.measure_once([&] {
        return time_ns([&] {
          built.launch(stream);
          LB_CHECK(cudaStreamSynchronize(stream));
        });
      });
      trial.verify(built.verdict());
    }};

const Benchmark steady{
    {.name = "jit/steady",
     .question = "Once loaded, is a kernel compiled at run time any slower? And one built with -G?",
     .axes = {choices("build", "ahead,ptx,cubin,debug")},
     .timers = {Timer::kernel, Timer::enqueue}},
    [](Trial& trial) {
      const Built built{trial, std::size_t{1} << 20U};
      trial.measure(light([&](cudaStream_t stream) { built.launch(stream); }));
      trial.verify(built.verdict());
    }};

}  // namespace
}  // namespace launchbench::suites
