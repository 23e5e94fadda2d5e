#include "inject/swap/loaded_replacement.hpp"

#include <algorithm>

#include "inject/driver.hpp"

namespace launchbench::inject {
namespace {

constexpr std::int64_t largest_portable_cluster = 8;
constexpr std::int64_t most_shared_bytes_unasked = 48 << 10;

void require(CUresult status, std::string_view action) {
  if (status != CUDA_SUCCESS) {
    throw std::runtime_error{"the driver could not " + std::string{action} + " (error " +
                             std::to_string(status) + ")"};
  }
}

CUresult launch_with(CUfunction function, const LaunchShape& shape, bool is_cooperative,
                     std::vector<CUlaunchAttribute> attributes, const LaunchCall& launch) {
  if (is_cooperative) {
    attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .pad = {}, .value = {}});
    attributes.back().value.cooperative = 1;
  }
  const auto narrow = [](std::int64_t value) { return static_cast<unsigned>(value); };
  const CUlaunchConfig config{narrow(shape.grid[0]),      narrow(shape.grid[1]),
                              narrow(shape.grid[2]),      narrow(shape.block[0]),
                              narrow(shape.block[1]),     narrow(shape.block[2]),
                              narrow(shape.shared_bytes), launch.stream,
                              attributes.data(),          static_cast<unsigned>(attributes.size())};
  return LB_DRIVER(cuLaunchKernelEx, &config, function, launch.parameters, launch.extra);
}

}  // namespace

LoadedReplacement::LoadedReplacement(const swap_format::Replacement& replacement,
                                     CUfunction original)
    : replacement_{replacement}, function_{original} {
  CUmodule programs = nullptr;
  LB_DRIVER(cuFuncGetModule, &programs, original);
  find_variables(programs, replacement.code_file.empty() ? programs : load_code());
  // The limit is only ever raised, since the program's own launches may share the function.
  int allowed_bytes = most_shared_bytes_unasked;
  constexpr auto limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  LB_DRIVER(cuFuncGetAttribute, &allowed_bytes, limit, function_);
  if (replacement.shape.shared_bytes > allowed_bytes) {
    const auto bytes = static_cast<int>(replacement.shape.shared_bytes);
    require(LB_DRIVER(cuFuncSetAttribute, function_, limit, bytes), "allow its shared memory");
  }
  if (volume_of(replacement.shape.cluster) > largest_portable_cluster) {
    constexpr auto large_clusters = CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
    require(LB_DRIVER(cuFuncSetAttribute, function_, large_clusters, 1), "allow its cluster");
  }
}

CUmodule LoadedReplacement::load_code() {
  CUmodule own = nullptr;
  require(LB_DRIVER(cuModuleLoad, &own, replacement_.code_file.c_str()),
          "load " + replacement_.code_file);
  require(LB_DRIVER(cuModuleGetFunction, &function_, own, replacement_.symbol.c_str()),
          "find " + replacement_.symbol);
  return own;
}

void LoadedReplacement::find_variables(CUmodule programs, CUmodule own) {
  for (const swap_format::SharedVariable& shared : replacement_.variables) {
    Variable variable{.is_writable = shared.is_writable};
    std::size_t own_bytes = 0;
    require(LB_DRIVER(cuModuleGetGlobal, &variable.programs, &variable.bytes, programs,
                      shared.programs_symbol.c_str()),
            "find the program's variable " + shared.programs_symbol);
    require(LB_DRIVER(cuModuleGetGlobal, &variable.own, &own_bytes, own, shared.own_symbol.c_str()),
            "find the replacement's variable " + shared.own_symbol);
    if (own_bytes != variable.bytes)
      throw std::runtime_error{"the program's " + shared.programs_symbol + " has another size now"};
    variables_.push_back(variable);
  }
}

void LoadedReplacement::note_a_copy_to(std::uint64_t address) {
  are_constants_stale_ |= std::ranges::any_of(variables_, [&](const Variable& each) {
    return address == 0 || address - each.programs < each.bytes;
  });
}

// Any kernel may have changed a writable one.
void LoadedReplacement::copy_variables(CUstream stream) {
  const bool copies_all = are_constants_stale_ || stream != constants_copied_on_;
  for (const Variable& each : variables_) {
    if (!copies_all && !each.is_writable) continue;
    require(LB_DRIVER(cuMemcpyDtoDAsync, each.own, each.programs, each.bytes, stream),
            "copy a variable");
  }
  are_constants_stale_ = false;
  constants_copied_on_ = stream;
}

void LoadedReplacement::launch(const LaunchCall& instead_of) {
  if (replacement_.has_copies_of_variables()) copy_variables(instead_of.stream);
  std::vector<CUlaunchAttribute> attributes;
  for (const CUlaunchAttribute& each : instead_of.attributes) {
    const bool is_its_own = each.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION ||
                            each.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    // Other code need not wait for the kernel before it, as this lets the program's do.
    const bool starts_early = each.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    if (!is_its_own && (!starts_early || replacement_.code_file.empty()))
      attributes.push_back(each);
  }
  if (const Shape& cluster = replacement_.shape.cluster; cluster != Shape{}) {
    attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .pad = {}, .value = {}});
    attributes.back().value.clusterDim = {static_cast<unsigned>(cluster[0]),
                                          static_cast<unsigned>(cluster[1]),
                                          static_cast<unsigned>(cluster[2])};
  }
  const CUresult status = launch_with(function_, replacement_.shape, replacement_.cooperative,
                                      std::move(attributes), instead_of);
  // Making the message would take longer than all of the above.
  if (status != CUDA_SUCCESS) require(status, "launch " + replacement_.label);
}

CUresult launch_as_it_is(const LaunchCall& launch, CUfunction original) {
  return launch_with(original, launch.shape, launch.is_cooperative_call,
                     {launch.attributes.begin(), launch.attributes.end()}, launch);
}

}  // namespace launchbench::inject
