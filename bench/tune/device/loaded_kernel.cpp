#include "tune/device/loaded_kernel.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "os/files.hpp"
#include "tune/device/guarded_buffer.hpp"
#include "worker/trial_state.hpp"

namespace launchbench::tune {
namespace {

constexpr std::uint64_t first_variable_seed = 1000;

// Through a copy, since a kernel cannot write to a __constant__ variable.
void set_variable(CUmodule loaded, const Buffer& variable, std::uint64_t seed) {
  CUdeviceptr address = 0;
  LB_CHECK(driver().cuModuleGetGlobal(&address, nullptr, loaded, variable.label.c_str()));
  const InitialValues values{variable, seed};
  const DeviceBuffer<char> staged{variable.bytes()};
  run_alone([&](cudaStream_t stream) {
    Region{staged.data(), variable.count, values.pattern()}.reset(stream);
  });
  detail::copy_bytes(std::bit_cast<void*>(address), staged.data(), staged.bytes());
}

}  // namespace

BoundParameters::BoundParameters(const Launch& launch, const std::vector<void*>& addresses)
    : values_{launch.parameters} {
  for (std::size_t i = 0; i < launch.buffers.size(); ++i) {
    const Buffer& buffer = launch.buffers[i];
    std::memcpy(values_[buffer.parameter].data() + buffer.offset,
                static_cast<const void*>(&addresses[i]), sizeof(void*));
  }
  for (auto& value : values_) pointers_.push_back(value.data());
}

LoadedKernel::LoadedKernel(const Launch& launch, const Device& device)
    : launch_{launch},
      module_{load_module(read_file(launch.cubin, std::size_t{1} << 30U))},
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
                                       static_cast<int>(launch.shared_bytes)));
  for (std::size_t i = 0; i < launch.variables.size(); ++i)
    set_variable(module_, launch.variables[i], first_variable_seed + i);
}

void LoadedKernel::report_resources(Trial& trial) const {
  const auto dynamic = static_cast<std::size_t>(launch_.shared_bytes);
  int blocks_per_sm = 0;
  LB_CHECK(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_sm, function_,
                                                                threads(), dynamic));
  int least_grid = 0;
  int suggested = 0;
  LB_CHECK(driver().cuOccupancyMaxPotentialBlockSize(&least_grid, &suggested, function_, nullptr,
                                                     dynamic, 0));
  trial.metric("registers", attribute(CU_FUNC_ATTRIBUTE_NUM_REGS));
  trial.metric("local_bytes", attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
  trial.metric("shared_bytes", static_cast<double>(shared_bytes()));
  trial.metric("occupancy_percent", device_of(trial).occupancy_percent(
                                        blocks_per_sm, static_cast<std::uint64_t>(threads())));
  trial.metric("suggested_threads", suggested);
}

std::vector<Region> LoadedKernel::remember_variables() {
  std::vector<Region> regions;
  for (const auto& symbol : launch_.writable) {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    // The driver does not know the compiler's own symbols, such as those of string literals.
    if (driver().cuModuleGetGlobal(&address, &bytes, module_, symbol.c_str()) != CUDA_SUCCESS)
      continue;
    char* const copy = remembered_.emplace_back(bytes).data();
    detail::copy_bytes(copy, std::bit_cast<void*>(address), bytes);
    regions.emplace_back(std::bit_cast<void*>(address), bytes, kernels::stored(Scalar::u8, copy));
  }
  return regions;
}

int LoadedKernel::attribute(CUfunction_attribute which) const {
  int value = 0;
  LB_CHECK(driver().cuFuncGetAttribute(&value, which, function_));
  return value;
}

int LoadedKernel::threads() const {
  return static_cast<int>(launch_.block[0] * launch_.block[1] * launch_.block[2]);
}

std::int64_t LoadedKernel::shared_bytes() const {
  return attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) + launch_.shared_bytes;
}

void LoadedKernel::launch(BoundParameters& parameters, cudaStream_t stream) const {
  const auto narrow = [](std::int64_t value) { return static_cast<unsigned>(value); };
  const auto& [gx, gy, gz] = launch_.grid;
  const auto& [bx, by, bz] = launch_.block;
  check(driver().cuLaunchKernel(function_, narrow(gx), narrow(gy), narrow(gz), narrow(bx),
                                narrow(by), narrow(bz), narrow(launch_.shared_bytes), stream,
                                parameters.pointers(), nullptr),
        "cuLaunchKernel");
}

}  // namespace launchbench::tune
