#include "tune/device/captured_addresses.hpp"

#include <fmt/format.h>

#include "cuda/driver.hpp"
#include "tune/job/stored_capture.hpp"
#include "worker/trial_state.hpp"

namespace launchbench::tune {
namespace {

// The driver honours a hint only for spans that are aligned like this.
constexpr std::uint64_t reserved_unit = std::uint64_t{32} << 20U;

struct VirtualMemory {
  LB_DRIVER_FUNCTION(cuMemAddressReserve);
  LB_DRIVER_FUNCTION(cuMemGetAllocationGranularity);
  LB_DRIVER_FUNCTION(cuMemCreate);
  LB_DRIVER_FUNCTION(cuMemMap);
  LB_DRIVER_FUNCTION(cuMemRelease);
  LB_DRIVER_FUNCTION(cuMemSetAccess);
};

struct Span {
  std::uint64_t start{0};
  std::uint64_t end{0};
};

// Whole units that cover the allocations, joined where they share one.
std::vector<Span> spans_over(const std::vector<capture_format::Memory>& allocations,
                             std::uint64_t unit) {
  std::vector<Span> spans;
  for (const capture_format::Memory& memory : allocations) {
    const Span span{memory.address / unit * unit,
                    (memory.address + memory.bytes + unit - 1) / unit * unit};
    if (spans.empty() || spans.back().end <= span.start) spans.push_back(span);
    spans.back().end = span.end;
  }
  return spans;
}

}  // namespace

void map_captured_addresses(const std::string& folder, int device) {
  static std::string mapped;
  if (mapped == folder) return;
  const VirtualMemory calls;
  const auto allocations = read_manifest(folder).allocations;
  for (const Span& span : spans_over(allocations, reserved_unit)) {
    CUdeviceptr given = 0;
    LB_CHECK(calls.cuMemAddressReserve(&given, span.end - span.start, 0, span.start, 0));
    if (given == span.start) continue;
    // Each process lays out its addresses at random.
    throw UnluckyProcess{fmt::format(
        "the captured address {:#x} was taken in every worker that was tried; capture again",
        span.start)};
  }
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device;
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  std::size_t page_bytes = 0;
  LB_CHECK(calls.cuMemGetAllocationGranularity(&page_bytes, &properties,
                                               CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  for (const Span& span : spans_over(allocations, page_bytes)) {
    const std::size_t bytes = span.end - span.start;
    CUmemGenericAllocationHandle handle = 0;
    LB_CHECK(calls.cuMemCreate(&handle, bytes, &properties, 0));
    LB_CHECK(calls.cuMemMap(span.start, bytes, 0, handle, 0));
    LB_CHECK(calls.cuMemRelease(handle));
    LB_CHECK(calls.cuMemSetAccess(span.start, bytes, &access, 1));
  }
  mapped = folder;
}

}  // namespace launchbench::tune
