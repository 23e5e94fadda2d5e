#include "inject/call_detail.hpp"

#include <execinfo.h>
#include <link.h>

#include <algorithm>
#include <filesystem>

#include "inject/launch_call.hpp"
#include "inject/library.hpp"
#include "inject/python_line.hpp"
#include "inject/ranges.hpp"

namespace launchbench::inject {
namespace {

using record::CallKind;

constexpr std::size_t most_frames = 10;

std::uint64_t digest_of(const LaunchCall& launch) {
  std::string bytes{reinterpret_cast<const char*>(launch.grid.data()), sizeof launch.grid};
  for (const record::RawBytes& parameter : launch.parameter_bytes())
    bytes.append(parameter.begin(), parameter.end());
  return std::hash<std::string>{}(bytes);
}

bool is_plumbing(std::string_view module) {
  return std::ranges::any_of(
      std::array{"libcuda.so", "libcudart.so", "libcupti.so", "liblaunchbench_inject"},
      [&](const char* name) { return module.find(name) != std::string_view::npos; });
}

std::vector<record::Frame> callers() {
  std::array<void*, 32> addresses{};
  const int depth = backtrace(addresses.data(), static_cast<int>(addresses.size()));
  // Looking up a symbol in a large library takes a millisecond.
  thread_local std::map<void*, record::Frame> known;
  std::vector<record::Frame> frames;
  for (void* address : std::span{addresses}.first(static_cast<std::size_t>(depth))) {
    const auto [entry, is_new] = known.try_emplace(address);
    Dl_info info{};
    link_map* module = nullptr;
    if (is_new &&
        dladdr1(address, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) != 0) {
      // One byte back lies in the call itself, and so on its line.
      entry->second = {*module->l_name != 0
                           ? module->l_name
                           : std::filesystem::read_symlink("/proc/self/exe").string(),
                       reinterpret_cast<std::uintptr_t>(address) - module->l_addr - 1,
                       info.dli_sname != nullptr ? info.dli_sname : ""};
    }
    if (!entry->second.module.empty() && !is_plumbing(entry->second.module))
      frames.push_back(entry->second);
    if (frames.size() == most_frames) break;
  }
  return frames;
}

}  // namespace

CallKind kind_of_call(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, CallKind>, 18> beginnings{{
      {"cuLaunchCooperativeKernelMultiDevice", CallKind::other},
      {"cuMemAllocAsync", CallKind::other},
      {"cuMemAllocFromPoolAsync", CallKind::other},
      {"cuMemFreeAsync", CallKind::other},
      {"cuLaunchKernel", CallKind::launch},
      {"cuLaunchCooperativeKernel", CallKind::launch},
      {"cuGraphLaunch", CallKind::graph},
      {"cuMemcpy", CallKind::copy},
      {"cuMemset", CallKind::fill},
      {"cuCtxSynchronize", CallKind::wait},
      {"cuStreamSynchronize", CallKind::wait},
      {"cuEventSynchronize", CallKind::wait},
      {"cuMemAlloc", CallKind::allocate},
      {"cuMemHostAlloc", CallKind::allocate},
      {"cuMemHostRegister", CallKind::allocate},
      {"cuMemFree", CallKind::free},
      {"cuMemHostUnregister", CallKind::free},
      {"", CallKind::other},
  }};
  return std::ranges::find_if(beginnings,
                              [&](const auto& each) { return name.starts_with(each.first); })
      ->second;
}

Launched launched_by(CallKind kind, CUpti_CallbackId id, const void* arguments) {
  if (kind == CallKind::graph) return {static_cast<const cuGraphLaunch_params*>(arguments)->hGraph};
  if (kind != CallKind::launch) return {};
  const LaunchCall launch = launch_of(id, arguments);
  std::uint64_t digest = 0;
  for (const auto& extents : {launch.grid, launch.block}) {
    for (const unsigned extent : extents) digest = digest * 1'000'003 + extent;
  }
  return {launch.function, digest};
}

std::uint64_t destination_of(std::string_view name, const void* arguments) {
  // All forms of this call begin with it.
  return name.starts_with("cuMemcpyHtoD") && name.find("_v2") != std::string_view::npos
             ? static_cast<const cuMemcpyHtoD_v2_params*>(arguments)->dstDevice
             : 0;
}

record::CallDetail detail_of(CallKind kind, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  record::CallDetail detail{.correlation = call.correlationId, .range = innermost_range()};
  if (kind != CallKind::launch) {
    if (kind == CallKind::graph || kind == CallKind::fill) return detail;
    detail.site = python_line();
    if (detail.site.empty()) detail.frames = callers();
    return detail;
  }
  if (*static_cast<const CUresult*>(call.functionReturnValue) != CUDA_SUCCESS) return detail;
  const LaunchCall launch = launch_of(id, call.functionParams);
  const bool is_per_thread = std::string_view{call.functionName}.ends_with("_ptsz");
  detail.uses_legacy_stream =
      launch.stream == CU_STREAM_LEGACY || (launch.stream == nullptr && !is_per_thread);
  detail.parameters = digest_of(launch);
  const auto threads = static_cast<int>(launch.block[0] * launch.block[1] * launch.block[2]);
  LB_CALL(driver(), cuOccupancyMaxActiveBlocksPerMultiprocessor, &detail.resident_blocks,
          launch.function, threads, launch.shared_bytes);
  return detail;
}

record::Gpu current_gpu() {
  record::Gpu gpu;
  CUdevice device = 0;
  if (LB_CALL(driver(), cuCtxGetDevice, &device) != CUDA_SUCCESS) return gpu;
  std::array<char, 256> name{};
  LB_CALL(driver(), cuDeviceGetName, name.data(), static_cast<int>(name.size()) - 1, device);
  gpu.name = name.data();
  CUuuid uuid{};
  LB_CALL(driver(), cuDeviceGetUuid, &uuid, device);
  for (const char byte : uuid.bytes) {
    gpu.uuid += "0123456789abcdef"[static_cast<unsigned char>(byte) / 16];
    gpu.uuid += "0123456789abcdef"[static_cast<unsigned char>(byte) % 16];
  }
  LB_CALL(driver(), cuDeviceGetAttribute, &gpu.sm_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
          device);
  LB_CALL(driver(), cuDeviceGetAttribute, &gpu.max_threads_per_sm,
          CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, device);
  unsigned flags = 0;
  LB_CALL(driver(), cuCtxGetFlags, &flags);
  gpu.blocks_in_waits = (flags & CU_CTX_SCHED_MASK) == CU_CTX_SCHED_BLOCKING_SYNC;
  return gpu;
}

}  // namespace launchbench::inject
