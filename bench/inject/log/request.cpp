#include "inject/log/request.hpp"

#include "inject/driver.hpp"
#include "timeline/call_context.hpp"

namespace launchbench::inject {
namespace {

using timeline::mixed;

enum class Memory : std::uint8_t { device, pinned, pageable };

// Unlike its singular form, this query does not fail for an address that it does not know.
Memory memory_at(std::uint64_t address) {
  CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0;
  void* place = &type;
  LB_DRIVER(cuPointerGetAttributes, 1, &asked, &place, address);
  if (type == 0) return Memory::pageable;
  return type == CU_MEMORYTYPE_HOST ? Memory::pinned : Memory::device;
}

void set_ends(Request& copy, Memory target, Memory source) {
  copy.is_pageable = target == Memory::pageable || source == Memory::pageable;
  copy.direction = Direction::on_device;
  if (target == Memory::device && source != Memory::device) copy.direction = Direction::to_device;
  if (target != Memory::device && source == Memory::device) copy.direction = Direction::to_host;
}

// `Block` is CUDA_MEMCPY2D or CUDA_MEMCPY3D.
template <class Block>
void read_block(Request& copy, const Block& block, std::uint64_t depth) {
  const auto end = [](CUmemorytype type, const void* host, CUdeviceptr device) {
    const std::uint64_t address =
        type == CU_MEMORYTYPE_HOST ? std::bit_cast<std::uint64_t>(host) : device;
    const bool is_on_device = type == CU_MEMORYTYPE_DEVICE || type == CU_MEMORYTYPE_ARRAY;
    return is_on_device ? Memory::device : memory_at(address);
  };
  copy.bytes = block.WidthInBytes * block.Height * depth;
  set_ends(copy, end(block.dstMemoryType, block.dstHost, block.dstDevice),
           end(block.srcMemoryType, block.srcHost, block.srcDevice));
}

// A call without Async in its name uses the default stream. One with it names its stream last.
CUstream stream_at(const DriverCall& call, std::size_t index) {
  return call.stream(call.name().ends_with("Async") ? call.argument<CUstream>(index) : nullptr);
}

// For the forms of copy whose ends are not read.
std::optional<std::size_t> place_of_the_stream(const DriverCall& call, std::string_view form) {
  // Before CUDA 13, a batch has one more argument.
  const bool is_of_cuda_13 = call.entry().suffix >= 2 || call.entry().version >= 13'000;
  if (form == "Batch") return is_of_cuda_13 ? 7 : 8;
  if (form == "3DBatch") return is_of_cuda_13 ? 3 : 4;
  if (form == "3DPeer") return 1;
  if (form == "HtoA" || form == "AtoH") return 4;
  return std::nullopt;
}

Request copy_of(const DriverCall& call) {
  std::string_view form = call.name().substr(std::string_view{"cuMemcpy"}.size());
  Request copy{.kind = CallKind::copy, .is_synchronous = !form.ends_with("Async")};
  if (!copy.is_synchronous) form.remove_suffix(std::string_view{"Async"}.size());
  const auto word = [&](std::size_t index) { return call.argument<std::uint64_t>(index); };
  if (form.empty() || form == "HtoD" || form == "DtoH" || form == "DtoD") {
    copy.target = word(0);
    copy.source = word(1);
    copy.bytes = word(2);
    copy.stream = stream_at(call, 3);
    set_ends(copy, form.ends_with("toD") ? Memory::device : memory_at(copy.target),
             form.starts_with("Dto") ? Memory::device : memory_at(copy.source));
  } else if (form == "Peer") {
    copy.target = word(0);
    copy.source = word(2);
    copy.bytes = word(4);
    copy.stream = stream_at(call, 5);
    copy.direction = Direction::on_device;
  } else if ((form == "2D" || form == "2DUnaligned") && word(0) != 0) {
    read_block(copy, *call.argument<const CUDA_MEMCPY2D*>(0), 1);
    copy.stream = stream_at(call, 1);
  } else if (form == "3D" && word(0) != 0) {
    const auto& block = *call.argument<const CUDA_MEMCPY3D*>(0);
    read_block(copy, block, block.Depth);
    copy.stream = stream_at(call, 1);
  } else if (const auto index = place_of_the_stream(call, form)) {
    copy.stream = stream_at(call, *index);
  }
  return copy;
}

Request fill_of(const DriverCall& call) {
  const std::string_view form = call.name().substr(std::string_view{"cuMemset"}.size());
  Request fill{.kind = CallKind::fill};
  if (!form.starts_with('D')) return fill;
  const auto word = [&](std::size_t index) { return call.argument<std::uint64_t>(index); };
  const bool has_rows = form.starts_with("D2D");
  const std::string_view bits = form.substr(has_rows ? 3 : 1);
  const std::uint64_t element_bytes = bits.starts_with("32") ? 4 : bits.starts_with("16") ? 2 : 1;
  fill.target = word(0);
  fill.bytes = has_rows ? word(1) * word(4) : word(2) * element_bytes;
  fill.stream = stream_at(call, has_rows ? 5 : 3);
  return fill;
}

Request launch_request(const DriverCall& call, const std::optional<LaunchCall>& launch) {
  if (launch) return {.stream = launch->stream, .launch = &*launch};
  if (!call.name().starts_with("cuLaunchHostFunc")) return {};
  // It holds a place in its stream, and gives the GPU nothing to do.
  return {.kind = CallKind::record, .stream = call.stream(call.argument<CUstream>(0))};
}

Request wait_of(const DriverCall& call) {
  Request wait{.kind = CallKind::wait};
  if (call.name().starts_with("cuStream")) {
    wait.stream = call.stream(call.argument<CUstream>(0));
  } else if (call.name().starts_with("cuEvent")) {
    wait.scope = WaitScope::event;
    wait.event = call.argument<CUevent>(0);
  } else {
    wait.scope = WaitScope::device;
  }
  return wait;
}

}  // namespace

std::optional<Request> request_of(const DriverCall& call, const std::optional<LaunchCall>& launch) {
  const auto stream = [&](std::size_t index) {
    return call.stream(call.argument<CUstream>(index));
  };
  switch (call.role()) {
    case Role::launch: return launch_request(call, launch);
    case Role::launch_graph:
      return Request{
          .kind = CallKind::graph, .stream = stream(1), .graph = call.argument<CUgraphExec>(0)};
    case Role::copy: return copy_of(call);
    case Role::fill: return fill_of(call);
    case Role::wait:
    case Role::poll: return wait_of(call);
    case Role::record_event: return Request{CallKind::record, stream(1), call.argument<CUevent>(0)};
    case Role::await_event: return Request{CallKind::order, stream(0), call.argument<CUevent>(1)};
    case Role::allocate: return Request{CallKind::allocate};
    case Role::free: return Request{CallKind::free};
    case Role::instantiate: return Request{CallKind::build};
    default: return std::nullopt;
  }
}

CallKey key_of(const DriverCall& call, const Request& request) {
  const auto word_of = [](const void* handle) { return std::bit_cast<std::uint64_t>(handle); };
  const std::uint64_t entry = mixed(0, word_of(&call.entry()));
  if (request.launch == nullptr) {
    const auto way =
        2 * static_cast<std::uint64_t>(request.direction) + (request.is_pageable ? 1 : 0);
    const std::uint64_t any_size = mixed(entry + way, word_of(request.graph));
    return {mixed(any_size, request.bytes), any_size};
  }
  // Each extent has a limit, so that it has bits of its own here.
  const auto packed = [](const Shape& shape) {
    return static_cast<std::uint64_t>(shape[0] + (shape[1] << 31U) + (shape[2] << 47U));
  };
  const LaunchShape& shape = request.launch->shape;
  const std::uint64_t any_size = mixed(entry, word_of(request.launch->function));
  const std::uint64_t block =
      packed(shape.block) + (static_cast<std::uint64_t>(shape.shared_bytes) << 11U);
  return {mixed(any_size + packed(shape.cluster), packed(shape.grid)) ^ mixed(0, block), any_size};
}

Operation operation_of(const DriverCall& call, const Request& request) {
  return {.kind = request.kind,
          .api = std::string{call.name()},
          .shape = request.launch != nullptr ? request.launch->shape : LaunchShape{},
          .direction = request.direction,
          .bytes = request.bytes,
          .is_pageable = request.is_pageable,
          .is_synchronous = request.is_synchronous,
          .scope = request.scope};
}

Allocation allocation_at(std::uint64_t address) {
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  std::array asked{CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, 2> places{&start, &bytes};
  LB_DRIVER(cuPointerGetAttributes, 2, asked.data(), places.data(), address);
  return {start, bytes};
}

Operation operation_of(const CUDA_MEMCPY3D& copy) {
  Request request;
  read_block(request, copy, copy.Depth);
  return {.kind = CallKind::copy,
          .direction = request.direction,
          .bytes = request.bytes,
          .is_pageable = request.is_pageable};
}

}  // namespace launchbench::inject
