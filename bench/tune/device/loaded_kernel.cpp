#include "tune/device/loaded_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "os/files.hpp"
#include "worker/trial_state.hpp"

namespace launchbench::tune {
namespace {
constexpr std::uint64_t first_variable_seed = 1000;
}

BoundParameters::BoundParameters(const Job& job, const std::vector<void*>& addresses)
    : values_{job.parameters} {
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const Buffer& buffer = job.buffers[i];
    std::memcpy(values_[buffer.parameter].data() + buffer.offset,
                static_cast<const void*>(&addresses[i]), sizeof(void*));
  }
  for (auto& value : values_) pointers_.push_back(value.data());
}

LoadedKernel::LoadedKernel(const Job& job, Trial& trial)
    : job_{job},
      module_{load_module(read_file(job.cubin, std::size_t{1} << 30U))},
      function_{find_function(module_, job.symbol)} {
  const Device& device = device_of(trial);
  const auto threads = static_cast<int>(job.block[0] * job.block[1] * job.block[2]);
  const int registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS);
  if (const int most = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK); threads > most) {
    trial.skip(fmt::format("with {} registers a thread, this kernel's limit is {} threads a block",
                           registers, most));
  }
  const std::int64_t shared = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) + job.shared_bytes;
  if (shared > device.max_shared_bytes_per_block) {
    trial.skip(fmt::format("{} bytes of shared memory exceed this GPU's limit of {} a block",
                           shared, device.max_shared_bytes_per_block));
  }
  // On the function, so that it holds for direct launches and for graphs alike.
  const auto dynamic = static_cast<std::size_t>(job.shared_bytes);
  LB_CHECK(driver().cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                       static_cast<int>(dynamic)));
  int blocks_per_sm = 0;
  LB_CHECK(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_sm, function_, threads,
                                                                dynamic));
  int least_grid = 0;
  int suggested = 0;
  LB_CHECK(driver().cuOccupancyMaxPotentialBlockSize(&least_grid, &suggested, function_, nullptr,
                                                     dynamic, 0));
  trial.metric("registers", registers);
  trial.metric("local_bytes", attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
  if (job.spill_bytes >= 0) trial.metric("spill_bytes", job.spill_bytes);
  trial.metric("shared_bytes", static_cast<double>(shared));
  trial.metric("occupancy_percent",
               device.occupancy_percent(blocks_per_sm, static_cast<std::uint64_t>(threads)));
  trial.metric("suggested_threads", suggested);

  for (const Buffer& variable : job.variables) {
    CUdeviceptr address = 0;
    LB_CHECK(driver().cuModuleGetGlobal(&address, nullptr, module_, variable.label.c_str()));
    variables_.emplace_back(std::bit_cast<void*>(address),
                            initial_contents(variable, first_variable_seed + variables_.size()));
  }
}

int LoadedKernel::attribute(CUfunction_attribute which) const {
  int value = 0;
  LB_CHECK(driver().cuFuncGetAttribute(&value, which, function_));
  return value;
}

void LoadedKernel::fill_variables() const {
  for (const auto& [address, values] : variables_) {
    detail::copy_bytes(address, values.data(), values.size());
  }
}

bool LoadedKernel::changed_a_variable() const {
  return std::ranges::any_of(variables_, [](const auto& variable) {
    Bytes now(variable.second.size(), '\0');
    detail::copy_bytes(now.data(), variable.first, now.size());
    return now != variable.second;
  });
}

void LoadedKernel::launch(BoundParameters& parameters, cudaStream_t stream) const {
  const auto narrow = [](std::int64_t value) { return static_cast<unsigned>(value); };
  const auto& [gx, gy, gz] = job_.grid;
  const auto& [bx, by, bz] = job_.block;
  check(driver().cuLaunchKernel(function_, narrow(gx), narrow(gy), narrow(gz), narrow(bx),
                                narrow(by), narrow(bz), narrow(job_.shared_bytes), stream,
                                parameters.pointers(), nullptr),
        "cuLaunchKernel");
}

}  // namespace launchbench::tune
