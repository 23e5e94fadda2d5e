#include "tune/device/loaded_kernel.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "os/files.hpp"
#include "tune/job/configuration.hpp"
#include "worker/trial_state.hpp"

namespace launchbench::tune {
namespace {

constexpr std::int64_t largest_portable_cluster = 8;

unsigned narrow(std::int64_t value) {
  return static_cast<unsigned>(value);
}

}  // namespace

LoadedKernel::LoadedKernel(const Launch& launch, const Device& device)
    : launch_{launch},
      module_{load_module(read_file(launch.code, std::size_t{1} << 30U))},
      function_{find_function(module_, launch.symbol)} {
  if (const int most = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK); threads() > most) {
    throw CaseEnded{
        Outcome::skipped,
        fmt::format("with {} registers a thread, this kernel's limit is {} threads a block",
                    attribute(CU_FUNC_ATTRIBUTE_NUM_REGS), most)};
  }
  if (shared_bytes() > device.max_shared_bytes_per_block) {
    throw CaseEnded{Outcome::skipped,
                    fmt::format("{} bytes of shared memory exceed this GPU's limit of {} a block",
                                shared_bytes(), device.max_shared_bytes_per_block)};
  }
  // On the function, so that it holds for direct launches and for graphs alike.
  LB_CHECK(driver().cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                       static_cast<int>(launch.shape.shared_bytes)));
  if (launch.carveout_percent >= 0)
    LB_CHECK(driver().cuFuncSetAttribute(
        function_, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, launch.carveout_percent));
  for (const auto& bytes : launch.attributes)
    std::memcpy(&attributes_.emplace_back(), bytes.data(),
                std::min(bytes.size(), sizeof(CUlaunchAttribute)));
  if (launch.shape.cluster != Shape{} && !launch.grid_counts_clusters) add_cluster();
  if (launch.cooperative) make_cooperative(device);
}

void LoadedKernel::add_cluster() {
  if (volume_of(launch_.shape.cluster) > largest_portable_cluster)
    LB_CHECK(driver().cuFuncSetAttribute(function_,
                                         CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
  CUlaunchAttribute& cluster = attributes_.emplace_back();
  cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  cluster.value.clusterDim = {narrow(launch_.shape.cluster[0]), narrow(launch_.shape.cluster[1]),
                              narrow(launch_.shape.cluster[2])};
  const CUlaunchConfig whole = configuration(nullptr);
  int clusters = 0;
  if (driver().cuOccupancyMaxActiveClusters(&clusters, function_, &whole) != CUDA_SUCCESS ||
      clusters == 0) {
    throw CaseEnded{Outcome::skipped,
                    fmt::format("a cluster of {} such blocks does not fit on this GPU",
                                volume_of(launch_.shape.cluster))};
  }
}

void LoadedKernel::make_cooperative(const Device& device) {
  if (const int most = resident_blocks() * device.sm_count; volume_of(launch_.shape.grid) > most) {
    throw CaseEnded{Outcome::skipped,
                    "a cooperative grid must fit on the GPU at once; it can have resident_blocks * "
                    "sm_count blocks"};
  }
  CUlaunchAttribute& cooperative = attributes_.emplace_back();
  cooperative.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  cooperative.value.cooperative = 1;
}

void LoadedKernel::report_resources(Trial& trial) const {
  int least_grid = 0;
  int suggested = 0;
  LB_CHECK(driver().cuOccupancyMaxPotentialBlockSize(
      &least_grid, &suggested, function_, nullptr,
      static_cast<std::size_t>(launch_.shape.shared_bytes), 0));
  const int blocks_per_sm = resident_blocks();
  trial.metric("resident_blocks", blocks_per_sm);
  trial.metric("registers", attribute(CU_FUNC_ATTRIBUTE_NUM_REGS));
  trial.metric("local_bytes", attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
  trial.metric("shared_bytes", static_cast<double>(shared_bytes()));
  trial.metric("occupancy_percent", device_of(trial).occupancy_percent(
                                        blocks_per_sm, static_cast<std::uint64_t>(threads())));
  trial.metric("suggested_threads", suggested);
}

// The driver does not know the compiler's own symbols, such as those of string literals.
std::span<char> LoadedKernel::variable(const std::string& symbol) const {
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  if (driver().cuModuleGetGlobal(&address, &bytes, module_, symbol.c_str()) != CUDA_SUCCESS)
    return {};
  return {std::bit_cast<char*>(address), bytes};
}

int LoadedKernel::resident_blocks() const {
  int blocks = 0;
  LB_CHECK(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(
      &blocks, function_, threads(), static_cast<std::size_t>(launch_.shape.shared_bytes)));
  return blocks;
}

int LoadedKernel::attribute(CUfunction_attribute which) const {
  int value = 0;
  LB_CHECK(driver().cuFuncGetAttribute(&value, which, function_));
  return value;
}

int LoadedKernel::threads() const {
  return static_cast<int>(volume_of(launch_.shape.block));
}

std::int64_t LoadedKernel::shared_bytes() const {
  return attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) + launch_.shape.shared_bytes;
}

CUlaunchConfig LoadedKernel::configuration(cudaStream_t stream) const {
  const Shape unit = launch_.grid_counts_clusters && launch_.shape.cluster != Shape{}
                         ? launch_.shape.cluster
                         : Shape{1, 1, 1};
  return {.gridDimX = narrow(launch_.shape.grid[0] / unit[0]),
          .gridDimY = narrow(launch_.shape.grid[1] / unit[1]),
          .gridDimZ = narrow(launch_.shape.grid[2] / unit[2]),
          .blockDimX = narrow(launch_.shape.block[0]),
          .blockDimY = narrow(launch_.shape.block[1]),
          .blockDimZ = narrow(launch_.shape.block[2]),
          .sharedMemBytes = narrow(launch_.shape.shared_bytes),
          .hStream = stream,
          .attrs = const_cast<CUlaunchAttribute*>(attributes_.data()),
          .numAttrs = static_cast<unsigned>(attributes_.size())};
}

void LoadedKernel::launch(BoundParameters& parameters, cudaStream_t stream) const {
  const CUlaunchConfig whole = configuration(stream);
  check(driver().cuLaunchKernelEx(&whole, function_, parameters.pointers(), nullptr),
        "cuLaunchKernelEx");
}

}  // namespace launchbench::tune
